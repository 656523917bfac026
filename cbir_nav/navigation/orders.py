"""What a delivery goes by, and what it asks of Nav2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import SurfaceGrid
from cbir_nav.navigation.crosswalks import Permit

GAVE_UP, CANCELLED = "Nav2 gave up", "another program cancelled it in Nav2"
"""The failures of an order that Nav2 took."""


@dataclass(frozen=True, eq=False)
class Order:
    """Plan a way to `poses[0]` in the map, follow `poses` in odometry's frame, or turn round."""

    kind: Literal["go", "follow", "look"]
    poses: tuple[Pose, ...] = ()


@dataclass(frozen=True, eq=False)
class Goal:
    """In the map. With no `yaw` it is a landmark, which the robot stops short of and faces."""

    name: str
    position: np.ndarray
    yaw: float | None = None


@dataclass(frozen=True, eq=False)
class Situation:
    """What a delivery goes by, at one moment."""

    stamp: float
    odom_from_base: Pose
    map_from_odom: Pose | None
    """None while the robot is lost."""
    ground: SurfaceGrid
    """Seen or mapped, in odometry's frame."""
    permit: Permit | None
    held: str
    """Why the robot may not drive just now, if it may not."""
    can_see: bool

    @property
    def in_road(self) -> bool:
        return self.permit is not None and self.permit.entered
