"""The least camera node: it tells what it was handed. The transport benchmark runs it too."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from cbir_nav.messages import fields
from cbir_nav.messages.fields import Topic
from cbir_nav.ros.camera_node import CameraNode
from cbir_nav.ros.node import run
from cbir_nav.settings import Settings, setting
from cbir_nav.sources.text.documents import read_text


@dataclass(frozen=True)
class EchoSettings(Settings):
    work_s: float = setting(0.0, "How long a frame takes", low=0)
    needs: str | None = setting(None, "A file to load")


class EchoNode(CameraNode):
    def __init__(self):
        super().__init__("echo_node")
        self.settings = self.read_settings(EchoSettings)
        self.advertise({"echo": Topic("std_msgs/msg/String", "JSON")})
        self.follow_fixes()
        self.follow_odometry()
        self.lap = 0

    def load(self):
        if self.settings.needs:
            read_text(Path(self.settings.needs))

    def reset(self):
        self.lap += 1

    def process(self, frame, header):
        time.sleep(self.settings.work_s)
        told = {
            "stamp_ns": header.stamp_ns,
            "lap": self.lap,
            "size": frame.size,
            "centre": frame.bgr[frame.size[1] // 2, frame.size[0] // 2].tolist(),
            "camera": frame.camera and asdict(frame.camera),
            "mount": frame.mount and asdict(frame.mount),
            "gps": frame.gps and [*frame.gps.point[:2], frame.gps.sigma_m],
        }
        self.send({"echo": fields.text(json.dumps(told))})


def main():
    run(EchoNode)
