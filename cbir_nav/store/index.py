"""Reading an index: one SQLite file, of which a search loads only its method's tables."""

from __future__ import annotations

import functools
import math
import os
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.store.map_records import unpack, unseal

APPLICATION_ID = int.from_bytes(b"CBNI", "big")
FORMAT_VERSION = 1

_KEPT_METHODS = 2


@dataclass(frozen=True)
class Entry:
    """What is known of an indexed picture, other than its pixels."""

    name: str
    label: str = ""
    """What it shows, such as a building's name: from the annotations, or else its folder."""
    keywords: str = ""
    notes: str = ""
    latitude: float | None = None
    longitude: float | None = None
    landmarks: Sequence[str] = ()

    @property
    def point(self) -> GeoPoint | None:
        if self.latitude is None or self.longitude is None:
            return None
        return GeoPoint(self.latitude, self.longitude)


def is_index(path: Path) -> bool:
    """Whether the file is an index of any version, going by SQLite's header."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return header[:15] == b"SQLite format 3" and header[68:] == APPLICATION_ID.to_bytes(4, "big")


def folded(text: str) -> str:
    """Text as the keyword table holds it, so that Straße, STRASSE and a Mac's accents agree."""
    return unicodedata.normalize("NFKC", text).casefold()


class Descriptions(Sequence[np.ndarray]):
    """One method's descriptions by row, read when they are asked for."""

    def __init__(self, fetch: Callable[..., list[Any]], method: str, count: int) -> None:
        self._fetch, self._method, self._count = fetch, method, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[one] for one in range(self._count)[row]]
        query = """SELECT type, shape, data FROM entries JOIN descriptions USING (picture)
            WHERE row = ? AND method = ?"""
        return self._fetch(query, (range(self._count)[row], self._method), _to_array)[0]


class Index:
    """An open index. Its pictures are numbered by row, from 0, in the order of their names."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise CbirNavError(f"there is no index at {path}")
        if not is_index(path):
            raise CbirNavError(f"{path} is not a cbir_nav index, or its start is damaged")
        self.path, self._opened, self._lock = path, path.stat(), threading.Lock()
        # An index is only ever replaced whole, so a reader needs no locks and keeps what it opened.
        address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self.tables = functools.lru_cache(_KEPT_METHODS)(self._tables)
        try:
            if self._some("PRAGMA user_version", (), int)[0] != FORMAT_VERSION:
                raise CbirNavError(f"{path} was written by a newer cbir_nav: upgrade to open it")
            self.header: dict[str, Any] = self._some("SELECT record FROM header", (), unpack)[0]
            self.count: int = self.header["count"]
            self.versions: dict[str, int] = self.header["methods"]
        except CbirNavError:
            self.close()
            raise

    def close(self) -> None:
        self.tables.cache_clear()
        self._database.close()

    def was_replaced(self) -> bool:
        """Whether a newer index now stands at the same path."""
        return self.path.exists() and not os.path.samestat(self.path.stat(), self._opened)

    def entry(self, row: int) -> Entry:
        query = "SELECT record FROM entries WHERE row = ?"
        return self._some(query, (int(row),), lambda record: Entry(**unpack(record)))[0]

    def row_of(self, name: str) -> int:
        query = "SELECT row FROM entries JOIN pictures ON picture = id WHERE name = ?"
        if not (rows := self._all(query, (name.encode(errors="replace").decode(),), int)):
            raise CbirNavError(f"no picture named {name} is indexed")
        return rows[0]

    def thumbnail(self, row: int) -> bytes:
        """A small JPEG of the picture."""
        query = "SELECT jpeg FROM entries JOIN thumbnails USING (picture) WHERE row = ?"
        return self._some(query, (row,), unseal)[0]

    def digest(self, row: int) -> str:
        """The SHA-256 of the file that was indexed."""
        query = "SELECT digest FROM entries JOIN pictures ON picture = id WHERE row = ?"
        return self._some(query, (row,), str)[0]

    def rows_with(self, keywords: str) -> np.ndarray:
        """The rows whose name or annotations have, for each keyword, a word that starts with it."""
        words = re.sub(r"[\x00-\x1f,;\ud800-\udfff]", " ", folded(keywords)).split()
        phrases = " ".join('"{}"*'.format(word.replace('"', '""')) for word in words)
        query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid"
        return np.array(self._all(query, (phrases or '""',), int), np.int64)

    def positions_between(self, south: float, north: float) -> np.ndarray:
        """Row, latitude and longitude of each picture in a band of latitudes, as (n, 3)."""
        query = "SELECT row, latitude, longitude FROM entries WHERE latitude BETWEEN ? AND ?"
        return np.array(self._all(query, (south, north), lambda *row: row)).reshape(-1, 3)

    def descriptions(self, method: str) -> Descriptions:
        return Descriptions(self._some, method, self.count)

    def _tables(self, method: str) -> dict[str, Any]:
        tables: dict[str, Any] = {}
        query = "SELECT record FROM layouts WHERE method = ?"
        for name, layout in self._some(query, (method,), unpack)[0].items():
            tables[name] = (
                self._table(method, name, *layout) if layout else self.descriptions(method)
            )
        return tables

    def _table(self, method: str, name: str, kind: str, shape: list[int]) -> np.ndarray:
        query = "SELECT data FROM tables WHERE method = ? AND name = ? ORDER BY start"
        with self._reading():
            content = bytearray(np.dtype(kind).itemsize * math.prod(shape))
            filled = 0
            for (sealed,) in self._database.execute(query, (method, name)):
                part = unseal(sealed)
                content[filled : filled + len(part)] = part
                filled += len(part)
            return np.frombuffer(memoryview(content)[:filled], kind).reshape(shape)

    def _all(self, query: str, arguments: tuple[Any, ...], decode: Callable[..., Any]) -> list[Any]:
        with self._reading():
            return [decode(*row) for row in self._database.execute(query, arguments)]

    def _some(
        self, query: str, arguments: tuple[Any, ...], decode: Callable[..., Any]
    ) -> list[Any]:
        if not (found := self._all(query, arguments, decode)):
            raise self._damaged("a record is missing")
        return found

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, ValueError, TypeError, MemoryError) as error:
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> CbirNavError:
        return CbirNavError(
            f"the index {self.path} is damaged ({cause}): delete it and index again"
        )


def _to_array(kind: str, shape: str, sealed: bytes) -> np.ndarray:
    return np.frombuffer(bytearray(unseal(sealed)), kind).reshape([*map(int, shape.split())])
