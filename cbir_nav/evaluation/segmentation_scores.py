"""Scores of a segmentation model against a labelled folder."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.progress import track
from cbir_nav.scenes.classes import GROUND_COSTS, OBSTACLE, PART_OF
from cbir_nav.segmentation.labelled import Labelled, choices, sole_class
from cbir_nav.segmentation.model import SegmentationModel, likeliest


@dataclass(frozen=True, eq=False)
class Confusion:
    """Pixel counts: a row for each true class, and a column for what it was called."""

    classes: tuple[str, ...]
    counts: np.ndarray

    @property
    def present(self) -> list[str]:
        """The classes that the labels show."""
        return [name for name, row in zip(self.classes, self.counts, strict=True) if row.any()]

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.counts.sum())

    @property
    def mean_iou(self) -> float:
        return float(np.mean([self.iou(name) for name in self.present]))

    def iou(self, name: str) -> float:
        index = self.classes.index(name)
        both = self.counts[index, index]
        return float(both / (self.counts[index].sum() + self.counts[:, index].sum() - both))

    def share(self, true: Collection[str], called: Collection[str]) -> float:
        """How much of the `true` classes was called one of `called`; NaN if there is none."""
        rows = self.counts[np.isin(self.classes, list(true))]
        hits = rows[:, np.isin(self.classes, list(called))].sum()
        return float(hits / rows.sum()) if rows.any() else float("nan")


def score(
    model: SegmentationModel, folder: Labelled, ground: Collection[str] = GROUND_COSTS
) -> Confusion:
    """Where only one side tells a class apart, such as a door, it counts as what it is part of.

    Where the labels say `obstacle`, that is any class but `ground`, stairs and their others.
    """
    stated = [sole_class(line) for line in folder.lines]
    truths = [name and _known_name(name, model.classes, folder) for name in stated]
    allowed = {name for line in folder.lines for name in choices(line)}
    calls = [
        PART_OF[name] if name in PART_OF.keys() - allowed and PART_OF[name] in truths else name
        for name in model.classes
    ]
    if OBSTACLE in truths:
        calls = [name if name in (*ground, "stairs", *truths) else OBSTACLE for name in calls]
    classes = tuple(dict.fromkeys([*calls, *filter(None, truths)]))
    ignored = len(classes)
    rows = np.full(256, ignored)
    rows[: len(truths)] = [classes.index(name) if name else ignored for name in truths]
    columns = np.array([classes.index(name) for name in calls])
    counts = np.zeros((ignored + 1) * ignored, np.int64)
    for image, labels in track(folder, "Scoring"):
        called = likeliest(model.probabilities(image), image.shape[1::-1])
        pairs = rows[labels] * ignored + columns[called]
        counts += np.bincount(pairs.ravel(), minlength=len(counts))
    confusion = Confusion(classes, counts.reshape(-1, ignored)[:ignored])
    if not confusion.present:
        raise CbirNavError(f"{folder.path} has no labelled pixel")
    return confusion


def _known_name(name: str, classes: Sequence[str], folder: Labelled) -> str:
    if name in (*classes, OBSTACLE):
        return name
    known = PART_OF.get(name)
    if known is None or known not in classes:
        raise CbirNavError(
            f"{folder.path} has the class {name!r}, which the model does not know: "
            f"call it unlabelled or one of {', '.join(classes)}"
        )
    return known
