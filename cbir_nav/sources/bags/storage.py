"""One file of a bag, as blocks of messages that can be read one at a time."""

import bz2
import io
import sys
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame

from cbir_nav.errors import CbirNavError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_CHUNK_BYTES, MAX_CHUNK_RECORDS = 1_000_000_000, 250_000
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
CUT_OFF = "it is cut off"

_BLOCK_BYTES = 1 << 20
_OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    "zstd": zstd.open,
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


class DamageError(Exception):
    """The bytes are not what the format says that they must be."""


class Channel(NamedTuple):
    topic: str
    kind: str
    """The message type, as ROS 2 spells it."""
    definition: str = ""


class Record(NamedTuple):
    """A message. `position` is that of the chunk or row in which it is found."""

    position: int
    channel: int
    time_ns: int
    data: bytes


class Chunk(NamedTuple):
    data: bytes
    compression: str
    crc: int = 0


@dataclass
class Block:
    """About a megabyte of records: their earliest time, first and last position, and channels."""

    time_ns: int
    first: int
    last: int
    size: int = 0
    channels: set[int] = field(default_factory=set)


Entry = tuple[int, int, int, int]
"""A record's or a chunk's position, a channel in it, its earliest time, and its size."""


class Storage(ABC):
    """Making one reads the file's index or, if that is missing or damaged, the whole file."""

    magic: bytes
    is_ros1 = False

    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, ""
        self.channels: dict[int, Channel] = {}
        self.blocks: list[Block] = []
        with suppress(Exception):  # Each library has its own errors for a bad index.
            self.blocks = _blocks(self._index())
        if not self.blocks:
            records = self.read(0, sys.maxsize)
            self.blocks = _blocks((*record[:3], len(record.data)) for record in records)

    @abstractmethod
    def read(self, first: int, last: int) -> Iterator[Record]:
        """The messages between two positions. What is damaged is left out, and noted."""

    @abstractmethod
    def _index(self) -> Iterable[Entry]:
        """In order of position. It also fills in the channels."""

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except CbirNavError:
            raise
        except Exception as error:
            is_named = isinstance(error, DamageError)
            self.damage = self.damage or (str(error) if is_named else "a record is malformed")


class ChunkedStorage(Storage):
    """What MCAP and ROS 1 bags share: a run of records, some of which are chunks of records."""

    @abstractmethod
    def _parse(self, stream: BinaryIO) -> Record | Chunk | None:
        """Read one record, and take note of it if it defines a channel."""

    def read(self, first: int, last: int) -> Iterator[Record]:
        with self.path.open("rb") as file, self._noting_damage():
            file.seek(max(first, len(self.magic)))
            while (position := file.tell()) <= last and file.peek(1):
                found = self._parse(file)
                for record in self._unchunked(found) if isinstance(found, Chunk) else [found]:
                    if record:
                        yield record._replace(position=position)

    def _unchunked(self, chunk: Chunk) -> Iterator[Record]:
        with self._noting_damage():
            data = unpack(chunk.data, chunk.compression)
            if chunk.crc and zlib.crc32(data) != chunk.crc:
                raise DamageError("a chunk fails its checksum")
            stream = io.BytesIO(data)
            for _ in range(MAX_CHUNK_RECORDS):
                if stream.tell() == len(data):
                    return
                if isinstance(record := self._parse(stream), Record):
                    yield record
            raise CbirNavError(
                f"{self.path} has a chunk of more than the limit of {MAX_CHUNK_RECORDS} messages"
            )

    def _take(self, stream: BinaryIO, size: int, *, whole: bool = True) -> bytes:
        """Bytes of a length that the file states. Of a chunk, the first part is worth having."""
        if size > MAX_CHUNK_BYTES:
            raise DamageError(f"a record exceeds the limit of {MAX_CHUNK_BYTES / 1e9:g} GB")
        if len(data := stream.read(size)) < size:
            self.damage = self.damage or CUT_OFF
            if whole:
                raise DamageError(CUT_OFF)
        return data


def pieces_of(packed: BinaryIO, compression: str) -> Iterator[bytes]:
    """As much as can be unpacked of data that may be cut off."""
    try:
        with _OPENERS[compression](packed) as stream, suppress(EOFError):
            while piece := stream.read1(_BLOCK_BYTES // 16):
                yield piece
    except (zstd.ZstdError, RuntimeError, OSError, KeyError) as error:
        raise DamageError(f"it does not decompress as {compression[:20]!r}") from error


def unpack(data: bytes, compression: str) -> bytes:
    if compression in ("", "none"):
        return data
    unpacked = io.BytesIO()
    for piece in pieces_of(io.BytesIO(data), compression):
        if unpacked.write(piece) and unpacked.tell() > MAX_CHUNK_BYTES:
            raise DamageError(f"a chunk exceeds the limit of {MAX_CHUNK_BYTES / 1e9:g} GB")
    return unpacked.getvalue()


def _blocks(entries: Iterable[Entry]) -> list[Block]:
    blocks: list[Block] = []
    for position, channel, time_ns, size in entries:
        if not blocks or (blocks[-1].size > _BLOCK_BYTES and position != blocks[-1].last):
            blocks.append(Block(time_ns, position, position))
        block = blocks[-1]
        block.time_ns, block.last = min(block.time_ns, time_ns), position
        block.size += size + 64
        block.channels.add(channel)
    return sorted(blocks, key=lambda block: block.time_ns)
