import math

import numpy as np
import pytest
from navigation.plaza import RADIUS_M, SPEED, STEP_S, STREET, Robot, scene_from

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface
from cbir_nav.navigation.footsteps import Footsteps
from cbir_nav.recognition.result import Place, Recognition, SeenObject


@pytest.mark.parametrize("seed", range(6))
def test_no_driver_gets_a_wheel_into_the_road(seed):
    rng = np.random.default_rng(seed)
    robot = Robot(22, rng.uniform(-0.5, 1.2), rng.uniform(-3, 3), mapped=seed % 2 == 0)
    for goal in rng.uniform((18, 2), (32, 10), (3, 2)):
        for _ in range(50):
            robot.steer(goal)
    assert np.max(robot.track, 0)[1] < 2 - RADIUS_M + 0.05


def test_it_drives_off_from_where_it_was_set_down_only_towards_footway():
    along, across = Robot(5, 1, 0, mapped=False), Robot(5, 1, math.pi / 2, mapped=False)
    for _ in range(50):
        along.step(SPEED, 0), across.step(SPEED, 0)
    assert along.place[0] == pytest.approx(8)
    assert across.place[1] == 1


def test_road_stays_road_out_of_view_and_when_the_window_moves():
    robot = Robot(5, 0, 0, mapped=False)
    for _ in range(350):
        robot.step(SPEED, 0)
    assert robot.place[0] == pytest.approx(26)
    costs = robot.navigator.costs(np.array([30.0, 0, 0]))
    assert costs.at([[9, 2.5], [9, -5], [24, 0]]).tolist() == [100, -1, 10]


def test_the_map_bars_a_road_that_the_camera_takes_for_footway():
    robot = Robot(5, 0, 0)
    robot.street.cells[robot.street.cells == Surface.ROAD] = Surface.FOOTWAY
    for _ in range(80):
        robot.steer([8, 6])
    assert 1.2 < robot.place[1] < 2 - RADIUS_M


@pytest.mark.parametrize(("fault", "cause"), [("dead", "no pictures"), ("dark", "too dark")])
def test_it_stops_when_the_camera_fails_and_goes_on_after(fault, cause):
    robot = Robot(5, 0, 0)
    robot.camera = fault
    for _ in range(30):
        robot.step(SPEED, 0)
    assert robot.place[0] - 5 < 0.2
    assert cause in robot.navigator.hold.cause
    robot.camera = "on"
    assert [robot.step(SPEED, 0) for _ in range(2)] == [False, True]


def test_a_lost_robot_may_turn_but_not_drive():
    robot = Robot(5, 0, 0)
    robot.located = False
    robot.stand(STEP_S)
    assert not robot.step(SPEED, 0)
    assert robot.step(0, 0.5)


@pytest.mark.parametrize(
    ("start", "velocity", "meets"),
    [((14, 0), (-1.2, 0), True), ((8, -5), (0, 1.0), True), ((14, 1.6), (-1.2, 0), False)],
)
def test_it_is_at_rest_before_someone_reaches_it(start, velocity, meets):
    robot, moved_at_m = Robot(5, 0, 0), []
    for step in range(80):
        person = np.add(start, np.multiply(velocity, step * STEP_S)) - robot.place
        if person[0] > 1.3:
            place = Place((*person, 0), math.hypot(*person), 0.1, 0, 1, 0.25, 1.7)
            seen = SeenObject(1, "person", 0.9, (0, 0, 1, 1), place, velocity)
            robot.navigator.see_objects(Recognition((seen,)), robot.navigator.reading, Pose())
        if robot.step(SPEED, 0):
            moved_at_m.append(math.hypot(*person))
    assert min(moved_at_m) > 0.8
    assert (len(moved_at_m) < 80) == meets


def drive_past(start, velocity, seconds):
    """Someone whom only the segmenter sees. Gives the robot, and their gaps while it moved."""
    robot, moved_at_m = Robot(5, 0, 0), []
    for step in range(round(seconds / STEP_S)):
        robot.person = np.add(start, np.multiply(velocity, step * STEP_S))
        if robot.step(SPEED, 0):
            moved_at_m.append(math.dist(robot.person, robot.place))
    return robot, moved_at_m


@pytest.mark.parametrize("seed", range(4))
def test_footsteps_stop_it_for_someone_whom_no_detector_has_seen(seed):
    rng = np.random.default_rng(seed)
    velocity = rng.uniform(-1, -0.3), (-1) ** seed * rng.uniform(0.4, 0.7)
    start = (5 + 3 * SPEED, 0) - 3 * np.array(velocity)  # They would meet after 3 s.
    robot, moved_at_m = drive_past(start, velocity, 9)
    assert min(moved_at_m) > 0.7
    assert robot.place[0] > 7.5


def test_it_passes_someone_who_stands_beside_its_way():
    robot, _ = drive_past((8, 0.7), (0, 0), 7)
    assert robot.place[0] == pytest.approx(5 + 7 * SPEED)


def test_it_waits_for_someone_whose_feet_are_below_the_picture():
    robot, _ = drive_past((5.8, 0), (0, 0), 4)
    assert robot.place[0] < 5.1
    assert "too near" in robot.navigator.hold.cause


def test_doubtful_ground_before_someone_far_off_does_not_make_them_near():
    surfaces = scene_from(STREET, Pose.planar(5, 0, 0), person=(10, 0)).surfaces
    surfaces.cells[:, 144:148] = Surface.UNSEEN
    feet = Footsteps()
    feet.see(surfaces, Pose(), 0.0)
    assert not feet.too_near
    assert [round(walker.position[0]) for walker in feet.walkers] == [5]


@pytest.mark.parametrize(("frames", "passes"), [(1, True), (2, True), (4, False)])
def test_an_obstacle_at_the_pictures_foot_is_kept_only_if_it_lasted(frames, passes):
    robot = Robot(5, 0, 0)
    for _ in range(30):
        robot.step(SPEED, 0)
    robot.block(robot.place[0] + 1.25, (-0.2, 0.2))
    robot.stand(frames * STEP_S)
    assert robot.navigator.guard().ranges[85:96].min() < 1.4
    robot.street.cells[:], robot.camera = STREET.cells, "dead"
    for _ in range(2):  # It leaves the picture before its ground is seen again.
        robot.step(SPEED, 0)
    robot.pose @= Pose.planar(0.3, 0, 0)
    robot.camera = "on"
    for _ in range(60):
        robot.step(SPEED, 0)
    assert (robot.place[0] > 9) == passes
