"""Parts that share a camera: one decoding, one motion, and what gives way under load."""

import math
import queue
import threading
from dataclasses import replace

import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault, Health, Level
from cbir_nav.messages import fields
from cbir_nav.messages.bag import filled
from cbir_nav.messages.fields import NANOSECONDS, Header
from cbir_nav.motion.estimator import MotionEstimator
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.moment import LOCALIZATION, PARTS, RECOGNITION, SEGMENTATION
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.settings import CameraNodeSettings, GroundNodeSettings, shared_settings
from cbir_nav.pipeline.shedding import LEAST_RATE_HZ, Governor, Tally
from cbir_nav.pipeline.shots import Shots

SETTINGS = CameraNodeSettings(frozen_after_s=0)
PATIENCE_S = 60


def image(second):
    header = Header(second * NANOSECONDS).within("camera")
    return filled(fields.image(header, np.full((24, 32, 3), second, np.uint8)))


class Gated(Part):
    """Works on a frame only while its gate is open, and tells which it has begun."""

    def __init__(self, name):
        super().__init__()
        self.name, self.gate, self.begun = name, threading.Event(), queue.SimpleQueue()
        self.resets = 0
        self.gate.set()

    def work(self, moment):
        self.begun.put(moment.frame)
        self.gate.wait()
        return Health()

    def reset(self):
        self.resets += 1

    def next(self):
        return self.begun.get(timeout=PATIENCE_S)


@pytest.fixture
def started(monkeypatch):
    """Makes a dispatcher with a `Gated` for each part. One that is `broken` never loads."""
    monkeypatch.setattr("cbir_nav.pipeline.dispatcher.limit_threads", lambda _: None)
    dispatcher, parts = Dispatcher(SETTINGS, "image"), {name: Gated(name) for name in PARTS}

    def start(broken=None):
        for name, part in parts.items():

            def load(part=part):
                if part.name == broken:
                    raise CbirNavError("no model")
                return part

            dispatcher.add(name, Monitor(lambda *_: None), load, lambda *_: None).start()
        return dispatcher, parts

    yield start
    for name, runner in dispatcher.runners.items():
        parts[name].gate.set()
        runner.close()


def test_all_parts_get_the_very_same_pixels(started):
    dispatcher, parts = started()
    dispatcher.offer([image(1)], 0)
    first, *others = (part.next().image for part in parts.values())
    assert first.shape == (24, 32, 3)
    assert all(other is first for other in others)


def test_a_part_that_lags_does_not_turn_time_back():
    shots = Shots(SETTINGS, "image")
    early, late = shots.add(image(1), 0), shots.add(image(2), 0)
    assert [shots.moment_of(shot).frame.stamp for shot in (late, early)] == [2, 1]
    assert early.lap == late.lap == 0


def test_a_bad_picture_is_refused_to_each_part_and_the_next_is_not():
    shots, message = Shots(SETTINGS, "image"), image(1)
    bad, good = shots.add(replace(message, encoding="nonsense"), 0), shots.add(image(2), 0)
    assert shots.moment_of(good).frame.stamp == 2
    for _ in PARTS:
        with pytest.raises(CbirNavError, match=r"dropped a frame: .*nonsense"):
            shots.moment_of(bad)


def test_a_slow_localizer_holds_up_nothing_and_learns_of_a_jump_that_it_missed(started):
    dispatcher, parts = started()
    (slow := parts[LOCALIZATION]).gate.clear()
    dispatcher.offer([image(9)], 0)
    assert [part.next().stamp for part in parts.values()] == [9, 9, 9]
    for second in 1, 2:
        dispatcher.offer([image(second)], 0)
        assert parts[SEGMENTATION].next().stamp == parts[RECOGNITION].next().stamp == second
    slow.gate.set()
    assert slow.next().stamp == 2
    assert [part.resets for part in parts.values()] == [1, 1, 1]


@pytest.mark.parametrize("broken", [SEGMENTATION, None], ids=["does not load", "hangs"])
def test_objects_go_on_while_segmentation(started, broken):
    dispatcher, parts = started(broken)
    parts[SEGMENTATION].gate.clear()
    for second in range(1, 250):
        dispatcher.offer([image(second)], 0)
        threading.Event().wait(0.1)
        if second > 4 and parts[RECOGNITION].begun.qsize() > 2:
            return
    pytest.fail("recognition got no frames")


def settled(costs_s, cores=1, governor=None):
    """Each part's rate and health under a 30 Hz camera, where a frame costs each that long."""
    governor, limits = governor or Governor(cores), dict.fromkeys(PARTS, math.inf)
    for _ in range(40):
        asked = {name: min(limits[name], 30) for name in PARTS}
        demand = sum(asked[name] * cost for name, cost in zip(PARTS, costs_s, strict=True)) / cores
        tallies = {
            name: Tally(30, round(asked[name] / max(demand, 1)), asked[name] * cost)
            for name, cost in zip(PARTS, costs_s, strict=True)
        }
        limits = governor.rates_hz(tallies, 1.0)
    return limits, {name: tally.health(name, 1.0) for name, tally in tallies.items()}


def test_the_ground_gives_way_first_then_the_pose_and_both_come_back():
    governor = Governor(1)
    rates, healths = settled([0.005, 0.025, 0.01], governor=governor)
    assert rates[LOCALIZATION] == math.inf
    assert 15 < rates[SEGMENTATION] == rates[RECOGNITION] < 20
    assert (healths[LOCALIZATION].summary, healths[SEGMENTATION].level) == ("OK", Level.OK)
    assert (
        healths[SEGMENTATION].summary == "to keep up, segmentation takes 19 of 30 frames a second"
    )

    rates, healths = settled([0.02, 0.075, 0.03], governor=governor)
    assert set(rates.values()) == {LEAST_RATE_HZ}
    assert Fault.OVERLOADED in healths[RECOGNITION]

    rates, healths = settled([0.003, 0.012, 0.005], governor=governor)
    assert set(rates.values()) == {math.inf}
    assert not any(health.problems for health in healths.values())


def test_with_a_core_each_no_part_gives_way():
    assert set(settled([0.02, 0.075, 0.03], cores=4)[0].values()) == {math.inf}


def test_what_one_node_states_of_the_camera_holds_for_all_and_two_must_agree():
    nodes = {"a": CameraNodeSettings(threads=2), "b": GroundNodeSettings(camera_height=1.2)}
    assert shared_settings(nodes) == CameraNodeSettings(threads=2, camera_height=1.2)
    with pytest.raises(CbirNavError, match=r"camera_height: b has 1\.2, c has 1\.5"):
        shared_settings(nodes | {"c": GroundNodeSettings(camera_height=1.5)})


def test_a_course_gives_the_motion_over_frames_that_were_skipped(second_frames, second_steps):
    estimator, courses = MotionEstimator(), []
    for frame in (*second_frames[:9], second_frames[0]):
        estimator.update(frame, np.zeros((1, 1), np.float32))
        courses.append(estimator.course)
    motion = courses[8].since(courses[2])
    then, now = (second_steps[k].street_from_camera.translation[:2] for k in (2, 8))
    assert math.hypot(*motion.step.last_from_ground.translation) == pytest.approx(
        math.dist(then, now), rel=0.1
    )
    assert (motion.is_first, motion.step.measured) == (False, True)
    assert motion.elapsed_s == pytest.approx(0.6, abs=1e-3)
    assert courses[9].since(courses[8]).is_first
