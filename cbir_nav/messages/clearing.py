"""The rays that Nav2 may clear its costmap with."""

from dataclasses import replace

import numpy as np

from cbir_nav.scenes.classes import LETHAL
from cbir_nav.scenes.scene import CostGrid, Scan

_SHORT_BY_M = 0.4  # A kerb's old marks lie a little before it, by error of range and of odometry.


def clearing_scan(free: Scan, costs: CostGrid) -> Scan:
    """The clear ground, up to a little before where it is lethal.

    Nav2 clears a ray all the way from the camera. Once a kerb has passed below the picture, a ray
    onto the empty road would wipe it out. So that ray is cut to the least range.
    """
    along_m = np.arange(free.range_min, free.range_max, costs.cell_m)
    ways = np.column_stack([np.cos(free.angles), np.sin(free.angles)])
    found = costs.at(ways[:, None] * along_m[:, None])
    lethal = found == LETHAL
    passable = (found >= 0) & ~np.logical_or.accumulate(lethal, 1)
    reach_m = np.where(passable, along_m - _SHORT_BY_M, 0).max(1).clip(free.range_min)
    ranges = np.where(lethal.any(1), np.minimum(free.ranges, reach_m), free.ranges)
    return replace(free, ranges=ranges.astype(np.float32))
