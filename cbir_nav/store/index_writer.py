"""Writing an index. Work goes into a draft beside it, which outlives an interruption."""

from __future__ import annotations

import fcntl
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path
from cbir_nav.outputs import Kind, check_output
from cbir_nav.store.index import FORMAT, Descriptions, Entry, fetch_record, folded, is_index
from cbir_nav.store.index_records import (
    ROW,
    Stored,
    array_record,
    bytes_record,
    json_of,
    json_record,
    words_checksum,
)

INDEX = Kind("index", is_index, editable=False)

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
{FORMAT.pragmas}
CREATE TABLE header (record BLOB NOT NULL, rows BLOB NOT NULL);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, record BLOB);
CREATE TABLE thumbnails (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, record BLOB NOT NULL
);
CREATE TABLE descriptions (
    picture INTEGER REFERENCES pictures ON DELETE CASCADE, method TEXT, version INTEGER,
    record BLOB, PRIMARY KEY (picture, method)
);
CREATE INDEX by_version ON descriptions (method, version, picture);
CREATE TABLE entries (row INTEGER PRIMARY KEY, picture INTEGER UNIQUE, record BLOB);
CREATE VIRTUAL TABLE words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 2');
CREATE TABLE layouts (method TEXT PRIMARY KEY, made_from TEXT NOT NULL, record BLOB NOT NULL);
CREATE TABLE tables (
    method TEXT REFERENCES layouts ON DELETE CASCADE, name TEXT, start INTEGER, record BLOB,
    PRIMARY KEY (method, name, start)
);
COMMIT;
"""
_PART_BYTES = 8 << 20
_SAVE_EVERY_S = 2
# Faults that are not the file's. SQLite adds to these names: SQLITE_IOERR_WRITE is one.
_CANNOT_WRITE = (
    "SQLITE_READONLY",
    "SQLITE_BUSY",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_CANTOPEN",
)


class IndexWriter:
    """Changes the draft that `edit_index` has opened."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._run = database, database.execute
        self._saved_at = time.monotonic()
        self._rows = np.empty(0, ROW)

    def pictures(self) -> dict[str, Stored]:
        try:
            return {
                name: Stored.from_bytes(record, picture, name)
                for picture, name, record in self._run("SELECT id, name, record FROM pictures")
            }
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError("a record's checksum is wrong") from error

    def keep_methods(self, versions: Mapping[str, int]) -> dict[str, set[str]]:
        """Drop what other methods and versions made. Returns the names that each has described."""
        for made in self._run("SELECT DISTINCT method, version FROM descriptions").fetchall():
            if made not in versions.items():
                self._run("DELETE FROM descriptions WHERE method = ? AND version = ?", made)
                self._run("DELETE FROM layouts WHERE method = ?", made[:1])
        query = "SELECT name FROM descriptions JOIN pictures ON picture = id WHERE method = ?"
        return {method: {name for (name,) in self._run(query, (method,))} for method in versions}

    def keep_thumbnails(self, anonymized: bool) -> set[str]:
        """Drop the thumbnails if they were made the other way. Returns the names that have one."""
        query, has_header = (
            "SELECT record FROM header",
            self._run("SELECT 1 FROM header").fetchone(),
        )
        header = fetch_record(self._database, query, (), json_of) if has_header else {}
        if header.get("anonymized", False) != anonymized:
            self._run("DELETE FROM thumbnails")
            self._run("DELETE FROM header")  # The draft remembers it, in case the run is resumed.
            self._run(
                "INSERT INTO header VALUES (?, '')", (json_record({"anonymized": anonymized}),)
            )
        query = "SELECT name FROM thumbnails JOIN pictures ON picture = id"
        return {name for (name,) in self._run(query)}

    def remove(self, names: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM pictures WHERE name = ?", zip(names))

    def set_file(self, name: str, stored: Stored) -> int:
        """Note what a picture's file is like now. Returns the picture's id."""
        self._run("INSERT OR IGNORE INTO pictures (name) VALUES (?)", (name,))
        picture = self._id_of(name)
        record = stored.to_bytes(picture, name)
        self._run("UPDATE pictures SET record = ? WHERE id = ?", (record, picture))
        return picture

    def add(
        self,
        name: str,
        stored: Stored,
        thumbnail: bytes,
        descriptions: Mapping[tuple[str, int], np.ndarray],
    ) -> None:
        """Add a picture, or more descriptions of it, by method and version."""
        picture = self.set_file(name, stored)
        record = bytes_record(thumbnail, picture)
        self._run("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", (picture, record))
        for (method, version), array in descriptions.items():
            values = picture, method, version, array_record(array, picture, method)
            self._run("REPLACE INTO descriptions VALUES (?, ?, ?, ?)", values)
        if time.monotonic() > self._saved_at + _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        """Commit the draft, so that an interrupted run can resume from here."""
        self._database.commit()
        self._saved_at = time.monotonic()

    def set_entries(self, entries: Sequence[Entry]) -> None:
        """Give the pictures their rows, in this order."""
        self._run("DELETE FROM entries")
        self._run("INSERT INTO words (words) VALUES ('delete-all')")
        self._rows = np.empty(len(entries), ROW)
        for row, entry in enumerate(entries):
            picture = self._id_of(entry.name)
            self._rows[row] = picture, entry.latitude, entry.longitude
            record = json_record(vars(entry), row)
            self._run("INSERT INTO entries VALUES (?, ?, ?)", (row, picture, record))
            text = " ".join(
                [entry.name, entry.label, entry.keywords, entry.notes, *entry.landmarks]
            )
            self._run("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, folded(text)))
        self.save()  # The full-text search writes its tables only now.

    def update_tables(
        self, method: str, made_from: str, tabulate: Callable[[Descriptions], Mapping[str, Any]]
    ) -> None:
        """Store what `tabulate` makes, unless the tables were made from the same things."""
        query = "SELECT 1 FROM layouts WHERE method = ? AND made_from = ?"
        if self._run(query, (method, made_from)).fetchone():
            return
        descriptions = Descriptions(
            partial(fetch_record, self._database), method, self._rows["picture"]
        )
        arrays = dict(tabulate(descriptions))
        layout = {name: None for name, table in arrays.items() if table is descriptions}
        arrays = {name: np.asarray(table) for name, table in arrays.items() if name not in layout}
        shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
        self._run("DELETE FROM layouts WHERE method = ?", (method,))
        record = json_record(layout | shapes, method)
        self._run("INSERT INTO layouts VALUES (?, ?, ?)", (method, made_from, record))
        for name, array in arrays.items():
            content = array.ravel().view(np.uint8)
            for start in range(0, len(content), _PART_BYTES):
                part = bytes_record(
                    content[start : start + _PART_BYTES].tobytes(), method, name, start
                )
                self._run("INSERT INTO tables VALUES (?, ?, ?, ?)", (method, name, start, part))
        self.save()

    def set_header(self, header: Mapping[str, Any]) -> None:
        """The last step, after `set_entries`."""
        record = json_record({**header, "words": words_checksum(self._database)})
        self._run("DELETE FROM header")
        self._run("INSERT INTO header VALUES (?, ?)", (record, bytes_record(self._rows.tobytes())))

    def _id_of(self, name: str) -> int:
        query = "SELECT id FROM pictures WHERE name = ?"
        return fetch_record(self._database, query, (name,), lambda picture, _: picture)


def draft_path(path: Path) -> Path:
    """Where the work of an unfinished run on the index at `path` is kept."""
    return path.resolve().with_name(f".{path.resolve().name}.draft")


@contextmanager
def edit_index(path: Path) -> Iterator[IndexWriter]:
    """Open the draft of the index at `path`, which it replaces if the block ends normally."""
    check_output(path, INDEX)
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
            check_output(path, INDEX)
            draft.replace(path.resolve())
    except (OSError, sqlite3.DatabaseError, UnicodeError) as error:
        fault = getattr(error, "sqlite_errorname", "")
        if isinstance(error, OSError) or fault.startswith(_CANNOT_WRITE):
            raise CbirNavError(f"cannot write {path}: {error}") from error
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
    """Hold the index's lock. The system releases it if the run is killed."""
    lock = Path(f"{draft_path(path)}-lock")
    with lock.open("wb") as file:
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
