import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.resection import Sightings, resect
from cbir_nav.store.map_records import MapPoints

LENSES = [
    Camera.pinhole(640, 480, 500),
    Camera(640, 480, 500, 505, 310, 250, (-0.25, 0.08, 0.001, -0.002)),
    Camera(640, 480, 500, 500, 320, 240, (0.3, 0.05, 0, 0, 0, 0.5, 0.1, 0)),
    Camera(640, 640, 200, 200, 320, 320, (0.01, -0.002), "fisheye"),
    Camera.panorama(2000, 1000),
]


def scene(camera, seed, wrong_share=0.4, count=150):
    rng = np.random.default_rng(seed)
    pose = Pose.from_rotation_vector(rng.normal(size=3), rng.uniform(-3000, 3000, 3))
    pixels = rng.uniform(0.15, 0.85, (count, 2)) * camera.size
    positions = pose.apply(camera.rays(pixels) * rng.uniform(4, 25, (count, 1)))
    pixels += rng.normal(0, 0.5, pixels.shape)
    wrong = rng.random(count) < wrong_share
    pixels[wrong] = rng.uniform(0.15, 0.85, (wrong.sum(), 2)) * camera.size
    axes, sigmas = np.tile((0.0, 0, 1), (count, 1)), np.full((count, 2), 1e-4)
    points = MapPoints(positions, axes, sigmas, np.zeros((count, 32), np.uint8))
    return pose, Sightings(pixels, np.full(count, 0.5), points)


@given(st.sampled_from(LENSES), st.integers(0, 10_000))
def test_the_pose_is_found_under_every_lens_despite_wrong_matches(camera, seed):
    pose, sightings = scene(camera, seed)
    error = pose.inverse() @ resect(sightings, camera).map_from_camera
    assert np.linalg.norm(error.translation) < 0.05
    assert error.angle < 0.005


def test_the_covariance_covers_the_error_and_is_not_idle():
    squares = []
    for seed in range(100):
        pose, sightings = scene(LENSES[0], seed)
        found = resect(sightings, LENSES[0])
        error = found.map_from_camera.translation - pose.translation
        squares.append(error @ np.linalg.solve(found.covariance[:3, :3], error))
    assert np.mean(np.array(squares) < 7.81) >= 0.95
    assert np.mean(squares) > 0.4


def test_random_matches_support_no_pose():
    for seed in range(10):
        found = resect(scene(LENSES[0], seed, wrong_share=1)[1], LENSES[0])
        assert found is None or len(found.inliers) < 10


def test_a_focal_length_from_exif_is_corrected():
    pose, sightings = scene(LENSES[0], 1, wrong_share=0.1)
    found = resect(sightings, Camera.pinhole(640, 480, 520, calibrated=False))
    assert abs(found.camera.focal - 500) < 3
    assert np.linalg.norm(found.map_from_camera.translation - pose.translation) < 0.1
