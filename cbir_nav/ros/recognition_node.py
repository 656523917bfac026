"""Tracked objects, signals, signs and landmarks, and text on request."""

import importlib.util
import threading
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from cbir_nav.messages import detections, fields
from cbir_nav.messages.recognition import TOPICS
from cbir_nav.pipeline.ground import RecognitionPart
from cbir_nav.pipeline.upstream import Recent
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.ros.ground_node import GroundNode
from cbir_nav.ros.node import run
from cbir_nav.sources.sensors.image_messages import decode_message


class RecognitionNode(GroundNode[RecognitionPart]):
    def __init__(self) -> None:
        optional = detections.TOPICS if importlib.util.find_spec("vision_msgs") else {}
        super().__init__(RecognitionPart.name, TOPICS | optional)
        self.settings = self.read_settings(RecognitionSettings)
        if self.settings.shape_model is not None:
            self._labels = self.runner.upstream.labels = Recent(4)
            self.listen("segmentation/labels", Image, self._on_labels, depth=1)
        # In a group of its own, so that other callbacks run while it awaits its answer.
        group = MutuallyExclusiveCallbackGroup()
        self.create_service(Trigger, "objects/read_text", self._on_read, callback_group=group)

    def load(self) -> RecognitionPart:
        recognizer = Recognizer(self.settings, background=not self.camera_settings.lock_step)
        self.outputs.labels = recognizer.labels
        return RecognitionPart(recognizer)

    def _on_labels(self, message: Any) -> None:
        self._labels.add(fields.read_time(message.header.stamp), decode_message(message, grey=True))

    async def _on_read(self, request: Any, response: Any) -> Any:
        """Reading takes a second or so, during which objects must keep coming."""
        answer = Future()
        threading.Thread(target=lambda: answer.set_result(self._read()), daemon=True).start()
        response.success, response.message = await answer
        return response

    def _read(self) -> tuple[bool, str]:
        try:
            text = self.runner.loaded.read_text()
            self.send({"objects/text": fields.text(text)})
        except Exception as error:
            return False, self.monitor.explain(error)
        return True, text


def main() -> None:
    run(RecognitionNode)
