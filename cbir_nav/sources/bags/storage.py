"""One file of a bag, as blocks of messages that can be read one at a time."""

import bz2
import io
import sys
from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BLOCK_BYTES = 1_000_000_000
"""The most that one message, or one chunk of them, may take once it is unpacked."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_RUN_BYTES = 1 << 20
_DECOMPRESSORS: dict[str, Any] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


class DamageError(Exception):
    """The bytes are not what the format says that they must be."""


class Channel(NamedTuple):
    topic: str
    kind: str
    """The message type, as ROS 2 spells it."""


class Storage(ABC):
    """Making one surveys the file; that keeps 32 bytes for each megabyte or so."""

    is_ros1 = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.channels: dict[int, Channel] = {}
        self.counts: Counter[int] = Counter()
        self.blocks = array("q")
        """In fours: the earliest time in nanoseconds, `channel_bits`, and a range for `read`."""
        self.damage = ""
        self._run_bytes = _RUN_BYTES
        try:
            self._survey()
        except DamageError as error:
            self.damage = self.damage or str(error)

    @abstractmethod
    def read(self, start: int, end: int) -> Iterator[tuple[int, int, bytes]]:
        """A block's messages as channel, time and data, until it ends or raises `DamageError`."""

    @abstractmethod
    def _survey(self) -> None:
        """Fill in the channels, the counts and the blocks."""

    def _add_block(self, time_ns: int, channels: Iterable[int], start: int, end: int) -> None:
        self.blocks.extend((min(time_ns, 2**63 - 1), channel_bits(channels), start, end))
        self._run_bytes = _RUN_BYTES

    def _add_message(self, channel: int, time_ns: int, start: int, end: int, size: int) -> None:
        """A message that is in no chunk joins the run of those before it."""
        if self._run_bytes >= _RUN_BYTES:
            self._add_block(time_ns, (), start, end)
            self._run_bytes = 0
        self.blocks[-4] = min(self.blocks[-4], time_ns)
        self.blocks[-3] |= channel_bits([channel])
        self.blocks[-1] = end
        self._run_bytes += size + 64
        self.counts[channel] += 1


def channel_bits(channels: Iterable[int]) -> int:
    """A set of channels in one word. Two may share a bit; then a block is read for nothing."""
    return sum({1 << channel % 63 for channel in channels})


def unpack(data: bytes, compression: str) -> bytes:
    """As much as can be unpacked of data that may be cut off."""
    if compression in ("", "none"):
        return data
    if compression not in _DECOMPRESSORS:
        raise DamageError(f"its compression {compression[:20]!r} is unknown")
    decompressor, unpacked = _DECOMPRESSORS[compression](), io.BytesIO()
    try:
        while not decompressor.eof and (piece := decompressor.decompress(data, 8 * _RUN_BYTES)):
            data = b""  # The decompressor keeps what it has not used.
            unpacked.write(piece)
            if unpacked.tell() > MAX_BLOCK_BYTES:
                raise DamageError(f"a chunk exceeds the limit of {MAX_BLOCK_BYTES / 1e9:g} GB")
    except (zstd.ZstdError, RuntimeError, OSError) as error:
        raise DamageError("a chunk does not decompress") from error
    return unpacked.getvalue()
