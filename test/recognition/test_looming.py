"""The bound that a vehicle's box puts on its approach."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.recognition.looming import Looming

CAMERA, TIMES_S = Camera.pinhole(640, 480, 450.0), np.arange(8) / 10


def bounds_m_s(closing_m_s, turn_deg_s=0.0, shown=lambda time_s: 1, cuts=(False,) * 4):
    """Of a van that is 12 m off, 25° to the right. `shown` is the share of its height in view."""
    looming = Looming()
    for time_s in TIMES_S:
        range_m = 12 - closing_m_s * time_s
        turn = Pose.from_rotation_vector((0, math.radians(25 - turn_deg_s * time_s), 0))
        corners = [(-1, -1, range_m), (1, 2 * shown(time_s) - 1, range_m)]
        box = CAMERA.project(turn.apply(np.array(corners))).ravel()
        yield looming.most_m_s(box, cuts, CAMERA, range_m, time_s)


@given(st.floats(0, 12), st.floats(-10, 70))
def test_a_real_approach_is_within_it_however_the_head_turns(closing_m_s, turn_deg_s):
    assert min(bounds_m_s(closing_m_s, turn_deg_s)) > closing_m_s


def test_a_parked_van_that_comes_out_from_behind_a_hedge_is_not_closing():
    assert list(bounds_m_s(0, shown=lambda time_s: 0.5 + 0.6 * time_s))[-1] < 1.2


def test_what_hides_a_side_does_not_hide_an_approach():
    assert min(bounds_m_s(5, shown=lambda time_s: 1 - time_s)) > 5
    assert min(bounds_m_s(5, cuts=(True, True, False, False))) == math.inf
