"""Writing an index. Work goes into a draft beside it, which outlives an interruption."""

from __future__ import annotations

import fcntl
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.store.index import APPLICATION_ID, FORMAT_VERSION, Descriptions, Entry, folded
from cbir_nav.store.map_records import pack, seal, unpack

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE header (record BLOB NOT NULL);
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, digest TEXT NOT NULL,
    latitude REAL, longitude REAL
);
CREATE TABLE thumbnails (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, jpeg BLOB NOT NULL
);
CREATE TABLE descriptions (
    picture INTEGER REFERENCES pictures ON DELETE CASCADE, method TEXT, version INTEGER,
    type TEXT, shape TEXT, data BLOB, PRIMARY KEY (picture, method)
);
CREATE INDEX by_version ON descriptions (method, version, picture);
CREATE TABLE entries (
    row INTEGER PRIMARY KEY, picture INTEGER UNIQUE, latitude REAL, longitude REAL, record BLOB
);
CREATE INDEX by_latitude ON entries (latitude, longitude);
CREATE VIRTUAL TABLE words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 2');
CREATE TABLE layouts (method TEXT PRIMARY KEY, made_from TEXT NOT NULL, record BLOB NOT NULL);
CREATE TABLE tables (
    method TEXT REFERENCES layouts ON DELETE CASCADE, name TEXT, start INTEGER, data BLOB,
    PRIMARY KEY (method, name, start)
);
COMMIT;
"""
_PART_BYTES = 8 << 20
_SAVE_EVERY_S = 2


@dataclass(frozen=True)
class Stored:
    """A picture's file as it was when it was described, and the position in its own tags."""

    stamp: str
    digest: str
    point: GeoPoint | None


