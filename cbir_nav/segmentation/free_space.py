"""From the probabilities of ground, and marks on it, to scans, points, costs and surfaces."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.scenes.classes import LETHAL, MOVERS, UNKNOWN
from cbir_nav.scenes.scene import CostGrid, Scan, Scene
from cbir_nav.segmentation.outline import GroundProbabilities, Outline
from cbir_nav.segmentation.polar_grid import BEARING_STEP, PolarGrid
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.steps import PLAIN, UPRIGHT, Marks

_RANGE_MIN_M = 0.05
_CLEARING_MARGIN = 4  # Bearings: Nav2 clears every mark only if rays reach 2 degrees past them.
_POINT_HEIGHTS_M = (0.1, 0.17, 0.24, 0.31, 0.38, 0.45)  # Nav2's collision monitor wants six.
_DEAREST_FOOTWAY = 10
_JUST_BEHIND_M = 1.0
_SLIVER_M, _SLIVER_FROM_M = 0.35, 2.0


@dataclass(frozen=True, eq=False)
class GroundShape:
    """What geometry, and not appearance, says of the ground."""

    marks: Marks
    confirmed: Marks
    """Those of the marks that are beyond doubt."""
    flat_m: np.ndarray
    """(bearings,): how far the ground in view has been measured to be flat."""
    flat_is_fresh: bool
    """Whether that was so lately that nothing can have been put there since."""
    tilt_margin_deg: float
    """Ground is free only if it would also be for a camera that points this much lower."""


def find_free_space(
    scene: Scene,
    grid: PolarGrid,
    likely: GroundProbabilities,
    outline: Outline,
    shape: GroundShape,
    settings: SegmentationSettings,
) -> Scene:
    """The scene with all that is given in the ground frame, but for its hazards."""
    sure, marks = settings.min_confidence, shape.marks
    standing_m, confirmed = outline.standing_m, shape.confirmed
    blocked_m = np.minimum(standing_m, grid.nearest_of(marks.points, marks.radii_m))
    labels = grid.sample(scene.labels, nearest=True)
    # A shoe or a tyre is often mislabelled, so look a little way up each thing that stands.
    rings = np.searchsorted(grid.rings, standing_m)[:, None] + np.arange(0, 24, 4)
    above = np.take_along_axis(labels, rings.clip(max=len(grid.rings) - 1), 1)
    moves = np.isin(scene.classes, MOVERS).take(above).max(1)
    real_m = np.where(moves, standing_m, _past_patterns(grid, likely, standing_m, shape))
    solid_m = np.minimum(real_m, grid.nearest_of(confirmed.points, confirmed.radii_m))
    obstacle_m = np.minimum(blocked_m, outline.barred_m)
    solid_m[solid_m >= grid.max_range_m] = np.inf
    obstacle_m[obstacle_m >= grid.max_range_m] = np.inf

    clear = likely.seen & (likely.ground >= sure) & scene.health.may_clear
    doubt_m = grid.first_range(~clear & np.logical_or.accumulate(grid.visible, 1))
    free_m = np.minimum(np.minimum(doubt_m, obstacle_m), grid.rings[-1]) - settings.cell_m / 2
    free_m[free_m <= grid.nearest_visible_m] = np.nan
    ranges = np.where(
        np.isinf(obstacle_m) & (np.isfinite(doubt_m) | np.isnan(free_m)), np.nan, obstacle_m
    )
    free_m = _if_lower(free_m, grid, shape.tilt_margin_deg)
    flat_m = np.where(shape.flat_m > grid.nearest_visible_m, shape.flat_m, np.nan)
    if not grid.is_circle:
        ranges[:_CLEARING_MARGIN] = ranges[-_CLEARING_MARGIN:] = np.nan

    scan = _scan(grid, np.maximum(ranges, _RANGE_MIN_M))
    costs = np.full(clear.shape, UNKNOWN, np.int8)
    free = clear & (likely.passable >= sure) & (grid.rings < blocked_m[:, None])
    if shape.tilt_margin_deg:
        free &= grid.rings < free_m[:, None]
    least = np.int8(settings.unchecked_cost) * (grid.rings >= shape.flat_m[:, None])
    costs[free] = np.maximum(likely.costs, least)[free]
    costs[likely.seen & (likely.barred >= 0.5)] = LETHAL
    feet = Marks.along(grid, obstacle_m, PLAIN) + marks
    # Not the far wall of a pit, which is of no account beside its near edge.
    exposed = confirmed.ranges_m < solid_m[grid.bearing_of(confirmed.points)[0]] + _JUST_BEHIND_M
    upright = Marks.along(grid, np.where(real_m > standing_m, np.inf, outline.upright_m), UPRIGHT)
    upright += confirmed[exposed & (confirmed.kinds == UPRIGHT)]
    surfaces = np.uint8(Surface.FOOTWAY) * free
    surfaces[free & (likely.costs > _DEAREST_FOOTWAY)] = Surface.TERRAIN
    surfaces[costs == LETHAL] = Surface.ROAD
    surfaces[np.equal(scene.classes, "crosswalk").take(labels) & (surfaces > 0)] = Surface.CROSSWALK
    doors = (np.equal(scene.classes, "door").take(above).mean(1) >= 0.5) & np.isfinite(standing_m)
    return replace(
        scene,
        surfaces=_surfaces(grid, surfaces, moves, standing_m, marks, settings.cell_m),
        doors=grid.directions[doors] * standing_m[doors, None],
        mount=grid.mount,
        scan=scan,
        free_scan=_scan(grid, free_m),
        checked_scan=_scan(grid, np.minimum(free_m, flat_m)),
        points=_columns(scan.points),
        costs=_grid(grid, costs, feet.points[:, :2], settings.cell_m),
        solid_scan=_scan(grid, np.maximum(solid_m, _RANGE_MIN_M)),
        upright=upright.points[:, :2],
        lower_edge_m=min(float(grid.nearest_visible_m.min()), grid.max_range_m),
    )


def _past_patterns(
    grid: PolarGrid, likely: GroundProbabilities, standing_m: np.ndarray, shape: GroundShape
) -> np.ndarray:
    """`standing_m`, but for patches that only look like things.

    One lies wholly on ground that is measured to be flat. Another is a far sliver along the
    picture's lower edge: a real thing shows so only for a moment, as it leaves the picture.
    """
    edge_m = grid.nearest_visible_m
    reach_m = np.where(edge_m > _SLIVER_FROM_M, edge_m + _SLIVER_M, 0)
    reach_m = np.maximum(reach_m, shape.flat_m) if shape.flat_is_fresh else reach_m
    beams = np.flatnonzero(standing_m < reach_m)
    seen, is_ground = likely.seen[beams], likely.ground[beams] >= 0.5
    ground_m = (grid.rings * (seen & is_ground & (grid.rings < reach_m[beams, None]))).max(1)
    next_m = np.where(seen & ~is_ground & (grid.rings > ground_m[:, None]), grid.rings, np.inf)
    ranges_m = standing_m.copy()
    ranges_m[beams] = np.where(ground_m > standing_m[beams], next_m.min(1), standing_m[beams])
    return ranges_m


def _if_lower(ranges_m: np.ndarray, grid: PolarGrid, margin_deg: float) -> np.ndarray:
    """The ranges (bearings,) of the same pixels, if the camera points that much lower."""
    if not margin_deg:
        return ranges_m
    height_m, lower = grid.mount.height_m, math.radians(margin_deg)
    # To first order, which is exact straight ahead. What is behind the camera would only recede.
    depressions = np.arctan2(height_m, ranges_m) + lower * grid.directions[:, 0].clip(0)
    return np.maximum(height_m / np.tan(depressions), _RANGE_MIN_M)


def _scan(grid: PolarGrid, ranges: np.ndarray) -> Scan:
    limits = _RANGE_MIN_M, grid.max_range_m
    return Scan(float(grid.bearings[0]), BEARING_STEP, *limits, ranges.astype(np.float32))


def _columns(feet: np.ndarray) -> np.ndarray:
    heights = np.tile(_POINT_HEIGHTS_M, len(feet))
    return np.column_stack([np.repeat(feet, len(_POINT_HEIGHTS_M), 0), heights]).astype(np.float32)


def _grid(grid: PolarGrid, costs: np.ndarray, feet: np.ndarray, cell_m: float) -> CostGrid:
    origin, square = _square(grid, costs, UNKNOWN, cell_m)
    _mark(square, feet, LETHAL, cell_m)
    return CostGrid(cell_m, origin, square)


def _surfaces(
    grid: PolarGrid,
    flat: np.ndarray,
    moves: np.ndarray,
    standing_m: np.ndarray,
    marks: Marks,
    cell_m: float,
) -> SurfaceGrid:
    """`flat` (bearings, rings), with the feet of things. `moves` (bearings,) tells the movers."""
    origin, square = _square(grid, flat, Surface.UNSEEN, cell_m)
    moves = np.convolve(moves, np.ones(5), "same")[: len(moves)] > 0
    for kind, chosen in (Surface.MOVER, moves), (Surface.OBSTACLE, ~moves):
        found = chosen & np.isfinite(standing_m)
        _mark(square, grid.directions[found] * standing_m[found, None], kind, cell_m)
    _mark(square, marks.points[:, :2], Surface.OBSTACLE, cell_m)
    return SurfaceGrid(cell_m, origin, square)


def _square(
    grid: PolarGrid, values: np.ndarray, outside: int, cell_m: float
) -> tuple[tuple[float, float], np.ndarray]:
    """An origin and cells, centred on the camera so that their size stays as the camera tilts."""
    half = math.ceil(grid.max_range_m / cell_m)
    return (-half * cell_m, -half * cell_m), grid.to_cartesian(values, half, cell_m, int(outside))


def _mark(square: np.ndarray, points: np.ndarray, value: int, cell_m: float) -> None:
    cells = np.floor(points / cell_m).astype(int) + len(square) // 2
    column, row = cells[((cells >= 0) & (cells < len(square))).all(1)].T
    square[row, column] = value
