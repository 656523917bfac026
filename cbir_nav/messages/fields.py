"""The form of a message, and the parts that many messages share.

Fields are nested dictionaries that mirror the message's definition. A sequence of messages is a
list of dictionaries, and a sequence of numbers is a NumPy array, which is copied in bulk.
A field that is left out is zero or empty.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

Fields = dict[str, Any]

NANOSECONDS = 10**9
STRING, IMAGE, CLOUD = "std_msgs/msg/String", "sensor_msgs/msg/Image", "sensor_msgs/msg/PointCloud2"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_POINT_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_POINT_CODES = {np.dtype(name): code for code, name in _POINT_TYPES.items()}


class Message(NamedTuple):
    """`type` is a full name, such as `sensor_msgs/msg/Image`."""

    type: str
    fields: Fields


Messages = dict[str, Message]
"""By topic, in the order of sending."""


class Topic(NamedTuple):
    """An output. A latched one is transient local: a late subscriber gets its last message."""

    type: str
    description: str
    latched: bool = False


@dataclass(frozen=True)
class Header:
    """When a picture was taken, and the names of the frames that its results are given in.

    The stamp is a whole number since a float would not give back the input's to the nanosecond.
    """

    stamp_ns: int
    camera_frame: str = "camera"
    ground_frame: str = "camera_ground"

    @property
    def scan_frame(self) -> str:
        return f"{self.ground_frame}_scan"

    def within(self, frame_id: str) -> Fields:
        """A `std_msgs/Header` with this stamp."""
        return {"stamp": time(self.stamp_ns), "frame_id": frame_id}


def time(nanoseconds: int) -> Fields:
    """A `builtin_interfaces` Time or Duration."""
    return {"sec": nanoseconds // NANOSECONDS, "nanosec": nanoseconds % NANOSECONDS}


def to_nanoseconds(stamp: float) -> int:
    """To the microsecond, below which a float of Unix seconds holds only noise."""
    return round(stamp * 1e6) * 1000


def read_time(stamp: Any) -> int:
    return int(stamp.sec) * NANOSECONDS + int(stamp.nanosec)


def xyz(point: ArrayLike) -> Fields:
    """A Point or a Vector3."""
    return dict(zip("xyz", np.asarray(point, float).tolist(), strict=True))


def pose(transform: Pose) -> Fields:
    orientation = dict(zip("xyzw", transform.quaternion.tolist(), strict=True))
    return {"position": xyz(transform.translation), "orientation": orientation}


def read_pose(message: Any) -> Pose:
    at, turn = message.position, message.orientation
    return Pose.from_quaternion((turn.x, turn.y, turn.z, turn.w), (at.x, at.y, at.z))


def text(value: str) -> Message:
    return Message(STRING, {"data": value})


def image(header: Fields, pixels: np.ndarray) -> Message:
    """An 8-bit grey or BGR picture."""
    return Message(
        IMAGE,
        {
            "header": header,
            "height": pixels.shape[0],
            "width": pixels.shape[1],
            "encoding": "mono8" if pixels.ndim == 2 else "bgr8",
            "step": pixels[0].size,
            "data": pixels.reshape(-1),
        },
    )


def camera_info(header: Fields, camera: Camera | None) -> Message:
    """With no camera, `k` is zero, as for one that is not calibrated."""
    if camera is None:
        return Message(CAMERA_INFO, {"header": header})
    models = {"pinhole": "rational_polynomial", "fisheye": "equidistant"}
    return Message(
        CAMERA_INFO,
        {
            "header": header,
            "width": camera.width,
            "height": camera.height,
            "distortion_model": models.get(camera.lens, camera.lens),
            "d": camera.coefficients,
            "k": camera.matrix,
            "r": np.eye(3),
            "p": camera.matrix @ np.eye(3, 4),
        },
    )


def cloud(header: Fields, points: ArrayLike, **columns: np.ndarray) -> Message:
    """Points (n, 3) as float32 x, y, z, followed by further columns in their own types."""
    positions = np.asarray(points, np.float32).reshape(-1, 3)
    table: Mapping[str, np.ndarray] = {**dict(zip("xyz", positions.T, strict=True)), **columns}
    rows = np.empty(len(positions), [(name, column.dtype) for name, column in table.items()])
    layout, offset = [], 0
    for name, column in table.items():
        rows[name] = column
        code = _POINT_CODES[column.dtype]
        layout.append({"name": name, "offset": offset, "datatype": code, "count": 1})
        offset += column.itemsize
    return Message(
        CLOUD,
        {
            "header": header,
            "height": 1,
            "width": len(rows),
            "fields": layout,
            "point_step": rows.itemsize,
            "row_step": rows.nbytes,
            "data": rows.view(np.uint8),
            "is_dense": all(np.isfinite(column).all() for column in table.values()),
        },
    )


def read_cloud(message: Any, *required: str) -> np.ndarray:
    """The points of a PointCloud2, as a structured array with x, y, z and the required columns."""
    names = [field.name for field in message.fields]
    if missing := [name for name in (*"xyz", *required) if name not in names]:
        raise CbirNavError(f"the point cloud has no field {', '.join(missing)}")
    order = ">" if message.is_bigendian else "<"
    try:
        layout = {
            "names": names,
            "formats": [order + _POINT_TYPES[field.datatype] for field in message.fields],
            "offsets": [field.offset for field in message.fields],
            "itemsize": message.point_step,
        }
        row = np.dtype(layout)  # type: ignore[call-overload]
        return np.frombuffer(message.data, row, message.width * message.height)
    except (KeyError, ValueError) as error:
        raise CbirNavError(f"the point cloud does not fit its own layout: {error}") from error


def positions(rows: np.ndarray) -> np.ndarray:
    """The x, y, z columns of a cloud's rows, (n, 3)."""
    return np.stack([rows[axis] for axis in "xyz"], -1).astype(float)
