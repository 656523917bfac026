"""A labelled folder: `images/`, `labels/` with a PNG of the same stem, and `classes.txt`.

A label is a line number of `classes.txt`, from 0, or 255 for none. A line is a class name,
`unlabelled`, or the classes that its pixels may be: `road|crosswalk`. A `?` marks the less likely.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.segmentation.scribbles import read_scribbles, split_colours
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.finding import find_pictures

NO_CLASS = "unlabelled"
_MAX_CLASS_FILE_BYTES = 1 << 20


class Labelled(Protocol):
    """Pictures whose pixels hold numbers of `lines`, or `UNLABELLED`."""

    path: Path
    lines: tuple[str, ...]

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]: ...
    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]: ...


class LabelledFolder:
    """`classes.txt` may also be in the parent folder, where several splits share it."""

    def __init__(self, path: Path) -> None:
        for part, other in ("images", ""), ("labels", " or points.csv"):
            if not (path / part).is_dir():
                raise CbirNavError(f"{path} is not a labelled folder: it has no {part}/{other}")
        own, shared = path / "classes.txt", path.resolve().parent / "classes.txt"
        self.path = path
        listed = shared if shared.is_file() and not own.is_file() else own
        self.lines, self._colours = split_colours(read_classes(listed), listed)
        self.pairs = [
            (image, (path / "labels" / name).with_suffix(".png"))
            for name, image in find_pictures([path / "images"])
        ]
        for image, labels in self.pairs:
            if not labels.is_file():
                raise CbirNavError(f"{image} has no labels: {labels} is missing")

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return map(self.read, range(len(self)))

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A BGR picture and its line numbers, with `UNLABELLED` for every kind of no class."""
        image_path, labels_path = self.pairs[index]
        image = read_image(image_path)
        if self._colours:
            labels = read_scribbles(labels_path, image, self._colours)
        else:
            labels = read_labels(labels_path)
        if labels.shape != image.shape[:2]:
            raise CbirNavError(
                f"{labels_path} is {labels.shape[1]}x{labels.shape[0]} "
                f"but its picture is {image.shape[1]}x{image.shape[0]}"
            )
        highest = labels.max(initial=0, where=labels != UNLABELLED)
        if highest >= len(self.lines):
            raise CbirNavError(
                f"{labels_path} holds the label {highest}, "
                f"but classes.txt names only 0 to {len(self.lines) - 1}"
            )
        table = np.arange(256, dtype=np.uint8)
        table[[number for number, line in enumerate(self.lines) if line == NO_CLASS]] = UNLABELLED
        return image, table[labels]


def read_classes(path: Path) -> tuple[str, ...]:
    """The lines of a `classes.txt`."""
    try:
        if path.stat().st_size > _MAX_CLASS_FILE_BYTES:
            raise CbirNavError(f"{path} is too large for a list of classes")
        lines = tuple(map(str.strip, path.read_text("utf-8-sig").rstrip().splitlines()))
    except OSError as error:
        raise CbirNavError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeError as error:
        raise CbirNavError(f"{path} is not UTF-8 text: save it as that") from error
    if not 0 < len(lines) <= UNLABELLED or not all(lines):
        raise CbirNavError(f"{path} must name 1 to 255 classes, one a line, with no empty line")
    return lines


def write_classes(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def read_labels(path: Path) -> np.ndarray:
    """The numbers in a grey or palette PNG. `read_image` would give a palette's colours.

    What is transparent is unlabelled.
    """
    try:
        with Image.open(path) as picture:
            labels = np.asarray(picture)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise CbirNavError(f"cannot read the labels {path}: {error}") from error
    if labels.ndim == 3 and labels.shape[2] in (2, 4):
        labels = np.where(labels[..., -1:] < 128, np.uint8(UNLABELLED), labels[..., :-1])
    if labels.ndim == 3 and (labels == labels[..., :1]).all():
        labels = labels[..., 0]
    if labels.ndim != 2 or labels.max() > UNLABELLED:
        raise CbirNavError(
            f"{path} must hold class numbers up to 255 as grey levels, not colours: "
            "or give each class its colour in classes.txt, as in 'gravel = red'"
        )
    return labels.astype(np.uint8)


def write_labels(path: Path, labels: np.ndarray) -> None:
    with atomic_path(path) as scratch:
        Image.fromarray(labels).save(scratch, "PNG", compress_level=3)


def choices(line: str) -> dict[str, bool]:
    """The classes that a line allows, and whether each is a likely one."""
    names = [] if line == NO_CLASS else [name.strip() for name in line.split("|")]
    return {name.removesuffix("?"): not name.endswith("?") for name in names}


def plain_examples(
    folders: Sequence[Labelled],
) -> tuple[Iterator[tuple[np.ndarray, np.ndarray]], list[str]]:
    """Pictures with ids into one list of classes, leaving out lines that offer a choice."""
    names = [[sole_class(line) for line in folder.lines] for folder in folders]
    classes = list(dict.fromkeys(name for lines in names for name in lines if name))

    def examples() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for folder, lines in zip(folders, names, strict=True):
            table = np.full(256, UNLABELLED, np.uint8)
            table[: len(lines)] = [classes.index(name) if name else UNLABELLED for name in lines]
            yield from ((image, table[labels]) for image, labels in folder)

    return examples(), classes


def sole_class(line: str) -> str | None:
    """The one likely class of a line, if it has just one."""
    likely = [name for name, is_likely in choices(line).items() if is_likely]
    return likely[0] if len(likely) == 1 else None
