"""Heights from plane plus parallax: what is off the ground does not move as the ground does.

The earlier view is warped so that its ground lies on the newest view's. Whatever is higher or
lower is then displaced along the line to the epipole, by an amount that gives its height.
"""

from dataclasses import replace

import cv2
import numpy as np

from cbir_nav.jit import compiled
from cbir_nav.motion.registration import FramePair
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.steps import (
    EDGELESS,
    KERB,
    PLAIN,
    Marks,
    Steps,
    detect_steps,
    long_edges,
)

_SHIFTS_PX = np.r_[-25.5:-5:1.5, -5:6, 6.5:13:1.5].astype(np.float32)
"""Positive for what is above the ground. A drop can show far more parallax than a foot does."""
_NO_SHIFT = int(np.flatnonzero(_SHIFTS_PX == 0)[0])
_SHIFT_SIGMA_PX = 0.2
_CELL_PX, _KNOT_PX = 2, 8
_CELL_MEAN = np.full((1, 4), 0.25)
_WINDOW_CELLS = (5, 4)
_GREY_NOISE = 2.0
_MID_GREY, _CONTRAST = 128, 40
_MAX_OFFSET_M = 0.25
_SAMPLES_BEFORE_AN_EDGE = 3
_CERTAIN_KERB_M, _CERTAIN_BEARINGS = 1.0, 16


def steps_from_parallax(
    grid: PolarGrid, pair: FramePair, unusable: np.ndarray, min_step_m: float
) -> Steps:
    """`unusable` (bearings, rings) is true on what is hidden, or moves by itself."""
    heights, sigmas = _heights(grid, pair, min_step_m)
    heights[unusable] = np.nan
    heights -= _level_underfoot(grid, heights)
    # Errors are shared across a matching window, so a step must outlast one.
    window = _CELL_PX * _WINDOW_CELLS[1] / pair.frame.camera.focal
    steps = detect_steps(grid, heights, sigmas, min_step_m, window)
    marks = _with_edgeless(grid, steps.marks, heights)
    return Steps(marks, steps.flat, _certain(marks))


def _with_edgeless(grid: PolarGrid, marks: Marks, heights: np.ndarray) -> Marks:
    """A low step at the picture's edge, with no ground measured before it, is no step there."""
    bearing, _ = grid.bearing_of(marks.points)
    before = np.isfinite(heights[bearing]) & (grid.rings < marks.ranges_m[:, None])
    edgeless = np.isin(marks.kinds, (KERB, PLAIN)) & (before.sum(1) < _SAMPLES_BEFORE_AN_EDGE)
    edgeless &= marks.ranges_m < 1.2 * grid.nearest_visible_m[bearing]
    return replace(marks, kinds=np.where(edgeless, EDGELESS, marks.kinds))


def _certain(marks: Marks) -> np.ndarray:
    """What is tall or deep, and long kerbs. A jolt of the camera draws low, short steps."""
    certain = ~np.isin(marks.kinds, (KERB, PLAIN, EDGELESS))
    kerbs = np.flatnonzero(marks.kinds == KERB)
    for run in long_edges(marks.points[kerbs], _CERTAIN_KERB_M):
        certain[kerbs[run]] = len(kerbs[run]) >= _CERTAIN_BEARINGS
    return certain


