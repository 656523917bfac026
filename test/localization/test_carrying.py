"""The pose by sight alone, where the map has nothing."""

import math
from dataclasses import replace

import numpy as np
import pytest

from cbir_nav.geometry.pose import Pose, footing
from cbir_nav.localization import localizer as stage
from cbir_nav.localization.carrying.window import KEYFRAMES, Window
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import NoFix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.sight_odometry import SightOdometry
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.pipeline.settings import PipelineSettings
from cbir_nav.simulation.street import STREET_FRAME, film, make_walk
from cbir_nav.sources.inputs import InputSettings, list_pictures

PLACED = 16


@pytest.fixture(scope="module")
def walk(street):
    steps = make_walk(2, 11, step_m=0.2, sway=2, seed=3)
    return list(film(street, steps, odometry=True)), steps


@pytest.fixture
def map_ends(monkeypatch):
    """Call it, and no frame matches the map from then on."""

    def end():
        monkeypatch.setattr(
            stage, "search", lambda *_: NoFix("the picture matches no mapped place")
        )
        monkeypatch.setattr(stage, "rematch", lambda *_: None)
        monkeypatch.setattr(stage.DenseSearch, "search", lambda *_: None)

    return end


def followed(follow, frames, map_ends):
    results = [follow(frame) for frame in frames[:PLACED]]
    map_ends()
    return results + [follow(frame) for frame in frames[PLACED:]]


def level_error(localizer, fix, step):
    truth = localizer.map.frame.to_local(STREET_FRAME.to_geo(step.street_from_camera.translation))
    return (fix.map_from_camera.translation - truth)[:2]


def test_the_pose_is_carried_with_a_sigma_that_grows_and_holds(street_map, walk, map_ends):
    with Localizer(street_map) as localizer:
        results = followed(localizer.follow, walk[0], map_ends)
    carried = [pair for pair in zip(results, walk[1], strict=True) if pair[0].status == "carried"]
    assert len(carried) >= 20
    assert carried[-1][0] is results[-1]
    assert results[-1].inliers == 0
    assert results[-1].sigma_m > 1.5 * carried[0][0].sigma_m
    for fix, step in carried:
        error = level_error(localizer, fix, step)
        assert np.linalg.norm(error) < 0.03 * 6
        assert error @ np.linalg.solve(fix.covariance[:2, :2], error) < 5.99


def test_it_ends_at_max_sigma_and_does_not_begin_again(street_map, walk, map_ends):
    with Localizer(street_map, LocalizationSettings(max_sigma_m=0.08)) as localizer:
        results = followed(localizer.follow, walk[0], map_ends)
    statuses = [result.status for result in results]
    last = len(statuses) - 1 - statuses[::-1].index("carried")
    assert set(statuses[last + 1 :]) <= {"lost", "coarse"}
    assert last < len(statuses) - 1
    assert "lost" not in statuses[:last]
    assert results[last].sigma_m <= 0.08


def test_it_ends_when_the_view_is_another(street_map, walk, map_ends):
    frames = walk[0][:34]
    frames[30:] = [replace(frame, image=frame.image[::-1].copy()) for frame in frames[30:]]
    with Localizer(street_map) as localizer:
        statuses = [result.status for result in followed(localizer.follow, frames, map_ends)]
    assert statuses[29:] == ["carried", *["lost"] * 4]


def test_it_ends_when_most_of_the_view_keeps_pace_with_the_camera(street_map, walk, map_ends):
    frames = walk[0][:38]
    for k in range(30, 38):
        image = frames[k].image.copy()
        image[:, 120:520] = frames[29].image[:, 120:520]
        frames[k] = replace(frames[k], image=image)
    with Localizer(street_map) as localizer:
        statuses = [result.status for result in followed(localizer.follow, frames, map_ends)]
    assert statuses[29] == "carried"
    assert set(statuses[32:]) == {"lost"}


def test_a_camera_driver_may_use_one_array_for_every_frame(street_map, walk):
    buffer = walk[0][0].grey.copy()
    with Localizer(street_map) as localizer:
        for frame, step in zip(walk[0][:8], walk[1], strict=False):
            buffer[:] = frame.grey
            fix = localizer.follow(replace(frame, image=buffer))
            assert np.linalg.norm(level_error(localizer, fix, step)) < 0.05


def test_it_is_no_fix_to_a_robot_on_odometry_but_serves_a_wearer(
    street_map, walk, map_ends, monkeypatch
):
    frames = [replace(frame, stamp=k / 3) for k, frame in enumerate(walk[0])]
    bases = {}
    for has_odometry in True, False:
        monkeypatch.undo()
        given = frames if has_odometry else [replace(f, odom_from_camera=None) for f in frames]
        with Pipeline(Localizer(street_map)) as pipeline:
            last = followed(pipeline.step, given, map_ends)[-1]
        assert last.location.status == "carried"
        bases[has_odometry] = last.base
    assert bases[True] is None  # It has driven for over `halt_after_s` since its last fix.
    assert bases[False].sigma_m == pytest.approx(last.location.sigma_m)


def test_visual_odometry_goes_on_while_the_pose_is_carried(street_map, walk, map_ends):
    frames = [replace(frame, odom_from_camera=None) for frame in walk[0]]
    settings = PipelineSettings(visual_odometry=True)
    with Pipeline(Localizer(street_map), settings=settings) as pipeline:
        last = followed(pipeline.step, frames, map_ends)[-1]
    first, end = (footing(walk[1][k].street_from_camera) for k in (0, -1))
    odom_from_base, velocity = last.visual_odometry
    assert last.location.status == "carried"
    assert odom_from_base.translation == pytest.approx((first.inverse() @ end).translation, abs=0.2)
    assert velocity[0] == pytest.approx(1.4, abs=0.2)


