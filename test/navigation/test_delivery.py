import math

import numpy as np
import pytest
from navigation.plaza import AREA, Robot, path

from cbir_nav.guidance.area import Area
from cbir_nav.navigation.orders import GAVE_UP, Goal
from cbir_nav.store.surroundings import Landmark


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


@pytest.mark.parametrize(("times", "state"), [(3, "arrived"), (4, "failed")])
def test_where_nav2_gives_up_on_open_ground_it_is_sent_again_a_few_times(times, state):
    robot = Robot(90, 0, 0)
    robot.deliver("Bakery", 7)
    for _ in range(times):
        while robot.delivery.order is None:
            robot.stand(0.5)
        robot.delivery.finished(robot.delivery.order, GAVE_UP)
        robot.stand(0.5)
    assert robot.obey(30) == state


@pytest.mark.parametrize(
    ("position", "cause"), [((8, 5), "lies in the road"), ((5, -90), "no walked path")]
)
def test_a_goal_is_refused_with_its_cause(position, cause):
    robot = Robot(5, 0, 0)
    robot.navigator.deliver(Goal("there", np.array([*position, 0.0]), 0.0))
    assert robot.obey(1) == "refused"
    assert cause in robot.delivery.detail


def test_a_landmark_beyond_the_road_is_not_reached_from_this_side():
    kiosk = Landmark("Kiosk", "place", np.array([60.0, 9.2, 0]))
    robot = Robot(59, 0, 0, area=Area([kiosk], AREA.paths))
    assert robot.deliver("Kiosk", 20) == "failed"
    assert "no nearer than" in robot.delivery.detail
