"""From the probabilities of ground, and marks on it, to scans, points, costs and hazards."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.segmentation.classes import LETHAL, MOVERS, UNKNOWN
from cbir_nav.segmentation.polar_grid import BEARING_STEP, PolarGrid
from cbir_nav.segmentation.scene import HAZARD_KINDS, CostGrid, Hazard, Scan, Scene
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.steps import KERB, PLAIN, Marks

_RANGE_MIN_M = 0.05
_CLEARING_MARGIN = 4  # Bearings: Nav2 clears every mark only if rays reach 2 degrees past them.
_POINT_HEIGHTS_M = (0.1, 0.17, 0.24, 0.31, 0.38, 0.45)  # Nav2's collision monitor wants six.
_KERB_SIDE_M = 0.5
_HAZARD_GAP_M, _MIN_HAZARD_M = 0.6, 0.3


@dataclass(frozen=True, eq=False)
class GroundProbabilities:
    """Over the grid: how likely each sample is to be of a kind, and its cost if it is passable."""

    seen: np.ndarray
    ground: np.ndarray
    passable: np.ndarray
    barred: np.ndarray
    """Ground at the lethal cost."""
    carriageway: np.ndarray
    costs: np.ndarray


@dataclass(frozen=True, eq=False)
class GroundShape:
    """What geometry, and not appearance, says of the ground."""

    marks: Marks
    flat_m: np.ndarray
    """(bearings,): how far the ground in view has been measured to be flat."""
    tilt_margin_deg: float
    """Ground is free only if it would also be for a camera that points this much lower."""


def find_free_space(
    scene: Scene,
    grid: PolarGrid,
    likely: GroundProbabilities,
    shape: GroundShape,
    settings: SegmentationSettings,
) -> Scene:
    """The scene with everything that is given in the ground frame."""
    sure, marks = settings.min_confidence, shape.marks
    standing_m = _standing_things(grid, likely)
    kerb_m, kerb_bars = _kerbs(grid, likely, standing_m, sure)
    marked_m = grid.nearest_of(marks.points, marks.radii_m)
    blocked_m = np.minimum(standing_m, marked_m)
    obstacle_m = np.minimum(blocked_m, np.where(kerb_bars, kerb_m, np.inf))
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
    kerbs = Marks.along(grid, np.where(kerb_m < marked_m - _KERB_SIDE_M, kerb_m, np.inf), KERB)
    surfaces = np.uint8(Surface.FOOTWAY) * free
    surfaces[free & (likely.costs > settings.unchecked_cost)] = Surface.TERRAIN
    surfaces[costs == LETHAL] = Surface.ROAD
    return replace(
        scene,
        surfaces=_surfaces(scene, grid, surfaces, standing_m, marks, settings.cell_m),
        mount=grid.mount,
        scan=scan,
        free_scan=_scan(grid, free_m),
        checked_scan=_scan(grid, np.minimum(free_m, flat_m)),
        points=_columns(scan.points),
        costs=_grid(grid, costs, feet.points[:, :2], settings.cell_m),
        hazards=_hazards(grid, marks + kerbs, standing_m),
    )


def _if_lower(ranges_m: np.ndarray, grid: PolarGrid, margin_deg: float) -> np.ndarray:
    """The ranges (bearings,) of the same pixels, if the camera points that much lower."""
    if not margin_deg:
        return ranges_m
    height_m, lower = grid.mount.height_m, math.radians(margin_deg)
    # To first order, which is exact straight ahead. What is behind the camera would only recede.
    depressions = np.arctan2(height_m, ranges_m) + lower * grid.directions[:, 0].clip(0)
    return np.maximum(height_m / np.tan(depressions), _RANGE_MIN_M)


def _standing_things(grid: PolarGrid, likely: GroundProbabilities) -> np.ndarray:
    """Where each bearing first meets something that is not ground."""
    ranges = grid.first_range(likely.seen & (likely.ground < 0.5))
    # With its foot below the picture, a thing is no further than the nearest ground in view.
    starts = grid.nearest_visible_m
    return np.where((ranges == starts) & (starts < 1.5 * starts.min()), starts.min(), ranges)


def _kerbs(
    grid: PolarGrid, likely: GroundProbabilities, standing_m: np.ndarray, sure: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where each bearing first passes between path and carriageway, and if that bars the way."""
    before = likely.seen & (grid.rings < standing_m[:, None])
    road = before & (likely.carriageway >= sure)
    path = before & (likely.ground - likely.carriageway >= sure)
    gaps = np.gradient(grid.rings).astype(np.float32)
    # Each side must go on for a while, lest a drain cover or a shadow make a kerb.
    road_m, path_m = (
        grid.first_range(np.cumsum(side * gaps, 1) > _KERB_SIDE_M) for side in (road, path)
    )
    leaves_path = path_m < road_m
    near_side = np.where(leaves_path[:, None], path, road)
    near_side &= grid.rings < np.maximum(road_m, path_m)[:, None]
    last = near_side.shape[1] - 1 - near_side[:, ::-1].argmax(1)
    crossed = (likely.carriageway >= 0.5) == leaves_path[:, None]
    ranges = grid.first_range(crossed & (np.arange(len(grid.rings)) > last[:, None]))
    ranges[np.isinf(road_m + path_m)] = np.inf
    beyond = np.minimum(np.searchsorted(grid.rings, road_m), len(grid.rings) - 1)
    return ranges, leaves_path & (likely.barred[np.arange(len(beyond)), beyond] >= 0.5)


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
    scene: Scene,
    grid: PolarGrid,
    flat: np.ndarray,
    standing_m: np.ndarray,
    marks: Marks,
    cell_m: float,
) -> SurfaceGrid:
    """`flat` (bearings, rings), with the crosswalks and feet that the labels tell apart."""
    labels = grid.sample(scene.labels, nearest=True)
    striped = np.equal(scene.classes, "crosswalk").take(labels)
    flat[striped & (flat != Surface.UNSEEN)] = Surface.CROSSWALK
    origin, square = _square(grid, flat, Surface.UNSEEN, cell_m)
    # A shoe or a tyre is often mislabelled, so look a little way up the thing.
    rings = np.searchsorted(grid.rings, standing_m)[:, None] + np.arange(0, 24, 4)
    above = np.take_along_axis(labels, rings.clip(max=len(grid.rings) - 1), 1)
    moves = np.isin(scene.classes, MOVERS).take(above).any(1)
    moves = np.convolve(moves, np.ones(5), "same")[: len(above)] > 0
    for kind, chosen in (Surface.MOVER, moves), (Surface.OBSTACLE, ~moves):
        feet = Marks.along(grid, np.where(chosen, standing_m, np.inf), PLAIN)
        _mark(square, feet.points[:, :2], kind, cell_m)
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


