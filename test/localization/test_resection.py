from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.consensus import resect
from cbir_nav.localization.intrinsics import CORRECTIONS, Intrinsics
from cbir_nav.localization.lens_belief import LensBelief
from cbir_nav.localization.resection import Correspondences, refine
from cbir_nav.localization.self_calibration import SelfCalibration
from cbir_nav.localization.three_points import solve_three_points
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
    return pose, Correspondences(pixels, np.full(count, 0.5), points)


@given(st.sampled_from(LENSES), st.integers(0, 10_000))
def test_the_pose_is_found_under_every_lens_despite_wrong_matches(camera, seed):
    pose, correspondences = scene(camera, seed)
    error = pose.inverse() @ resect(correspondences, Intrinsics(camera)).map_from_camera
    assert np.linalg.norm(error.translation) < 0.05
    assert error.angle < 0.005


def test_three_points_give_the_true_pose_among_their_solutions():
    errors_m, poses = [], np.empty((4, 3, 4))
    for seed in range(300):
        pose, seen = scene(LENSES[0], seed, count=3)
        local = pose.inverse().apply(points := seen.points.positions)
        rays = local / np.linalg.norm(local, axis=1, keepdims=True)
        count = solve_three_points(tuple(map(tuple, rays)), tuple(map(tuple, points)), poses)
        misses = [points @ found[:, :3].T + found[:, 3] - local for found in poses[:count]]
        errors_m.append(min((np.abs(miss).max() for miss in misses), default=np.inf))
    assert np.mean(np.array(errors_m) < 1e-3) > 0.98


def test_matches_that_all_show_one_point_give_no_pose():
    _, seen = scene(LENSES[0], 0)
    assert resect(seen[np.zeros(20, int)], Intrinsics(LENSES[0])) is None


def test_the_covariance_covers_the_error_and_is_not_idle():
    squares = []
    for seed in range(100):
        pose, correspondences = scene(LENSES[0], seed)
        found = resect(correspondences, Intrinsics(LENSES[0]))
        error = found.map_from_camera.translation - pose.translation
        squares.append(error @ np.linalg.solve(found.covariance[:3, :3], error))
    assert np.mean(np.array(squares) < 7.81) >= 0.95
    assert np.mean(squares) > 0.4


def test_random_matches_support_no_pose():
    for seed in range(10):
        found = resect(scene(LENSES[0], seed, wrong_share=1)[1], Intrinsics(LENSES[0]))
        assert found is None or len(found.inliers) < 10


def solved(correspondences, stated):
    return SelfCalibration(LensBelief.prior(stated)).resect(
        correspondences, Intrinsics(stated), None, [0.0]
    )


@pytest.mark.parametrize("camera", LENSES[:4])
def test_a_wrong_focal_length_is_corrected_under_every_lens(camera):
    pose, correspondences = scene(camera, 1)
    stated = replace(camera, fx=1.1 * camera.fx, fy=1.1 * camera.fy)
    found = solved(correspondences, stated)
    assert found.camera.focal == pytest.approx(camera.focal, rel=0.005)
    assert np.linalg.norm(found.map_from_camera.translation - pose.translation) < 0.05
    assert refine(correspondences, stated, pose, 30.0).camera == stated


@pytest.mark.parametrize("strays", [0, 2])
def test_a_flat_wall_leaves_zoom_and_distance_open_whatever_a_few_false_points_say(strays):
    camera = LENSES[0]
    pose, correspondences = scene(camera, 2, wrong_share=0)
    seen = pose.inverse().apply(correspondences.points.positions)
    depths_m = np.where(np.arange(len(seen)) < strays, 6.0, 10.0)[:, None]
    points = replace(correspondences.points, positions=pose.apply(seen / seen[:, 2:] * depths_m))
    found = solved(replace(correspondences, points=points), camera)
    assert found.sigma_m > 0.25 > 5 * found.fit_sigma_m
    assert not found.corrected
    known = LensBelief.prior(camera).given(np.zeros(CORRECTIONS), 1e-6 * np.eye(CORRECTIONS))
    later = SelfCalibration(known.later(LensBelief.prior(camera)))
    assert later.solve(found.inliers, found.lens, pose, 2.0).sigma_m < found.sigma_m / 4


@pytest.mark.parametrize("camera", LENSES[:4])
def test_rays_projection_and_jacobian_of_a_corrected_lens_agree(camera):
    rng = np.random.default_rng(0)
    lens = Intrinsics(camera, rng.normal(0, 0.01, CORRECTIONS), rng.normal(0, 0.5, 3))
    pixels = rng.uniform(0.2, 0.8, (20, 2)) * camera.size
    assert lens.project(lens.rays(pixels)) == pytest.approx(pixels, abs=0.05)
    for index, change in enumerate(1e-3 * np.eye(CORRECTIONS)):
        slope = (lens.changed(change).rays(pixels) - lens.rays(pixels)) / 1e-3
        assert lens.jacobian(pixels)[:, index] == pytest.approx(slope, abs=0.04 * abs(slope).max())
