"""Point labels: a folder with `images/`, and a `points.csv` of `image, x, y, label`.

`x` and `y` are pixels from the top left of the upright picture. An optional column `split` sets
rows aside: those that say `test` or `val` are scored, and never trained on.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.scenes.classes import CLASSES, OBSTACLE, UNLABELLED
from cbir_nav.segmentation.labelled import NO_CLASS, Labelled, LabelledFolder
from cbir_nav.sources.images import read_image
from cbir_nav.sources.names import RowNames, name_stem
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.sources.text.tables import Row, read_table

TABLE = "points.csv"

_OUR_NAMES = {name: name for name in (*CLASSES, OBSTACLE, NO_CLASS)}
_OUR_NAMES |= {"footway": "sidewalk", "planted": "terrain"}
_SET_ASIDE = ("test", "val", "valid", "validation")
_DISC_RADIUS, _LEAST_RADIUS_PX = 0.012, 6  # The first is a share of the picture's diagonal.


class PointFolder:
    """Reads like a `LabelledFolder` in which only the points are labelled."""

    def __init__(self, path: Path, *, training: bool = False, split: str | None = None) -> None:
        """`path` is the folder or its table. `split` chooses other rows than the usual ones.

        For `training`, each point labels a small disc.
        """
        self.path = path / TABLE if path.is_dir() else path
        self._training = training
        rows = list(read_table(self.path, ("image", "x", "y", "label"), ("split",)))
        folder = self.path.parent
        self.pictures = find_pictures(
            [folder / "images" if (folder / "images").is_dir() else folder]
        )
        """The name and path of every picture, also of those with no point."""
        by_path = self._by_picture([row for row in rows if _label(row)])
        self.set_aside = {p for p, of in by_path.items() if any(map(_is_set_aside, of))}
        """The pictures that are not for training."""
        if split is not None:
            wanted = split.casefold()
            chosen = {p: [r for r in of if _split(r) == wanted] for p, of in by_path.items()}
        elif training:
            chosen = {p: of for p, of in by_path.items() if p not in self.set_aside}
        else:
            chosen = {p: list(filter(_is_set_aside, by_path[p])) for p in sorted(self.set_aside)}
            chosen = chosen or by_path
        self._rows = [(picture, of) for picture, of in chosen.items() if of]
        self.lines = tuple(dict.fromkeys(_label(row) for _, of in self._rows for row in of))
        if not self.lines:
            splits = ", ".join(sorted({_split(row) for row in rows} - {""}))
            problem = (
                f"in the split {split!r}" if split else "to train on" if training else "at all"
            )
            raise CbirNavError(
                f"{self.path} has no labelled point {problem}; its splits are: {splits or 'none'}"
            )
        if len(self.lines) > UNLABELLED:
            raise CbirNavError(f"{self.path} has {len(self.lines)} kinds of label: 255 at most")

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return map(self.read, range(len(self)))

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A BGR picture and its numbers of `lines`, with `UNLABELLED` away from the points."""
        image, pixels, numbers = self.points(index)
        labels = np.full(image.shape[:2], UNLABELLED, np.uint8)
        radius = max(round(_DISC_RADIUS * math.hypot(*labels.shape)), _LEAST_RADIUS_PX)
        for pixel, number in zip(pixels.tolist(), numbers.tolist(), strict=True):
            cv2.circle(labels, pixel, radius if self._training else 0, number, cv2.FILLED)
        return image, labels

    def points(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A BGR picture, its points (n, 2) as x and y, and their numbers (n,) of `lines`."""
        path, rows = self._rows[index]
        image = read_image(path)
        height, width = image.shape[:2]
        pixels = np.array([_pixel(row, width, height) for row in rows])
        if len(rows) > 1 and pixels.max() <= 1 < min(width, height) - 1:
            raise rows[0].error("x and y must be in pixels, not in shares of the picture")
        pixels = np.minimum(np.rint(pixels), (width - 1, height - 1)).astype(int)
        return image, pixels, np.array([self.lines.index(_label(row)) for row in rows])

    def _by_picture(self, rows: list[Row]) -> dict[Path, list[Row]]:
        named, namesakes = defaultdict(list), defaultdict(list)
        found = defaultdict[Path, list[Row]](list)
        for row in rows:
            named[row.text("image")].append(row)
        for picture in self.pictures:
            namesakes[name_stem(picture[0])].append(picture)
        for name, of in named.items():
            likely = namesakes[name_stem(name)]
            matches = RowNames([name]).match(likely)
            if 0 not in matches:
                raise of[0].error(f"{name!r} is not the name of just one picture beside the table")
            found[likely[matches.index(0)][1]] += of
        return dict(found)


def open_labelled(path: Path, *, training: bool = False, split: str | None = None) -> Labelled:
    """The labels of either kind: a folder with `labels/` or with `points.csv`, or such a table."""
    if path.is_file() or ((path / TABLE).is_file() and not (path / "labels").is_dir()):
        return PointFolder(path, training=training, split=split)
    if split is not None:
        raise CbirNavError(f"a split chooses rows of a {TABLE}: name that file, or no split")
    return LabelledFolder(path)


def _label(row: Row) -> str:
    """Empty for a point that is not labelled."""
    name = _OUR_NAMES.get(row.text("label").casefold(), row.text("label"))
    return "" if name == NO_CLASS else name


def _split(row: Row) -> str:
    return row.text("split").casefold()


def _is_set_aside(row: Row) -> bool:
    return _split(row) in _SET_ASIDE


def _pixel(row: Row, width: int, height: int) -> tuple[float, float]:
    x, y = row.number("x"), row.number("y")
    if x is None or y is None:
        raise row.error("a point needs both an x and a y")
    if not (0 <= x <= width and 0 <= y <= height):
        raise row.error(f"x {x:g}, y {y:g} is outside its picture, which is {width}x{height}")
    return x, y
