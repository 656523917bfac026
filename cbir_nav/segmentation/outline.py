"""Where appearance says that the way ends along each bearing: at a thing, or at a road."""

from dataclasses import dataclass

import numpy as np

from cbir_nav.segmentation.polar_grid import PolarGrid

_SIDE_M = 0.5  # Each side of an edge goes on for this far, unlike a drain cover or a shadow.
_LANE_M = 1.5  # A road is wider than this, and a band of other paving seldom is.
_UPRIGHT_M = 0.3  # Taller than the face of a kerb.
_SLACK_M, _NOD = 0.2, 0.025  # The radians by which a tilt is wrong from one frame to the next.
_LOOKS = np.linspace(0.1, 1, 6)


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
    stairs: np.ndarray | None = None
    """None if the picture shows none."""
    taught: np.ndarray | None = None
    """True where the map's word has made a footway of what looks like road."""


@dataclass(frozen=True, eq=False)
class Outline:
    """Ranges (bearings,), each infinite where there is no such thing."""

    standing_m: np.ndarray
    """To the first thing that is not ground."""
    upright_m: np.ndarray
    """Those of `standing_m` where it is taller than a kerb, and is not stairs."""
    stairs_m: np.ndarray
    barred_m: np.ndarray
    """To where passable ground gives way to barred ground."""
    road_edge_m: np.ndarray
    """To the edge of a carriageway, from either side."""


def find_outline(grid: PolarGrid, likely: GroundProbabilities, sure: float) -> Outline:
    """`sure` is the probability from which a kind of ground is believed."""
    standing_m = _standing_things(grid, likely)
    # The rings that a thing of that height would hide, from the lowest that is in the picture.
    rise = min(_UPRIGHT_M / grid.mount.height_m, 0.5)
    hidden_m = np.maximum(standing_m, grid.nearest_visible_m)[:, None] / (1 - rise * _LOOKS)
    tall = (_at(grid, likely.ground, hidden_m) < 0.5).mean(1) > 0.8
    stairs = np.zeros_like(tall)
    if likely.stairs is not None:
        stairs = (_at(grid, likely.stairs, hidden_m[:, :3]) >= 0.5).any(1)
    return Outline(
        standing_m,
        np.where(tall & ~stairs, standing_m, np.inf),
        np.where(stairs, standing_m, np.inf),
        *_edges(grid, likely, standing_m, sure),
    )


def range_slack_m(grid: PolarGrid, ranges_m: np.ndarray) -> np.ndarray:
    """By how much such ranges of an edge that stands still may change from frame to frame."""
    return _SLACK_M + _NOD * ranges_m**2 / grid.mount.height_m


def _standing_things(grid: PolarGrid, likely: GroundProbabilities) -> np.ndarray:
    ranges = grid.first_range(likely.seen & (likely.ground < 0.5))
    # With its foot below the picture, a thing is no further than the nearest ground in view.
    starts = grid.nearest_visible_m
    return np.where((ranges == starts) & (starts < 1.5 * starts.min()), starts.min(), ranges)


def _edges(
    grid: PolarGrid, likely: GroundProbabilities, standing_m: np.ndarray, sure: float
) -> tuple[np.ndarray, np.ndarray]:
    """`barred_m` and `road_edge_m`."""
    before = likely.seen & (grid.rings < standing_m[:, None])
    off_path = np.maximum(likely.carriageway, likely.barred)
    road, path = before & (off_path >= sure), before & (likely.ground - off_path >= sure)
    if not road.any():
        return np.full(len(road), np.inf), np.full(len(road), np.inf)
    road_so_far_m, path_so_far_m = (np.cumsum(side * grid.gaps_m, 1) for side in (road, path))
    road_m, path_m = (grid.first_range(m > _SIDE_M) for m in (road_so_far_m, path_so_far_m))
    leaves_path = path_m < road_m
    near_side = np.where(leaves_path[:, None], path, road)
    near_side &= grid.rings < np.maximum(road_m, path_m)[:, None]
    last = near_side.shape[1] - 1 - near_side[:, ::-1].argmax(1)
    crossed = (off_path >= 0.5) == leaves_path[:, None]
    ranges = grid.first_range(crossed & (np.arange(len(grid.rings)) > last[:, None]))
    ranges[np.isinf(road_m + path_m)] = np.inf

    bars = leaves_path & (_at(grid, likely.barred, road_m[:, None])[:, 0] >= 0.5)
    is_road = _at(grid, likely.carriageway, road_m[:, None])[:, 0] >= 0.5
    # A strip with path again beyond it is other paving. A road may be cut short by a car.
    path_again_m = path_so_far_m[:, -1] - _at(grid, path_so_far_m, road_m[:, None])[:, 0]
    is_road &= ~leaves_path | (road_so_far_m[:, -1] > _LANE_M) | (path_again_m < _SIDE_M)
    if likely.taught is not None:
        is_road &= ~_at(grid, likely.taught, ranges[:, None] + (-0.3, -0.1, 0.1, 0.3)).any(1)
    return np.where(bars, ranges, np.inf), np.where(is_road, ranges, np.inf)


def _at(grid: PolarGrid, values: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
    """Values over the grid, at ranges (bearings, n). Beyond the last ring, that ring's."""
    rings = np.minimum(np.searchsorted(grid.rings, ranges_m), len(grid.rings) - 1)
    return np.take_along_axis(values, rings, 1)
