"""MCAP, the storage of ROS 2 from Iron on (https://mcap.dev/spec)."""

import struct
from pathlib import Path
from typing import BinaryIO

from cbir_nav.sources.bags.records import MAX_HEADER_BYTES, Record, RecordFile, read_range
from cbir_nav.sources.bags.storage import Channel

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX = range(2, 8)


class McapFile(RecordFile):
    """Its channels hold ROS 2 messages, or ROS 1's if it was converted from such a bag."""

    magic = b"\x89MCAP0\r\n"

    def __init__(self, path: Path) -> None:
        self._schemas: dict[int, str] = {}
        super().__init__(path)

    def _record(self, stream: BinaryIO, limit: int) -> Record:
        opcode, length = struct.unpack("<BQ", stream.read(9))
        end = stream.tell() + length
        if opcode == _MESSAGE:
            channel, _, time_ns, _ = struct.unpack("<HIQQ", stream.read(22))
            return Record("message", stream.tell(), end, channel, time_ns)
        if opcode == _CHUNK:
            *_, crc = struct.unpack("<QQQI", stream.read(28))
            compression = _string(stream)
            data = stream.tell() + 8
            end = max(end, data)
            return Record("chunk", data, end, compression=compression, crc=crc * (end <= limit))
        if opcode == _MESSAGE_INDEX:
            channel, size = struct.unpack("<HI", stream.read(6))
            (time_ns,) = struct.unpack("<Q", stream.read(8)) if size else (2**63,)
            return Record("index", end, end, channel, time_ns, size // 16)
        if opcode == _SCHEMA:
            (schema,) = struct.unpack("<H", stream.read(2))
            self._schemas.setdefault(schema, _string(stream))
        elif opcode == _CHANNEL:
            self._add_channel(stream)
        elif opcode == _FOOTER:
            self._is_closed, end = True, limit
        elif opcode == 0:
            raise ValueError("no record has opcode 0")
        return Record("other", end, end)

    def _add_channel(self, stream: BinaryIO) -> None:
        channel, schema = struct.unpack("<HH", stream.read(4))
        topic, encoding = _string(stream), _string(stream)
        if schema in self._schemas and encoding in ("cdr", "ros1"):
            self.is_ros1 = encoding == "ros1"
            kind = self._schemas[schema].replace("/msg/", "/").replace("/", "/msg/")
            self.channels.setdefault(channel, Channel(topic, kind))


def _string(stream: BinaryIO) -> str:
    (length,) = struct.unpack("<I", stream.read(4))
    text = read_range(stream, stream.tell(), stream.tell() + length, MAX_HEADER_BYTES)
    if len(text) < length:
        raise ValueError("the string is cut off")
    return text.decode()
