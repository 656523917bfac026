"""The folder beside a map in which a build keeps finished steps, so that it can resume."""

from __future__ import annotations

import hashlib
import logging
import shutil
import sqlite3
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from cbir_nav import __version__
from cbir_nav.errors import CbirNavError
from cbir_nav.store.checksums import pack, unpack
from cbir_nav.workers import Workers

Arrays = dict[str, np.ndarray]

_log = logging.getLogger("cbir_nav")


def key_of(*inputs: object) -> str:
    """Names a step by all that its result depends on."""
    return hashlib.sha256(repr((__version__, inputs)).encode()).hexdigest()[:32]


class Workspace:
    """Results by key. The folder outlives a build only if that did not succeed."""

    def __init__(self, map_path: Path, workers: Workers) -> None:
        self.folder = map_path.with_name(f".{map_path.name}.building")
        self._map_path, self._workers = map_path, workers

    def __enter__(self) -> Workspace:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._steps = sqlite3.connect(self.folder / "steps.db", timeout=0, isolation_level=None)
            self._steps.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS steps (key TEXT PRIMARY KEY, arrays BLOB);"
            )
        except (OSError, sqlite3.Error) as error:
            cause = "another build is writing it" if "locked" in str(error) else error
            raise CbirNavError(f"cannot write {self._map_path}: {cause}") from error
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        no_room = isinstance(error, sqlite3.Error) or isinstance(
            error and error.__cause__, (sqlite3.Error, OSError)
        )
        done = error is None or no_room
        empty = done or not self._steps.execute("SELECT 1 FROM steps").fetchone()
        self._steps.close()
        if empty:
            shutil.rmtree(self.folder)
        elif isinstance(error, CbirNavError):
            _log.info("The finished steps are kept in %s, for the next try", self.folder)
        if isinstance(error, sqlite3.Error):
            raise CbirNavError(f"cannot write {self._map_path}: {error}") from error

    def run[T](
        self, step: Callable[[T], Arrays], tasks: Mapping[str, Callable[[], T]], description: str
    ) -> None:
        """Do the tasks that have no result yet. Each one's input is made only when it is due."""
        query = "SELECT 1 FROM steps WHERE key = ?"
        due = [key for key in tasks if not self._steps.execute(query, (key,)).fetchone()]
        if not due:
            return
        results = self._workers.map(step, (tasks[key]() for key in due), description, len(due))
        for arrays, key in zip(results, due, strict=True):
            whole = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
            self._steps.execute("INSERT INTO steps VALUES (?, ?)", (key, safetensors.save(whole)))

    def __getitem__(self, key: str) -> Arrays:
        row = self._steps.execute("SELECT arrays FROM steps WHERE key = ?", (key,)).fetchone()
        return safetensors.load(row[0])


def to_records(records: list[Any]) -> Arrays:
    """Dataclasses as a step's result."""
    return {"records": np.frombuffer(pack(records), np.uint8)}


def from_records(arrays: Arrays) -> list[Any]:
    return unpack(arrays["records"].tobytes())
