"""What one node tells the others: whole results, each in one message, packed with MessagePack.

These topics are for cbir_nav's own nodes, of one release. Other programs read the standard ones.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.area import Area
from cbir_nav.messages.fields import Message, Topic
from cbir_nav.motion.course import Course
from cbir_nav.recognition.result import Recognition
from cbir_nav.scenes.scene import Scene
from cbir_nav.sources.frame import GpsFix

PACKET = "std_msgs/msg/UInt8MultiArray"
AREA = "localization/area"
AREA_TOPIC = Topic(PACKET, "For the other nodes: the map's landmarks and paths", latched=True)

_ARRAY_TYPES = {"bool", "int8", "uint8", "int32", "int64", "float32", "float64"}


@dataclass(frozen=True, eq=False)
class Report:
    """What one part of the pipeline made of one frame. What it did not make is None."""

    part: str
    stamp_ns: int
    camera_frame: str = "camera"
    map_from_camera: Pose | None = None
    sigma_m: float = math.inf
    solved_camera: Camera | None = None
    """The lens that the map shows, where none is stated or that is wrong."""
    scene: Scene | None = None
    recognition: Recognition | None = None
    map_from_base: Pose | None = None
    """Confirmed, and carried by odometry. None while a robot is lost."""
    base_from_ground: Pose = field(default_factory=Pose)
    """Where on a robot the ground frame of the scene and the objects lies."""
    gps: GpsFix | None = None
    """The frame's fix, if it is recent."""
    walked: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """With a pose, as in `Surroundings`."""
    tie_sigma_m: float = 0.0
    """With a pose, as in `Fix`."""
    course: Course | None = None
    """With a scene, the camera's motion."""


def report_topic(part: str) -> dict[str, Topic]:
    return {f"{part}/report": Topic(PACKET, "For the other nodes: each frame's whole result")}


def packed(value: Report | Area) -> Message:
    """A scene goes with coarse labels and without its cloud, which no other node needs of it."""
    if isinstance(value, Report) and value.scene:
        scene = replace(
            value.scene, labels=value.scene.coarse_labels, points=value.scene.points[:0]
        )
        value = replace(value, scene=scene)
    data = msgspec.msgpack.encode(value, enc_hook=_plain)
    return Message(PACKET, {"data": np.frombuffer(data, np.uint8)})


def unpacked[T](message: Any, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(message.data, type=kind, dec_hook=_array)
    except msgspec.DecodeError as error:
        raise CbirNavError(f"it is not from this release of cbir_nav: {error}") from error


def _plain(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.dtype.name, value.shape, value.tobytes()


def _array(_: type, parts: Any) -> np.ndarray:
    dtype, shape, data = parts
    if dtype not in _ARRAY_TYPES:
        raise ValueError(f"an array cannot be of {dtype!r}")
    return np.frombuffer(data, dtype).reshape(shape)
