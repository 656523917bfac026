import numpy as np
import pytest

from cbir_nav.features.colour import block_moments, to_luv


@pytest.mark.parametrize(
    ("bgr", "luv"),
    [
        ((255, 255, 255), (100, 0, 0)),
        ((0, 0, 0), (0, 0, 0)),
        ((119, 119, 119), (50.03, 0, 0)),
        ((0, 0, 255), (53.24, 175.01, 37.76)),
        ((255, 0, 0), (32.30, -9.41, -130.34)),
    ],
)
def test_srgb_colours_have_their_cie_values(bgr, luv):
    assert to_luv(np.full((2, 2, 3), bgr, np.uint8))[0, 0] == pytest.approx(luv, abs=0.1)


def test_a_grey_picture_is_its_colour_copy():
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(to_luv(grey), to_luv(np.dstack([grey] * 3)))


@pytest.mark.parametrize("side", [2, 4])
def test_block_moments_cover_whole_blocks_only(side):
    channels = np.random.default_rng(0).uniform(0, 100, (9, 13, 3)).astype(np.float32)
    blocks = channels[:8, :12].reshape(8 // side, side, 12 // side, side, 3)
    mean, variance = block_moments(channels, side)
    assert mean == pytest.approx(blocks.mean(axis=(1, 3)), abs=1e-3)
    assert variance == pytest.approx(blocks.var(axis=(1, 3)), abs=1e-2)
