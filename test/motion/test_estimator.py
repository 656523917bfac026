"""The camera's own motion and tilt, against the rendered street's truth."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Fault
from cbir_nav.motion.estimator import MotionEstimator
from cbir_nav.motion.rectified import rectify
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.simulation.street.walk import camera_pose, steps_through

CAMERA = Camera.pinhole(400, 300, 288.0)
NO_MOVERS = np.zeros((8, 8), np.float32)


@cache
def walk():
    steps = make_walk(2, 4, pitch_deg=15, sway=3, seed=5)
    return steps, list(film(Street(5), steps, CAMERA, depth=True))


def stated(frames, pitch_deg, roll_deg=0):
    return [replace(f, mount=Mount(1.5, pitch_deg, roll_deg), depth=None) for f in frames]


def motions(frames, **given):
    estimator = MotionEstimator()
    return [estimator.update(frame, NO_MOVERS, **given) for frame in frames]


def without_edges(frame):
    """A picture of gravel, as it were."""
    noise = np.random.default_rng(0).integers(0, 256, frame.grey.shape, np.uint8)
    return replace(frame, image=cv2.GaussianBlur(noise, (3, 3), 0))


@pytest.mark.parametrize(("pitch_deg", "roll_deg"), [(15, 0), (-5, 0), (35, 0), (10, 12)])
def test_travel_and_tilt_are_measured_whatever_is_stated(pitch_deg, roll_deg):
    steps, frames = walk()
    run = motions(stated(frames, pitch_deg, roll_deg))
    travel_m = sum(np.linalg.norm(motion.step.last_from_ground.translation) for motion in run)
    path = np.diff([step.street_from_camera.translation[:2] for step in steps], axis=0)
    assert travel_m == pytest.approx(np.linalg.norm(path, axis=1).sum(), rel=0.06)
    tilt, true = run[-1].tilt, steps[-1].mount
    assert tilt.mount.pitch_deg == pytest.approx(true.pitch_deg, abs=1.2)
    assert tilt.mount.roll_deg == pytest.approx(true.roll_deg, abs=2.5)
    assert tilt.health.faults == ([] if pitch_deg == 15 else [Fault.TILT_CORRECTED])


def travels_m(run):
    return np.array([np.linalg.norm(motion.step.last_from_ground.translation) for motion in run])


def test_long_strides_with_a_head_that_swings_are_measured():
    shares = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        strides_m = rng.uniform(0.3, 1.2, 7)
        poses = [camera_pose(x, 0, 1.5, rng.uniform(-20, 20), 5, 0) for x in strides_m.cumsum()]
        run = motions(film(Street(seed), steps_through(poses, interval_s=0.5), CAMERA))
        shares += list((travels_m(run) / strides_m)[[motion.step.measured for motion in run]])
    assert len(shares) >= 22  # Of 24.
    assert shares == pytest.approx([1] * len(shares), rel=0.15)


def test_the_stride_is_measured_over_ground_that_wobbles_as_in_a_stabilized_video():
    steps, frames = walk()
    x, y = np.meshgrid(np.arange(400.0), np.arange(300.0))
    measured, shares = [], []
    for phase in range(8):  # In one run, another processor's rounding decides a frame or two.
        shifts = ([x + 3 * np.sin(y / 9 + 2 * k + phase) * (y > 130), y] for k in range(99))
        wobbly = [
            replace(frame, image=cv2.remap(frame.image, *np.float32(shift), cv2.INTER_LINEAR))
            for frame, shift in zip(stated(frames, 15), shifts, strict=False)
        ]
        run = motions(wobbly)[1:]
        measured += [motion.step.measured for motion in run[3:]]  # Once under way.
        shares.append(travels_m(run).sum() / (0.14 * (len(steps) - 1)))
    assert np.mean(measured) > 0.8
    assert shares == pytest.approx([1] * len(shares), rel=0.2)


def over_a_blank_floor(steps, first):
    """From that frame on, nothing is taken for ground."""
    estimator, floor = MotionEstimator(), np.zeros((8, 8), np.float32)
    frames = enumerate(film(Street(5), steps, CAMERA))
    return [estimator.update(f, NO_MOVERS, ground=None if k < first else floor) for k, f in frames]


def test_over_a_blank_floor_the_walk_goes_on_unmeasured_until_the_view_stands_still():
    steps = make_walk(2, 7, pitch_deg=5, seed=5)
    steps += [replace(steps[-1], time_s=steps[-1].time_s + k / 10) for k in range(1, 20)]
    run = over_a_blank_floor(steps, 8)
    assert not any(motion.step.measured for motion in run[8:])
    assert travels_m(run[8:36]).sum() == pytest.approx(28 * 0.14, rel=0.15)
    assert travels_m(run[-4:]).sum() < 0.01


def test_the_same_frames_give_the_same_numbers():
    frames = stated(walk()[1], 0)
    for one, other in zip(motions(frames), motions(frames), strict=True):
        assert one.tilt == other.tilt
        assert np.array_equal(one.step.velocity, other.step.velocity)


def test_a_jump_in_time_or_another_lens_starts_afresh():
    first, second, *_ = walk()[1]
    zoomed = replace(second, camera=Camera.pinhole(400, 300, 400.0))
    followers = second, replace(second, stamp=0.0), replace(second, stamp=first.stamp + 9), zoomed
    assert [motions([first, f])[1].is_first for f in followers] == [False, True, True, True]
    assert motions([replace(first, mount=None), replace(first, camera=None)]) == [None, None]


def test_a_still_cameras_edges_dispute_a_wrong_tilt_and_then_correct_it():
    frame = stated(walk()[1], 0)[0]
    run = motions([replace(frame, stamp=k / 10) for k in range(9)])
    assert run[0].tilt.health.faults == [Fault.TILT_UNKNOWN]
    assert run[-1].tilt.health.faults == [Fault.TILT_CORRECTED]
    assert run[-1].tilt.mount.pitch_deg == pytest.approx(walk()[0][0].mount.pitch_deg, abs=1.5)


def test_with_no_evidence_the_stated_tilt_stands_with_a_wide_margin():
    (motion,) = motions([without_edges(stated(walk()[1], 0)[0])])
    assert (motion.tilt.mount, motion.tilt.health.faults) == (Mount(1.5, 0), [])
    assert motion.tilt.margin_deg == 20


def test_a_small_correction_outlasts_the_sight_of_the_ground():
    frames, estimator = stated(walk()[1], 11), MotionEstimator()
    for frame in frames:
        estimator.update(frame, NO_MOVERS)
    blank = replace(frames[-1], image=np.zeros_like(frames[-1].image))
    for frame in blank, frames[-1]:
        tilt = estimator.update(frame, NO_MOVERS).tilt
    assert tilt.mount.pitch_deg == pytest.approx(walk()[0][-1].mount.pitch_deg, abs=1.2)


def test_odometry_does_not_vouch_for_the_tilt_across_a_break_in_the_pictures():
    still = Mount(1.5, 15).ground_from_camera
    frames = [replace(frame, odom_from_camera=still) for frame in stated(walk()[1][:2], 15)]
    assert motions([frames[0], without_edges(frames[1])])[-1].tilt.margin_deg == 20


def test_ground_above_the_horizon_refutes_a_tilt():
    frame = without_edges(stated(walk()[1], 0)[0])
    (motion,) = motions([frame], ground=np.ones((30, 40), np.float32))
    assert not motion.tilt.health.may_clear


@pytest.mark.parametrize("witness", ["depth", "pose"])
def test_depth_or_a_pose_gives_the_tilt_where_there_are_no_edges(witness):
    step, frame = (part[0] for part in walk())
    depth = frame.depth if witness == "depth" else None
    frame = replace(without_edges(frame), mount=Mount(1.5, 0), depth=depth)
    pose = step.street_from_camera if witness == "pose" else None
    tilt = motions([replace(frame, stamp=k / 10) for k in range(9)], map_from_camera=pose)[-1].tilt
    assert tilt.health.faults == [Fault.TILT_CORRECTED]
    assert tilt.mount.pitch_deg == pytest.approx(step.mount.pitch_deg, abs=1)


def test_rectifying_adds_no_edge_for_optical_flow_to_hold_to():
    camera = replace(CAMERA, cx=180.0, cy=160.0, distortion=(0.07, -0.04))
    assert set(rectify(np.full((300, 400), 90, np.uint8), camera, Mount(1.5)).grey.flat) == {90}
