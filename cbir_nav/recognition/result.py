"""What recognition says of one frame.

Boxes are x1, y1, x2, y2 in the frame's pixels. Places are in the ground frame of
`geometry.ground`: x forward, y left, z up. Bearings are counter-clockwise from x: left is positive.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Health
from cbir_nav.store.surroundings import Landmark

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Detection:
    """A labelled box, before it is tracked or placed."""

    label: str
    score: float
    box: Box
    text: str | None = None


def boxes_of(found: Sequence[Detection]) -> np.ndarray:
    return np.reshape([item.box for item in found], (-1, 4))


@dataclass(frozen=True)
class Place:
    """Where an object is, as an upright cylinder."""

    position: tuple[float, float, float]
    """The middle of the cylinder's base: z is 0 for what stands on the ground."""
    range_m: float
    """Along the ground, to the object's nearest point."""
    range_sigma_m: float
    bearing_deg: float
    bearing_sigma_deg: float
    radius_m: float
    height_m: float


@dataclass(frozen=True)
class SeenObject:
    """A person, vehicle, thing, sign or signal."""

    id: int
    """The same from frame to frame of a stream, and never given to a second object."""
    label: str
    score: float
    box: Box
    place: Place | None = None
    """None without a calibration and a mount, or where nothing gives the range."""
    velocity: tuple[float, float] | None = None
    """Over the ground in m/s, along the ground frame's axes. None until it is known.

    It is exactly zero for a thing that moves by no more than the doubt about the camera's motion.
    """
    time_to_collision_s: float | None = None
    """Until it reaches the user, if both keep going as they are. None if it will not."""
    text: str | None = None
    from_ground: bool = False
    """Whether it is a door, stairs or a crosswalk of the segmenter's. A crosswalk lies flat."""

    @property
    def moves(self) -> bool:
        """Whether it is known to."""
        return any(self.velocity or ())


@dataclass(frozen=True)
class Signal:
    """A pedestrian signal. While its state is known it is among the objects too, by the same id."""

    id: int
    state: Literal["walk", "stop", "unknown"]
    """In a stream, `walk` needs agreeing frames, this one among them, and a steady light."""
    score: float
    box: Box
    bearing_deg: float | None = None
    change_seen: bool = False
    """Whether this walk phase was seen to begin. If not, it may be about to end."""
    held_s: float = 0.0
    """How long it has been seen in this state."""
    landmark: str | None = None
    """The name of the map's signal that it is."""


@dataclass(frozen=True, eq=False)
class LandmarkView:
    """A landmark of the map as seen from here, whether or not it can be made out."""

    landmark: Landmark
    position: np.ndarray
    """In the ground frame; without a mount, z is from the camera's height."""
    range_m: float
    bearing_deg: float
    sigma_m: float
    pixel: tuple[float, float] | None
    """None when it is outside the picture."""
    blocked_by: tuple[int, ...] = ()
    """For an entrance, the ids of the objects that stand in the way to it, nearest first."""


@dataclass(frozen=True)
class Recognition:
    """The objects of one frame, best first, and its landmarks, nearest first."""

    objects: tuple[SeenObject, ...] = ()
    signals: tuple[Signal, ...] = ()
    landmarks: tuple[LandmarkView, ...] = ()
    detector_age_s: float = 0.0
    """Since the last frame that was searched for people: whoever came later may be missing."""
    health: Health = field(default_factory=Health)
    mount: Mount | None = None
    """The mount that placed the objects: the stated height, with the tilt as it was measured."""
