"""The one rule for writing: replace nothing but an unchanged, earlier output of the same kind."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path, can_write

LEDGER = ".cbir-nav-results"
"""Beside our outputs: a line of JSON, `[name, kind, SHA-256]`, for each file that was written."""


class Outputs:
    """Guards the files of one `kind`, such as "poses file", that a job writes.

    An earlier output is known by the ledger in its folder; or, for a format that names its own
    maker, by `is_ours`. No output may be one of the job's `inputs`, by any name or link.
    """

    def __init__(
        self,
        kind: str,
        inputs: Iterable[Path | str | None] = (),
        is_ours: Callable[[Path], bool] | None = None,
    ) -> None:
        self._kind, self._is_ours = kind, is_ours
        self._inputs = {_identity(Path(path)) for path in inputs if path} - {None}
        self._ledgers: dict[Path, set[str]] = {}

    def check(self, *paths: Path) -> None:
        """Raise unless each can be written with nothing lost. Call it before the work starts."""
        for path in paths:
            target = Path(os.path.realpath(path))
            if not can_write(target.parent):
                raise CbirNavError(f"cannot write {path}: its folder cannot be written")
            if not target.exists():
                continue
            if not target.is_file():
                what = "a folder" if target.is_dir() else "not a plain file"
                raise CbirNavError(f"cannot write {path}: it is {what}")
            if _identity(target) in self._inputs:
                raise CbirNavError(f"{path} is an input and would be lost: choose another name")
            if target.stat().st_size and not self._made(target):
                raise CbirNavError(
                    f"{path} would be replaced, and is not an unchanged {self._kind} from an "
                    "earlier run: choose another name, or move it away"
                )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Give a scratch path that takes the place of `path` if the block ends without an error."""
        self.check(path)
        with atomic_path(path) as scratch:
            yield scratch
            self.check(path)  # An hour may have passed.
            self.enter(scratch, path)

    def enter(self, file: Path, path: Path) -> None:
        """Note that `file` is about to become `path`. So a crash leaves either one known."""
        target = Path(os.path.realpath(path))
        if self._is_ours is not None:
            return
        line, ledger = self._line(target.name, file), self._ledger(target.parent)
        if line not in ledger:
            target.parent.mkdir(parents=True, exist_ok=True)
            with (target.parent / LEDGER).open("a", encoding="ascii") as lines:
                lines.write(f"{line}\n")
            ledger.add(line)

    def _made(self, target: Path) -> bool:
        with suppress(OSError, CbirNavError):
            if self._is_ours is not None:
                return self._is_ours(target)
            ledger = self._ledger(target.parent)
            return bool(ledger) and self._line(target.name, target) in ledger
        return False

    def _ledger(self, folder: Path) -> set[str]:
        if folder not in self._ledgers:
            self._ledgers[folder] = set(read_ledger(folder))
        return self._ledgers[folder]

    def _line(self, name: str, file: Path) -> str:
        digest = hashlib.sha256()
        with file.open("rb") as content:
            while chunk := content.read(1 << 20):
                digest.update(chunk)
        return json.dumps([name, self._kind, digest.hexdigest()])


def read_ledger(folder: Path) -> list[str]:
    ledger = folder / LEDGER
    return ledger.read_text("utf-8", "replace").splitlines() if ledger.is_file() else []


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
