import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.features.fisher import train_fisher
from cbir_nav.features.fpft import Fpft, harmonics
from cbir_nav.features.wold import TURNS, describe_texture


def stripes(side, angle, phase=0.0, cycles=0.2):
    y, x = np.indices((side, side))
    return np.cos(2 * np.pi * cycles * (x * np.cos(angle) + y * np.sin(angle)) + phase)


def test_the_polar_spectrum_is_the_fourier_transforms():
    window = np.random.default_rng(0).random((16, 16))
    polar = Fpft(16, np.arange(1, 6) / 16, angles=2, tapered=False).polar_spectrum(window)
    spectrum = np.abs(np.fft.fft2(window))
    assert np.allclose(polar.T, [spectrum[0, 1:6], spectrum[1:6, 0]], atol=1e-4)


@given(st.floats(0, np.pi), st.floats(0, 2 * np.pi))
def test_fpft_forgets_turn_and_shift_but_not_period(angle, phase):
    fpft = Fpft(16, np.linspace(0.1, 0.4, 4), angles=16, tapered=True)
    windows = np.array([stripes(16, 0), stripes(16, angle, phase), stripes(16, 0, cycles=0.3)])
    own, moved, finer = harmonics(fpft.polar_spectrum(windows), 4)
    assert np.linalg.norm(own - moved) < 0.1 * np.linalg.norm(own - finer)


def test_fisher_finds_the_quiet_axis_that_separates():
    labels = np.arange(400) % 2
    vectors = np.random.default_rng(0).normal(0, [10, 0.1, 1], (400, 3))
    vectors[:, 1] += labels
    fisher = train_fisher(vectors, labels, most=5, shrinkage=0.1, noise=0.001)
    discriminants, _ = fisher.project(vectors)
    assert discriminants.shape == (400, 1)
    assert discriminants[labels == 0].std() == pytest.approx(1, abs=0.15)
    assert abs(discriminants[labels == 0].mean() - discriminants[labels == 1].mean()) > 9
    assert fisher.project(np.array([[0, 0, 30]]))[1][0] > 500


@pytest.mark.parametrize("turn", [1, 4, 9])
def test_a_row_of_wold_features_is_those_of_the_turned_picture(turn):
    noise = np.random.default_rng(0).normal(128, 8, (128, 128))
    upright, turned = (
        describe_texture((noise + 60 * stripes(128, angle)).astype(np.uint8))
        for angle in (0, np.pi * turn / TURNS)
    )
    assert np.linalg.norm(turned - upright[0], axis=1).argmin() == turn


def test_stripes_are_periodic_and_noise_is_not():
    noise = np.random.default_rng(0).normal(128, 20, (128, 128))
    plain, striped = (
        describe_texture((noise + depth * stripes(128, 1)).astype(np.uint8))[0, :4].max()
        for depth in (0, 40)
    )
    assert plain < 0.1 < 0.7 < striped
