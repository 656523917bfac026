"""What MCAP and ROS 1 bags share: records in chunks, each chunk followed by its own index."""

import io
import struct
import zlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.bags.storage import MAX_BLOCK_BYTES, DamageError, Storage, unpack

CUT_OFF = "it is cut off"
MAX_HEADER_BYTES = 10_000_000
MAX_CHUNK_RECORDS = 250_000


class Record(NamedTuple):
    """A "message", a "chunk", an "index" or an "other". Its data lies from `data` to `end`."""

    kind: str
    data: int
    end: int
    channel: int = 0
    time_ns: int = 0
    messages: int = 0
    compression: str = ""
    crc: int = 0


class RecordFile(Storage):
    """A file that begins with `magic` and goes on in records."""

    magic: bytes
    _is_closed = False
    """Whether the recorder finished the file."""

    @abstractmethod
    def _record(self, stream: BinaryIO, limit: int) -> Record:
        """Parse the record at the stream's position, and take note of a channel's definition."""

    def read(self, start: int, end: int) -> Iterator[tuple[int, int, bytes]]:
        with self.path.open("rb") as file:
            yield from self._messages(file, start, end)

    def _survey(self) -> None:
        chunk: tuple[int, Record] | None = None
        index: list[Record] = []
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            try:
                for start, record in self._records(file, len(self.magic), size):
                    if record.kind == "index":
                        index.append(record)
                        continue
                    if chunk:
                        self._add_chunk(*chunk, index)
                    chunk, index = (start, record) if record.kind == "chunk" else None, []
                    if record.kind == "message":
                        length = record.end - start
                        self._add_message(record.channel, record.time_ns, start, record.end, length)
            finally:
                if chunk:  # Its index may be partly missing.
                    self._add_chunk(*chunk, [])
        if not self._is_closed:
            raise DamageError(CUT_OFF)

    def _add_chunk(self, start: int, chunk: Record, index: list[Record]) -> None:
        """Its index spares unpacking it, unless it is where a channel is defined."""
        counts = Counter({record.channel: record.messages for record in index})
        earliest = min((record.time_ns for record in index), default=0)
        if not index or not counts.keys() <= self.channels.keys():
            counts, earliest = Counter(), 2**63
            try:
                for channel, time_ns, _ in self.read(start, chunk.end):
                    counts[channel] += 1
                    earliest = min(earliest, time_ns)
            except DamageError as error:
                self.damage = self.damage or str(error)
        self.counts += counts
        self._add_block(earliest, counts, start, chunk.end)

    def _records(self, stream: BinaryIO, start: int, end: int) -> Iterator[tuple[int, Record]]:
        while start < end:
            stream.seek(start)
            try:
                record = self._record(stream, end)
            except (struct.error, KeyError, ValueError) as error:
                problem = CUT_OFF if stream.tell() >= end else "a record is malformed"
                raise DamageError(problem) from error
            if record.kind == "chunk":  # The first part of a chunk is worth having.
                yield start, record._replace(end=min(record.end, end))
            if not record.data <= record.end <= end:
                raise DamageError(CUT_OFF)
            if record.kind != "chunk":
                yield start, record
            start = record.end

    def _messages(
        self, stream: BinaryIO, start: int, end: int, *, in_chunk: bool = False
    ) -> Iterator[tuple[int, int, bytes]]:
        for count, (_, record) in enumerate(self._records(stream, start, end)):
            if count == MAX_CHUNK_RECORDS:
                raise CbirNavError(
                    f"{self.path} has a chunk of more than the limit of {count} messages"
                )
            if record.kind == "message":
                yield record.channel, record.time_ns, read_range(stream, record.data, record.end)
            elif record.kind != "chunk" or in_chunk:
                continue
            elif record.compression in ("", "none") and not record.crc:  # Read in place: no copy.
                yield from self._messages(stream, record.data, record.end, in_chunk=True)
            else:
                inner = unpack(read_range(stream, record.data, record.end), record.compression)
                if record.crc and zlib.crc32(inner) != record.crc:
                    raise DamageError("a chunk fails its checksum")
                yield from self._messages(io.BytesIO(inner), 0, len(inner), in_chunk=True)


def read_range(stream: BinaryIO, start: int, end: int, limit: int = MAX_BLOCK_BYTES) -> bytes:
    """Bytes whose length the file states, which is not to be trusted."""
    if not 0 <= end - start <= limit:
        raise DamageError(f"a record exceeds the limit of {limit / 1e6:g} MB")
    stream.seek(start)
    return stream.read(end - start)
