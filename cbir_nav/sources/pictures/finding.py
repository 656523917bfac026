"""Picture files: finding them, and what is known of each before it is decoded."""

import itertools
import os
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPose
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.images import UnreadablePictureError, read_image
from cbir_nav.sources.names import PICTURE_SUFFIXES, natural_key

# What operating systems and file servers leave in a folder of pictures.
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}


@dataclass(frozen=True)
class Skipped:
    """An input that was left out, and why. The reason does not repeat the name."""

    name: str
    reason: str

    @classmethod
    def because(cls, name: str, error: CbirNavError) -> "Skipped":
        return cls(name, error.reason if isinstance(error, UnreadablePictureError) else str(error))


@dataclass(frozen=True)
class Picture:
    """A picture file that has not been decoded. `camera` is for the upright, full-size picture."""

    path: Path
    name: str
    camera: Camera | None = None
    stamp: float | None = None
    gps: GpsFix | None = None
    pose: GeoPose | None = None
    no_fix: str = ""
    """Why it has no position although it should have one."""

    def load(self, *, grey: bool = False, max_side: int | None = None) -> Frame:
        """Decode it. The camera is resized with the pixels."""
        image = read_image(self.path, grey=grey, max_side=max_side)
        camera = self.camera and self.camera.resized(image.shape[1], image.shape[0])
        return Frame(image, camera, self.stamp, self.name, self.gps)


def find_pictures(inputs: Sequence[Path]) -> list[tuple[str, Path]]:
    """The name and path of every picture, in the order that a person reads them.

    A name is the path below the folder given, or a file's own name. Parents are added only to
    tell two pictures apart. Hidden files are passed over.
    """
    found: dict[str, tuple[int, Path]] = {}
    for are_folders, group in itertools.groupby(map(Path, inputs), Path.is_dir):
        # A shell lists img10 before img2, so files that are named together are sorted too.
        for given in group if are_folders else sorted(group, key=lambda p: natural_key(str(p))):
            for depth, path in _pictures_in(given):
                found.setdefault(os.path.abspath(path), (depth, path))  # noqa: PTH100
    names = _distinct_names([Path(key).parts for key in found], [d for d, _ in found.values()])
    return [(name, path) for name, (_, path) in zip(names, found.values(), strict=True)]


def _pictures_in(given: Path) -> list[tuple[int, Path]]:
    if not given.exists():
        raise CbirNavError(f"{given} does not exist")
    if not given.is_dir():
        return [(1, given)]
    below = sorted(
        (path.relative_to(given).as_posix() for path in files_below(given)), key=natural_key
    )
    if not below:
        raise CbirNavError(f"{given} holds no pictures")
    return [(name.count("/") + 1, given / name) for name in below]


def files_below(folder: Path, suffixes: Container[str] = PICTURE_SUFFIXES) -> Iterator[Path]:
    """At any depth, but for hidden files and those that a file manager leaves."""

    def refuse(error: OSError) -> None:
        raise CbirNavError(f"cannot read {error.filename}: {error.strerror}") from error

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:  # A link back up would never end.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_meant, folders))
        paths = (Path(parent, name) for name in files if _is_meant(name))
        yield from (path for path in paths if path.suffix.lower() in suffixes)


def _is_meant(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _LITTER


def _distinct_names(paths: list[tuple[str, ...]], depths: list[int]) -> list[str]:
    while True:
        names = ["/".join(parts[1:][-depth:]) for parts, depth in zip(paths, depths, strict=True)]
        counts = Counter(names)
        if len(counts) == len(names):
            return names
        depths = [depth + (counts[name] > 1) for name, depth in zip(names, depths, strict=True)]
