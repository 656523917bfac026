"""Walkable ground and obstacles, as scans and costs for Nav2."""

from typing import Any

from std_srvs.srv import SetBool

from cbir_nav.messages.fields import Header
from cbir_nav.messages.segmentation import TOPICS, scene_messages
from cbir_nav.ros.ground_node import GroundNode
from cbir_nav.ros.node import run
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.sources.frame import Frame


class SegmentationNode(GroundNode):
    def __init__(self) -> None:
        super().__init__("segmentation_node", TOPICS)
        self.settings = self.read_settings(SegmentationSettings)
        self.follow_depth()
        self._permit(False)
        self.create_service(SetBool, "ground/permit_crosswalk", self._on_permit)

    def load(self) -> None:
        self._segmenter = SceneSegmenter(self.settings)

    def process(self, frame: Frame, header: Header) -> None:
        self._segmenter.crosswalk_permitted = self._crosswalk_permitted
        wanted = self.wanted()
        shown = bool(wanted & {"segmentation/labels", "segmentation/overlay"})
        scene = self._segmenter.segment(frame, self.surroundings(header), full_labels=shown)
        messages = scene_messages(frame, scene, header, wanted)
        self.send_results(messages, header, scene.mount or frame.mount)
        self.health.values["shape_checked"] = scene.shape_checked
        self.health.state("picture", scene.fault and f"no ground is free: {scene.fault}")

    def reset(self) -> None:
        super().reset()
        self._segmenter.reset()
        self._permit(False)

    def _on_permit(self, request: Any, response: Any) -> Any:
        self._permit(request.data)
        response.success = True
        response.message = "crosswalks are open" if request.data else "crosswalks are closed"
        return response

    def _permit(self, permitted: bool) -> None:
        self._crosswalk_permitted = self.health.values["crosswalk_permitted"] = permitted


def main() -> None:
    run(SegmentationNode)
