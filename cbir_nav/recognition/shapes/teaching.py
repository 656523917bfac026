"""Training a shape model from a few silhouettes a class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.fisher import train_fisher
from cbir_nav.features.quantizer import squared_distances, train_class_centroids
from cbir_nav.features.shape_descriptors import describe_for_naming
from cbir_nav.features.silhouettes import cropped, read_mask, to_figure, turned
from cbir_nav.progress import track
from cbir_nav.recognition.shapes.model import FORM, ShapeModel, directions
from cbir_nav.sources.images import shrink
from cbir_nav.sources.pictures.finding import find_pictures

MAX_CLASSES = 1000
CENTROIDS = 6
EXAMPLES = 32
DISCRIMINANTS = 100
SHRINKAGE, NOISE = 0.2, 0.015
VIEWS = ((20, 0.0), (32, 0.3), (48, 0.6), (64, 1.0), (96, 1.0), (128, 1.0))
"""Each figure is also taught as a camera may see it: so many pixels long, and so much warped."""
STRETCH, BEND = 0.15, 0.15
"""The spreads of a full warp's linear and quadratic terms."""
LEAST_REACH, REACH_SPREADS = 0.63, 0.45
"""A class reaches the first, and the second times the usual gap between its own figures."""


def read_classes(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """The class and mask of each picture in a folder that has one sub-folder a class."""
    if folder.is_file():
        raise CbirNavError(f"{folder} is a file: give a folder that has one sub-folder a class")
    pictures = [(path.relative_to(folder).parts, path) for _, path in find_pictures([folder])]
    if loose := [path for parts, path in pictures if len(parts) == 1]:
        raise CbirNavError(f"{loose[0]} has no class: put it in a sub-folder named for its class")
    _check_counts(Counter(parts[0] for parts, _ in pictures))
    return ((parts[0], read_mask(path)) for parts, path in track(pictures, "Learning shapes"))


def train_shape_model(silhouettes: Iterable[tuple[str, np.ndarray]]) -> ShapeModel:
    """Learn from class names and masks. A class that is named `unknown` teaches what to refuse."""
    random = np.random.default_rng(0)
    taught = defaultdict(list)
    for name, mask in silhouettes:
        taught[name].append(describe_views(mask, random))
    return fit(taught)


def describe_views(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The description of the figure itself, and then of each of its `VIEWS`."""
    figures, small = [to_figure(mask)], shrink(cropped(mask), 200)
    for side_px, warp in VIEWS:
        view = _warped(turned(shrink(small, side_px), random.uniform(0, 360)), warp, random)
        figures.append(to_figure(view) if view.any() else figures[0])
    return np.stack([describe_for_naming(figure) for figure in figures])


def fit(taught: Mapping[str, Sequence[np.ndarray]]) -> ShapeModel:
    """A model of what `describe_views` gave for each figure of each class."""
    _check_counts({name: len(figures) for name, figures in taught.items()})
    classes = [np.stack(figures) for figures in taught.values()]
    vectors = np.concatenate([views.reshape(-1, views.shape[2]) for views in classes])
    labels = np.repeat(np.arange(len(classes)), [views[..., 0].size for views in classes])
    fisher = train_fisher(vectors, labels, most=DISCRIMINANTS, shrinkage=SHRINKAGE, noise=NOISE)
    fisher = replace(fisher, axes=fisher.axes[:, : fisher.kept].copy())  # The rest are megabytes.
    # The more classes are taught, the likelier it is that an odd figure is one of them.
    trust = max(len(classes), 5) ** 0.2
    return ShapeModel(
        tuple(taught),
        fisher,
        train_class_centroids(directions(fisher, vectors), labels, CENTROIDS),
        train_class_centroids(vectors[:, FORM], labels, EXAMPLES),
        np.array([trust * _reach(views[:, 0, FORM]) for views in classes], np.float32),
    )


def _check_counts(counts: dict[str, int]) -> None:
    if not 1 <= len(counts) <= MAX_CLASSES:
        raise CbirNavError(f"a shape model has 1 to {MAX_CLASSES} classes, not {len(counts)}")
    if lone := [name for name, count in counts.items() if count < 2]:
        raise CbirNavError(
            f"the class {lone[0]!r} has one picture: it needs two or more, to show how it varies"
        )


def _warped(mask: np.ndarray, amount: float, random: np.random.Generator) -> np.ndarray:
    radius = max(mask.shape) / 2
    y, x = np.mgrid[-1.5 : 1.5 : 1 / radius, -1.5 : 1.5 : 1 / radius].astype(np.float32)
    weights = random.normal(0, amount * np.repeat([STRETCH, BEND], [2, 3]), (2, 5)) + np.eye(2, 5)
    sources = np.dstack([x, y, x * x, x * y, y * y]) @ (radius * weights.T)
    sources += np.divide(mask.shape[::-1], 2)
    return cv2.remap(mask, sources.astype(np.float32), None, cv2.INTER_LINEAR)


def _reach(vectors: np.ndarray) -> float:
    # A sample, so that the table stays small however many pictures a class has.
    gaps = np.partition(squared_distances(vectors[:: 1 + len(vectors) // 200], vectors), 1)[:, 1]
    return LEAST_REACH + REACH_SPREADS * float(gaps.mean())
