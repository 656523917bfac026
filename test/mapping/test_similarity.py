import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.similarity import Similarity


@given(st.integers(0, 1000))
def test_a_few_stray_cameras_do_not_move_the_similarity(seed):
    """A tile's last pictures may be posed anywhere, and must not cut it off from the next."""
    rng = np.random.default_rng(seed)

    def anywhere():
        return Pose.from_rotation_vector(rng.normal(size=3), rng.normal(0, 50, 3))

    true = Similarity(anywhere(), rng.uniform(0.1, 10))
    source = [Pose.planar(x, 0, rng.normal(0, 0.1)) for x in range(40)]
    target = [*map(true.move, source[:-5]), *(anywhere() for _ in range(5))]
    found = Similarity.between(source, target)
    assert found.scale == pytest.approx(true.scale)
    assert found.move(source[0]).translation == pytest.approx(target[0].translation)
