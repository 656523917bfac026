"""A camera that does not point as it is stated to, with the built-in network."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from segmentation.scenery import CAMERA, FRONT_X, ahead, range_to_front, towards_front

from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Fault
from cbir_nav.messages.clearing import clearing_scan
from cbir_nav.messages.fields import Header
from cbir_nav.messages.segmentation import scene_messages
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.outputs import mount_used
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Box, Stairs, Street, film, make_walk

DOWN = Stairs(FRONT_X, rise_m=-0.17)
BOX = Box(FRONT_X + 0.25, 0, (0.5, 0.8, 0.6), (60, 90, 140))
WALKS = {  # The thing, the seed, the height and the true pitch.
    "stairs down": (DOWN, 11, 1.5, 15),
    "box, from a bowed head": (BOX, 12, 1.5, 35),
    "stairs up, from a robot": (Stairs(FRONT_X), 13, 0.6, 10),
}


@pytest.fixture(scope="module")
def segmenter():
    return SceneSegmenter()


@cache
def filmed(name):
    """At 7 Hz, from 4.4 m before the thing to 2 m."""
    thing, seed, height_m, pitch_deg = WALKS[name]
    rig = {"height_m": height_m, "pitch_deg": pitch_deg, "seed": seed}
    steps = make_walk(FRONT_X - 4.4, FRONT_X - 2, step_m=0.2, sway=float(height_m > 1), **rig)
    return steps, list(film(Street(seed, [thing]), steps, CAMERA))


def with_error(name, error_deg):
    *_, height_m, pitch_deg = WALKS[name]
    return [replace(f, mount=Mount(height_m, pitch_deg + error_deg)) for f in filmed(name)[1]]


@pytest.mark.parametrize("error_deg", [-20, -10, -4, 20])
@pytest.mark.parametrize("name", WALKS)
def test_ranges_are_right_after_two_metres_and_no_hazard_is_cleared(segmenter, name, error_deg):
    segmenter.reset()
    for step, frame in zip(filmed(name)[0], with_error(name, error_deg), strict=True):
        scene, left_m = segmenter.segment(frame), FRONT_X - step.street_from_camera.translation[0]
        assert towards_front(clearing_scan(scene.free_scan, scene.costs), step) < 1.15
        if left_m < 2.45:
            assert range_to_front(scene, step) == pytest.approx(1, abs=0.15)
            assert scene.health.faults == [Fault.TILT_CORRECTED]


def test_a_conflict_clears_nothing_and_halts_nav2(segmenter):
    segmenter.reset()
    frame = with_error("box, from a bowed head", -20)[0]
    scene = segmenter.segment(frame)
    assert scene.health.faults == [Fault.TILT_UNKNOWN]
    assert np.isnan(scene.free_scan.ranges).all()
    assert not np.isinf(scene.scan.ranges).any()
    assert set(np.unique(scene.costs.costs)) == {-1, 100}
    sent = scene_messages(frame, scene, Header(0), {"obstacles/scan", "obstacles/free_scan"})
    assert list(sent) == ["obstacles/scan"]


@pytest.mark.parametrize("name", WALKS)
def test_a_still_camera_with_the_right_tilt_gets_free_ground(segmenter, name):
    segmenter.reset()
    frame = with_error(name, 0)[0]
    for k in range(3):
        scene = segmenter.segment(replace(frame, stamp=k / 4))
        assert (scene.health.faults, scene.mount) == ([], frame.mount)
        assert ahead(scene.free_scan) > 3


def test_the_ground_frame_is_level_in_a_tf_tree_whose_tilt_is_wrong(segmenter):
    segmenter.reset()
    frame = with_error("stairs down", -15)[0]
    scene = segmenter.segment(frame)
    assert mount_used(Moment(frame, scene=scene)).pitch_deg == pytest.approx(15, abs=1.5)
    on_robot = replace(frame, base_from_camera=frame.mount.ground_from_camera)
    assert mount_used(Moment(on_robot, scene=scene)) == frame.mount
