"""The navigation paper's segmenter: colour, FPFT, Fisher, centroids and Kuwahara smoothing."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.fisher import Fisher, train_fisher
from cbir_nav.features.quantizer import (
    class_distances,
    squared_distances,
    train_class_centroids,
    train_codebook,
)
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.segmentation.texture_features import CELL_PX, cell_features
from cbir_nav.store.arrays import load_arrays, save_arrays

KIND, VERSION = "texture model", 1
MAX_CLASSES = 100
MAX_SIDE_PX = 512
"""Larger pictures are shrunk to this, so a photo teaches what the same lens's video shows."""

MIN_CELLS, MAX_CELLS = 16, 4000
"""A class needs the first, and is trained on a random sample of the second."""
SUBCLASSES = 4
"""A class is split into this many (sunlit, shaded, near, far) for Fisher to tell apart."""
CENTROIDS = 16
DISCRIMINANTS = 24
SHRINKAGE, NOISE = 0.05, 0.02

SHARPNESS, MAX_VOTE = 8.0, 4.0
"""A cell votes by the ratio of its distances, within a limit, so no odd cell outvotes the rest."""
QUADRANT_CELLS = 7
HALF_FAMILIAR = 1.8
"""At this many times a class's usual squared distance, its probability is halved."""
LEAST_USUAL = 10.0
"""Flat paint has no spread at all, yet a slight change of light must not make it unfamiliar."""

_log = logging.getLogger("cbir_nav")


@dataclass(frozen=True)
class TextureModel:
    """Labels a picture by the colours and textures that it was taught."""

    classes: tuple[str, ...]
    taught: np.ndarray
    """The ids of the classes that had labelled pixels. The others are never given."""
    fisher: Fisher
    centroids: np.ndarray
    usual: np.ndarray
    """For each taught class, the squared distance within which most of its examples lay."""

    def probabilities(self, bgr: np.ndarray) -> np.ndarray:
        """(rows, columns, classes) float32, at a reduced size.

        A cell's probabilities add up to less than 1: the rest is "like nothing that was taught".
        Scaling them up to 1 would turn an unfamiliar obstacle into the nearest kind of ground.
        """
        features = cell_features(_working_picture(bgr))
        grid = features.shape[:2]
        discriminants, rest = self.fisher.project(features.reshape(-1, features.shape[2]))
        distances = class_distances(discriminants, self.centroids)
        scores = _votes(distances).reshape(*grid, -1)
        likely = _softmax(_kuwahara(_kuwahara(scores)))
        # From the cell's own distance, so a pole that smoothing paints over becomes unknown.
        winners = likely.argmax(axis=2).ravel()
        strangeness = (distances[np.arange(len(rest)), winners] + rest) / self.usual[winners]
        familiar = 1 / (1 + np.minimum(strangeness / HALF_FAMILIAR, 2) ** 8)
        result = np.zeros((*grid, len(self.classes)), np.float32)
        result[..., self.taught] = likely * familiar.reshape(*grid, 1)
        return result

    def save(self, path: Path) -> None:
        """Write the model as one file."""
        own = {"taught": self.taught, "centroids": self.centroids, "usual": self.usual}
        arrays = {"classes": np.array(self.classes), **own, **self.fisher.to_arrays()}
        save_arrays(path, KIND, VERSION, arrays)

    @classmethod
    def load(cls, path: Path) -> "TextureModel":
        """Read what `save` wrote."""
        arrays = load_arrays(path, KIND, VERSION)
        classes, fisher = tuple(arrays["classes"].tolist()), Fisher.from_arrays(arrays)
        return cls(classes, arrays["taught"], fisher, arrays["centroids"], arrays["usual"])


def train_texture_model(
    examples: Iterable[tuple[np.ndarray, np.ndarray]], classes: Sequence[str]
) -> TextureModel:
    """Learn from BGR pictures, each with its pixels' class ids; 255 is unlabelled."""
    samples = _sample_cells(examples, classes)
    vectors = np.concatenate(list(samples.values()))
    labels = np.repeat(np.arange(len(samples)), [len(cells) for cells in samples.values()])
    scale = vectors.std(axis=0) + NOISE
    subclasses = np.concatenate([_subclasses(cells / scale) for cells in samples.values()])
    fisher = train_fisher(
        vectors,
        labels * SUBCLASSES + subclasses,
        most=DISCRIMINANTS,
        shrinkage=SHRINKAGE,
        noise=NOISE,
    )
    discriminants, rest = fisher.project(vectors)
    centroids = train_class_centroids(discriminants, labels, CENTROIDS)
    own = class_distances(discriminants, centroids)[np.arange(len(labels)), labels] + rest
    usual = np.array([_usual_distance(own[labels == k]) for k in range(len(samples))])
    return TextureModel(tuple(classes), np.array(list(samples)), fisher, centroids, usual)


