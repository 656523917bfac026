"""The ROS 1 bag, version 2.0 (http://wiki.ros.org/Bags/Format/2.0)."""

import struct
from typing import BinaryIO

from cbir_nav.sources.bags.records import MAX_HEADER_BYTES, Record, RecordFile, read_range
from cbir_nav.sources.bags.storage import Channel

_MESSAGE, _BAG_HEADER, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = range(2, 8)


class Ros1File(RecordFile):
    """Each record is a header of named fields, and then data."""

    magic = b"#ROSBAG V2.0\n"
    is_ros1 = True

    def _record(self, stream: BinaryIO, limit: int) -> Record:
        length = _uint32(stream.read(4))
        fields = _fields(stream, stream.tell() + length)
        length = _uint32(stream.read(4))
        data, end = stream.tell(), stream.tell() + length
        (opcode,) = fields["op"]
        if opcode == _MESSAGE:
            return Record("message", data, end, _uint32(fields["conn"]), _time_ns(fields["time"]))
        if opcode == _CHUNK:
            compression = fields["compression"].decode()
            # The recorder fills in the length when it ends the chunk, if it lives that long.
            is_open = length == 0 and compression != "none"
            return Record("chunk", data, limit if is_open else end, compression=compression)
        if opcode == _INDEX:
            time_ns = _time_ns(stream.read(8)) if length else 2**63
            return Record("index", data, end, _uint32(fields["conn"]), time_ns, length // 12)
        if opcode == _CONNECTION and end <= limit:
            kind = _fields(stream, end)["type"].decode().replace("/", "/msg/")
            channel = Channel(fields["topic"].decode(), kind)
            self.channels.setdefault(_uint32(fields["conn"]), channel)
        elif opcode == _BAG_HEADER:
            self._is_closed = 0 < struct.unpack("<Q", fields["index_pos"])[0] <= limit
        return Record("other", data, end)


def _fields(stream: BinaryIO, end: int) -> dict[str, bytes]:
    data, fields, start = read_range(stream, stream.tell(), end, MAX_HEADER_BYTES), {}, 0
    while start < len(data):
        stop = start + 4 + _uint32(data[start : start + 4])
        name, value = data[start + 4 : stop].split(b"=", 1)
        fields[name.decode()], start = value, stop
    return fields


def _uint32(data: bytes) -> int:
    return struct.unpack("<I", data)[0]


def _time_ns(data: bytes) -> int:
    seconds, nanoseconds = struct.unpack("<II", data)
    return seconds * 10**9 + nanoseconds
