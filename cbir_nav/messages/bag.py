"""Writing a ROS 2 bag (MCAP) from the plain fields of `cbir_nav.messages`, with no ROS."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cbir_nav.messages.fields import Message

_DTYPES = {"byte": "int8", "char": "uint8"}
_ZEROS = {"string": "", "bool": False}
_BAG_VERSION: Final = 8  # The oldest that rosbags writes; Humble and Jazzy both read it.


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
        data = _types().serialize_cdr(filled(message), message.type)
        self._writer.write(self._connections[topic], stamp_ns, data)


@contextmanager
def new_bag(folder: Path, *, zstd: bool = False) -> Iterator[BagWriter]:
    """A bag in a folder that is not there yet. `zstd` is within the MCAP, as every player reads."""
    writer = Writer(folder, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
    if zstd:
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        yield BagWriter(writer)


def filled(message: Message) -> Any:
    """As an object with every field, like one that was read from a bag."""
    return _filler((ros.Nodetype.NAME, message.type))(message.fields)


@functools.cache
def _types() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


@functools.cache
def _filler(kind: Any) -> Callable[[Any], Any]:
    """What puts one type of field into rosbags' form. None stands for a field that was left out."""
    node, detail = kind
    if node == ros.Nodetype.BASE:
        zero = _ZEROS.get(detail[0], 0)
        return lambda value: zero if value is None else value
    return _message_filler(detail) if node == ros.Nodetype.NAME else _list_filler(node, *detail)


def _message_filler(name: str) -> Callable[[Any], Any]:
    make, kinds = _types().types[name], dict(_types().fielddefs[name][1])
    zeros = {field: _filler(kind)(None) for field, kind in kinds.items()}
    nested = {field: _filler(kind) for field, kind in kinds.items() if kind[0] != ros.Nodetype.BASE}

    def fill(given: Any) -> Any:
        values = {**zeros, **(given or {})}
        for field in nested.keys() & (given or ()):
            values[field] = nested[field](given[field])
        return make(**values)

    return fill


def _list_filler(node: Any, item: Any, length: int) -> Callable[[Any], Any]:
    fill = _filler(item)
    zeros = [None] * (length if node == ros.Nodetype.ARRAY else 0)
    if item[0] != ros.Nodetype.BASE or item[1][0] == "string":
        return lambda values: [fill(value) for value in (zeros if values is None else values)]
    dtype = _DTYPES.get(item[1][0], item[1][0])
    blank = np.zeros(len(zeros), dtype)
    return lambda values: blank if values is None else np.ascontiguousarray(values, dtype).ravel()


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
