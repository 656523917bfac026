"""Hangs the camera's frames under the robot's base in TF."""

from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault
from cbir_nav.messages.transforms import TOPICS, transforms
from cbir_nav.pipeline.mounting import MountNodeSettings, mount_link
from cbir_nav.ros.filling import message_class, to_ros
from cbir_nav.ros.node import HAS_TF, BaseNode, run
from cbir_nav.ros.subscriptions import quality
from cbir_nav.sources.sensors.rig import Rig

_STATIC = "/tf_static"
_PERIOD_S = 1.0
"""Also the time that a URDF and a driver have to be heard before the first link is sent."""


class MountNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("mount_node")
        self._settings, self._others = self.read_settings(MountNodeSettings), Rig()
        self._sent: list[Any] = []
        mount_link(self._settings, self._others.tree)  # Refuses settings that lack something.
        if not HAS_TF:
            raise CbirNavError("mount_node needs the ROS package tf2_msgs")
        self.advertise({_STATIC: TOPICS[_STATIC]})
        kind = message_class(TOPICS[_STATIC].type)
        self.create_subscription(kind, _STATIC, self._on_static, quality(100, latched=True))
        self.every(_PERIOD_S, self._attach)

    def _on_static(self, message: Any) -> None:
        if message not in self._sent:
            self._others.add_transforms(message, static=True)

    def _attach(self) -> None:
        link = mount_link(self._settings, self._others.tree)
        known = f"TF already places {self._settings.camera_frame}: leave out camera_height"
        self.monitor.state("mount", Fault.BAD_INPUT, "" if link else known)
        if link is None:
            if self.monitor.values.pop("attached", None):
                self.unlatch(_STATIC)
            return
        message = transforms([link], 0)
        if self._sent[-1:] != [sent := to_ros(message)]:
            self._sent = [*self._sent[-9:], sent]
            self.send({_STATIC: message})
            self.monitor.values["attached"] = link.child


def main() -> None:
    run(MountNode)