def _hazards(grid: PolarGrid, marks: Marks, standing_m: np.ndarray) -> tuple[Hazard, ...]:
    """Marks of one kind that lie side by side, and not far behind something else."""
    bearing, _ = grid.bearing_of(marks.points)
    ranges_m = marks.ranges_m
    shown = ranges_m < np.minimum(standing_m[bearing] + 1.0, grid.max_range_m)
    hazards = []
    for kind in np.unique(marks.kinds[shown & (marks.kinds != PLAIN)]):
        chosen = np.flatnonzero(shown & (marks.kinds == kind))
        chosen = chosen[np.argsort(ranges_m[chosen])]
        # Only the nearest along each line of sight: what lies behind would cut the edge in pieces.
        sights = np.rint(np.arctan2(*marks.points[chosen, 1::-1].T) / (2 * BEARING_STEP))
        points = marks.points[chosen[np.unique(sights, return_index=True)[1]]]
        gaps = np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1)
        for edge in np.split(points, np.flatnonzero(gaps > _HAZARD_GAP_M) + 1):
            if len(edge) >= 3 and np.ptp(edge[:, :2], axis=0).max() >= _MIN_HAZARD_M:
                hazards.append(Hazard(HAZARD_KINDS[kind], edge))
    return tuple(sorted(hazards, key=lambda hazard: hazard.range_m))
