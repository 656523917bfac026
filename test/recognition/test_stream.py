import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.support.detectors import MAGENTA
from benchmarks.support.scores import Tally, kitti_objects
from benchmarks.support.walkers import crossing, filmed, stepping_out
from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Fault
from cbir_nav.recognition.clock import Clock
from cbir_nav.recognition.overlay import draw
from cbir_nav.recognition.schedule import Schedule
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.simulation.street import Person, make_walk
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import InputSettings, read_frames


def people(recognition):
    return [item for item in recognition.objects if item.label == "person"]


def with_block(scenery, stamp, x=None):
    image = scenery.copy()
    if x is not None:
        cv2.rectangle(image, (x, 200), (x + 60, 380), MAGENTA, cv2.FILLED)
    return Frame(image, stamp=stamp)


def test_walkers_who_cross_keep_their_ids(recognizer):
    tally = Tally()
    for frame, truth in crossing(0):
        recognition = recognizer.recognise(frame)
        tally.add(recognition.objects, truth)
    assert tally.switches == 0
    assert tally.found > 0.85
    assert np.median(tally.errors) < 0.1
    left, right = sorted(people(recognition), key=lambda item: item.box[0])
    assert left.velocity[1] > 0.4
    assert right.velocity[1] < -0.4
    assert (draw(frame, recognition) != frame.bgr).any()


def test_the_cameras_own_motion_is_taken_out_of_a_velocity_but_not_a_collision(recognizer):
    for frame, _ in filmed([Person(7, 0), Person(8.5, 1.9, look=1)], make_walk(0, 2.8, sway=0)):
        recognition = recognizer.recognise(frame)
    ahead, aside, *_ = sorted(people(recognition), key=lambda item: item.place.range_m)
    assert ahead.velocity == (0, 0)
    assert ahead.time_to_collision_s == pytest.approx((4.2 - 0.6) / 1.4, rel=0.35)
    assert aside.time_to_collision_s is None


def test_a_wrong_pitch_is_reported_and_then_corrected(recognizer):
    walk = filmed([Person(7, 0)], make_walk(0, 2, step_m=0.2, pitch_deg=12, seed=4), seed=4)
    for error_deg in -20, 20:
        recognizer.reset()
        seen = [recognizer.recognise(replace(f, mount=Mount(1.5, 12 + error_deg))) for f, _ in walk]
        assert seen[0].health.faults == [Fault.TILT_UNKNOWN]
        assert seen[-1].health.faults == [Fault.TILT_CORRECTED]
        assert seen[-1].mount.pitch_deg == pytest.approx(12, abs=1.5)
        assert people(seen[-1])[0].place.range_m == pytest.approx(4.85, rel=0.15)


def test_someone_who_steps_into_view_is_reported_within_a_quarter_of_a_second(recognizer):
    frames = stepping_out(0.55, seconds=1.1)
    seen = [frame.stamp for frame, _ in frames if people(recognizer.recognise(frame))]
    assert seen[0] - next(frame.stamp for frame, truth in frames if truth) <= 0.25


def test_what_has_gone_is_dropped_and_its_id_is_not_given_again(quick, scenery):
    places = [100] * 5 + [None] * 15 + [480] * 6
    ids = [
        [item.id for item in people(quick.recognise(with_block(scenery, 5 + k / 10, x)))]
        for k, x in enumerate(places)
    ]
    assert (ids[0], ids[12], ids[-1]) == ([1], [], [2])


@pytest.mark.parametrize("stamp", [4.0, 60.0, None])
def test_a_jump_in_time_or_no_time_at_all_is_searched_at_once(quick, scenery, stamp):
    assert not people(quick.recognise(with_block(scenery, 5.0)))
    assert people(quick.recognise(with_block(scenery, stamp, 200)))


def test_pictures_of_any_shape_are_survived(recognizer):
    rng = np.random.default_rng(0)
    for number, shape in enumerate([(1, 1), (1, 1), (2, 900, 3), (2, 900, 3), (40, 30)]):
        frame = Frame(rng.integers(0, 256, shape, np.uint8), stamp=1 + number / 10)
        assert not people(recognizer.recognise(frame))


def test_the_thread_reports_what_it_finds_and_how_old_that_is(block_detector, scenery):
    recognizer = Recognizer(RecognitionSettings(detector=block_detector), background=True)
    recognizer.recognise(with_block(scenery, 1.0))
    for number in range(1, 2000):
        recognition = recognizer.recognise(with_block(scenery, 1 + number / 30, 200))
        if people(recognition):
            break
        time.sleep(0.02)
    recognizer.close()
    assert people(recognition)[0].box == pytest.approx((200, 200, 260, 380), abs=6)
    assert recognition.detector_age_s > 0


def test_a_slow_detector_rests_to_keep_to_its_share():
    schedule = Schedule(within_s=0, share=0.25, background=True)
    schedule.start_again(lambda: time.sleep(0.05) or [])
    schedule.close()
    clock = Clock(Frame(np.zeros((8, 8), np.uint8), stamp=0))
    clock.dt, clock.time_s = 0.01, 0.15
    assert not schedule.is_due(clock)
    clock.time_s = 60
    assert schedule.is_due(clock)


def test_a_real_drive(recognizer, data):
    folder, tally = data / "street-tracks", Tally()
    truth, settings = kitti_objects(folder), InputSettings(camera=str(folder / "camera.yaml"))
    for number, frame in enumerate(read_frames([folder / "images"], settings, mount=Mount(1.65))):
        tally.add(
            recognizer.recognise(replace(frame, stamp=number / 10)).objects, truth[frame.name]
        )
    assert tally.found >= 0.85
    assert np.median(tally.errors) < 0.1
    assert tally.switches <= 2
