"""MCAP, the storage of ROS 2 from Iron on, through its makers' library."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader

from cbir_nav.sources.bags import storage


class McapFile(storage.ChunkedStorage):
    """The library's own iterators unpack without a limit, and lose a chunk that is cut off."""

    magic = b"\x89MCAP0\r\n"

    def __init__(self, path: Path) -> None:
        self._schemas: dict[int, records.Schema] = {}
        super().__init__(path)

    def _index(self) -> Iterator[storage.Entry]:
        self.damage = storage.CUT_OFF  # Unless there is a footer.
        with self.path.open("rb") as file:
            summary = SeekingReader(file, record_size_limit=storage.MAX_CHUNK_BYTES).get_summary()
        self.damage = ""
        if summary and summary.channels:
            self._schemas = summary.schemas
            for channel in summary.channels.values():
                self._add(channel)
            for chunk in sorted(summary.chunk_indexes, key=lambda chunk: chunk.chunk_start_offset):
                for number in chunk.message_index_offsets or summary.channels:
                    start, time_ns = chunk.chunk_start_offset, chunk.message_start_time
                    yield start, number, time_ns, chunk.uncompressed_size

    def _parse(self, stream: BinaryIO) -> storage.Record | storage.Chunk | None:
        opcode, length = struct.unpack("<BQ", self._take(stream, 9))
        data = self._take(stream, length, whole=opcode != Opcode.CHUNK)
        body = ReadDataStream(io.BytesIO(data))
        if opcode == Opcode.MESSAGE:
            message = records.Message.read(body, length)
            return storage.Record(0, message.channel_id, message.log_time, message.data)
        if opcode == Opcode.CHUNK:
            chunk = records.Chunk.read(body)
            crc = chunk.uncompressed_crc * (len(data) == length)
            return storage.Chunk(chunk.data, chunk.compression, crc)
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(body)
            self._schemas.setdefault(schema.id, schema)
        elif opcode == Opcode.CHANNEL:
            self._add(records.Channel.read(body))
        elif opcode in (Opcode.FOOTER, 0):  # Zeros are a file system's filling.
            stream.seek(0, io.SEEK_END)
        return None

    def _add(self, channel: records.Channel) -> None:
        """ROS 2's messages, or ROS 1's if the file was converted from such a bag."""
        schema = self._schemas.get(channel.schema_id)
        if schema and channel.message_encoding in ("cdr", "ros1"):
            self.is_ros1 = channel.message_encoding == "ros1"
            kind = schema.name.replace("/msg/", "/").replace("/", "/msg/")
            text = schema.data.decode(errors="replace") if schema.encoding.endswith("msg") else ""
            self.channels.setdefault(channel.id, storage.Channel(channel.topic, kind, text))
