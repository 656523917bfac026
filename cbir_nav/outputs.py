"""The one rule for writing: replace nothing but an unchanged, earlier output of the same kind.

An output that a user might edit is known by its checksum, in a ledger beside it. One that the
ledger does not list is known by its format, if that tells it from a user's own file.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path, can_write

LEDGER = ".cbir-nav-results"
"""A line of JSON, `[name, kind, SHA-256]`, for each file written. A bare name has no checksum."""

Inputs = Iterable[Path | str | None]


@dataclass(frozen=True)
class Kind:
    """A kind of output, such as "poses file"."""

    name: str
    recognises: Callable[[Path], bool] | None = None
    """Whether a file is as this program writes that kind. It may raise, to give its own reason."""
    editable: bool = True
    """False for a format that only this program changes, which needs no ledger."""


RESULTS_KIND = Kind("result of replay or demo")


def check_output(path: Path, kind: Kind, inputs: Inputs = ()) -> None:
    """Raise unless `path` can be written with nothing lost. Call it before the work starts."""
    protect_inputs([path], inputs)
    target = _real(path)
    _check(path, kind, _Ledger(target.parent), target.name)


def protect_inputs(outputs: Iterable[Path], inputs: Inputs) -> None:
    """Raise if an output is one of the inputs, by any name or link."""
    read = {_identity(Path(path)) for path in inputs if path} - {None}
    for path in outputs:
        if _identity(path) in read:
            raise CbirNavError(f"{path} is an input and would be lost: choose another name")


@contextmanager
def writing(path: Path, kind: Kind) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` if the block ends without an error."""
    check_output(path, kind)
    with atomic_path(path) as scratch:
        yield scratch
        check_output(path, kind)  # An hour may have passed.
        if kind.editable:
            target = _real(path)
            _Ledger(target.parent).enter(target.name, kind, scratch)


@contextmanager
def writing_folder(
    out: Path, names: Collection[str], kind: Kind, inputs: Inputs = ()
) -> Iterator[Path]:
    """Give a scratch folder whose `names` all move into `out` if the block ends without an error.

    A file among them that is not written this time is removed, lest it pass for a new result.
    """
    read = [Path(path) for path in inputs if path]
    protect_inputs([out], read)
    protect_inputs([out / name for name in names], [*read, *(_real(p).parent for p in read)])
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        _check_names(out, names, kind)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=out) as scratch:
            yield Path(scratch)
            _check_names(out, names, kind)  # An hour may have passed.
            _move(Path(scratch), out, names, kind)
    except OSError as error:
        raise CbirNavError(f"cannot write {out}: {error.strerror or error}") from error
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()


class _Ledger:
    """What was written in a folder. Names are relative to it. Lines are only ever added."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / LEDGER

    def lists(self, name: str) -> bool:
        return f"[{json.dumps(name)},".encode() in self._read()

    def vouches_for(self, name: str, kind: Kind) -> bool:
        """Whether that file was written as this kind, and has not changed since."""
        file = self._folder / name
        if self.lists(name):
            return _line(name, kind, file) in self._read()
        if name.partition("/")[0].encode(errors="replace") in self._read().splitlines():
            return kind == RESULTS_KIND and file.stat().st_mtime <= self._path.stat().st_mtime
        return False

    def enter(self, name: str, kind: Kind, content: Path) -> None:
        """Call it before `content` takes that name, so that a crash leaves either one known."""
        line = _line(name, kind, content)
        if not ((self._folder / name).exists() and line in self._read()):
            with self._path.open("ab") as lines:
                lines.write(line)

    def _read(self) -> bytes:
        return self._path.read_bytes() if self._path.is_file() else b""


def _check(path: Path, kind: Kind, ledger: _Ledger, name: str) -> None:
    if not can_write(_real(path).parent):
        raise CbirNavError(f"cannot write {path}: its folder cannot be written")
    if not path.exists():
        return
    if not path.is_file():
        what = "a folder" if path.is_dir() else "not a plain file"
        raise CbirNavError(f"cannot write {path}: it is {what}")
    if path.stat().st_size and not _is_ours(path, kind, ledger, name):
        raise _refusal(path, kind)


def _is_ours(path: Path, kind: Kind, ledger: _Ledger, name: str) -> bool:
    with suppress(OSError):
        if kind.editable and (kind.recognises is None or ledger.lists(name)):
            return ledger.vouches_for(name, kind)
        return kind.recognises is not None and kind.recognises(path)
    return False


def _refusal(path: Path, kind: Kind) -> CbirNavError:
    return CbirNavError(
        f"{path} would be replaced, and is not an unchanged {kind.name} from an earlier run: "
        "choose another name, or move it away"
    )


def _check_names(out: Path, names: Collection[str], kind: Kind) -> None:
    """A folder among them may also hold a user's files, but must hold one of ours."""
    ledger = _Ledger(out)
    for name in sorted(names):
        held = _files(out, name)
        if held and (out / name).is_dir():
            if not any(ledger.vouches_for(file, kind) for file in held):
                raise _refusal(out / name, kind)
            held = list(filter(ledger.lists, held))
        for file in held:
            _check(out / file, kind, ledger, file)


def _move(scratch: Path, out: Path, names: Collection[str], kind: Kind) -> None:
    ledger, files = _Ledger(out), [file for name in names for file in _files(scratch, name)]
    for file in files:
        _check(out / file, kind, ledger, file)
    for file in files:
        ledger.enter(file, kind, scratch / file)
    for name in names:
        if not (scratch / name).exists():
            (out / name).unlink(missing_ok=True)
    for file in files:
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (scratch / file).replace(out / file)


def _files(folder: Path, name: str) -> list[str]:
    """That file, or the files in that sub-folder, relative to `folder` and without ledgers."""
    paths = folder / name, *(folder / name).rglob("*")
    return [p.relative_to(folder).as_posix() for p in paths if p.is_file() and p.name != LEDGER]


def _line(name: str, kind: Kind, file: Path) -> bytes:
    digest = hashlib.sha256()
    with file.open("rb") as content:
        while chunk := content.read(1 << 20):
            digest.update(chunk)
    return f"{json.dumps([name, kind.name, digest.hexdigest()])}\n".encode()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
