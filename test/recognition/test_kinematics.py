"""Moving or still, and the range of a still thing, from places as noisy as one camera's."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.odometry import GroundStep
from cbir_nav.recognition.approach import Approach
from cbir_nav.recognition.kinematics import VelocityFilter
from cbir_nav.recognition.result import Place

DT, WALK_M_S, BODY_M = 0.1, 1.4, 0.4


def walked_towards(start, velocity=(0, 0), range_error=0.0, seconds=3.0, seed=0, walk_m_s=WALK_M_S):
    """Each frame's place and step. Every range is too long by the share `range_error`."""
    random = np.random.default_rng(seed)
    step = GroundStep(Pose.planar(walk_m_s * DT, 0, 0), np.array([walk_m_s, 0]), True)
    for time_s in np.arange(0, seconds, DT):
        truth = np.add(start, (np.array(velocity) - (walk_m_s, 0)) * time_s)
        x, y = truth * (1 + range_error) * random.normal(1, 0.02)
        range_m, bearing_deg = math.hypot(x, y), math.degrees(math.atan2(y, x))
        yield Place((x, y, 0), range_m, 0.12 * range_m, bearing_deg, 0.5, 0.3, 1.2), step


def judged(label, sightings, ridden=None):
    """Each frame's velocity and time to collision."""
    kinematics = VelocityFilter(label)
    for place, step in sightings:
        kinematics.update(place, step, DT, [False] * 4, "detector")
        kinematics.judge(place, DT, cut_off=False, ridden=ridden)
        yield kinematics.velocity, kinematics.time_to_collision(place, BODY_M)


@given(st.floats(7, 20), st.floats(-3, 3), st.floats(-0.3, 0.4), st.integers(0, 99))
def test_a_parked_thing_never_moves_though_its_range_is_wrong(x, y, range_error, seed):
    for label, ridden in ("bicycle", False), ("car", None):
        sightings = walked_towards((x, y), range_error=range_error, seed=seed)
        assert {velocity for velocity, _ in judged(label, sightings, ridden)} <= {
            None,
            (0, 0),
        }


@pytest.mark.parametrize(
    ("label", "x", "speed"), [("person", 11, 1.3), ("bicycle", 20, 4), ("car", 30, 7)]
)
def test_what_comes_head_on_is_seen_to(label, x, speed):
    *_, (velocity, time_s) = judged(label, walked_towards((x, 0), (-speed, 0), seconds=2))
    assert velocity[0] == pytest.approx(-speed, rel=0.3)
    assert time_s == pytest.approx(x / (speed + WALK_M_S) - 2, abs=0.5)


@pytest.mark.parametrize(("y", "meets"), [(0.3, True), (1.2, False)])
def test_a_still_thing_has_a_time_to_collision_only_in_the_path(y, meets):
    *_, (velocity, time_s) = judged("bicycle", walked_towards((8, y)), ridden=False)
    assert velocity == (0, 0)
    assert (time_s is not None) == meets


@pytest.mark.parametrize("range_error", [-0.15, 0.2])
def test_walking_up_to_a_still_thing_puts_its_range_right(range_error):
    approach = Approach()
    for place, step in walked_towards((10, 0), range_error=range_error, seconds=4.5):
        approach.update(place, step, DT, usable=True)
    truth_m = 10 - WALK_M_S * 4.4
    assert abs(approach.refined(place).range_m - truth_m) < 0.6 * abs(place.range_m - truth_m)


def test_a_car_that_creeps_up_is_not_called_still():
    sightings = walked_towards((7, 0), (-0.8, 0), walk_m_s=0, seconds=3)
    later = list(judged("car", sightings))[12:]
    assert all(velocity != (0, 0) and time_s for velocity, time_s in later)
    assert later[-1][0][0] == pytest.approx(-0.8, abs=0.4)


def test_a_long_vehicle_at_the_edge_keeps_no_velocity_that_its_range_denies():
    kinematics, standing = VelocityFilter("bus"), {"walk_m_s": 0, "seconds": 2}
    coming, stopped = (
        walked_towards((16, 2), (-5, 0), **standing),
        walked_towards((6, 2), **standing),
    )
    for sightings, cut in (coming, False), (stopped, True):
        for place, step in sightings:
            kinematics.update(place, step, DT, [cut, False, False, False], "detector")
            kinematics.judge(place, DT, cut_off=cut, ridden=None)
        assert kinematics.moves != cut
