"""A camera's topics, and those that say where it is, into a `Dispatcher`."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.ros.filling import message_class
from cbir_nav.ros.node import BaseNode
from cbir_nav.ros.subscriptions import Source
from cbir_nav.sources.sensors.topic_names import TRANSPORTS, camera_info_topic

_VIDEOS = "ffmpeg_image_transport_msgs/FFMPEGPacket", "foxglove_msgs/CompressedVideo"


class CameraTopics:
    """The first of a process's nodes subscribes for all of them."""

    def __init__(self, nodes: Sequence[BaseNode], dispatcher: Dispatcher, transport: str) -> None:
        self._nodes, self._dispatcher = nodes, dispatcher
        first, info_topic = nodes[0], _info_topic(nodes[0])
        for node in nodes:
            node.monitor.values["camera_info"] = info_topic
        first.follow_tf(dispatcher.assembler.add_transforms)
        first.follow("odom", Odometry, dispatcher.assembler.add_odometry)
        first.listen(info_topic, CameraInfo, dispatcher.add_camera_info, depth=2, polled=True)
        # Deep, though only the newest is used: a picture still being resent needs its place too.
        sources = _image_sources(first.resolve_topic_name("image"), transport)
        self._images = first.listen_to_any(sources, self._on_image, depth=10)
        first.every(0.2, self._watch)

    def _on_image(self, message: Any) -> None:
        images = [message, *self._images.take_waiting()]
        for node in self._nodes:
            node.poll_inputs()
        self._dispatcher.shots.topic = self._images.topic
        self._dispatcher.offer(images, self._nodes[0].now_ns())

    def _watch(self) -> None:
        self._dispatcher.shots.topic = self._images.topic
        self._dispatcher.watch(lambda: self._images.published)


def _image_sources(topic: str, transport: str) -> list[Source]:
    """ROS remaps whole names only, so the suffixes go on the `topic` as it is after remapping."""
    raw = [Source(topic, Image)]
    kinds = [CompressedImage, *(message_class(k) for k in _VIDEOS if find_spec(k.split("/")[0]))]
    names = [*(f"{topic}/{suffix}" for suffix in TRANSPORTS), topic]
    compressed = [Source(name, kind) for name in names for kind in kinds]
    return {"auto": raw + compressed, "raw": raw, "compressed": compressed}[transport]


def _info_topic(node: BaseNode) -> str:
    """`camera_info` as remapped, or else the image's sibling, as image_transport has it."""
    topic = node.resolve_topic_name("camera_info")
    if topic == node.resolve_topic_name("camera_info", only_expand=True):
        return camera_info_topic(node.resolve_topic_name("image"))
    return topic
