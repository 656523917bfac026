"""Writing a file whole or not at all, and the folder for what can be made again."""

import glob
import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cbir_nav.errors import CbirNavError

Paths = str | Path | Iterable[str | Path]


def as_paths(given: Paths) -> list[Path]:
    """One path, or several, as a list."""
    return [Path(given)] if isinstance(given, str | Path) else [Path(path) for path in given]


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Give a scratch path that replaces `path` only once the block has ended without an error."""
    if path.is_dir():
        raise CbirNavError(f"cannot write {path}: it is a folder")
    target = path.resolve()  # Through a link, so that the link stays one.
    scratch = target.with_name(
        f".{target.stem}.{os.getpid()}-{uuid.uuid4().hex[:8]}.part{target.suffix}"
    )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise CbirNavError(f"cannot write {path}: {error.strerror or error}") from error


def remove_orphans(path: Path) -> None:
    """Delete the scratch files for `path` of processes that were killed while they wrote it."""
    target = path.resolve()
    stem, suffix = glob.escape(target.stem), glob.escape(target.suffix)
    for scratch in target.parent.glob(f".{stem}.[0-9]*-????????.part{suffix}"):
        try:
            os.kill(int(scratch.name[len(target.stem) + 2 :].partition("-")[0]), 0)
        except ProcessLookupError:
            scratch.unlink(missing_ok=True)
        except (PermissionError, ValueError, OverflowError):
            continue  # Another user's, or not ours at all.


def cache_folder() -> Path:
    """Where models are kept: `CBIR_NAV_CACHE`, or else `cbir_nav` in the user's cache folder."""
    if stated := os.environ.get("CBIR_NAV_CACHE"):
        return Path(stated)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cbir_nav"
    except RuntimeError:  # An account with no home.
        return _spare_cache()


def writable_cache() -> Path:
    """`cache_folder`, or where that is read-only, a temporary folder of this user's alone."""
    folder = cache_folder()
    with suppress(OSError):
        if folder != _spare_cache() and can_write(folder):
            return folder
        (spare := _spare_cache()).mkdir(0o700, exist_ok=True)
        # What is kept there is run, so no one else may have made the folder or write in it.
        status = spare.lstat()
        if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
            return spare
    raise CbirNavError(f"cannot write {folder}: set CBIR_NAV_CACHE to a folder that can be written")


def can_write(folder: Path) -> bool:
    """Whether files can be made in a folder, which may be yet to make."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


def _spare_cache() -> Path:
    return Path(os.environ.get("TMPDIR") or "/tmp", f"cbir_nav-{os.getuid()}")
