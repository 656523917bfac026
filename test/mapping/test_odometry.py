"""A robot's odometry gives its map a scale, unless it is wrong."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from mapping.scenes import Scene, route

from benchmarks.support.wheels import Wheels
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.surface import Surface
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.messages.bag import new_bag
from cbir_nav.messages.fields import to_nanoseconds
from cbir_nav.messages.transforms import transforms
from cbir_nav.simulation.recording import input_messages
from cbir_nav.simulation.street import film, make_walk
from cbir_nav.store.map import Map

FEET = 3.28


@pytest.fixture(scope="module")
def scene():
    return Scene(route((30, 45), (20, 0), radius_m=8))


@pytest.fixture(scope="module")
def drive(scene):
    """Places the scene. Gives the outcome, its words, and the error of its scale."""
    recovered = scene.recover()

    def place(wheels, fixes=None, seed=0, **more):
        structure = copy.deepcopy(recovered)
        readings = wheels.readings(scene.poses, 0.2 * np.arange(len(scene.poses)), seed)
        placement = scene.place(structure, fixes, odometry=readings, **more)
        if not placement.placed:
            return None, placement.refused[0], None
        (placed,) = placement.placed
        found, true = (np.linalg.norm(p.std(0)) for p in (structure.bundle.centres, scene.truth))
        return placed, "\n".join(placed.notes), abs(found / true - 1)

    return place


@pytest.mark.parametrize("with_gps", [False, True])
def test_the_scale_is_as_good_as_the_wheels_and_says_so(scene, drive, with_gps):
    for seed, gain in enumerate([0.97, 1.0, 1.03]):
        placed, _, error = drive(Wheels(gain), scene.fixes(seed) if with_gps else None, seed)
        assert "odometry" in placed.by
        assert error < abs(gain - 1) + 0.015
        assert 0.025 < placed.accuracy.scale_sigma < 0.04


@pytest.mark.parametrize(
    ("wheels", "named"),
    [
        (Wheels(slip=1.4), "slips"),
        (Wheels(reset_at=0.5), "is reset"),
        (Wheels(slip=0, during=(0.6, 1)), "stands still"),
    ],
)
def test_a_passing_fault_is_named_and_left_out(drive, wheels, named):
    _, words, error = drive(wheels)
    assert f"left out where it {named}" in words
    assert error < 0.01


@pytest.mark.parametrize(
    ("wheels", "named"),
    [
        (Wheels(FEET), "in metres?"),
        (Wheels(1000), "in metres"),
        (Wheels(0.001), "fewer than 3 straight"),
        (Wheels(0), "stands still"),
        (Wheels(slip=1.3, during=(0.5, 1)), "slips"),
    ],
)
def test_wrong_odometry_gives_no_map_and_spoils_none_that_has_a_height(drive, wheels, named):
    placed, words, _ = drive(wheels)
    assert placed is None
    assert named in words
    placed, words, error = drive(wheels, height_m=1.5)
    assert placed.by == ["the camera's height"]
    assert named in words
    assert error < 0.02


@pytest.mark.parametrize("gain", [0.5, FEET])
def test_fixes_refute_wrong_units(scene, drive, gain):
    placed, words, error = drive(Wheels(gain), scene.fixes(0))
    assert placed.by == ["GPS"]
    assert "not used, as it gives" in words
    assert error < 2 * placed.accuracy.scale_sigma


def test_a_height_and_odometry_that_differ_widen_the_error(drive):
    placed, words, error = drive(Wheels(1.25), height_m=1.5)
    assert "both count for less" in words
    assert error < placed.accuracy.scale_sigma < 0.2


def test_good_fixes_tell_whether_the_height_or_the_odometry_is_wrong(scene, drive):
    placed, words, error = drive(Wheels(), scene.truth, claimed_m=1, height_m=0.7)
    assert placed.by == ["GPS", "odometry"]
    assert "--camera-height was not used" in words
    assert error < 0.01


def test_a_bag_with_only_pictures_and_odometry_gives_metres_and_ground(street, tmp_path):
    steps = make_walk(0, 12, step_m=1.2, speed_m_s=1.5, height_m=0.9, pitch_deg=12, sway=0)
    frames = [replace(frame, gps=None) for frame in film(street, steps)]
    truth, settings = [step.street_from_camera for step in steps], MapSettings(looks=False)

    def record(name, wheels):
        with new_bag(tmp_path / name) as bag:
            link = "base_link", "camera", steps[0].mount.ground_from_camera
            bag.write("/tf_static", transforms([link], 0), to_nanoseconds(steps[0].stamp))
            for frame, pose in zip(frames, wheels.poses(truth), strict=True):
                for topic, message in input_messages(replace(frame, odom_from_camera=pose)).items():
                    bag.write(topic, message, to_nanoseconds(frame.stamp))
        return tmp_path / name

    with pytest.raises(CbirNavError, match=r"camera (2\.9|3\.0). m above .* TF has 0\.90 m"):
        build_map([record("feet", Wheels(FEET))], tmp_path / "m", settings=settings)
    bag = record("drive", Wheels())
    summary = build_map([bag], tmp_path / "m", settings=settings)
    assert "(placed by odometry)" in str(summary)
    assert "rest on the odometry alone" in str(summary)
    with Map(summary.path) as opened:
        last = opened.picture(opened.picture_count).map_from_camera.translation
        assert last == pytest.approx((12, 0, 0.9), abs=0.15)
        assert 0.03 <= opened.submaps[0].scale_sigma < 0.05
        ground = opened.ground(last, 10).at(np.array([[8.0, 0], [10, 4]]))
        assert ground.tolist() == [Surface.FOOTWAY, Surface.ROAD]
        assert [path.automatic for path in opened.paths()] == [True]
    with pytest.raises(CbirNavError, match="give --gps or --poses, or --camera-height"):
        build_map([bag], tmp_path / "m", settings=replace(settings, odometry=False))
