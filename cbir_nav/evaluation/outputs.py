"""A folder of results that changes only when all of them are ready."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cbir_nav.errors import CbirNavError


@contextmanager
def staged(out: Path, stale: Iterable[str] = ()) -> Iterator[Path]:
    """Give a scratch folder whose files move into `out` once the block has ended without an error.

    Other files in `out` are left alone, but for the `stale` ones of an earlier run.
    """
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=out) as name:
            scratch = Path(name)
            yield scratch
            _move(scratch, out, stale)
    except OSError as error:
        raise CbirNavError(f"cannot write {out}: {error.strerror or error}") from error
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()


def _move(scratch: Path, out: Path, stale: Iterable[str]) -> None:
    moves = {file: out / file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file()}
    for target in moves.values():
        if target.is_dir():
            raise CbirNavError(f"cannot write {target}: it is a folder")
        target.parent.mkdir(parents=True, exist_ok=True)
    for name in stale:
        (out / name).unlink(missing_ok=True)
    for file, target in moves.items():
        file.replace(target)
