from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

BASE = Camera(1280, 720, 800, 790, 630.3, 371.6)
LENSES = {
    "ideal": BASE,
    "plumb_bob": replace(BASE, distortion=(-0.28, 0.07, 0.002, -0.001, 0.0)),
    "pincushion": replace(BASE, distortion=(0.157, -0.086, -0.0001, 0.0016, 0.0)),
    "rational": replace(
        BASE, fx=505, fy=505, distortion=(5.3, 3.4, 0.0001, -0.0001, 0.17, 5.6, 5.2, 0.93)
    ),
    "fisheye": replace(BASE, fx=450, fy=450, distortion=(-0.007, 0.004, -0.002, 0), lens="fisheye"),
    "panorama": Camera.panorama(2048, 1024),
}
every_lens = pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)


def pixels_of(camera):
    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    shares = np.vstack([corners, np.random.default_rng(0).random((5000, 2))])
    return shares * np.subtract(camera.size, 1)


@every_lens
def test_a_pixel_comes_back_from_its_ray(camera):
    pixels = pixels_of(camera)
    rays = camera.rays(pixels)
    assert np.abs(np.linalg.norm(rays, axis=1) - 1).max() < 1e-9
    assert np.abs(camera.project(7.3 * rays) - pixels).max() < 0.01


@every_lens
def test_points_fall_where_opencv_puts_them(camera):
    points = np.random.default_rng(0).uniform((-2, -1, 3), (2, 1, 9), (100, 3))
    arguments = np.zeros(3), np.zeros(3), camera.matrix, camera.coefficients
    if camera.lens == "equirectangular":
        ahead, right, up = camera.project([(0, 0, 1), (1, 0, 0), (0, -1, 1)])
        assert [*ahead, *right, *up] == pytest.approx([1023.5, 511.5, 1535.5, 511.5, 1023.5, 255.5])
        return
    model = cv2.fisheye if camera.lens == "fisheye" else cv2
    expected = model.projectPoints(points[:, None], *arguments)[0].reshape(-1, 2)
    assert camera.project(points) == pytest.approx(expected, abs=1e-6)


@every_lens
def test_no_point_outside_the_view_is_folded_into_the_picture(camera):
    directions = np.random.default_rng(0).normal(size=(5000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    pixels = camera.project(directions)
    inside = camera.contains(pixels)
    assert inside.sum() > 100
    assert np.abs(camera.rays(pixels[inside]) - directions[inside]).max() < 1e-3


@every_lens
@settings(max_examples=10)
@given(width=st.integers(16, 4000), height=st.integers(16, 4000))
def test_a_resized_lens_sees_the_same_rays(camera, width, height):
    pixels = pixels_of(camera)[:20]
    moved = (pixels + 0.5) * np.divide((width, height), camera.size) - 0.5
    assert np.abs(camera.resized(width, height).rays(moved) - camera.rays(pixels)).max() < 1e-4


@pytest.mark.parametrize("name", [name for name in LENSES if name != "panorama"])
def test_a_turned_lens_sees_the_same_rays_turned(name):
    camera = LENSES[name]
    pixels = pixels_of(camera)
    clockwise = np.column_stack([camera.height - 1 - pixels[:, 1], pixels[:, 0]])
    expected = Pose.planar(0, 0, np.pi / 2).apply(camera.rays(pixels))
    assert np.abs(camera.turned(1).rays(clockwise) - expected).max() < 1e-4
    assert camera.turned(1).turned(3).matrix == pytest.approx(camera.matrix)


def test_corners_that_a_wide_lens_was_not_fitted_to_get_its_widest_rays():
    camera = replace(BASE, fx=560, fy=560, distortion=(-0.27, 0.09, 0.001, 0, -0.012))
    outwards = np.linspace((camera.cx, camera.cy), (1279, 0), 200)
    angles_deg = np.degrees(np.arccos(camera.rays(outwards)[:, 2]))
    assert np.diff(angles_deg).min() > -0.01
    assert angles_deg[-1] == pytest.approx(61, abs=2)


@every_lens
def test_any_shape_of_array_keeps_its_shape(camera):
    assert camera.rays(np.zeros((0, 2))).shape == (0, 3)
    assert camera.project(camera.rays(np.ones((2, 5, 2)))).shape == (2, 5, 2)


@pytest.mark.parametrize(
    "change", [{"fx": 0}, {"cx": np.nan}, {"width": 0}, {"distortion": (0.1,) * 12}]
)
def test_what_is_no_lens_is_refused(change):
    with pytest.raises(CbirNavError):
        replace(BASE, **change)
