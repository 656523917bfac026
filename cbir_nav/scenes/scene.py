"""What segmentation makes of one frame. Places are in the ground frame of `geometry.ground`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.health import Health
from cbir_nav.scenes.classes import UNKNOWN

HazardKind = Literal["kerb", "stairs_up", "stairs_down", "drop", "head_height", "stairs"]
"""`stairs` are known by their looks alone, which do not tell up from down."""
HAZARD_KINDS: tuple[HazardKind, ...] = get_args(HazardKind)

_DOOR_M, _SAME_DOOR_M = (0.5, 3.0), 0.6
_COARSE_PIXELS = 160 * 120


@dataclass(frozen=True, eq=False)
class Scan:
    """Level ranges, as in `sensor_msgs/LaserScan`. Angles are radians, positive to the left."""

    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: np.ndarray
    """Metres, float32. Every finite one is at least `range_min` and under `range_max`."""

    @property
    def angles(self) -> np.ndarray:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))

    @property
    def angle_max(self) -> float:
        return self.angle_min + self.angle_increment * (len(self.ranges) - 1)

    @property
    def points(self) -> np.ndarray:
        """x, y (n, 2) of the finite ranges."""
        finite = np.isfinite(self.ranges)
        angles = self.angles[finite]
        return self.ranges[finite, None] * np.stack([np.cos(angles), np.sin(angles)], -1)


@dataclass(frozen=True, eq=False)
class CostGrid:
    """Costs as in `nav_msgs/OccupancyGrid`: 0 is free, 100 lethal and -1 unknown."""

    cell_m: float
    origin: tuple[float, float]
    """x, y of the outer corner of `costs[0, 0]`."""
    costs: np.ndarray
    """int8. Rows run along y and columns along x, so `costs.ravel()` is the message's data."""

    def at(self, points: np.ndarray) -> np.ndarray:
        """The costs under points (..., 2); unknown outside the grid."""
        padded = np.pad(self.costs, 1, constant_values=UNKNOWN)
        column, row = (
            ((np.asarray(points)[..., axis] - start) / self.cell_m + 1).clip(0, count - 1)
            for axis, (start, count) in enumerate(zip(self.origin, padded.shape[::-1], strict=True))
        )
        return padded[np.nan_to_num(row).astype(int), np.nan_to_num(column).astype(int)]


@dataclass(frozen=True, eq=False)
class Hazard:
    """Something that a person must be told of by name."""

    kind: HazardKind
    points: np.ndarray
    """x, y, z (n, 3) along its near edge; at least one."""

    @property
    def position(self) -> np.ndarray:
        """x, y, z of its nearest point."""
        return self.points[np.argmin(np.hypot(self.points[:, 0], self.points[:, 1]))]

    @property
    def range_m(self) -> float:
        return math.hypot(*self.position[:2])


@dataclass(frozen=True, eq=False)
class Scene:
    """Labels always; the rest only where the frame has a camera and a mount."""

    labels: np.ndarray
    """The likeliest class of each pixel, as 8-bit indices into `classes`, at the frame's size."""
    classes: tuple[str, ...]
    fault: str = ""
    """Why the picture cannot be trusted, such as "too dark". Then no ground is free."""
    mount: Mount | None = None
    """The mount that placed what follows: the stated height, with the tilt as it was measured."""
    scan: Scan | None = None
    """For marking: finite at an obstacle, +inf where ground is seen to the end, else NaN."""
    free_scan: Scan | None = None
    """For clearing: how far the ground is seen to be clear, NaN where none is. Never infinite."""
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))
    """x, y, z (n, 3) of obstacles: a column of points above each finite range of `scan`."""
    costs: CostGrid | None = None
    hazards: tuple[Hazard, ...] = ()
    """Nearest first."""
    checked_scan: Scan | None = None
    """As much of `free_scan` as motion or depth has measured to be flat. The rest only looks so."""
    health: Health = field(default_factory=Health)
    """What is wrong with this frame. Unless it `may_clear`, no ground is free."""
    unseen_m: float = 0.0
    """How far ahead, below the picture, lies ground whose shape no earlier frame has measured."""
    surfaces: SurfaceGrid | None = None
    """What each cell of `costs` is, whether or not a crosswalk is permitted."""
    solid_scan: Scan | None = None
    """Like `scan`, but finite only at what stands and at steps that are beyond doubt."""
    upright: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """x, y (n, 2) of the feet of things that are taller than a kerb, and so are not one."""
    underfoot: Surface = Surface.UNSEEN
    """On a map's walked path, `FOOTWAY`, or `ROAD` where it crosses one."""
    doors: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """x, y (n, 2) along the thresholds of doors, from right to left."""
    lower_edge_m: float = 0.0
    """The range of the nearest ground in the picture. A thing that is there may be any nearer."""

    @property
    def coarse_labels(self) -> np.ndarray:
        """Few enough to send with every frame. Labels that are coarse already stay as they are."""
        step = max(math.ceil(math.sqrt(self.labels.size / _COARSE_PIXELS)), 1)
        return self.labels[step // 2 :: step, step // 2 :: step]

    @property
    def thresholds(self) -> list[np.ndarray]:
        """The points of `doors`, a door at a time, for those that are as wide as a door is."""
        gaps_m = np.linalg.norm(np.diff(self.doors, axis=0), axis=1)
        return [
            foot
            for foot in np.split(self.doors, np.flatnonzero(gaps_m > _SAME_DOOR_M) + 1)
            if len(foot) > 2 and _DOOR_M[0] < math.dist(foot[0], foot[-1]) < _DOOR_M[1]
        ]

    @property
    def shape_checked(self) -> bool:
        """Whether any free ground has been measured to be flat."""
        return self.checked_scan is not None and bool(np.isfinite(self.checked_scan.ranges).any())
