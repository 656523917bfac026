"""Reading an index: one SQLite file, of which a search loads only its method's tables."""

from __future__ import annotations

import functools
import math
import re
import sqlite3
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.store.database import Database, Format
from cbir_nav.store.index_records import ROW, Stored, array_of, bytes_of, json_of, words_checksum

FORMAT = Format("index", b"CBNI", version=1, if_damaged="delete it and index again")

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


def is_index(path: Path) -> bool:
    return FORMAT.fits(path)


def folded(text: str) -> str:
    """Text as the keyword table holds it, so that Straße, STRASSE and a Mac's accents agree."""
    return unicodedata.normalize("NFKC", text).casefold()


class Descriptions(Sequence[np.ndarray]):
    """One method's descriptions by row, read when they are asked for."""

    def __init__(self, fetch: Callable[..., Any], method: str, pictures: np.ndarray) -> None:
        self._fetch, self._method, self._pictures = fetch, method, pictures

    def __len__(self) -> int:
        return len(self._pictures)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[one] for one in range(len(self))[row]]
        query = "SELECT record FROM descriptions WHERE picture = ? AND method = ?"
        return self._fetch(query, (int(self._pictures[row]), self._method), array_of)


class Index(Database):
    """An open index. Its pictures are numbered by row, from 0, in the order of their names."""

    def __init__(self, path: Path) -> None:
        self.tables = functools.lru_cache(_KEPT_METHODS)(self._tables)
        super().__init__(path, FORMAT)

    def _read_header(self) -> None:
        self.header: dict[str, Any] = self._one("SELECT record FROM header", (), json_of)
        self.rows = np.frombuffer(self._one("SELECT rows FROM header", (), bytes_of), ROW)
        self.count = len(self.rows)
        self.versions: dict[str, int] = self.header["methods"]

    def close(self) -> None:
        self.tables.cache_clear()
        super().close()

    def entry(self, row: int) -> Entry:
        return Entry(**self._one("SELECT record FROM entries WHERE row = ?", (int(row),), json_of))

    def row_of(self, name: str) -> int:
        query = "SELECT row FROM entries JOIN pictures ON picture = id WHERE name = ?"
        rows = self._column(query, name.encode(errors="replace").decode())
        if not rows:
            raise CbirNavError(f"no picture named {name} is indexed")
        if self.entry(rows[0]).name != name:
            raise self._damaged("a name leads to another picture")
        return rows[0]

    def thumbnail(self, row: int) -> bytes:
        """A small JPEG of the picture."""
        query = "SELECT record FROM thumbnails WHERE picture = ?"
        return self._one(query, (int(self.rows["picture"][row]),), bytes_of)

    def digest(self, row: int) -> str:
        """The SHA-256 of the file that was indexed."""
        query = "SELECT record FROM pictures WHERE id = ? AND name = ?"
        key = int(self.rows["picture"][row]), self.entry(row).name
        return self._one(query, key, Stored.from_bytes).digest

    def rows_with(self, keywords: str) -> np.ndarray:
        """The rows whose name or annotations have, for each keyword, a word that starts with it."""
        if not self._words_are_whole:
            raise self._damaged("the keywords' checksum is wrong")
        words = re.sub(r"[\x00-\x1f,;\ud800-\udfff]", " ", folded(keywords)).split()
        phrases = " ".join('"{}"*'.format(word.replace('"', '""')) for word in words)
        query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid"
        return np.array(self._column(query, phrases or '""'), np.int64)

    def descriptions(self, method: str) -> Descriptions:
        return Descriptions(self._one, method, self.rows["picture"])

    @functools.cached_property
    def _words_are_whole(self) -> bool:
        with self._reading() as connection:
            return words_checksum(connection) == self.header["words"]

    def _tables(self, method: str) -> dict[str, Any]:
        layouts = self._one("SELECT record FROM layouts WHERE method = ?", (method,), json_of)
        return {
            name: self._table(method, name, *layout) if layout else self.descriptions(method)
            for name, layout in layouts.items()
        }

    def _table(self, method: str, name: str, kind: str, shape: list[int]) -> np.ndarray:
        query = "SELECT record FROM tables WHERE method = ? AND name = ? AND start = ?"
        content, filled = bytearray(np.dtype(kind).itemsize * math.prod(shape)), 0
        while filled < len(content):
            part = self._one(query, (method, name, filled), bytes_of)
            content[filled : filled + len(part)] = part
            filled += len(part)
        return np.frombuffer(content, kind).reshape(shape)

    def _column(self, query: str, argument: str) -> list[int]:
        with self._reading() as connection:
            return [int(value) for (value,) in connection.execute(query, (argument,))]

    def _one(self, query: str, key: tuple[Any, ...], decode: Callable[..., Any]) -> Any:
        with self._reading() as connection:
            return fetch_record(connection, query, key, decode)


def fetch_record(
    database: sqlite3.Connection, query: str, key: tuple[Any, ...], decode: Callable[..., Any]
) -> Any:
    """The one record that the query selects by this key, decoded."""
    found = database.execute(query, key).fetchone()
    if found is None:
        raise sqlite3.DatabaseError("a record is missing")
    try:
        return decode(found[0], *key)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a record's checksum is wrong") from error
