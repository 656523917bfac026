"""What earlier frames showed, carried along with the camera's motion."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.odometry import GroundStep
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.steps import (
    DROP,
    EDGELESS,
    HEAD_HEIGHT,
    KERB,
    STAIRS_DOWN,
    Marks,
    Steps,
    nearest_m,
)

_FADE_S = 0.2
_KEPT_FOR_M = 5.0
_SAME_THING_M = 0.4
_FLAT_AROUND_M = 0.25
_DENIALS = 2
_CONFIRMS_FOR_M = 1.5
_MAX_MARKS = 3000
_ADRIFT_S = 1.0  # For so long odometry goes on as before. Then a mark would ride with the camera.
_SHAPE_ALONE = KERB, STAIRS_DOWN, DROP, HEAD_HEIGHT
_FLAT_MEASUREMENTS = 3
_FLAT_FOR_S = 10.0  # By then something that looks like the ground may have been put on it.
_FRESH_S = 2.0
_MAX_GAP_M = 0.3  # Of ground with too little texture to measure: about a foot's length.
_BRIDGED_BEARINGS = 5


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
            moved = _carried(last, last_grid, grid, motion, outside=1)
            kept = math.exp(-elapsed_s / _FADE_S)
            blend = np.minimum(likely, cv2.addWeighted(moved, kept, likely, 1 - kept, 0))
        self._last = grid, cv2.copyTo(blend, seen.view(np.uint8), np.ones_like(blend))
        return blend


class StepMemory:
    """Steps stay known when the camera stops, and when they pass out of the picture."""

    def __init__(self) -> None:
        self.marks = Marks.none()
        self._travelled_m = np.empty(0)
        self._unmeasured_s = np.empty(0)
        self._denials = np.empty(0)
        self._sure = np.empty(0, bool)

    @property
    def confirmed(self) -> Marks:
        """Without the low steps that motion has shown only once, as a jolt of the camera can.

        Nor those that have lost their place while the motion was not measured.
        """
        return self.marks[self._sure & ~self._adrift]

    @property
    def adrift_edges(self) -> Marks:
        """Of the latter, those that looks would not show again. Better misplaced than untold."""
        return self.marks[self._sure & self._adrift & np.isin(self.marks.kinds, _SHAPE_ALONE)]

    @property
    def _adrift(self) -> np.ndarray:
        return self._unmeasured_s > _ADRIFT_S - 1e-3

    def move(self, step: GroundStep, elapsed_s: float) -> None:
        """Carry the marks into the new ground frame, and forget those left long behind."""
        motion = step.ground_from_last
        self._unmeasured_s += 0.0 if step.measured else elapsed_s
        self.marks = self.marks.moved(motion)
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
        new_m = grid.nearest_of(steps.marks.points[steps.marks.kinds != EDGELESS])[bearing]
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
        sure = self._bears_out(steps)
        self._keep(~renewed & (self._denials < np.where(self._sure, _DENIALS, 1)))
        self.marks += steps.marks
        self._sure = np.append(self._sure, sure)
        zeros = np.zeros(len(sure))
        self._travelled_m = np.append(self._travelled_m, zeros)
        self._unmeasured_s = np.append(self._unmeasured_s, zeros)
        self._denials = np.append(self._denials, zeros)
        self._keep(np.s_[-_MAX_MARKS:])

    def _bears_out(self, steps: Steps) -> np.ndarray:
        """Which new marks are beyond doubt. What a jolt draws does not keep its place."""
        marks, trusted = steps.marks, self._sure | (self._travelled_m < _CONFIRMS_FOR_M)
        gaps_m = nearest_m(
            marks.points, self.marks.points[trusted & (self.marks.kinds != EDGELESS)]
        )
        again = gaps_m < np.maximum(_SAME_THING_M, 0.1 * marks.ranges_m)
        return steps.certain | (again & (marks.kinds != EDGELESS))

    def _keep(self, chosen: np.ndarray | slice) -> None:
        self.marks, self._travelled_m = self.marks[chosen], self._travelled_m[chosen]
        self._denials, self._sure = self._denials[chosen], self._sure[chosen]
        self._unmeasured_s = self._unmeasured_s[chosen]


@dataclass(frozen=True, eq=False)
class _FlatGround:
    grid: PolarGrid
    flat: np.ndarray
    """uint8 (bearings, rings): 1 from the camera to as far as the ground was measured flat."""
    ground_from_then: Pose
    age_s: float = 0.0


class FlatMemory:
    """The ground that the last few measurements of shape found to be flat."""

    def __init__(self) -> None:
        self._measurements: deque[_FlatGround] = deque(maxlen=_FLAT_MEASUREMENTS)
        self._underfoot = np.empty((0, 2))
        """Points that were flat at the picture's lower edge, and have since passed below it."""

    @property
    def is_fresh(self) -> bool:
        """Whether all of it was measured a moment ago, as it is while the camera keeps moving."""
        return all(m.age_s < _FRESH_S for m in self._measurements)

    def move(self, step: GroundStep, elapsed_s: float) -> None:
        """Go on to the next frame. After a step that was only guessed, nothing is known."""
        kept = [
            _FlatGround(
                m.grid, m.flat, step.ground_from_last @ m.ground_from_then, m.age_s + elapsed_s
            )
            for m in self._measurements
            if step.measured and m.age_s < _FLAT_FOR_S
        ]
        self._measurements = deque(kept, _FLAT_MEASUREMENTS)
        moved = step.ground_from_last
        points = self._underfoot @ moved.rotation[:2, :2].T + moved.translation[:2]
        self._underfoot = points[(points[:, 0] > 0) & bool(kept)][-_MAX_MARKS:]

    def add(self, grid: PolarGrid, flat: np.ndarray) -> None:
        """Take in which samples (bearings, rings) were measured flat, up to the first wide gap."""
        flat = cv2.dilate(flat.view(np.uint8), np.ones((_BRIDGED_BEARINGS, 1), np.uint8)).view(bool)
        last_m = np.maximum.accumulate(flat * grid.rings, 1)
        gaps_m = grid.rings - np.maximum(last_m, grid.nearest_visible_m[:, None])
        reach_m = (last_m * ~np.logical_or.accumulate(gaps_m > _MAX_GAP_M, 1)).max(1)
        if reach_m.any():
            within = grid.rings <= reach_m[:, None]
            self._measurements.append(_FlatGround(grid, within.view(np.uint8), Pose()))
            edge = (grid.directions * grid.nearest_visible_m.clip(0, 99)[:, None])[reach_m > 0]
            self._underfoot = np.vstack([self._underfoot, edge[::_BRIDGED_BEARINGS, :2]])

    def unseen_m(self, grid: PolarGrid) -> float:
        """How far ahead begins the ground that was measured, before it left the picture."""
        ahead = self._underfoot[np.abs(self._underfoot[:, 1]) < _FLAT_AROUND_M, 0]
        return float(ahead.min(initial=min(grid.nearest_visible_m.min(), grid.max_range_m)))

    def reach_m(self, grid: PolarGrid) -> np.ndarray:
        """The range (bearings,) of the first ground in view that is unchecked."""
        unchecked = grid.visible.copy()
        for m in self._measurements:
            unchecked &= _carried(m.flat, m.grid, grid, m.ground_from_then, outside=0) == 0
        return grid.first_range(unchecked)


def _carried(
    values: np.ndarray, old: PolarGrid, new: PolarGrid, new_from_old: Pose, outside: int
) -> np.ndarray:
    """Values (bearings, rings, ...) over an earlier grid, as values over a later one."""
    back = new_from_old.inverse()
    old_from_new = np.column_stack([back.rotation[:2, :2], back.translation[:2]])
    bearing, ring = old.indices(cv2.transform(new.points, old_from_new))
    return cv2.remap(values, ring, bearing, cv2.INTER_NEAREST, borderValue=[outside] * 4)