@pytest.mark.parametrize("was_carried", [False, True])
def test_visual_odometry_does_not_jump_with_the_pose(was_carried):
    sight, jump_m = SightOdometry(0.5), 0.3 if was_carried else 2.0
    for k in range(20):
        pose = Pose.planar(5 + 0.1 * k, jump_m * (k >= 15), 0)
        reading = sight.add(0.1 * k, pose, is_carried=was_carried and k < 15)
    assert reading.odom_from_base.translation == pytest.approx((1.9, 0, 0), abs=0.01)


@pytest.mark.parametrize("interval_s", [0.1, 0.45, 0.7, 2.0])
def test_visual_odometry_follows_long_steps_but_no_leap(interval_s):
    sight = SightOdometry(0.5)
    for k in range(10):
        pose = Pose.planar(6 * k * interval_s, 15 * (k >= 6), 0)
        reading = sight.add(k * interval_s, pose, is_carried=False)
    assert reading.odom_from_base.translation == pytest.approx((54 * interval_s, 0, 0))
    assert sight.velocity == pytest.approx((6, 0, 0))


def turning_walk(street, turn_deg):
    """Frames with a gyroscope's attitude. Late in the walk, the head turns between two."""
    steps, turn = make_walk(2, 9, step_m=0.2, seed=3), Pose.planar(0, 0, math.radians(turn_deg))
    for k in range(30, len(steps)):
        pose = steps[k].street_from_camera
        turned = Pose(turn.rotation @ pose.rotation, pose.translation)
        steps[k] = replace(steps[k], street_from_camera=turned)
    attitudes = [Pose(step.street_from_camera.rotation) for step in steps]
    return [replace(f, attitude=a) for f, a in zip(film(street, steps), attitudes, strict=True)]


def last_status(street_map, frames, map_ends, monkeypatch):
    monkeypatch.undo()
    with Localizer(street_map) as localizer:
        return followed(localizer.follow, frames, map_ends)[-1].status


def test_a_gyroscope_carries_it_through_a_sudden_turn(street, street_map, map_ends, monkeypatch):
    frames = turning_walk(street, 16)
    assert last_status(street_map, frames, map_ends, monkeypatch) == "carried"
    without = [replace(frame, attitude=None) for frame in frames]
    assert last_status(street_map, without, map_ends, monkeypatch) == "lost"


def test_a_gyroscope_denies_a_view_that_sweeps_past(street, street_map, map_ends, monkeypatch):
    frames = turning_walk(street, 3.5)
    assert last_status(street_map, frames, map_ends, monkeypatch) == "carried"
    straight = (Pose(s.street_from_camera.rotation) for s in make_walk(2, 9, step_m=0.2, seed=3))
    denied = [replace(f, attitude=a) for f, a in zip(frames, straight, strict=True)]
    assert last_status(street_map, denied, map_ends, monkeypatch) == "lost"


@pytest.mark.parametrize("seed", range(4))
def test_the_window_follows_exact_sightings_past_its_own_length(seed):
    random, window = np.random.default_rng(seed), Window(noise=1e-3)
    points = random.uniform((-8, -3, 15), (8, 3, 30), (60, 3))
    truths = [
        Pose.from_rotation_vector(random.normal(0, 0.03, 3), (*random.normal(0, 0.05, 2), 0.4 * k))
        for k in range(3 * KEYFRAMES)
    ]
    for k, truth in enumerate(truths):
        rays = truth.inverse().apply(points)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        window.slide()
        known = (truth, 1e-8 * np.eye(6)) if k < 3 else (window.poses[-1], None)
        window.add_frame(known[0], rays[: len(window.rays)], known[1])
        covariance = window.adjust()
        if k == 0:
            window.add_points(rays, np.full(60, 0.08), np.full(60, 2.0))
    assert window.poses[-1].translation == pytest.approx(truths[-1].translation, abs=0.01)
    assert np.linalg.eigvalsh(covariance).min() > 0


def test_past_the_end_of_a_real_map_no_pose_is_surer_than_it_is_right(data, tmp_path):
    folder = data / "street-drive"
    lens, poses = InputSettings(camera=str(folder / "camera.yaml")), folder / "first-pass-poses.csv"
    drive, carried = list_pictures([folder / "first-pass"], lens, poses=poses)[0], []
    for start in 44, 56, 68:
        pictures, path = drive[start : start + 36], tmp_path / f"{start}.map"
        mapped = [picture.path for picture in pictures[:16:2]]
        build_map(mapped, path, lens, MapSettings(ground=False, paths=False), poses=poses)
        with Localizer(path) as localizer:
            results = [localizer.follow(picture.load(grey=True)) for picture in pictures]
        carried.append(sum(result.status == "carried" for result in results))
        for fix, picture in zip(results, pictures, strict=True):
            if not isinstance(fix, NoFix):
                truth = localizer.map.frame.to_local(picture.pose.point)
                error = fix.map_from_camera.translation - truth
                assert np.hypot(*error[:2]) < 3 * np.hypot(fix.sigma_m, 0.03)
    assert np.mean(carried) >= 10
