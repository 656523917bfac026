"""The records of an index, as checksummed bytes.

SQLite checks nothing, and a damaged page can send a look-up to another picture's record. So each
checksum also covers the key under which the record belongs.
"""

import json
import sqlite3
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.store.checksums import checked, with_checksum

ROW = np.dtype([("picture", "<i8"), ("latitude", "<f8"), ("longitude", "<f8")])
"""Which picture a row is, and where it was taken: NaN if that is not known."""


@dataclass(frozen=True)
class Stored:
    """A picture's file as it was when it was described, and the position in its own tags."""

    stamp: str
    digest: str
    point: GeoPoint | None

    def to_bytes(self, picture: int, name: str) -> bytes:
        return json_record([self.stamp, self.digest, self.point and self.point[:2]], picture, name)

    @classmethod
    def from_bytes(cls, record: bytes, picture: int, name: str) -> "Stored":
        stamp, digest, point = json_of(record, picture, name)
        return cls(stamp, digest, point and GeoPoint(*point))


def bytes_record(content: bytes, *key: object) -> bytes:
    return content + with_checksum(_spelled(key) + content)[-4:]


def bytes_of(record: bytes, *key: object) -> bytes:
    """Raises ValueError or TypeError, unless the record is whole and was stored under this key."""
    checked(_spelled(key) + record)
    return record[:-4]


def json_record(value: Any, *key: object) -> bytes:
    return bytes_record(json.dumps(value, separators=(",", ":")).encode(), *key)


def json_of(record: bytes, *key: object) -> Any:
    return json.loads(bytes_of(record, *key))


def array_record(array: np.ndarray, *key: object) -> bytes:
    """A line with the type and the shape, and then the values."""
    return bytes_record(_spelled((array.dtype.str, *array.shape)) + array.tobytes(), *key)


def array_of(record: bytes, *key: object) -> np.ndarray:
    line, _, values = bytes_of(record, *key).partition(b"\n")
    kind, *shape = line.decode().split()
    return np.frombuffer(bytearray(values), kind).reshape([*map(int, shape)])


def words_checksum(database: sqlite3.Connection) -> int:
    """A checksum of the tables in which SQLite's full-text search keeps the keywords."""
    checksum = 0
    for table in ("words_data", "words_idx"):
        for row in database.execute(f"SELECT * FROM {table}"):
            checksum = zlib.crc32(repr(row).encode(), checksum)
    return checksum


def _spelled(parts: tuple[object, ...]) -> bytes:
    return f"{' '.join(map(str, parts))}\n".encode()
