"""A folder of results that changes only when all of them are ready."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cbir_nav.errors import CbirNavError

LEDGER = ".cbir-nav-results"
"""The names, one a line, that earlier runs wrote in the folder. Only these are ever replaced."""


@contextmanager
def staged(out: Path, names: Collection[str]) -> Iterator[Path]:
    """Give a scratch folder whose `names` move into `out` if the block ends without an error.

    A file among them that is not written this time is removed, lest it pass for a new result.
    """
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        _refuse_to_destroy(out, names)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=out) as name:
            yield Path(name)
            _refuse_to_destroy(out, names)  # An hour may have passed.
            _move(Path(name), out, names)
    except OSError as error:
        raise CbirNavError(f"cannot write {out}: {error.strerror or error}") from error
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()


def _ours(out: Path) -> set[str]:
    ledger = out / LEDGER
    return set(ledger.read_text("utf-8", "replace").splitlines()) if ledger.is_file() else set()


def _refuse_to_destroy(out: Path, names: Collection[str]) -> None:
    for name in sorted(set(names) - _ours(out)):
        if os.path.lexists(out / name):
            raise CbirNavError(
                f"{out / name} is not from an earlier run and would be replaced: "
                "move it, or give another --out"
            )


def _move(scratch: Path, out: Path, names: Collection[str]) -> None:
    written = {name for name in names if (scratch / name).exists()}
    stale, ours = set(names) - written, _ours(out)
    made = (path for name in written for path in (scratch / name, *(scratch / name).rglob("*")))
    moves = {file: out / file.relative_to(scratch) for file in made if file.is_file()}
    for target in moves.values():
        if target.is_dir():
            raise CbirNavError(f"cannot write {target}: it is a folder")
    for name in stale:
        (out / name).unlink(missing_ok=True)
    listed = "".join(f"{name}\n" for name in sorted((ours | written) - stale))
    (scratch / LEDGER).write_text(listed, "utf-8")
    (scratch / LEDGER).replace(out / LEDGER)
    for file, target in moves.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
