import math

import numpy as np
import pytest
from navigation.plaza import SPEED, STREET, Robot

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.navigation.crosswalks import find_crosswalks
from cbir_nav.navigation.orders import Goal


def test_a_crossing_is_stop_align_ask_cross_straight_and_close():
    robot = Robot(22, 0, 0)
    assert robot.deliver("Bank", 20) == "asking"
    assert robot.place == pytest.approx((28, 1.1), abs=0.25)
    assert robot.pose.yaw == pytest.approx(math.pi / 2, abs=0.1)
    robot.permits = True
    assert robot.obey(6) == "crossing"
    robot.located = False  # Neither that nor a withdrawn permit leaves it in the road.
    assert "as soon as" in robot.navigator.close_crosswalk()
    with pytest.raises(CbirNavError, match="crossing a road"):
        robot.navigator.deliver(robot.navigator.goal_named("Depot"))
    robot.obey(9)
    assert robot.place[1] > 9
    assert robot.navigator.permit is None
    robot.located = True
    assert robot.obey(30) == "arrived"
    in_road = [x for x, y in robot.track if 2 < y < 8.5]
    assert np.ptp(in_road) < 0.2
    assert len(in_road) < 1.1 * 6.5 / SPEED / 0.1


def test_permission_is_for_a_crosswalk_nearby_and_expires():
    with pytest.raises(CbirNavError, match="no crosswalk"):
        Robot(5, 0, 0).navigator.permit_crosswalk()
    robot = Robot(28, 0, math.pi / 2, permit_s=2)
    navigator, probes = robot.navigator, np.array([[28, 5, 0], [24, 5, 0]])
    navigator.permit_crosswalk()
    assert navigator.costs(None).at(robot.odom_from_map.apply(probes)).tolist() == [0, 100]
    assert navigator.keepout(navigator.map_ground).at(probes).tolist() == [-1, 100]
    robot.stand(2.1)
    assert navigator.costs(None).at(robot.odom_from_map.apply(probes)).tolist() == [100, 100]


def test_with_no_answer_it_gives_up_at_the_kerb():
    robot = Robot(27, 0, 1, patience_s=8)
    assert robot.deliver("Bank", 30) == "failed"
    assert "nobody gave permission" in robot.delivery.detail


@pytest.mark.parametrize("seed", range(5))
def test_a_crosswalk_is_found_from_kerb_to_kerb_at_any_angle(seed):
    turned = Pose.planar(0, 0, np.random.default_rng(seed).uniform(-3, 3)) @ Pose.planar(-28, -5, 0)
    window = SurfaceGrid(0.1, (-12.0, -12.0), np.zeros((240, 240), np.uint8))
    window.cells[:] = STREET.onto(window, turned)
    ends = turned.apply([[28, 2, 0], [28, 8.5, 0]])[:, :2]
    (found,) = find_crosswalks(window)
    assert found.leading(ends[1] - ends[0]).ends == pytest.approx(ends, abs=0.2)
    assert found.width_m == pytest.approx(4, abs=0.2)
    window.cells[window.cells == Surface.FOOTWAY] = Surface.UNSEEN
    assert find_crosswalks(window) == []


def halfway_over(**settings):
    robot = Robot(28, 0, math.pi / 2, **settings)
    robot.permits = True
    robot.deliver("Bank", 0.1)
    while robot.place[1] < 6:
        robot.obey(0.1)
    return robot


def test_a_pose_that_was_off_on_the_way_to_the_kerb_does_not_shift_the_crossing():
    robot = Robot(25, 0, 0)
    robot.pose_error = Pose.planar(0, 1.2, 0)
    robot.stand(0.5)
    robot.deliver("Bank", 0.6)
    robot.pose_error, robot.permits = Pose(), True
    robot.obey(26)
    assert robot.place[1] > 9


def test_a_goal_taken_back_in_the_road_ends_on_the_far_side():
    robot = halfway_over()
    robot.navigator.cancel()
    assert robot.obey(10) == "idle"
    assert robot.place[1] > 9


def test_a_pause_of_odometry_does_not_strand_it():
    robot = halfway_over()
    robot.time_s += 5
    robot.obey(8)
    assert robot.place[1] > 9


@pytest.mark.parametrize(("name", "side_y"), [("Bank", 9.7), ("Depot", 0.8)])
def test_after_a_failure_in_the_road_it_leaves_towards_the_next_goal(name, side_y):
    robot = halfway_over(patience_s=7)
    robot.camera = "dead"
    assert robot.obey(8) == "failed"
    assert "stands in the road" in robot.delivery.detail
    robot.camera = "on"
    robot.deliver(name, 15)
    assert np.abs(np.array(robot.track)[:, 1][-100:] - side_y).min() < 0.3


@pytest.mark.parametrize(("xs", "state"), [((27.5, 28.3), "crossing"), ((25, 31), "asking")])
def test_it_sets_out_only_on_a_clear_line(xs, state):
    robot = Robot(28, 0, math.pi / 2)
    (left, row), (right, _) = np.rint(robot.street.indices([(x, 5) for x in xs])).astype(int)
    robot.street.cells[row : row + 3, left:right] = Surface.OBSTACLE
    robot.permits = True
    assert robot.deliver("Bank", 13) == state
    assert robot.place[1] > 6 if state == "crossing" else robot.place[1] < 1.3


def test_set_down_facing_the_kerb_it_asks_and_crosses_from_there():
    robot = Robot(28, 0.6, math.pi / 2)
    assert robot.deliver("Bank", 2) == "asking"
    robot.permits = True
    robot.obey(5)
    assert robot.place[1] > 2.5


def test_a_robot_that_is_lost_at_the_kerb_looks_for_its_pose():
    robot = Robot(28, 0, math.pi / 2)
    assert robot.deliver("Bank", 5) == "asking"
    robot.located, robot.permits = False, True
    assert robot.obey(2) == "waiting"
    assert robot.delivery.order.kind == "look"


def test_permission_expires_for_a_robot_that_stays_at_the_very_kerb():
    robot = Robot(28, 1.8, math.pi / 2, permit_s=1)
    robot.navigator.permit_crosswalk()
    robot.stand(1.1)
    assert robot.navigator.permit is None


def test_a_goal_on_the_open_crosswalk_is_refused():
    robot = Robot(28, 0, math.pi / 2)
    robot.navigator.permit_crosswalk()
    robot.navigator.deliver(Goal("there", np.array([28.0, 5, 0]), 0.0))
    assert robot.obey(1) == "refused"
