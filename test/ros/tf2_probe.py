"""tf2's buffer and broadcasters, as a robot's other nodes use them."""

import tf2_ros
from rclpy.time import Time

from cbir_nav.messages.transforms import Link, transforms
from cbir_nav.ros.filling import to_ros
from cbir_nav.sources.sensors.sensor_messages import pose_of


class Tf2Probe:
    def __init__(self, node):
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._moving = tf2_ros.TransformBroadcaster(node)
        self._static = tf2_ros.StaticTransformBroadcaster(node)

    def send(self, parent, child, pose, stamp_ns):
        self._moving.sendTransform(_stamped(parent, child, pose, stamp_ns))

    def send_static(self, parent, child, pose):
        self._static.sendTransform(_stamped(parent, child, pose, 0))

    def lookup(self, target, source):
        """The latest `target_from_source`, or None."""
        try:
            found = self._buffer.lookup_transform(target, source, Time()).transform
        except tf2_ros.TransformException:
            return None
        return pose_of(found.translation, found.rotation)


def _stamped(parent, child, pose, stamp_ns):
    return to_ros(transforms([Link(parent, child, pose)], stamp_ns)).transforms[0]
