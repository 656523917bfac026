import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cbir_nav.geometry.geodesy import GeoPoint, GeoPose, LocalFrame, distance_m
from cbir_nav.geometry.pose import Pose

ORIGINS = st.builds(GeoPoint, st.floats(-90, 90), st.floats(-180, 180), st.floats(-400, 5000))
OFFSETS = st.tuples(st.floats(-2e4, 2e4), st.floats(-2e4, 2e4), st.floats(-500, 500))
TURNS = st.tuples(*[st.floats(-3, 3)] * 3)
TAVEUNI, MCMURDO, POLE = GeoPoint(-16.8, 179.9999, 5), GeoPoint(-77.85, 166.67, 10), (-90, 0, 2835)


@given(ORIGINS, OFFSETS)
@example(TAVEUNI, (500, 0, 0))
@example(MCMURDO, (-9000, -9000, 30))
@example(GeoPoint(*POLE), (10, -10, 0))
def test_a_point_comes_back_from_the_earth(origin, offset):
    frame = LocalFrame(origin)
    point = frame.to_geo(offset)
    assert abs(point.latitude) <= 90
    assert abs(point.longitude) <= 180
    assert frame.to_local(point) == pytest.approx(offset, abs=1e-4)


@given(ORIGINS, st.floats(0, math.tau))
@example(TAVEUNI, 0.0)
def test_a_local_metre_is_a_metre_on_the_ellipsoid(origin, bearing):
    frame = LocalFrame(origin._replace(altitude=0))
    point = frame.to_geo((300 * math.cos(bearing), 300 * math.sin(bearing), 0))
    assert distance_m(origin, point) == pytest.approx(300, abs=1e-3)


@given(ORIGINS, OFFSETS, TURNS)
def test_a_pose_comes_back_from_the_earth(origin, offset, turn):
    frame, pose = LocalFrame(origin), Pose.from_rotation_vector(turn, offset)
    error = pose.inverse() @ frame.to_local_pose(frame.to_geo_pose(pose))
    assert error.angle < 1e-8
    assert np.linalg.norm(error.translation) < 1e-4


def test_the_axes_are_east_north_and_up():
    frame = LocalFrame(GeoPoint(0, 0, 0))
    # A degree of the equator, and of the meridian there, on WGS 84.
    assert frame.to_local((0, 0.001, 0)) == pytest.approx((111.3195, 0, 0), abs=2e-3)
    assert frame.to_local((0.001, 0, 0)) == pytest.approx((0, 110.5743, 0), abs=2e-3)
    assert frame.to_local((0, 0, 7)) == pytest.approx((0, 0, 7), abs=1e-6)


def test_east_of_the_antimeridian_is_near():
    east, north, _ = LocalFrame(TAVEUNI).to_local((-16.8, -179.9999, 5))
    assert (east, north) == pytest.approx((21.3, 0), abs=0.05)


def test_north_turns_with_the_meridians():
    frame, away = LocalFrame(MCMURDO), MCMURDO._replace(longitude=MCMURDO.longitude + 0.1)
    yaw = frame.to_local_pose(GeoPose(away, np.eye(3))).yaw
    assert math.degrees(yaw) == pytest.approx(0.1 * math.sin(math.radians(-77.85)), abs=1e-5)


def test_an_unknown_altitude_is_the_origins():
    assert LocalFrame(MCMURDO).to_local(GeoPoint(*MCMURDO[:2])) == pytest.approx(0, abs=1e-6)
    assert LocalFrame(GeoPoint(1, 2)).origin.altitude == 0
