"""Tracked objects, signals, signs and landmarks, and text on request."""

import importlib.util
import threading
import time
from typing import Any

import numpy as np
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from cbir_nav.errors import CbirNavError
from cbir_nav.messages import detections, fields
from cbir_nav.messages.fields import NANOSECONDS, Header, read_time
from cbir_nav.messages.recognition import STALE_DETECTOR_S, TOPICS, recognition_messages
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.ros.ground_node import GroundNode
from cbir_nav.ros.node import run
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.sensors.image_messages import decode_message

_READABLE_FOR_S = 3.0
_LABELS_LAST_NS = NANOSECONDS // 5


class RecognitionNode(GroundNode):
    def __init__(self) -> None:
        optional = detections.TOPICS if importlib.util.find_spec("vision_msgs") else {}
        super().__init__("recognition_node", TOPICS | optional)
        self.settings = self.read_settings(RecognitionSettings)
        self._last_frame: tuple[float, Frame] | None = None
        self._labels: tuple[int, np.ndarray] | None = None
        if self.settings.shape_model is not None:
            self.listen("segmentation/labels", Image, self._on_labels, depth=1)
        # In a group of its own, so that other callbacks run while it awaits its answer.
        group = MutuallyExclusiveCallbackGroup()
        self.create_service(Trigger, "objects/read_text", self._on_read, callback_group=group)

    def load(self) -> None:
        self._recognizer = Recognizer(self.settings, background=True)

    def process(self, frame: Frame, header: Header) -> None:
        self._last_frame = time.monotonic(), frame
        surroundings, regions = self.surroundings(header), self._regions(header)
        recognition = self._recognizer.recognise(frame, surroundings, regions)
        labels = self._recognizer.labels
        messages = recognition_messages(frame, recognition, header, self.wanted(), labels)
        self.send_results(messages, header, frame.mount)
        age_s = recognition.detector_age_s or 0.0
        self.health.values.update(objects=len(recognition.objects), detector_age_s=round(age_s, 2))
        behind = f"the detector is {age_s:.0f} s behind the camera: no objects are published"
        self.health.state("detector", behind if age_s > STALE_DETECTOR_S else "")

    def reset(self) -> None:
        super().reset()
        self._recognizer.reset()

    def close(self) -> None:
        super().close()
        if self.health.values["ready"]:
            self._recognizer.close()

    def _on_labels(self, message: Any) -> None:
        self._labels = read_time(message.header.stamp), decode_message(message, grey=True)

    def _regions(self, header: Header) -> np.ndarray | None:
        stamp_ns, labels = self._labels or (0, None)
        return labels if abs(header.stamp_ns - stamp_ns) < _LABELS_LAST_NS else None

    async def _on_read(self, request: Any, response: Any) -> Any:
        """Reading takes a second or so, during which objects must keep coming."""
        answer = Future()
        threading.Thread(target=lambda: answer.set_result(self._read()), daemon=True).start()
        response.success, response.message = await answer
        return response

    def _read(self) -> tuple[bool, str]:
        try:
            last = self._last_frame
            if last is None or time.monotonic() - last[0] > _READABLE_FOR_S:
                raise CbirNavError("there is no recent picture to read")
            text = "\n".join(found.text or "" for found in self._recognizer.read_text(last[1]))
            self.send({"objects/text": fields.text(text)})
        except Exception as error:
            return False, self.explain(error)
        return True, text


def main() -> None:
    run(RecognitionNode)
