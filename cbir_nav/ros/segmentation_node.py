"""Walkable ground and obstacles, as scans and costs for Nav2."""

from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import Bool

from cbir_nav.messages.segmentation import TOPICS
from cbir_nav.pipeline.ground import SegmentationPart
from cbir_nav.ros.ground_node import GroundNode
from cbir_nav.ros.node import run
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter

_OF_LABELS = {"segmentation/labels", "segmentation/overlay"}


class SegmentationNode(GroundNode[SegmentationPart]):
    def __init__(self) -> None:
        super().__init__(SegmentationPart.name, TOPICS)
        self.settings = self.read_settings(SegmentationSettings)
        self.follow("depth", Image, self.runner.assembler.add_depth, depth=2)
        self.listen("ground/crosswalk_open", Bool, self._on_crosswalk, depth=1, polled=True)

    def load(self) -> SegmentationPart:
        segmenter = SceneSegmenter(self.settings)
        return SegmentationPart(segmenter, full_labels=lambda: bool(self.wanted() & _OF_LABELS))

    def _on_crosswalk(self, message: Any) -> None:
        if part := self.runner.part:
            part.open_crosswalk(message.data)


def main() -> None:
    run(SegmentationNode)
