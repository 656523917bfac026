"""A bag of any kind, as its topics and its messages in order of time."""

import functools
import heapq
import itertools
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.bags.mcap import McapFile
from cbir_nav.sources.bags.ros1 import Ros1File
from cbir_nav.sources.bags.sqlite import SqliteFile
from cbir_nav.sources.bags.storage import (
    ZSTD_MAGIC,
    DamageError,
    Storage,
    channel_bits,
    unpack,
    zstd,
)
from cbir_nav.sources.names import is_bag_file, natural_key

TF_MESSAGE = "tf2_msgs/msg/TFMessage"

MAX_RATE_HZ = 20_000
"""Of one topic that is read. The fastest IMUs send 8,000 messages a second."""
MAX_PACKING_RATIO = 1000

_MAX_WAITING_BYTES, _BYTES_ROUND_A_MESSAGE = 256_000_000, 400
_SPARE_DISK_BYTES = 200_000_000
_ANY_FILE_MAY_UNPACK_TO_BYTES = 256_000_000


class Message(NamedTuple):
    """A message as it was recorded."""

    topic: str
    kind: str
    received: float
    data: bytes
    is_ros1: bool

    def decode(self) -> Any:
        """By the standard definition of its type, which a bag need not carry."""
        store = _typestore(self.is_ros1)
        try:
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
        files = sorted({file for path in paths for file in _files(path)}, key=_order)
        with ExitStack() as scratch:
            opened = [_open(file, scratch) for file in files]
            self._storages = [item for item in opened if isinstance(item, Storage)]
            self._unreadable = [item for item in opened if isinstance(item, str)]
            self.topics = self._topics()
            """The type of each one's messages, as ROS 2 spells it."""
            if not self.topics:
                why = "; ".join(self.damage[:1]) or "it holds no messages"
                raise CbirNavError(f"cannot read the bag {self.path}: {why}")
            self.push(scratch.pop_all())

    @property
    def damage(self) -> list[str]:
        """What has been found wrong so far, a line a file."""
        found = [f"{s.path.name}: {s.damage}" for s in self._storages if s.damage]
        return self._unreadable + found

    @property
    def duration_s(self) -> float:
        """From the start of the first block to that of the last: a little short."""
        starts = [time for storage in self._storages for time in storage.blocks[::4]]
        return (max(starts) - min(starts)) * 1e-9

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
        for earliest_ns, storage, start, end in self._blocks(topics):
            while waiting and (waiting[0][0] <= earliest_ns or size > _MAX_WAITING_BYTES):
                size -= len(waiting[0][2].data) + _BYTES_ROUND_A_MESSAGE
                yield heapq.heappop(waiting)[2]
            try:
                for channel, time_ns, data in storage.read(start, end):
                    topic, kind = storage.channels.get(channel, ("", ""))
                    if topic in topics and _kind(kind) == self.topics[topic]:
                        message = Message(topic, _kind(kind), time_ns * 1e-9, data, storage.is_ros1)
                        heapq.heappush(waiting, (time_ns, next(arrival), message))
                        size += len(data) + _BYTES_ROUND_A_MESSAGE
            except DamageError as error:
                storage.damage = storage.damage or str(error)
        while waiting:
            yield heapq.heappop(waiting)[2]

    def _topics(self) -> dict[str, str]:
        counts: Counter[tuple[str, str]] = Counter()
        for storage in self._storages:
            for channel, (topic, kind) in storage.channels.items():
                counts[topic, _kind(kind)] += storage.counts[channel]
        return {topic: kind for (topic, kind), n in sorted(counts.items()) if n}

    def _blocks(self, topics: Collection[str]) -> Iterator[tuple[int, Storage, int, int]]:
        def of(storage: Storage) -> Iterator[tuple[int, Storage, int, int]]:
            wanted = (key for key, channel in storage.channels.items() if channel.topic in topics)
            blocks = np.asarray(storage.blocks, np.int64).reshape(-1, 4)
            blocks = blocks[blocks[:, 1] & channel_bits(wanted) != 0]
            for time_ns, _, start, end in blocks[np.argsort(blocks[:, 0], kind="stable")]:
                yield int(time_ns), storage, int(start), int(end)

        return heapq.merge(*map(of, self._storages), key=lambda block: block[0])


def _kind(kind: str) -> str:
    return TF_MESSAGE if kind == "tf/msg/tfMessage" else kind


def _order(path: Path) -> Any:
    return natural_key(str(path))


def _files(path: Path) -> list[Path]:
    """The storage files. metadata.yaml says nothing that they do not, and is often stale."""
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    files = set(filter(is_bag_file, folder.iterdir()))
    # Playing a compressed bag leaves an unpacked copy beside it.
    return [file for file in files if file.with_name(f"{file.name}.zstd") not in files]


def _open(path: Path, scratch: ExitStack) -> Storage | str:
    """The surveyed file, or why it is of no use."""
    try:
        if not path.is_file():
            return f"{path.name}: it is not a file"
        if _begins(path, ZSTD_MAGIC):
            folder = scratch.enter_context(tempfile.TemporaryDirectory(prefix="cbir_nav-"))
            path, is_whole = _unpack_file(path, Path(folder, path.name))
        else:
            is_whole = True
        for kind in (McapFile, SqliteFile, Ros1File):
            if _begins(path, kind.magic):
                storage = kind(path)
                storage.damage = storage.damage if is_whole else "it does not decompress to its end"
                return storage
    except OSError as error:
        raise CbirNavError(f"cannot read {path}: {error.strerror or error}") from error
    return f"{path.name}: it is not an MCAP, SQLite or ROS 1 (version 2.0) bag"


def _begins(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _unpack_file(path: Path, target: Path) -> tuple[Path, bool]:
    limit = max(MAX_PACKING_RATIO * path.stat().st_size, _ANY_FILE_MAY_UNPACK_TO_BYTES)
    with zstd.open(path) as packed, target.open("wb") as unpacked:
        try:
            while piece := packed.read1(1 << 20):
                if shutil.disk_usage(target).free < _SPARE_DISK_BYTES:
                    raise CbirNavError(f"no room to unpack {path}; set TMPDIR to a larger disk")
                unpacked.write(piece)
                if unpacked.tell() > limit:
                    raise CbirNavError(
                        f"{path} unpacks past the limit of {MAX_PACKING_RATIO} times its size"
                    )
        except (EOFError, zstd.ZstdError):
            return target, False
    return target, True


@functools.cache
def _typestore(is_ros1: bool) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    if TF_MESSAGE not in store.fielddefs:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE)
        )
    return store
