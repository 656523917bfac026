"""A 1280x720 camera as a process of its own, since a Fast DDS profile holds for a whole process."""

import time
from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import Image

from benchmarks.support.network import PROFILE, PROFILE_VARIABLE, private_network
from cbir_nav.messages import fields
from cbir_nav.ros.filling import to_ros
from cbir_nav.ros.node import BaseNode, run
from cbir_nav.ros.subscriptions import quality
from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class CameraSettings(Settings):
    reliable: bool = setting(True, "Or best effort")
    rate_hz: float = setting(30.0, "Frames a second")
    count: int = setting(90, "Frames to send")


class LargeCamera(BaseNode):
    def __init__(self):
        super().__init__("camera")
        self._settings = settings = self.read_settings(CameraSettings)
        self._output = self.create_publisher(
            Image, "image", quality(10, reliable=settings.reliable)
        )
        self._image = to_ros(fields.image({}, np.zeros((720, 1280, 3), np.uint8)))
        self._unmatched_at = time.monotonic()
        self.monitor.values["sent"] = 0
        self.every(1 / settings.rate_hz, self._send)

    def _send(self):
        if not self._output.get_subscription_count():
            self._unmatched_at = time.monotonic()
        sent = self.monitor.values["sent"]
        if time.monotonic() - self._unmatched_at > 1.5 and sent < self._settings.count:
            self._image.header.stamp = self.get_clock().now().to_msg()
            self._image.data[0] = sent % 256
            self._output.publish(self._image)
            self.monitor.values["sent"] += 1


def main():
    run(LargeCamera)


def frames_delivered(count, *, reliable, profile, rate_hz=30):
    """How many of `count` frames reach a camera node."""
    environment = {PROFILE_VARIABLE: str(PROFILE) if profile else None}
    settings = {"count": count, "reliable": reliable, "rate_hz": rate_hz}
    with private_network() as network:
        network.start("echo_node", module="benchmarks.support.echo_node", environment=environment)
        network.start(
            "camera", module="benchmarks.support.large_camera", environment=environment, **settings
        )
        network.wait_for(lambda: network.status("camera").get("sent") == str(count), "the camera")
        return int(network.wait_for_status("echo_node", "no image")["received"])
