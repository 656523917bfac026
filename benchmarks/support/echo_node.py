"""The least camera node: it tells what it was handed. The transport benchmark runs it too."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from sensor_msgs.msg import NavSatFix

from cbir_nav.health import Fault
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Topic
from cbir_nav.pipeline.ground import placing_health
from cbir_nav.pipeline.part import Part
from cbir_nav.ros.camera_node import CameraNode, on_one_camera
from cbir_nav.ros.node import run
from cbir_nav.settings import Settings, setting
from cbir_nav.sources.text.documents import read_text


@dataclass(frozen=True)
class EchoSettings(Settings):
    work_s: float = setting(0.0, "How long a frame takes", low=0)
    needs: str | None = setting(None, "A file to load")


class EchoPart(Part):
    name = "echo"

    def __init__(self, work_s):
        super().__init__()
        self.work_s, self.lap = work_s, 0

    def reset(self):
        self.lap += 1

    def work(self, moment):
        time.sleep(self.work_s)
        return placing_health(moment.frame).only(Fault.UNCALIBRATED)


class EchoNode(CameraNode):
    def __init__(self):
        super().__init__(EchoPart.name, {"echo": Topic("std_msgs/msg/String", "JSON")})
        self.settings = self.read_settings(EchoSettings)
        self.outputs.of = self._told

    def connect(self, dispatcher):
        super().connect(dispatcher)
        self.follow("fix", NavSatFix, dispatcher.assembler.add_fix)

    def load(self):
        if self.settings.needs:
            read_text(Path(self.settings.needs))
        return EchoPart(self.settings.work_s)

    def _told(self, moment, header, wanted):
        frame = moment.frame
        told = {
            "stamp_ns": header.stamp_ns,
            "lap": self.runner.part.lap,
            "size": frame.size,
            "centre": frame.bgr[frame.size[1] // 2, frame.size[0] // 2].tolist(),
            "camera": frame.camera and asdict(frame.camera),
            "mount": frame.mount and asdict(frame.mount),
            "gps": frame.gps and [*frame.gps.point[:2], frame.gps.sigma_m],
        }
        return {"echo": fields.text(json.dumps(told))}


def main():
    run(lambda: on_one_camera(EchoNode()))
