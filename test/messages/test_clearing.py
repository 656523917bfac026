import math

import numpy as np
import pytest

from cbir_nav.messages.clearing import clearing_scan
from cbir_nav.scenes.scene import CostGrid, Scan


def ahead(kerb_m, seen_to_m):
    """The ray straight at a road, from a camera that sees no ground nearer than 1 m."""
    x = np.arange(-100, 100) / 10 + 0.05
    row = np.select([x < 1, x < kerb_m], [-1, 0], 100).astype(np.int8)
    costs = CostGrid(0.1, (-10, -10), np.tile(row, (200, 1)))
    free = Scan(0.0, 0.01, 0.05, 10.0, np.float32([seen_to_m]))
    return clearing_scan(free, costs).ranges[0]


@pytest.mark.parametrize(
    ("kerb_m", "seen_to_m", "expected_m"),
    [(20, 8, 8), (4, 8, 3.55), (4, 2, 2), (0.6, 8, 0.05), (4, math.nan, math.nan)],
)
def test_no_ray_clears_the_road_or_a_kerb_below_the_picture(kerb_m, seen_to_m, expected_m):
    assert ahead(kerb_m, seen_to_m) == pytest.approx(expected_m, nan_ok=True)
