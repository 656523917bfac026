import math

import numpy as np
import pytest
from navigation.plaza import AREA, SPEED, STREET, Robot, path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.guidance.area import Area
from cbir_nav.navigation.crosswalks import find_crosswalks
from cbir_nav.navigation.delivery import Goal


def test_a_far_door_is_reached_through_an_outage_and_a_loss_of_pose():
    robot = Robot(66, 0, 0)
    assert robot.deliver("bakery", 10) == "driving"
    robot.camera = "dead"
    assert robot.obey(10) == "waiting"
    robot.camera, robot.located = "on", False
    assert robot.obey(10) == "waiting"
    assert (robot.delivery.detail, robot.delivery.order.kind) == ("the robot is lost", "look")
    robot.located = True
    assert robot.obey(70) == "arrived"
    assert robot.place == pytest.approx((100, -1), abs=0.2)
    assert robot.pose.yaw == pytest.approx(-math.pi / 2, abs=0.3)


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
    assert found.starting_near(ends[0]).ends == pytest.approx(ends, abs=0.2)
    assert found.width_m == pytest.approx(4, abs=0.2)
    window.cells[window.cells == Surface.FOOTWAY] = Surface.UNSEEN
    assert find_crosswalks(window) == []


def test_at_a_blockage_it_takes_another_walked_path_or_fails():
    def blocked(area, seconds):
        robot = Robot(40, 0, 0, area=area)
        robot.block(44, (-2, 2))
        robot.deliver("Bakery", seconds)
        return robot

    robot = blocked(AREA, 20)
    assert robot.delivery.state == "failed"
    assert "blocked" in robot.delivery.detail
    assert 43 < robot.place[0] < 43.7
    behind_the_houses = path((35, 0), (35, -20), (90, -20), (90, 0))
    robot = blocked(Area(AREA.landmarks, [*AREA.paths, behind_the_houses]), 16)
    assert robot.delivery.route.points[:, 1].min() == -20


@pytest.mark.parametrize(
    ("position", "cause"), [((8, 5), "lies in the road"), ((5, -90), "no walked path")]
)
def test_a_goal_is_refused_with_its_cause(position, cause):
    robot = Robot(5, 0, 0)
    robot.navigator.deliver(Goal("there", np.array([*position, 0.0]), 0.0))
    assert robot.obey(1) == "refused"
    assert cause in robot.delivery.detail
