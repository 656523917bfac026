"""The ROS 1 bag, version 2.0. rosbags' own reader refuses one that was never closed."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, RecordType

from cbir_nav.sources.bags.storage import CUT_OFF, Channel, Chunk, ChunkedStorage, Entry, Record


class Ros1File(ChunkedStorage):
    """Each record is a header of named fields, and then data."""

    magic = b"#ROSBAG V2.0\n"
    is_ros1 = True

    def _index(self) -> Iterator[Entry]:
        self.damage, chunks = CUT_OFF, 0  # Unless the index at the end is whole.
        with self.path.open("rb") as file:
            file.seek(len(self.magic))
            bag = Header.read(file, RecordType.BAGHEADER)
            file.seek(bag.get_uint64("index_pos"))
            for _ in range(bag.get_uint32("conn_count")):
                self._parse(file)
            while chunks < bag.get_uint32("chunk_count"):
                chunk, chunks = Header.read(file, RecordType.CHUNK_INFO), chunks + 1
                for channel, _ in struct.iter_unpack("<II", self._sized(file)):
                    yield (
                        chunk.get_uint64("chunk_pos"),
                        channel,
                        chunk.get_time("start_time"),
                        2**21,
                    )
        self.damage = "" if chunks else CUT_OFF

    def _parse(self, stream: BinaryIO) -> Record | Chunk | None:
        header = _header(self._sized(stream))
        opcode = header.get_uint8("op")
        data = self._sized(stream, whole=opcode != RecordType.CHUNK)
        if opcode == RecordType.MSGDATA:
            return Record(0, header.get_uint32("conn"), header.get_time("time"), data)
        if opcode == RecordType.CHUNK:
            compression = header.get_string("compression")
            # The recorder fills in the length when it ends the chunk, if it lives that long.
            return Chunk(
                data or (b"" if compression == "none" else stream.read(10**8)), compression
            )
        if opcode == RecordType.CONNECTION:
            kind, text = map(_header(data).get_string, ("type", "message_definition"))
            channel = Channel(header.get_string("topic"), kind.replace("/", "/msg/"), text)
            self.channels.setdefault(header.get_uint32("conn"), channel)
        return None

    def _sized(self, stream: BinaryIO, *, whole: bool = True) -> bytes:
        return self._take(stream, int.from_bytes(self._take(stream, 4), "little"), whole=whole)


def _header(data: bytes) -> Header:
    return Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))
