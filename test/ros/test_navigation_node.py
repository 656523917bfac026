import math
import threading
import time
from importlib.util import find_spec

import numpy as np
from navigation.plaza import STREET, scene_from
from std_srvs.srv import SetBool

from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Header, Message
from cbir_nav.messages.navigation import TOPICS
from cbir_nav.messages.reports import Report, packed

NAME = "navigation_node"


class Robot:
    """Stands before the crosswalk with no map, 35 m above its odometry's origin and tilted."""

    def __init__(self, network):
        self.network, self.sees, self.stop = network, True, threading.Event()
        self._pose, self._stamp_ns = Pose.planar(28, 0.5, math.pi / 2), 10**12
        self._scene = scene_from(STREET, self._pose)
        self.heard = {
            name: network.record(name, topic.type, latched=topic.latched)
            for name, topic in TOPICS.items()
        }
        network.start(NAME)
        feeder = threading.Thread(target=self._feed)
        feeder.start()
        network.cleanup.callback(lambda: (self.stop.set(), feeder.join()))

    def wait_for(self, topic, condition):
        heard = self.heard[topic]
        self.network.wait_for(lambda: heard and condition(heard[-1]), topic)
        return heard[-1]

    def _feed(self):
        tilted = self._pose @ Pose.from_rotation_vector((0, 0.02, 0), (0, 0, 35))
        while not self.stop.is_set():
            self._stamp_ns += 10**8
            body = {"header": Header(self._stamp_ns).within("odom"), "child_frame_id": "base_link"}
            body["pose"] = {"pose": fields.pose(tilted)}
            self.network.send({"odom": Message("nav_msgs/msg/Odometry", body)})
            if self.sees:
                report = Report("segmentation", self._stamp_ns - 10**8, scene=self._scene)
                self.network.send({"segmentation/report": packed(report)})
            time.sleep(0.05)


def cost_at(grid, x, y):
    origin, size = grid.info.origin.position, grid.info.resolution
    return grid.data[int((y - origin.y) / size) * grid.info.width + int((x - origin.x) / size)]


def test_it_remembers_guards_permits_and_refuses(network):
    robot = Robot(network)
    grid = robot.wait_for("ground/drivable", lambda grid: cost_at(grid, 28, 9.2) == 10)
    assert (grid.header.frame_id, grid.info.origin.position.z) == ("odom", 0)
    assert [cost_at(grid, 28, y) for y in (0.5, 2.05, 5)] == [0, 100, 100]

    assert network.call("ground/permit_crosswalk", SetBool, data=True).success
    robot.wait_for("ground/drivable", lambda grid: cost_at(grid, 28, 5) == 0)
    assert robot.wait_for("ground/crosswalk_open", lambda flag: flag.data)
    network.call("ground/permit_crosswalk", SetBool, data=False)
    robot.wait_for("ground/guard", lambda scan: 0.3 < np.min(scan.ranges) < 0.4)

    def goal(frame, x):
        body = {"header": Header(0).within(frame), "pose": fields.pose(Pose.planar(x, 0, 0))}
        return {"goal_pose": Message("geometry_msgs/msg/PoseStamped", body)}

    no_nav2 = "Nav2 is not running" if find_spec("nav2_msgs") else "Nav2 is not installed"
    for request, cause in [
        ({"destination": fields.text("Moon")}, "refused: 'Moon' is none of the map's landmarks"),
        (goal("camera", 1), "refused: the goal's frame is 'camera'"),
        (goal("map", 500), "is 472 m away, and no walked path"),
        (goal("map", 20), no_nav2),
    ]:
        publisher = network.publisher(*request, *(message.type for message in request.values()))
        network.wait_for(publisher.get_subscription_count)
        network.send(request)
        robot.wait_for("delivery/state", lambda state, cause=cause: cause in state.data)
        network.wait_for(lambda cause=cause: cause in network.status(NAME).get("delivery", ""))

    robot.sees = False
    robot.wait_for("ground/guard", lambda scan: np.max(scan.ranges) < 0.3)
    network.wait_for_status(NAME, "no pictures of the ground arrive")
    robot.stop.set()
    network.wait_for_status(NAME, "odometry has stopped")
