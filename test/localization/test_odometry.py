import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.odometry import Estimate, FusionSettings, OdometryFusion
from cbir_nav.localization.result import Fix
from cbir_nav.sources.sensors.odometer import Odometer

MAP_FROM_ODOM = Pose.planar(120, -40, 2.9)
SURE = np.diag([0.03, 0.03, 0.005]) ** 2
ELSEWHERE = Pose.planar(0, 4, 0)


def truth(time_s):
    """A circle of 10 m at 1 m/s, whose yaw soon passes 180 degrees."""
    turn = time_s / 10
    return MAP_FROM_ODOM @ Pose.planar(10 * math.sin(turn), 10 - 10 * math.cos(turn), turn)


class Drive:
    def __init__(self, fixes=5, **settings):
        self.fusion, self.time_s = OdometryFusion(FusionSettings(**settings)), 0.0
        self.odometer = Odometer()
        for _ in range(fixes):
            self.step(Pose())

    def step(self, error=None, *, independent=True, late_s=0.0):
        """A tenth of a second, and a fix that is off by `error`, if one is given."""
        self.time_s += 0.1
        self.odometer.add(self.time_s, MAP_FROM_ODOM.inverse() @ truth(self.time_s))
        if error is not None:
            stamp = self.time_s - late_s
            seen = Estimate(error @ truth(stamp), SURE)
            self.fusion.observe(self.odometer.at(stamp), seen, independent=independent)
        return self.fusion.estimate(self.odometer.newest)

    def miss_m(self, estimate):
        return math.hypot(*Estimate(truth(self.time_s), SURE).offset_to(estimate)[:2])


def test_the_robot_starts_only_once_three_fixes_agree():
    drive = Drive(fixes=0)
    for error in (ELSEWHERE, Pose(), Pose()):
        assert drive.step(error) == "no fix has been confirmed yet"
    assert drive.miss_m(drive.step(Pose())) < 1e-6


def test_a_late_fix_is_set_against_the_odometry_of_its_own_time():
    drive = Drive()
    for _ in range(50):
        drive.step(Pose(), late_s=0.35)
    map_from_odom = drive.step().map_from_base @ drive.odometer.newest.odom_from_base.inverse()
    assert map_from_odom.translation == pytest.approx(MAP_FROM_ODOM.translation, abs=0.005)
    assert map_from_odom.yaw == pytest.approx(MAP_FROM_ODOM.yaw, abs=0.001)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"halt_after_s": 2}, "has driven for 2 s"), ({"halt_after_s": 99}, "may be 0.5 m off")],
)
def test_riding_on_odometry_grows_less_sure_and_then_halts(settings, reason):
    drive, sigmas = Drive(**settings), []
    while isinstance(estimate := drive.step(), Estimate):
        assert drive.miss_m(estimate) < 1e-6
        sigmas.append(estimate.sigma_m)
    assert len(sigmas) >= 19
    assert (np.diff(sigmas) > 0).all()
    assert reason in estimate
    assert drive.step(Pose()).sigma_m < 0.1


def test_stray_fixes_move_nothing():
    drive = Drive()
    for error in (ELSEWHERE, ELSEWHERE, Pose(), ELSEWHERE, ELSEWHERE.inverse(), ELSEWHERE):
        assert drive.miss_m(drive.step(error)) < 1e-6
    assert drive.fusion.confirming


def test_fixes_that_agree_with_each_other_move_the_robot():
    drive = Drive()
    misses = [drive.miss_m(drive.step(ELSEWHERE)) for _ in range(3)]
    assert misses == pytest.approx([0, 0, 4], abs=1e-6)


def test_tracking_a_wrong_fix_is_no_support_and_the_robot_halts():
    drive = Drive()
    drive.step(ELSEWHERE)
    estimates = [drive.step(ELSEWHERE, independent=False) for _ in range(60)]
    assert isinstance(estimates[-1], str)
    assert all(e.state[1] < MAP_FROM_ODOM.translation[1] + 2 for e in estimates[:40])


def test_many_fixes_are_no_surer_than_one():
    assert Drive(fixes=100).step(Pose()).sigma_m >= math.sqrt(SURE[0, 0] + SURE[1, 1])


@pytest.mark.parametrize(("stamp", "x"), [(0.6, 30.0), (5.0, 2.0), (5.0, 0.0), (-20.0, 0.5)])
def test_odometry_that_leaps_breaks_off_or_loops_voids_the_pose(stamp, x):
    drive = Drive()
    with pytest.raises(CbirNavError, match="odometry leapt"):
        drive.odometer.add(stamp, Pose.planar(x, 0, 0))
    assert drive.fusion.estimate(drive.odometer.newest) == "no fix has been confirmed yet"


def test_odometry_out_of_order_is_left_out():
    drive = Drive()
    drive.odometer.add(drive.time_s - 0.1, Pose.planar(99, 0, 0))
    assert drive.miss_m(drive.step()) < 1e-6


def test_the_stated_ellipse_holds_the_error_of_drifting_odometry():
    rng, inside = np.random.default_rng(0), []
    for _ in range(30):
        fusion, odometer, odometry = OdometryFusion(), Odometer(), Pose()
        scale, veer = rng.normal(1, 0.04), rng.normal(0, 0.008)
        bias = rng.multivariate_normal(np.zeros(3), SURE)
        for tick in range(55):
            odometry = odometry @ Pose.planar(0.1 * scale, 0, 0.1 * veer)
            odometer.add(tick / 10, odometry)
            if tick < 10:
                x, y, yaw = bias
                fusion.observe(odometer.newest, Estimate(Pose.planar(tick / 10 + x, y, yaw), SURE))
        estimate = fusion.estimate(odometer.newest)
        error = estimate.state[:2] - (5.4, 0)
        inside.append(error @ np.linalg.solve(estimate.covariance[:2, :2], error) < 5.99)
    assert np.mean(inside) >= 0.9


@given(st.floats(-3.1, 3.1), st.floats(-60, 60), st.floats(-0.2, 0.2))
def test_the_base_is_level_at_zero_height_even_on_a_hill(yaw, pitch_deg, slope):
    base_from_camera = Pose.planar(2, 0, 0.4) @ Mount(0.8, pitch_deg).ground_from_camera
    base = Pose.planar(7, 9, yaw) @ Pose.from_rotation_vector((0, slope, 0), (0, 0, 35))
    covariance = np.diag([0, 0, 0, 0, 0, 0.01**2])
    fix = Fix("fix", base @ base_from_camera, None, covariance, 0, np.empty(0), np.empty(0))
    estimate = Estimate.of(fix, base_from_camera)
    assert estimate.state == pytest.approx((7, 9, yaw))
    assert estimate.map_from_base.translation[2] == 0
    assert estimate.map_from_base.rotation[2] == pytest.approx((0, 0, 1))
    # Turning left about a camera that is ahead swings the base to the right.
    swing = estimate.covariance[:2, 2] / estimate.covariance[2, 2]
    ahead_m = 2 * math.cos(slope) + 0.8 * math.sin(slope)
    assert swing == pytest.approx(ahead_m * np.array([math.sin(yaw), -math.cos(yaw)]), abs=1e-9)