def _sample_cells(
    examples: Iterable[tuple[np.ndarray, np.ndarray]], classes: Sequence[str]
) -> dict[int, np.ndarray]:
    """The features of a fair sample of each labelled class's cells, in bounded memory."""
    random = np.random.default_rng(0)
    drawn: dict[int, np.ndarray] = {}  # A row is a lottery ticket, then a cell's features.
    for bgr, ids in examples:
        _check_labels(bgr, ids, len(classes))
        features = cell_features(_working_picture(bgr))
        cell_ids = cv2.resize(ids, features.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for k in set(np.unique(ids).tolist()) - {UNLABELLED}:
            cells = features[cell_ids == k]
            rows = np.hstack([random.random((len(cells), 1), np.float32), cells])
            rows = np.vstack([drawn.get(k, rows[:0]), rows])
            drawn[k] = rows[np.argsort(rows[:, 0])[:MAX_CELLS]]
    if missing := [name for k, name in enumerate(classes) if k not in drawn]:
        _log.warning("Nothing is labelled as %s, so it cannot be learned", ", ".join(missing))
    if not 2 <= len(drawn) <= MAX_CLASSES:
        raise CbirNavError(
            f"a texture model needs 2 to {MAX_CLASSES} labelled classes, and has {len(drawn)}"
        )
    if scarce := [classes[k] for k in sorted(drawn) if len(drawn[k]) < MIN_CELLS]:
        raise CbirNavError(
            f"too little is labelled as {', '.join(scarce)}: paint more, or with a wider brush"
        )
    return {k: drawn[k][:, 1:] for k in sorted(drawn)}


def _check_labels(bgr: np.ndarray, ids: np.ndarray, count: int) -> None:
    if ids.shape != bgr.shape[:2]:
        sizes = ["×".join(map(str, shape[::-1])) for shape in (ids.shape, bgr.shape[:2])]
        raise CbirNavError(f"labels of {sizes[0]} do not fit their picture of {sizes[1]}")
    if (highest := ids.max(where=ids != UNLABELLED, initial=0)) >= count:
        raise CbirNavError(f"a label has the id {highest}, but only {count} classes are named")


def _subclasses(cells: np.ndarray) -> np.ndarray:
    return squared_distances(cells, train_codebook(cells, SUBCLASSES)).argmin(axis=1)


def _usual_distance(distances: np.ndarray) -> float:
    # New cells lie farther out than those that were fitted, the more so the fewer these were.
    optimism = 1 + min(1, 200 / len(distances))
    return max(optimism * float(np.quantile(distances, 0.8)), LEAST_USUAL)


def _working_picture(bgr: np.ndarray) -> np.ndarray:
    """No larger than the working size, and a whole number of cells each way."""
    scale = min(1, MAX_SIDE_PX / max(bgr.shape[:2]))
    size = [CELL_PX * max(1, round(scale * side / CELL_PX)) for side in bgr.shape[1::-1]]
    if scale < 1:
        return cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
    # A pixel or two are cut or mirrored, since resampling would blur the finest texture.
    padded = cv2.copyMakeBorder(bgr, 0, CELL_PX, 0, CELL_PX, cv2.BORDER_REFLECT)
    return padded[: size[1], : size[0]]


def _votes(distances: np.ndarray) -> np.ndarray:
    logs = np.log(distances + 1e-3)
    return np.maximum(SHARPNESS * (logs.min(axis=1, keepdims=True) - logs), -MAX_VOTE)


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores)
    return odds / np.einsum("ijk->ij", odds)[..., None]


def _kuwahara(scores: np.ndarray) -> np.ndarray:
    """Average each cell's scores over the squares that hold it, trusting those that agree within.

    A square across a border disagrees, so borders stay where they are.
    """

    def mean(cells: np.ndarray) -> np.ndarray:
        return cv2.blur(cells, (QUADRANT_CELLS, QUADRANT_CELLS))

    def energy(cells: np.ndarray) -> np.ndarray:
        return np.einsum("ijk,ijk->ij", cells, cells)

    shares = _softmax(scores)
    trust = (mean(energy(shares)) - energy(mean(shares)) + 0.02) ** -2
    return mean(mean(scores) * trust[..., None]) / mean(trust)[..., None]
