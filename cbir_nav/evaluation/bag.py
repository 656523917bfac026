"""Writing a ROS 2 bag (MCAP) from the plain fields of `cbir_nav.messages`, with no ROS."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cbir_nav.messages.fields import Message

_DTYPES = {"byte": "int8", "char": "uint8"}
_ZEROS = {"string": "", "bool": False}
_BAG_VERSION = 8  # The oldest that rosbags writes; Humble and Jazzy both read it.


class BagWriter:
    """Adds each topic when its first message comes."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, ros.Connection] = {}

    def write(self, topic: str, message: Message, stamp_ns: int, *, latched: bool = False) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                f"/{topic}", message.type, typestore=_types(), offered_qos_profiles=[_qos(latched)]
            )
        filled = _fill((ros.Nodetype.NAME, message.type), message.fields)
        data = _types().serialize_cdr(filled, message.type)
        self._writer.write(self._connections[topic], stamp_ns, data)


@contextmanager
def new_bag(folder: Path, *, zstd: bool = False) -> Iterator[BagWriter]:
    """A bag in a folder that is not there yet. `zstd` is within the MCAP, as every player reads."""
    writer = Writer(folder, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
    if zstd:
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        yield BagWriter(writer)


def to_nanoseconds(stamp: float) -> int:
    """To the microsecond, below which a float of Unix seconds holds only noise."""
    return round(stamp * 1e6) * 1000


@functools.cache
def _types() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


def _fill(kind: Any, value: Any) -> Any:
    """A field in rosbags' own form. None stands for one that was left out."""
    node, detail = kind
    if node == ros.Nodetype.BASE:
        return _ZEROS.get(detail[0], 0) if value is None else value
    if node == ros.Nodetype.NAME:
        given = dict(value or {})
        own = {name: _fill(k, given.pop(name, None)) for name, k in _types().fielddefs[detail][1]}
        return _types().types[detail](**own, **given)  # What is left in `given` is a mistake.
    item, length = detail
    if value is None:
        value = [_fill(item, None)] * (length if node == ros.Nodetype.ARRAY else 0)
    if item[0] == ros.Nodetype.BASE and item[1][0] != "string":
        return np.ascontiguousarray(value, _DTYPES.get(item[1][0], item[1][0])).reshape(-1)
    return [_fill(item, element) for element in value]


def _qos(latched: bool) -> ros.Qos:
    durability = ros.QosDurability.TRANSIENT_LOCAL if latched else ros.QosDurability.VOLATILE
    never = ros.QosTime(0, 0)
    return ros.Qos(
        history=ros.QosHistory.KEEP_LAST,
        depth=10,
        reliability=ros.QosReliability.RELIABLE,
        durability=durability,
        deadline=never,
        lifespan=never,
        liveliness=ros.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=never,
        avoid_ros_namespace_conventions=False,
    )
