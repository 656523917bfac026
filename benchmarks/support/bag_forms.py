"""One recording in each kind of bag, as rosbags writes it. The product has its own readers."""

import functools
import sqlite3
from contextlib import closing

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from cbir_nav.messages.fields import to_nanoseconds
from cbir_nav.simulation.recording import input_messages

_MCAP, _SQLITE = rosbag2.StoragePlugin.MCAP, rosbag2.StoragePlugin.SQLITE3
_MODE = rosbag2.CompressionMode
_ROS2 = {
    "mcap": (_MCAP, None),
    "mcap, zstd chunks": (_MCAP, _MODE.STORAGE),
    "mcap, zstd file": (_MCAP, _MODE.FILE),
    "sqlite3": (_SQLITE, None),
    "sqlite3, no type definitions": (_SQLITE, None),
    "sqlite3, zstd messages": (_SQLITE, _MODE.MESSAGE),
    "sqlite3, zstd file": (_SQLITE, _MODE.FILE),
}
_ROS1 = {
    "ros1": None,
    "ros1, bz2": rosbag1.Writer.CompressionFormat.BZ2,
    "ros1, lz4": rosbag1.Writer.CompressionFormat.LZ4,
}
KINDS = [*_ROS2, *_ROS1]


def records_of(frames, *, compressed=True):
    """(topic, time of arrival, message) for all that the drivers would have published."""
    for frame in frames:
        for topic, message in input_messages(frame, compressed=compressed).items():
            yield f"/{topic}", frame.stamp, message


def write(path, records, kind="mcap", *, chunk_bytes=None, types=None):
    """Returns the bag's path: `path`, or for ROS 1 that with .bag. `chunk_bytes` is for ROS 1.

    `types` has the definitions of any messages that are not standard ones, by name.
    """
    is_ros1 = kind in _ROS1
    if is_ros1:
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.chunk_threshold = chunk_bytes or writer.chunk_threshold
        if _ROS1[kind]:
            writer.set_compression(_ROS1[kind])
    else:
        plugin, mode = _ROS2[kind]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        if mode:
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    types, connections = _types(is_ros1, *(types or {}).items()), {}
    serialize = types.serialize_ros1 if is_ros1 else types.serialize_cdr
    with writer:
        for topic, received, (name, fields) in records:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            data = fields
            if not isinstance(fields, bytes):
                data = serialize(_filled(types, (Nodetype.NAME, name), fields), name)
            writer.write(connections[topic], to_nanoseconds(received), data)
    if "no type definitions" in kind:
        with closing(sqlite3.connect(storage_file(path))) as database:
            database.execute("DROP TABLE message_definitions")
    return path


def storage_file(bag):
    return bag if bag.is_file() else next(f for f in bag.iterdir() if f.suffix != ".yaml")


@functools.cache
def _types(is_ros1, *others):
    types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    if (name := "tf2_msgs/msg/TFMessage") not in types.fielddefs:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    for name, text in others:
        types.register(get_types_from_msg(text, name))
    return types


def _filled(types, kind, value):
    """As the product's bag writer does it, but for ROS 1 too, whose CameraInfo has capitals."""
    node, detail = kind
    if node == Nodetype.BASE:
        return {"string": ""}.get(detail[0], 0) if value is None else value
    if node == Nodetype.NAME:
        given, fields = value or {}, types.fielddefs[detail][1]
        return types.types[detail](
            **{n: _filled(types, k, given.get(n.lower())) for n, k in fields}
        )
    item, length = detail
    if item[0] == Nodetype.BASE:
        value = np.zeros(length * (node == Nodetype.ARRAY)) if value is None else value
        return np.ascontiguousarray(value, item[1][0]).ravel()
    return [_filled(types, item, element) for element in value or ()]
