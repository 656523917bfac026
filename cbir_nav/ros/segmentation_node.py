"""Walkable ground and obstacles, as scans and costs for Nav2."""

from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import Bool

from cbir_nav.messages.segmentation import TOPICS
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.ground import SegmentationPart
from cbir_nav.ros.camera_node import on_one_camera
from cbir_nav.ros.ground_node import GroundNode
from cbir_nav.ros.node import run
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter

_OF_LABELS = {"segmentation/labels", "segmentation/overlay"}


class SegmentationNode(GroundNode[SegmentationPart]):
    def __init__(self, **options: Any) -> None:
        super().__init__(SegmentationPart.name, TOPICS, **options)
        self.settings = self.read_settings(SegmentationSettings)

    def connect(self, dispatcher: Dispatcher) -> None:
        super().connect(dispatcher)
        self.follow("depth", Image, dispatcher.assembler.add_depth, depth=2)
        self.listen("ground/crosswalk_open", Bool, self._on_crosswalk, depth=1, polled=True)

    def load(self) -> SegmentationPart:
        return SegmentationPart(SceneSegmenter(self.settings), self._labels_are_wanted)

    def _labels_are_wanted(self) -> bool:
        return self.dispatcher.needs_labels or bool(self.wanted() & _OF_LABELS)

    def _on_crosswalk(self, message: Any) -> None:
        if part := self.runner.part:
            part.open_crosswalk(message.data)


def main() -> None:
    run(lambda: on_one_camera(SegmentationNode()))
