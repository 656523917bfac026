"""The last few frames that the map placed. Keeping them costs nothing until the map fails."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import lengths
from cbir_nav.localization.resection import Resection

_KEPT = 6
_PARALLAX, _TURN_RAD = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class PlacedFrame:
    grey: np.ndarray
    resection: Resection
    stamp: float | None
    attitude: Pose | None = None
    misfit_m: float = 0.0
    """Of the submap that placed it."""

    @property
    def pose(self) -> Pose:
        return self.resection.map_from_camera


class History:
    def __init__(self) -> None:
        self._keyframes: deque[PlacedFrame] = deque(maxlen=_KEPT)
        self._newest: PlacedFrame | None = None
        self._range_m = 0.0

    @property
    def frames(self) -> list[PlacedFrame]:
        """Oldest first."""
        return list(dict.fromkeys([*self._keyframes, self._newest])) if self._newest else []

    def add(self, frame: PlacedFrame) -> None:
        self._newest = frame
        if not self._keyframes or is_keyframe(frame.pose, self._keyframes[-1].pose, self._range_m):
            self._keyframes.append(frame)
            self._range_m = usual_range_m(frame.resection.inliers.points.positions, frame.pose)


def usual_range_m(points: np.ndarray, pose: Pose) -> float:
    """Of points (n, 3) from a camera, as parallax goes: the near ones count most."""
    return 1 / float(np.mean(1 / np.maximum(lengths(points - pose.translation), 1)))


def is_keyframe(pose: Pose, last: Pose, range_m: float, turn_rad: float = _TURN_RAD) -> bool:
    """Whether the view has changed enough since the last one, among things that far away."""
    step = last.inverse() @ pose
    return math.hypot(*step.translation) > _PARALLAX * range_m or step.angle > turn_rad
