"""The TF tree. This is the only module that needs tf2, which pip's ROS wheels do not have."""

import re
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.time import Time

from cbir_nav.geometry.pose import Pose
from cbir_nav.messages.fields import read_time
from cbir_nav.ros.subscriptions import quality
from cbir_nav.sources.sensors.sensor_messages import pose_of

try:
    import tf2_ros
    from tf2_msgs.msg import TFMessage
except ImportError:
    tf2_ros = None

_LINK = re.compile(r"^Frame (.+) exists with parent (.+)\.$", re.MULTILINE)


class Transforms:
    """Lookups that never wait, and broadcasts. Without tf2 it finds nothing and sends nothing."""

    available = tf2_ros is not None

    def __init__(self, node: Node) -> None:
        self._watchers: dict[str, Callable[[], None]] = {}
        if not self.available:
            node.get_logger().info("tf2_ros is not installed: TF is neither read nor sent")
            return
        self._buffer = tf2_ros.Buffer()
        # Not tf2's listener, which cannot tell when a transform has come.
        node.create_subscription(TFMessage, "/tf", self._on_moving, quality(100))
        node.create_subscription(
            TFMessage, "/tf_static", self._on_static, quality(100, latched=True)
        )
        self._broadcaster = tf2_ros.TransformBroadcaster(node)
        # Not tf2's static broadcaster, which ignores a new value for a frame that it has sent.
        self._static_output = node.create_publisher(
            TFMessage, "/tf_static", quality(1, latched=True)
        )
        self._static: dict[str, Any] = {}

    def lookup(self, target: str, source: str, stamp_ns: int = 0) -> Pose | None:
        """`target_from_source` at a time, or else the latest; None if the tree cannot tell."""
        found = self.latest(target, source)
        if found and stamp_ns:
            found = self._find(target, source, stamp_ns) or found
        return found[1] if found else None

    def latest(self, target: str, source: str) -> tuple[int, Pose] | None:
        """The latest `target_from_source` after its stamp, which is 0 if it is static."""
        return self._find(target, source, 0)

    def watch(self, parent: str, callback: Callable[[], None]) -> None:
        """Call back after each moving transform from that frame to a child."""
        self._watchers[parent] = callback

    def root(self, frame: str, below: str) -> str:
        """The topmost ancestor of a frame, short of `below`: the one that can be given a parent."""
        parents = dict(_LINK.findall(self._buffer.all_frames_as_string())) if self.available else {}
        while (parent := parents.pop(frame, below)) not in (below, "NO_PARENT"):
            frame = parent
        return frame

    def send(self, parent: str, child: str, parent_from_child: Pose, stamp_ns: int) -> None:
        if self.available:
            self._broadcaster.sendTransform(_stamped(parent, child, parent_from_child, stamp_ns))

    def send_static(self, parent: str, child: str, parent_from_child: Pose) -> None:
        """Send a transform that holds at all times, in place of any earlier one of `child`."""
        if self.available:
            self._static[child] = _stamped(parent, child, parent_from_child, 0)
            self._static_output.publish(TFMessage(transforms=list(self._static.values())))

    def reset(self) -> None:
        """Forget all but static transforms: after a step back in time tf2 refuses new ones."""
        if self.available:
            self._buffer.clear()

    def _on_moving(self, message: Any) -> None:
        for transform in message.transforms:
            self._buffer.set_transform(transform, "unknown")
            if callback := self._watchers.get(transform.header.frame_id.lstrip("/")):
                callback()

    def _on_static(self, message: Any) -> None:
        for transform in message.transforms:
            self._buffer.set_transform_static(transform, "unknown")

    def _find(self, target: str, source: str, stamp_ns: int) -> tuple[int, Pose] | None:
        if not self.available:
            return None
        try:
            found = self._buffer.lookup_transform_core(target, source, Time(nanoseconds=stamp_ns))
        except tf2_ros.TransformException:
            return None
        pose = pose_of(found.transform.translation, found.transform.rotation)
        return read_time(found.header.stamp), pose


def _stamped(parent: str, child: str, parent_from_child: Pose, stamp_ns: int) -> Any:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.header.stamp = Time(nanoseconds=stamp_ns).to_msg()
    turn, at = message.transform.rotation, message.transform.translation
    turn.x, turn.y, turn.z, turn.w = parent_from_child.quaternion.tolist()
    at.x, at.y, at.z = parent_from_child.translation.astype(float).tolist()
    return message
