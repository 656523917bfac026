"""A bag of any kind, as its topics and its messages in order of time."""

import heapq
import itertools
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.bags.mcap import McapFile
from cbir_nav.sources.bags.ros1 import Ros1File
from cbir_nav.sources.bags.sqlite import SqliteFile
from cbir_nav.sources.bags.storage import ZSTD_MAGIC, DamageError, Storage, pieces_of, unpack
from cbir_nav.sources.bags.types import TF_MESSAGE, typestore
from cbir_nav.sources.names import is_bag_file, natural_key
from cbir_nav.sources.text.documents import open_file

MAX_RATE_HZ = 20_000
"""Of one topic that is read. The fastest IMUs send 8,000 messages a second."""
MAX_PACKING_RATIO, _ANY_FILE_MAY_UNPACK_TO_BYTES = 1000, 256_000_000

_MAX_WAITING_BYTES, _BYTES_ROUND_A_MESSAGE = 256_000_000, 400
_SPARE_DISK_BYTES = 200_000_000


class Message(NamedTuple):
    """A message as it was recorded."""

    topic: str
    kind: str
    definition: str
    received: float
    data: bytes
    is_ros1: bool

    def decode(self) -> Any:
        try:
            store = typestore(self.is_ros1, self.kind, self.definition)
            if self.is_ros1:
                return store.deserialize_ros1(self.data, self.kind)
            is_packed = self.data.startswith(ZSTD_MAGIC)  # No CDR message begins so.
            return store.deserialize_cdr(unpack(self.data, "zstd" if is_packed else ""), self.kind)
        except Exception as error:  # The generated parsers raise whatever bad data leads them to.
            raise CbirNavError(f"a message on {self.topic} is not a valid {self.kind}") from error


class Bag(ExitStack):
    """A folder, a file, or the files of a split bag. Use it in a `with` block."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        self.path = paths[0]
        files = sorted(
            {f for path in paths for f in _files(path)}, key=lambda f: natural_key(str(f))
        )
        with ExitStack() as scratch:
            self._storages = {file: _open(file, scratch) for file in files}
            blocks = [(b, s) for s in self._storages.values() if s for b in s.blocks]
            self._blocks = sorted(blocks, key=lambda pair: pair[0].time_ns)
            used = (s.channels.get(number) for block, s in blocks for number in block.channels)
            kinds = Counter((channel.topic, _kind(channel.kind)) for channel in used if channel)
            self.topics = dict(sorted(dict(sorted(kinds, key=kinds.__getitem__)).items()))
            """The type of each one's messages, as ROS 2 spells it."""
            if not self.topics:
                why = "; ".join(self.damage[:1]) or "it holds no messages"
                raise CbirNavError(f"cannot read the bag {self.path}: {why}")
            self.push(scratch.pop_all())

    @property
    def damage(self) -> list[str]:
        """What has been found wrong so far, a line a file."""
        no_bag = "it is not an MCAP, SQLite or ROS 1 (version 2.0) bag"
        found = {file: s.damage if s else no_bag for file, s in self._storages.items()}
        return [f"{file.name}: {damage}" for file, damage in found.items() if damage]

    @property
    def duration_s(self) -> float:
        """From the start of the first block to that of the last: a little short."""
        return (self._blocks[-1][0].time_ns - self._blocks[0][0].time_ns) * 1e-9

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages of those topics by time of arrival, passing over what is damaged."""
        for _, one_second in itertools.groupby(self._merged(topics), lambda m: m.received // 1):
            counts: Counter[str] = Counter()
            for message in one_second:
                counts[message.topic] += 1
                if counts[message.topic] > MAX_RATE_HZ:
                    raise CbirNavError(
                        f"{self.path} has more than the limit of {MAX_RATE_HZ} messages "
                        f"a second on {message.topic}"
                    )
                yield message

    def _merged(self, topics: Collection[str]) -> Iterator[Message]:
        waiting: list[tuple[int, int, Message]] = []
        arrival, size = itertools.count(), 0
        for block, storage in self._blocks:
            while waiting and (waiting[0][0] <= block.time_ns or size > _MAX_WAITING_BYTES):
                size -= len(waiting[0][2].data) + _BYTES_ROUND_A_MESSAGE
                yield heapq.heappop(waiting)[2]
            wanted = {
                number: (topic, _kind(kind), definition)
                for number, (topic, kind, definition) in storage.channels.items()
                if number in block.channels
                and topic in topics
                and _kind(kind) == self.topics[topic]
            }
            for _, number, time_ns, data in storage.read(block.first, block.last) if wanted else ():
                if number in wanted:
                    message = Message(*wanted[number], time_ns * 1e-9, data, storage.is_ros1)
                    heapq.heappush(waiting, (time_ns, next(arrival), message))
                    size += len(data) + _BYTES_ROUND_A_MESSAGE
        yield from (message for _, _, message in sorted(waiting))


def _kind(kind: str) -> str:
    return TF_MESSAGE if kind == "tf/msg/tfMessage" else kind


def _files(path: Path) -> list[Path]:
    """The storage files. metadata.yaml says nothing that they do not, and is often stale."""
    folder = path.parent if path.name == "metadata.yaml" else path
    files = set(filter(is_bag_file, folder.iterdir())) if folder.is_dir() else {path}
    # Playing a compressed bag leaves an unpacked copy beside it.
    return [file for file in files if file.with_name(f"{file.name}.zstd") not in files]


def _open(path: Path, scratch: ExitStack) -> Storage | None:
    if _start_of(path).startswith(ZSTD_MAGIC):
        folder = scratch.enter_context(tempfile.TemporaryDirectory(prefix="cbir_nav-"))
        path = _unpack_file(path, Path(folder, path.name))
    kinds = McapFile, SqliteFile, Ros1File
    return next((kind(path) for kind in kinds if _start_of(path).startswith(kind.magic)), None)


def _start_of(path: Path) -> bytes:
    with open_file(path, 2**63) as file:
        return file.read(16)


def _unpack_file(path: Path, target: Path) -> Path:
    """As far as it goes: the storage then says that it is cut off."""
    limit = max(MAX_PACKING_RATIO * path.stat().st_size, _ANY_FILE_MAY_UNPACK_TO_BYTES)
    with open_file(path, 2**63) as packed, target.open("wb") as unpacked, suppress(DamageError):
        for piece in pieces_of(packed, "zstd"):
            if shutil.disk_usage(target).free < _SPARE_DISK_BYTES:
                raise CbirNavError(f"no room to unpack {path}; set TMPDIR to a larger disk")
            if unpacked.write(piece) and unpacked.tell() > limit:
                raise CbirNavError(
                    f"{path} unpacks past the limit of {MAX_PACKING_RATIO} times its size"
                )
    return target
