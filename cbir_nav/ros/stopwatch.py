"""Time that never goes back, at the pace of a bag or a simulator while one is playing."""

import time

from rclpy.node import Node

from cbir_nav.messages.fields import NANOSECONDS

_LONGEST_STEP_S = 1.0


class Stopwatch:
    """Call it for the seconds so far. With nobody sending `/clock`, it keeps real time."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._elapsed_s, self._real_s, self._simulated_ns = 0.0, time.monotonic(), 0

    def __call__(self) -> float:
        clock, real_s = self._node.get_clock(), time.monotonic()
        step_s, self._real_s = real_s - self._real_s, real_s
        if clock.ros_time_is_active and self._node.count_publishers("/clock"):
            before_ns, self._simulated_ns = self._simulated_ns, clock.now().nanoseconds
            step_s = min(max((self._simulated_ns - before_ns) / NANOSECONDS, 0), _LONGEST_STEP_S)
        self._elapsed_s += step_s
        return self._elapsed_s
