"""How far the up direction is trusted after a nod."""

import numpy as np
import pytest

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.direction import Direction
from cbir_nav.motion.up_filter import UpFilter


@pytest.mark.parametrize(
    ("turn_deg", "is_rough", "is_kept"),
    [
        ((8, 0, 0), False, True),
        ((8, 0, 0), True, False),
        ((1, 0, 0), True, True),
        ((0, 20, 0), True, True),
    ],
)
def test_only_a_large_nod_that_is_roughly_known_loses_it(turn_deg, is_rough, is_kept):
    estimate = UpFilter(0.6)
    estimate.update(Direction.of(Mount(1.5).up, 0.5))
    estimate.predict(Pose.from_rotation_vector(np.radians(turn_deg)), 0.1, is_rough=is_rough)
    assert (estimate.up is not None) == is_kept
