"""The base of the nodes that look at pictures: topics into a `Runner`, and its results out."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Generic

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from cbir_nav.messages import transforms
from cbir_nav.messages.fields import Header, Messages, Topic
from cbir_nav.messages.reports import packed, report_topic
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.outputs import Outputs
from cbir_nav.pipeline.runner import P, Runner
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.ros.filling import message_class
from cbir_nav.ros.node import HAS_TF, BaseNode
from cbir_nav.ros.subscriptions import Source
from cbir_nav.sources.sensors.topic_names import TRANSPORTS, camera_info_topic

_VIDEOS = "ffmpeg_image_transport_msgs/FFMPEGPacket", "foxglove_msgs/CompressedVideo"


class CameraNode(BaseNode, Generic[P]):
    """A subclass overrides `load`, which gives its part, and may add `transforms`."""

    grey = False
    """Whether the node has no use for colour, which saves decoding it."""
    settings_class = CameraNodeSettings

    def __init__(self, part: str, topics: Mapping[str, Topic]) -> None:
        super().__init__(f"{part}_node")
        self.camera_settings = self.read_settings(self.settings_class)
        self.outputs = Outputs()
        self.runner = runner = Runner(
            self.camera_settings,
            self.monitor,
            self.load,
            self._publish,
            ground_frame=self.get_fully_qualified_name().lstrip("/") + "_ground",
            image_topic=self.resolve_topic_name("image"),
            grey=self.grey,
        )
        self.advertise({**topics, **report_topic(part)})
        self.advertise(transforms.TOPICS if HAS_TF else {})
        self.follow_tf(runner.assembler.add_transforms)
        self.follow("odom", Odometry, runner.assembler.add_odometry)
        self.listen(self._info_topic(), CameraInfo, runner.add_camera_info, depth=2, polled=True)
        # Deep, though only the newest is used: a picture still being resent needs its place too.
        self._images = self.listen_to_any(self._image_sources(), self._on_image, depth=10)
        self.every(0.2, self._watch)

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

    def _image_sources(self) -> list[Source]:
        # ROS remaps whole names only, so the suffix goes on after remapping.
        topic = self.resolve_topic_name("image")
        raw = [Source(topic, Image)]
        kinds = [
            CompressedImage,
            *(message_class(k) for k in _VIDEOS if find_spec(k.split("/")[0])),
        ]
        names = [*(f"{topic}/{transport}" for transport in TRANSPORTS), topic]
        compressed = [Source(name, kind) for name in names for kind in kinds]
        by_transport = {"auto": raw + compressed, "raw": raw, "compressed": compressed}
        return by_transport[self.camera_settings.image_transport]

    def _info_topic(self) -> str:
        """`camera_info` as remapped, or else the image's sibling, as image_transport has it."""
        topic = self.resolve_topic_name("camera_info")
        if topic == self.resolve_topic_name("camera_info", only_expand=True):
            topic = camera_info_topic(self.resolve_topic_name("image"))
        self.monitor.values["camera_info"] = topic
        return topic

    def _on_image(self, message: Any) -> None:
        images = [message, *self._images.take_waiting()]
        self.poll_inputs()
        self.runner.topic = self._images.topic
        self.runner.offer(images, self.now_ns())

    def _watch(self) -> None:
        self.runner.topic = self._images.topic
        self.runner.watch(lambda: self._images.published)
