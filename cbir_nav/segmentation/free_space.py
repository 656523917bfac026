"""From beliefs about the ground, and marks on it, to scans, points, costs and hazards."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.segmentation.classes import LETHAL, UNKNOWN
from cbir_nav.segmentation.fan import BEARING_STEP, Fan
from cbir_nav.segmentation.relief import KERB, PLAIN, Marks
from cbir_nav.segmentation.scene import HAZARD_KINDS, CostGrid, Hazard, Scan, Scene
from cbir_nav.segmentation.settings import SegmentationSettings

_RANGE_MIN_M = 0.05
_CLEARING_MARGIN = 4  # Bearings: Nav2 clears every mark only if rays reach 2 degrees past them.
_POINT_HEIGHTS_M = (0.1, 0.17, 0.24, 0.31, 0.38, 0.45)  # Nav2's collision monitor wants six.
_KERB_SIDE_M = 0.5
_HAZARD_GAP_M, _MIN_HAZARD_M = 0.6, 0.3


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Over the fan: how likely each sample is to be of a kind, and its cost if it is passable."""

    seen: np.ndarray
    ground: np.ndarray
    passable: np.ndarray
    barred: np.ndarray
    """Ground at the lethal cost."""
    carriageway: np.ndarray
    costs: np.ndarray


def lay_out(
    scene: Scene, fan: Fan, beliefs: Beliefs, marks: Marks, settings: SegmentationSettings
) -> Scene:
    """The scene with everything that is given in the ground frame."""
    sure = settings.min_confidence
    standing_m = _standing_things(fan, beliefs)
    kerb_m, kerb_bars = _kerbs(fan, beliefs, standing_m, sure)
    marked_m = fan.nearest_of(marks.points, marks.radii_m)
    blocked_m = np.minimum(standing_m, marked_m)
    obstacle_m = np.minimum(blocked_m, np.where(kerb_bars, kerb_m, np.inf))
    obstacle_m[obstacle_m >= fan.max_range_m] = np.inf

    clear = beliefs.seen & (beliefs.ground >= sure)
    doubt_m = fan.first_range(~clear & np.logical_or.accumulate(fan.visible, 1))
    free_m = np.minimum(np.minimum(doubt_m, obstacle_m), fan.rings[-1]) - settings.cell_m / 2
    free_m[free_m <= fan.blind_m] = np.nan
    ranges = np.where(
        np.isinf(obstacle_m) & (np.isfinite(doubt_m) | np.isnan(free_m)), np.nan, obstacle_m
    )
    if not fan.is_circle:
        ranges[:_CLEARING_MARGIN] = ranges[-_CLEARING_MARGIN:] = np.nan

    scan = _scan(fan, np.maximum(ranges, _RANGE_MIN_M))
    costs = np.full(clear.shape, UNKNOWN, np.int8)
    free = clear & (beliefs.passable >= sure) & (fan.rings < blocked_m[:, None])
    costs[free] = beliefs.costs[free]
    costs[beliefs.seen & (beliefs.barred >= 0.5)] = LETHAL
    feet = Marks.along(fan, obstacle_m, PLAIN) + marks
    kerbs = Marks.along(fan, np.where(kerb_m < marked_m - _KERB_SIDE_M, kerb_m, np.inf), KERB)
    return replace(
        scene,
        mount=fan.mount,
        scan=scan,
        free_scan=_scan(fan, free_m),
        points=_columns(scan.points),
        costs=_grid(fan, costs, feet.points[:, :2], settings.cell_m),
        hazards=_hazards(fan, marks + kerbs, standing_m),
    )


def _standing_things(fan: Fan, beliefs: Beliefs) -> np.ndarray:
    """Where each bearing first meets something that is not ground."""
    ranges = fan.first_range(beliefs.seen & (beliefs.ground < 0.5))
    # With its foot below the picture, a thing is no further than the nearest ground in view.
    starts = fan.blind_m
    return np.where((ranges == starts) & (starts < 1.5 * starts.min()), starts.min(), ranges)


def _kerbs(
    fan: Fan, beliefs: Beliefs, standing_m: np.ndarray, sure: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where each bearing first passes between path and carriageway, and if that bars the way."""
    before = beliefs.seen & (fan.rings < standing_m[:, None])
    road = before & (beliefs.carriageway >= sure)
    path = before & (beliefs.ground - beliefs.carriageway >= sure)
    gaps = np.gradient(fan.rings).astype(np.float32)
    # Each side must go on for a while, lest a drain cover or a shadow make a kerb.
    road_m, path_m = (
        fan.first_range(np.cumsum(side * gaps, 1) > _KERB_SIDE_M) for side in (road, path)
    )
    leaves_path = path_m < road_m
    near_side = np.where(leaves_path[:, None], path, road)
    near_side &= fan.rings < np.maximum(road_m, path_m)[:, None]
    last = near_side.shape[1] - 1 - near_side[:, ::-1].argmax(1)
    crossed = (beliefs.carriageway >= 0.5) == leaves_path[:, None]
    ranges = fan.first_range(crossed & (np.arange(len(fan.rings)) > last[:, None]))
    ranges[np.isinf(road_m + path_m)] = np.inf
    beyond = np.minimum(np.searchsorted(fan.rings, road_m), len(fan.rings) - 1)
    return ranges, leaves_path & (beliefs.barred[np.arange(len(beyond)), beyond] >= 0.5)


def _scan(fan: Fan, ranges: np.ndarray) -> Scan:
    limits = _RANGE_MIN_M, fan.max_range_m
    return Scan(float(fan.bearings[0]), BEARING_STEP, *limits, ranges.astype(np.float32))


def _columns(feet: np.ndarray) -> np.ndarray:
    heights = np.tile(_POINT_HEIGHTS_M, len(feet))
    return np.column_stack([np.repeat(feet, len(_POINT_HEIGHTS_M), 0), heights]).astype(np.float32)


def _grid(fan: Fan, costs: np.ndarray, feet: np.ndarray, cell_m: float) -> CostGrid:
    """A square centred on the camera, so that its size does not change as the camera tilts."""
    half = math.ceil(fan.max_range_m / cell_m)
    grid = fan.on_grid(costs, half, cell_m, UNKNOWN)
    cells = np.floor(feet / cell_m).astype(int) + half
    column, row = cells[((cells >= 0) & (cells < 2 * half)).all(1)].T
    grid[row, column] = LETHAL
    return CostGrid(cell_m, (-half * cell_m, -half * cell_m), grid)


def _hazards(fan: Fan, marks: Marks, standing_m: np.ndarray) -> tuple[Hazard, ...]:
    """Marks of one kind that lie side by side, and not far behind something else."""
    bearing, _ = fan.bearing_of(marks.points)
    ranges_m = marks.ranges_m
    shown = ranges_m < np.minimum(standing_m[bearing] + 1.0, fan.max_range_m)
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