class IndexWriter:
    """Changes the draft that `edit_index` has opened."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._run = database, database.execute
        self._saved_at = time.monotonic()
        self._count = 0

    def pictures(self) -> dict[str, Stored]:
        rows = self._run("SELECT name, stamp, digest, latitude, longitude FROM pictures")
        return {
            name: Stored(stamp, digest, None if north is None else GeoPoint(north, east))
            for name, stamp, digest, north, east in rows
        }

    def keep_methods(self, versions: Mapping[str, int]) -> dict[str, set[str]]:
        """Drop what other methods and versions made. Returns the names that each has described."""
        for made in self._run("SELECT DISTINCT method, version FROM descriptions").fetchall():
            if made not in versions.items():
                self._run("DELETE FROM descriptions WHERE method = ? AND version = ?", made)
                self._run("DELETE FROM layouts WHERE method = ?", made[:1])
        query = "SELECT name FROM descriptions JOIN pictures ON picture = id WHERE method = ?"
        return {method: {name for (name,) in self._run(query, (method,))} for method in versions}

    def remove(self, names: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM pictures WHERE name = ?", zip(names))

    def restamp(self, name: str, stamp: str) -> None:
        self._run("UPDATE pictures SET stamp = ? WHERE name = ?", (stamp, name))

    def add(
        self,
        name: str,
        stored: Stored,
        thumbnail: bytes,
        descriptions: Mapping[tuple[str, int], np.ndarray],
    ) -> None:
        """Add a picture, or more descriptions of it, by method and version."""
        position = stored.point[:2] if stored.point else (None, None)
        values = (name, stored.stamp, stored.digest, *position)
        self._run("INSERT OR IGNORE INTO pictures VALUES (NULL, ?, ?, ?, ?, ?)", values)
        (picture,) = self._run("SELECT id FROM pictures WHERE name = ?", (name,)).fetchone()
        self._run("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", (picture, seal(thumbnail)))
        for method, array in descriptions.items():
            content = array.dtype.str, " ".join(map(str, array.shape)), seal(array.tobytes())
            self._run(
                "REPLACE INTO descriptions VALUES (?, ?, ?, ?, ?, ?)", (picture, *method, *content)
            )
        if time.monotonic() > self._saved_at + _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        """Keep what has been done so far, whatever happens to this run."""
        self._database.commit()
        self._saved_at = time.monotonic()

    def set_entries(self, entries: Sequence[Entry]) -> None:
        """Give the pictures their rows, in this order."""
        self._run("DELETE FROM entries")
        self._run("INSERT INTO words (words) VALUES ('delete-all')")
        for row, entry in enumerate(entries):
            values = (row, entry.latitude, entry.longitude, pack(entry), entry.name)
            self._run(
                "INSERT INTO entries SELECT ?, id, ?, ?, ? FROM pictures WHERE name = ?", values
            )
            text = " ".join(
                [entry.name, entry.label, entry.keywords, entry.notes, *entry.landmarks]
            )
            self._run("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, folded(text)))
        self._count = len(entries)

    def update_tables(
        self, method: str, made_from: str, tabulate: Callable[[Descriptions], Mapping[str, Any]]
    ) -> None:
        """Store what `tabulate` makes, unless the tables were made from the same things."""
        query = "SELECT 1 FROM layouts WHERE method = ? AND made_from = ?"
        if self._run(query, (method, made_from)).fetchone():
            return
        descriptions = Descriptions(self._fetch, method, self._count)
        arrays = dict(tabulate(descriptions))
        layout = {name: None for name, table in arrays.items() if table is descriptions}
        arrays = {name: np.asarray(table) for name, table in arrays.items() if name not in layout}
        shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
        self._run("DELETE FROM layouts WHERE method = ?", (method,))
        self._run(
            "INSERT INTO layouts VALUES (?, ?, ?)", (method, made_from, pack(layout | shapes))
        )
        for name, array in arrays.items():
            content = array.ravel().view(np.uint8)
            for start in range(0, len(content), _PART_BYTES):
                part = seal(content[start : start + _PART_BYTES].tobytes())
                self._run("INSERT INTO tables VALUES (?, ?, ?, ?)", (method, name, start, part))
        self.save()

    def header(self) -> dict[str, Any]:
        found = self._fetch("SELECT record FROM header", (), unpack)
        return found[0] if found else {}

    def set_header(self, header: Mapping[str, Any]) -> None:
        self._run("DELETE FROM header")
        self._run("INSERT INTO header VALUES (?)", (pack({**header, "count": self._count}),))

    def _fetch(
        self, query: str, arguments: tuple[Any, ...], decode: Callable[..., Any]
    ) -> list[Any]:
        try:
            return [decode(*row) for row in self._run(query, arguments)]
        except ValueError as error:
            raise sqlite3.DatabaseError(error) from error


def draft_path(path: Path) -> Path:
    """Where the work of an unfinished run on the index at `path` is kept."""
    return path.resolve().with_name(f".{path.resolve().name}.draft")


@contextmanager
def edit_index(path: Path) -> Iterator[IndexWriter]:
    """Open the draft of the index at `path`, which it replaces if the block ends normally."""
    draft = draft_path(path)
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with _sole_run(path):
            _start_draft(draft, path)
            with closing(sqlite3.connect(draft)) as database:
                if not database.execute("PRAGMA user_version").fetchone()[0]:
                    database.executescript(_SCHEMA)
                # A picture that was removed must leave no trace in a file that may be passed on.
                database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                try:
                    yield IndexWriter(database)
                except CbirNavError:
                    if not database.execute("SELECT 1 FROM pictures").fetchone():
                        draft.unlink()
                    raise
                database.commit()
            draft.replace(path.resolve())
    except (OSError, sqlite3.OperationalError) as error:
        raise CbirNavError(f"cannot write {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        draft.unlink(missing_ok=True)
        raise CbirNavError(f"{path} is damaged ({error}): delete it and index again") from error


def _start_draft(draft: Path, path: Path) -> None:
    if draft.exists():
        return
    Path(f"{draft}-journal").unlink(missing_ok=True)  # SQLite would apply it to the new draft.
    if path.exists():
        with atomic_path(draft) as scratch:
            shutil.copy(path, scratch)


@contextmanager
def _sole_run(path: Path) -> Iterator[None]:
    """The system drops the lock of a run that is killed, so none is ever stale."""
    lock = Path(f"{draft_path(path)}-lock")
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(lock.stat(), os.fstat(file.fileno())):
                raise BlockingIOError
        except (BlockingIOError, FileNotFoundError) as error:
            raise CbirNavError(f"another run is writing {path}: wait for it to end") from error
        try:
            yield
        finally:
            lock.unlink()
