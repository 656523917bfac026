"""Carries a delivery's orders to Nav2's actions, and their outcomes back."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath, NavigateToPose, Spin
from rclpy.action import ActionClient
from rclpy.node import Node

from cbir_nav.messages import navigation
from cbir_nav.messages.fields import Header
from cbir_nav.navigation.orders import CANCELLED, GAVE_UP, Order
from cbir_nav.ros.filling import to_ros

_LOOK_S = 30


class Nav2Client:
    """Nav2 runs outside any namespace. `finished` gets each order, and why it failed if it did."""

    def __init__(self, node: Node, finished: Callable[[Order, str], None]) -> None:
        self._clients = {
            "go": ActionClient(node, NavigateToPose, "/navigate_to_pose"),
            "follow": ActionClient(node, FollowPath, "/follow_path"),
            "look": ActionClient(node, Spin, "/spin"),
        }
        self._finished = finished
        self._order: Order | None = None
        self._running: tuple[Order, Any] | None = None

    def carry_out(self, order: Order | None, map_frame: str, odom_frame: str) -> None:
        """One `go` takes another's place in mid-drive. Any other change first cancels."""
        if order is self._order:
            return
        self._order = order
        if self._running and not self._replaces(self._running[0]):
            self._running[1].cancel_goal_async()
            self._running = None
        if order is None:
            return
        client = self._clients[order.kind]
        if not client.server_is_ready():
            self._finished(order, "Nav2 is not running")
            return
        sent = client.send_goal_async(_goal(order, map_frame if order.kind == "go" else odom_frame))
        sent.add_done_callback(partial(self._on_answer, order))

    def _replaces(self, earlier: Order) -> bool:
        return self._order is not None and self._order.kind == earlier.kind == "go"

    def _on_answer(self, order: Order, answer: Any) -> None:
        handle = answer.result()
        if not handle.accepted:
            self._finished(order, "Nav2 is not active")
        elif order is self._order or self._replaces(order):
            self._running = order, handle
            handle.get_result_async().add_done_callback(partial(self._on_result, order))
        else:
            handle.cancel_goal_async()

    def _on_result(self, order: Order, result: Any) -> None:
        if self._running and self._running[0] is order:
            self._running = None
        outcomes = {GoalStatus.STATUS_SUCCEEDED: "", GoalStatus.STATUS_CANCELED: CANCELLED}
        self._finished(order, outcomes.get(result.result().status, GAVE_UP))


def _goal(order: Order, frame: str) -> Any:
    path = to_ros(navigation.path(Header(0).within(frame), order.poses))
    if order.kind == "go":
        return NavigateToPose.Goal(pose=path.poses[0])
    if order.kind == "follow":
        return FollowPath.Goal(path=path)
    goal = Spin.Goal(target_yaw=math.tau)
    goal.time_allowance.sec = _LOOK_S
    return goal
