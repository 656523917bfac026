"""Tracked objects, signals, signs and landmarks, and text on request."""

import importlib.util
from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import UInt8MultiArray

from cbir_nav.messages import detections, fields
from cbir_nav.messages.recognition import TOPICS
from cbir_nav.messages.reports import Report, unpacked
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.ground import RecognitionPart
from cbir_nav.pipeline.moment import SEGMENTATION
from cbir_nav.pipeline.upstream import Recent
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.ros.camera_node import on_one_camera
from cbir_nav.ros.ground_node import GroundNode
from cbir_nav.ros.node import run
from cbir_nav.sources.sensors.image_messages import decode_message

_SCENES = "segmentation/report"


class RecognitionNode(GroundNode[RecognitionPart]):
    def __init__(self, **options: Any) -> None:
        optional = detections.TOPICS if importlib.util.find_spec("vision_msgs") else {}
        super().__init__(RecognitionPart.name, TOPICS | optional, **options)
        self.settings = self.read_settings(RecognitionSettings)
        self.serve_slowly("objects/read_text", lambda: self._read(faced=False))
        self.serve_slowly("objects/read_faced", lambda: self._read(faced=True))

    def connect(self, dispatcher: Dispatcher) -> None:
        super().connect(dispatcher)
        if self.settings.shape_model is not None:
            self._labels = self.runner.upstream.labels = Recent(4)
        if SEGMENTATION in dispatcher.runners:
            return
        self.listen(_SCENES, UInt8MultiArray, self._on_scene, depth=4)
        if self.camera_settings.lock_step:
            self.runner.upstream.expects_scenes = lambda: self.count_publishers(_SCENES) > 0
        if self.runner.upstream.labels:
            self.listen("segmentation/labels", Image, self._on_labels, depth=1)

    def load(self) -> RecognitionPart:
        recognizer = Recognizer(self.settings, background=not self.camera_settings.lock_step)
        self.outputs.labels = recognizer.labels
        return RecognitionPart(recognizer)

    def _on_scene(self, message: Any) -> None:
        report = unpacked(message, Report)
        self.runner.upstream.scenes.add(report.stamp_ns, report)

    def _on_labels(self, message: Any) -> None:
        self._labels.add(fields.read_time(message.header.stamp), decode_message(message, grey=True))

    def _read(self, *, faced: bool) -> str:
        text = self.runner.loaded.read_text(faced=faced)
        self.send({"objects/text": fields.text(text)})
        return text


def main() -> None:
    run(lambda: on_one_camera(RecognitionNode()))
