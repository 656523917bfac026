import cv2
import numpy as np
import pytest

from cbir_nav.localization.flow import flow, pyramid_of

CENTRE = np.array([160.0, 120.0])


def texture():
    rng = np.random.default_rng(0)
    layers = [s * cv2.GaussianBlur(rng.normal(size=(240, 320)), None, s) for s in (1.5, 4, 10)]
    return (128 + 70 * sum(layers)).clip(0, 235).astype(np.uint8)


@pytest.mark.parametrize(("growth", "brighter"), [(1.0, 0), (1.3, 0), (0.8, 20)])
def test_points_are_followed_as_they_grow_from_a_guess_that_is_well_off(growth, brighter):
    before, shift = texture(), CENTRE * (1 - growth) + (3.3, -1.6)
    after = cv2.warpAffine(before, np.c_[growth * np.eye(2), shift], (320, 240)) + brighter
    pixels = CENTRE + np.random.default_rng(1).uniform(-70, 70, (100, 2))
    truth = growth * pixels + shift
    pyramids = pyramid_of(before), pyramid_of(after)
    found = flow(*pyramids, pixels, truth + np.array([9, -6]), np.full(100, growth))
    assert (np.linalg.norm(found - truth, axis=1) < 0.25).mean() > 0.9


def test_a_wrong_guess_is_not_borne_out_in_the_dark():
    rng, scene = np.random.default_rng(0), texture()
    before, after = (
        (10 + 0.02 * np.roll(scene, shift, 1) + rng.normal(0, 3, scene.shape)).astype(np.uint8)
        for shift in (0, 15)
    )
    pixels = CENTRE + rng.uniform(-70, 70, (200, 2))
    found = flow(pyramid_of(before), pyramid_of(after), pixels, pixels, np.ones(200))
    assert (np.linalg.norm(found - pixels, axis=1) < 3).mean() < 0.05


def test_a_point_on_a_blank_wall_or_outside_the_picture_is_lost():
    grey = texture()
    grey[:, :100] = 128
    pixels = np.array([[40.0, 120], [200, 120], [200, 120], [200, 120]])
    guesses = np.array([[40.0, 120], [900, 120], [np.nan, 120], [201, 120]])
    found = flow(pyramid_of(grey), pyramid_of(grey), pixels, guesses, np.ones(4))
    assert np.isnan(found[:3]).all()
    assert found[3] == pytest.approx(pixels[3], abs=0.05)
