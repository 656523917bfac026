"""Between perception and Nav2: the ground that a robot may drive on, and its deliveries."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from action_msgs.msg import GoalStatusArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry, Path
from std_msgs.msg import String, UInt8MultiArray
from std_srvs.srv import SetBool

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.messages import navigation
from cbir_nav.messages.fields import NANOSECONDS, read_pose
from cbir_nav.messages.reports import AREA, Report, unpacked
from cbir_nav.navigation.navigator import Navigator
from cbir_nav.navigation.orders import Goal, Order
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.pipeline.moment import PARTS
from cbir_nav.pipeline.navigation import NavigationPart
from cbir_nav.pipeline.settings import NavigationNodeSettings
from cbir_nav.ros.node import BaseNode, run
from cbir_nav.ros.subscriptions import quality
from cbir_nav.sources.sensors.sensor_messages import stamp_of
from cbir_nav.threads import limit_threads

_PERIOD_S = 0.04


class NavigationNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("navigation_node")
        limit_threads(1)
        self._wiring = self.read_settings(NavigationNodeSettings)
        self._part = part = NavigationPart(self.read_settings(NavigationSettings), self._wiring)
        self._nav2_goal = b""
        self._nav2 = None
        self.advertise(navigation.TOPICS)
        if find_spec("nav2_msgs"):
            from cbir_nav.ros.nav2_client import Nav2Client

            self._nav2 = Nav2Client(self, self._on_finished)
            self.advertise(navigation.FILTER_TOPICS)
            mask_topic = self.resolve_topic_name("ground/keepout")
            self.send(navigation.filter_messages(mask_topic, self._wiring.map_frame))
        self.follow_tf(self._add_transforms)
        self.follow("odom", Odometry, lambda m, at: part.rig.add_odometry(m, stamp_of(m) or at))
        self.listen(AREA, UInt8MultiArray, self._on_area, depth=1, polled=True)
        for name in PARTS:
            self.listen(f"{name}/report", UInt8MultiArray, self._on_report, 2, polled=True)
        second = partial(self._on_report, ahead=False)
        self.listen("second/segmentation/report", UInt8MultiArray, second, 1, polled=True)
        statuses = "/navigate_to_pose/_action/status"
        self.listen(statuses, GoalStatusArray, self._on_nav2_goals, depth=1, polled=True)
        self.listen("/plan", Path, self._on_plan, depth=1, polled=True)
        self.create_subscription(String, "destination", self._on_destination, quality(5))
        self.create_subscription(PoseStamped, "goal_pose", self._on_goal, quality(5))
        self.create_service(SetBool, "ground/permit_crosswalk", self._on_permit)
        self.every(_PERIOD_S, self._tick)
        self.monitor.values["ready"] = True

    def close(self) -> None:
        """With the guard gone, the collision monitor stops the robot."""
        self._part.close()

    def _tick(self) -> None:
        part = self._part
        self.poll_inputs()
        self.send(part.tick(self.now_ns() / NANOSECONDS))
        if self._nav2:
            self._nav2.carry_out(part.order, self._wiring.map_frame, part.rig.odom_frame)
        elif part.order and part.delivery:
            part.delivery.fail("Nav2 is not installed")
        self.monitor.note("navigation", part.health)
        self.monitor.values["delivery"] = part.state

    def _add_transforms(self, message: Any, received: float = 0.0, *, static: bool = False) -> None:
        self._part.rig.add_transforms(message, static=static, received=received)

    def _on_area(self, message: Any) -> None:
        self._part.use_area(unpacked(message, Area))
        self.monitor.values["has_map"] = True

    def _on_report(self, message: Any, *, ahead: bool = True) -> None:
        self._part.hear(unpacked(message, Report), ahead=ahead)

    def _on_nav2_goals(self, message: Any) -> None:
        newest = b"".join(bytes(status.goal_info.goal_id.uuid) for status in message.status_list)
        if newest != self._nav2_goal:
            self._nav2_goal, self._part.planned_goal = newest, None

    def _on_plan(self, message: Any) -> None:
        if message.poses:
            self._part.planned_goal = read_pose(message.poses[-1].pose).translation

    def _on_finished(self, order: Order, failure: str) -> None:
        if self._part.delivery:
            self._part.delivery.finished(order, failure)

    def _on_destination(self, message: Any) -> None:
        if message.data.strip():
            self._deliver(lambda navigator: navigator.goal_named(message.data))
        else:
            self._part.cancel()

    def _on_goal(self, message: Any) -> None:
        self._deliver(lambda _: navigation.read_goal(message, self._wiring.map_frame))

    def _deliver(self, goal: Callable[[Navigator], Goal]) -> None:
        with self.monitor.surviving("a goal"):
            self._part.deliver(goal)

    def _on_permit(self, request: Any, response: Any) -> Any:
        with self.monitor.surviving("ground/permit_crosswalk"):
            try:
                navigator = self._part.navigator
                ask = navigator.permit_crosswalk if request.data else navigator.close_crosswalk
                response.message, response.success = ask(), True
            except CbirNavError as error:
                response.message = str(error)
        return response


def main() -> None:
    run(NavigationNode)
