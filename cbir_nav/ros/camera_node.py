"""The base of the nodes that look at pictures: a `Runner` each, and its results sent out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cbir_nav.messages import transforms
from cbir_nav.messages.fields import Header, Messages, Topic
from cbir_nav.messages.reports import packed, report_topic
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.outputs import Outputs
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.runner import Runner
from cbir_nav.pipeline.settings import CameraNodeSettings, shared_settings, the_same
from cbir_nav.ros.camera_topics import CameraTopics
from cbir_nav.ros.node import HAS_TF, BaseNode


class CameraNode[P: Part](BaseNode):
    """A subclass overrides `load`, which gives its part, and may add `connect` and `transforms`.

    It has no pictures until it is put `on_one_camera`.
    """

    settings_class = CameraNodeSettings
    dispatcher: Dispatcher
    runner: Runner[P]

    def __init__(self, part: str, topics: Mapping[str, Topic], **options: Any) -> None:
        super().__init__(f"{part}_node", **options)
        self.camera_settings = self.read_settings(self.settings_class)
        self.outputs, self._part = Outputs(), part
        self.advertise({**topics, **report_topic(part)})
        self.advertise(transforms.TOPICS if HAS_TF else {})

    def connect(self, dispatcher: Dispatcher) -> None:
        """Join it, and subscribe to what the parts that it already has do not give."""
        self.dispatcher = dispatcher
        rate_hz = self.camera_settings.max_rate_hz
        self.camera_settings = replace(dispatcher.settings, max_rate_hz=rate_hz)
        self.runner = dispatcher.add(
            self._part,
            self.monitor,
            self.load,
            self._publish,
            max_rate_hz=rate_hz,
            ground_frame=self.get_fully_qualified_name().lstrip("/") + "_ground",
        )

    def load(self) -> P:
        """Open maps and models. While this raises, the node says why and tries again."""
        raise NotImplementedError

    def transforms(self, moment: Moment, header: Header) -> Messages:
        """What a frame adds to TF."""
        return {}

    def start(self) -> None:
        self.runner.start()

    def close(self) -> None:
        self.runner.close()

    def _publish(self, moment: Moment, header: Header) -> None:
        part, wanted = self.runner.loaded, self.wanted()
        self.send(self.transforms(moment, header) if HAS_TF else {})
        self.send(self.outputs.of(moment, header, wanted))
        if (topic := f"{part.name}/report") in wanted:
            self.send({topic: packed(part.report(moment, header))})


def on_one_camera(*nodes: CameraNode[Any]) -> Sequence[CameraNode[Any]]:
    """The nodes of a process, given in the pipeline's order, once they share a camera's topics."""
    settings = shared_settings({node.get_name(): node.camera_settings for node in nodes})
    topic = the_same("image", {node.get_name(): node.resolve_topic_name("image") for node in nodes})
    dispatcher = Dispatcher(settings, topic)
    for node in nodes:
        node.connect(dispatcher)
    CameraTopics(nodes, dispatcher, settings.image_transport)
    return nodes