def _heights(grid: PolarGrid, pair: FramePair, min_step_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Heights over the grid, NaN where no texture tells them, and their standard deviations."""
    camera, height_m = pair.frame.camera, grid.mount.height_m
    epipole = camera.matrix @ pair.earlier_from_camera.inverse().translation
    pixels = camera.project(grid.in_camera).astype(np.float32)
    lever = cv2.magnitude(*(np.float32(epipole[2] * pixels[..., k] - epipole[k]) for k in range(2)))
    depth = grid.in_camera[..., 2]
    with np.errstate(divide="ignore", invalid="ignore"):
        sigmas = max(_SHIFT_SIGMA_PX, pair.sigma_px) * height_m * depth / lever
        useful = grid.visible & camera.contains(pixels, 3) & (sigmas < 1.5 * min_step_m)
    if useful.sum() < 100:
        return np.full(useful.shape, np.nan), sigmas
    top = min(max(int(pixels[useful, 1].min()) - 4, 0), camera.height - 16)
    cells = np.where(useful[..., None], (pixels - (0, top) + 0.5) / _CELL_PX - 0.5, -9)
    shifts = cv2.remap(
        _shifts(pair, epipole, top), np.float32(cells), None, cv2.INTER_NEAREST, borderValue=np.nan
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        # The point's height over its depth, as a share of the same for the camera's height.
        share = depth * shifts / (lever + shifts * epipole[2])
        heights = height_m * share / np.maximum(1 + share, 0.05)
    return heights, sigmas


def _level_underfoot(grid: PolarGrid, heights: np.ndarray) -> float:
    """The plane that was followed may be the road beside the path; zero is the ground ahead."""
    ahead = heights[np.abs(grid.bearings) < 0.2]
    nearest = ahead[np.isfinite(ahead) & (np.cumsum(np.isfinite(ahead), 1) <= 6)]
    level = float(np.median(nearest)) if len(nearest) > 30 else 0.0
    return level if abs(level) < _MAX_OFFSET_M else 0.0


def _shifts(pair: FramePair, epipole: np.ndarray, top: int) -> np.ndarray:
    """The parallax of each cell of the view, from the row `top` down."""
    width, height = pair.frame.camera.size
    width, rows = width // _CELL_PX * _CELL_PX, (height - top) // _CELL_PX * _CELL_PX
    earlier_top = max(top - 28, 0)  # A drop was higher in the picture, and is sought there.
    earlier, known = _warped(pair, earlier_top, (width, height + 14 - earlier_top))
    now, earlier = _texture(pair.frame.grey[top : top + rows, :width]), _texture(earlier)

    # A cell's pixels shift together, so they are sampled together, as the channels of one.
    now, earlier = np.ascontiguousarray(_cells(now)[::_CELL_PX, ::_CELL_PX]), _cells(earlier)
    columns, lines = np.arange(0, width, _CELL_PX), np.arange(top, top + rows, _CELL_PX)
    cells_xy = np.dstack(np.meshgrid(columns, lines)).astype(np.float32)
    outward = (epipole[2] * (cells_xy + 0.5) - epipole[:2]).astype(np.float32)
    outward /= cv2.magnitude(outward[..., 0], outward[..., 1])[..., None] + np.float32(1e-6)
    cells_xy[..., 1] -= earlier_top
    costs = np.empty((len(_SHIFTS_PX), *now.shape[:2]), np.uint8)
    for cost, shift in zip(costs, _SHIFTS_PX, strict=True):
        sought = cv2.scaleAdd(outward, float(shift), cells_xy)
        shifted = cv2.remap(earlier, sought, None, cv2.INTER_LINEAR, borderValue=[_MID_GREY] * 4)
        cv2.blur(cv2.transform(cv2.absdiff(now, shifted), _CELL_MEAN), _WINDOW_CELLS, cost)
    known = cv2.erode(known[top - earlier_top :][:rows], np.ones((9, 9), np.uint8))
    return np.where(known[::_CELL_PX, ::_CELL_PX], _best_shifts(costs), np.float32(np.nan))


def _warped(pair: FramePair, top: int, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The earlier view with its ground laid on the newest's, from that row; and what it covers."""
    # The warp is smooth, so it is worked out at knots, with a spare one on every side.
    columns, rows = ((np.arange(side // _KNOT_PX + 3) - 0.5) * _KNOT_PX - 0.5 for side in size)
    knots = np.float32(pair.ground_in_earlier(np.dstack(np.meshgrid(columns, rows + top))))
    pixels = cv2.resize(knots, None, fx=_KNOT_PX, fy=_KNOT_PX)[_KNOT_PX:, _KNOT_PX:]
    pixels, grey = pixels[: size[1], : size[0]], pair.earlier.grey
    warped = cv2.remap(grey, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return warped, cv2.inRange(pixels, (0, 0), (grey.shape[1] - 1, grey.shape[0] - 1))


def _cells(image: np.ndarray) -> np.ndarray:
    """At each pixel, the two by two from there on, as four channels."""
    padded = cv2.copyMakeBorder(image, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    return cv2.merge([image, padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]])


def _texture(grey: np.ndarray) -> np.ndarray:
    """Fine detail at one contrast, so that a change of exposure or a soft shadow matters little."""
    smooth = cv2.GaussianBlur(np.float32(grey), (3, 3), 0.7)
    detail = smooth - cv2.blur(smooth, (9, 9))
    contrast = cv2.blur(np.abs(detail), (9, 9)) + np.float32(_GREY_NOISE)
    return cv2.convertScaleAbs(np.clip(detail / contrast, -3, 3), alpha=_CONTRAST, beta=_MID_GREY)


@compiled(ahead="(u1[:, :, ::1],)")
def _best_shifts(costs: np.ndarray) -> np.ndarray:
    """The shift that clearly fits best. The ground has the benefit of any doubt."""
    count, rows, columns = costs.shape
    shifts = np.full((rows, columns), np.nan, np.float32)
    for row in range(rows):
        # A whole row at a time, which the processor does many columns at once.
        least, totals = np.full(columns, 0xFFFF, np.uint16), np.zeros(columns, np.uint16)
        for index in range(count):
            line = costs[index, row]
            for column in range(columns):
                least[column] = min(least[column], np.uint16(line[column] * 256 + index))
                totals[column] += line[column]
        for column in range(columns):
            cost, best, near_ground = costs[:, row, column], least[column] % 256, _NO_SHIFT - 1
            for index in _NO_SHIFT, _NO_SHIFT + 1:
                near_ground = index if cost[index] < cost[near_ground] else near_ground
            if cost[near_ground] <= 1.4 * cost[best] + 2:
                best = near_ground
            if best == 0 or best == count - 1 or cost[best] > 0.55 * totals[column] / count - 2:
                continue
            if best != near_ground:
                rivals = min(cost[: max(best - 2, 1)].min(), cost[min(best + 3, count - 1) :].min())
                if rivals < 1.3 * cost[best] + 1:
                    continue
            before, at, after = float(cost[best - 1]), float(cost[best]), float(cost[best + 1])
            if at <= min(before, after) and before + after - 2 * at >= 3:
                offset = (before - after) / (2 * (max(before, after) - at))
                gap = (_SHIFTS_PX[best + 1] - _SHIFTS_PX[best - 1]) / 2
                shifts[row, column] = _SHIFTS_PX[best] + offset * gap
    return shifts
