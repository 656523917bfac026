"""What maps and indexes share: an SQLite file of a known kind, only ever replaced whole."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cbir_nav.errors import CbirNavError


@dataclass(frozen=True)
class Format:
    """A kind of file. `mark` is SQLite's `application_id`, and `version` its `user_version`."""

    name: str
    mark: bytes
    version: int
    if_damaged: str = ""
    """What the user can do about it."""

    @property
    def pragmas(self) -> str:
        """The statements that mark a new file."""
        number = int.from_bytes(self.mark, "big")
        return f"PRAGMA application_id = {number}; PRAGMA user_version = {self.version};"

    def fits(self, path: Path) -> bool:
        """Whether the file is of this kind, in any version, going by SQLite's header."""
        if not path.is_file():
            return False
        with path.open("rb") as file:
            header = file.read(72)
        return header[:15] == b"SQLite format 3" and header[68:] == self.mark


class Database:
    """A file that is open for reading, from any thread, even after it has been replaced."""

    def __init__(self, path: Path | str, form: Format) -> None:
        self.path, self._format = Path(path), form
        if not self.path.exists():
            raise CbirNavError(f"there is no {form.name} at {path}")
        if not form.fits(self.path):
            raise CbirNavError(f"{path} is not a cbir_nav {form.name}, or its start is damaged")
        self._opened, self._lock = self.path.stat(), threading.Lock()
        # Nothing writes to it in place, so SQLite need not lock it.
        address = f"{self.path.resolve().as_uri()}?mode=ro&immutable=1"
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        try:
            self._check_version()
            self._read_header()
        except CbirNavError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def was_replaced(self) -> bool:
        """Whether a newer file now stands at the same path."""
        return self.path.exists() and not os.path.samestat(self.path.stat(), self._opened)

    def _read_header(self) -> None:
        raise NotImplementedError

    def _check_version(self) -> None:
        with self._reading() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        self.version: int = version
        if version > self._format.version:
            raise CbirNavError(f"{self.path} was written by a newer cbir_nav: upgrade to open it")
        if version < 1:
            raise self._damaged(f"there is no format {version}")

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """A block in which whatever goes wrong in fetching or decoding a record is damage."""
        try:
            with self._lock:
                yield self._connection
        except (sqlite3.Error, ValueError, TypeError, KeyError, MemoryError) as error:
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> CbirNavError:
        form = self._format
        advice = f": {form.if_damaged}" if form.if_damaged else ""
        return CbirNavError(f"the {form.name} {self.path} is damaged ({cause}){advice}")
