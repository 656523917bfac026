"""What earlier frames showed, carried along with the camera's motion."""

import math
from dataclasses import replace

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.steps import HEAD_HEIGHT, Marks, Steps

_FADE_S = 0.2
_KEPT_FOR_M = 5.0
_SAME_THING_M = 0.4
_FLAT_AROUND_M = 0.25
_DENIALS = 2
_MAX_MARKS = 3000


class TemporalFilter:
    """Ground is lost in the frame that doubts it, but won back only over several."""

    def __init__(self) -> None:
        self._last: tuple[PolarGrid, np.ndarray] | None = None

    def smooth(
        self, grid: PolarGrid, likely: np.ndarray, seen: np.ndarray, motion: Pose, elapsed_s: float
    ) -> np.ndarray:
        """Lower float32 `likely` (bearings, rings, n) where recent frames had them lower."""
        blend = likely
        if self._last is not None:
            last_grid, last = self._last
            back = motion.inverse()
            last_from_now = np.column_stack([back.rotation[:2, :2], back.translation[:2]])
            bearing, ring = last_grid.indices(cv2.transform(grid.points, last_from_now))
            moved = cv2.remap(last, ring, bearing, cv2.INTER_NEAREST, borderValue=(1, 1, 1, 1))
            kept = math.exp(-elapsed_s / _FADE_S)
            blend = np.minimum(likely, cv2.addWeighted(moved, kept, likely, 1 - kept, 0))
        self._last = grid, cv2.copyTo(blend, seen.view(np.uint8), np.ones_like(blend))
        return blend


class StepMemory:
    """Steps stay known when the camera stops, and when they pass out of the picture."""

    def __init__(self) -> None:
        self.marks = Marks.none()
        self._travelled_m = np.empty(0)
        self._denials = np.empty(0)

    def move(self, motion: Pose) -> None:
        """Carry the marks into the new ground frame, and forget those left long behind."""
        self.marks = replace(self.marks, points=motion.apply(self.marks.points))
        self._travelled_m += math.hypot(*motion.translation[:2])
        self._keep(self._travelled_m < _KEPT_FOR_M)

    def before(self, grid: PolarGrid, points: np.ndarray) -> np.ndarray:
        """Which ground points (n, 2) have no step between them and the camera."""
        steps_m = grid.nearest_of(self.marks.points, 2 * self.marks.radii_m)
        return np.hypot(*points.T) < steps_m[grid.bearing_of(points)[0]] - _FLAT_AROUND_M

    def update(self, grid: PolarGrid, steps: Steps) -> None:
        """A mark goes only when it is marked anew, or its place is repeatedly seen to be clear."""
        points, ranges = self.marks.points, self.marks.ranges_m
        bearing, in_grid = grid.bearing_of(points)
        new_m = grid.nearest_of(steps.marks.points)[bearing]
        renewed = in_grid & (np.abs(new_m - ranges) < _SAME_THING_M)
        # What shows at the picture's lower edge may begin nearer: it does not push a mark away.
        renewed &= (new_m > grid.nearest_visible_m[bearing] + _FLAT_AROUND_M) | (new_m < ranges)
        offsets = grid.rings - ranges[:, None]
        flat = steps.flat[bearing] & (np.abs(offsets) < _FLAT_AROUND_M + 0.15 * ranges[:, None])
        clear = in_grid & (flat & (offsets < 0)).any(1) & (flat & (offsets > _FLAT_AROUND_M)).any(1)
        # Flat ground says nothing of what hangs above it, once that has left the picture.
        in_view = grid.camera.contains(
            grid.mount.pixels(grid.camera, points), grid.camera.height / 20
        )
        self._denials += np.where(self.marks.kinds == HEAD_HEIGHT, in_view & ~renewed, clear)
        self._keep(~renewed & (self._denials < _DENIALS))
        self.marks += steps.marks
        self._travelled_m = np.append(self._travelled_m, np.zeros(len(steps.marks.kinds)))
        self._denials = np.append(self._denials, np.zeros(len(steps.marks.kinds)))
        self._keep(np.s_[-_MAX_MARKS:])

    def _keep(self, chosen: np.ndarray | slice) -> None:
        self.marks, self._travelled_m = self.marks[chosen], self._travelled_m[chosen]
        self._denials = self._denials[chosen]
