"""Training a shape model from a few silhouettes a class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.fisher import train_fisher
from cbir_nav.features.quantizer import squared_distances, train_class_centroids
from cbir_nav.features.shape_descriptors import describe_figure
from cbir_nav.features.silhouettes import cropped, read_mask, to_figure, turned
from cbir_nav.progress import track
from cbir_nav.recognition.shapes.model import ShapeModel
from cbir_nav.sources.images import shrink
from cbir_nav.sources.pictures import find_pictures

MAX_CLASSES = 1000
CENTROIDS = 6
EXAMPLES = 32
DISCRIMINANTS = 100
SHRINKAGE, NOISE = 0.2, 0.015
VIEWS = ((20, 1.0), (32, 0.9), (48, 0.8), (80, 0.75), (160, 0.85))
"""Each figure is also taught as a camera sees it: so many pixels long, and so foreshortened."""
LEAST_REACH, REACH_SPREADS = 0.4, 1.2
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
    taught: dict[str, list[np.ndarray]] = defaultdict(list)
    for name, mask in silhouettes:
        taught[name].append(_describe_views(mask, random))
    _check_counts({name: len(figures) for name, figures in taught.items()})
    classes = [np.stack(figures) for figures in taught.values()]
    vectors = np.concatenate([views.reshape(-1, views.shape[2]) for views in classes])
    labels = np.repeat(np.arange(len(classes)), [views[..., 0].size for views in classes])
    fisher = train_fisher(vectors, labels, most=DISCRIMINANTS, shrinkage=SHRINKAGE, noise=NOISE)
    return ShapeModel(
        tuple(taught),
        fisher,
        train_class_centroids(fisher.project(vectors)[0], labels, CENTROIDS),
        train_class_centroids(vectors, labels, EXAMPLES),
        np.array([_reach(views[:, 0]) for views in classes], np.float32),
    )


def _check_counts(counts: dict[str, int]) -> None:
    if not 1 <= len(counts) <= MAX_CLASSES:
        raise CbirNavError(f"a shape model has 1 to {MAX_CLASSES} classes, not {len(counts)}")
    if lone := [name for name, count in counts.items() if count < 2]:
        raise CbirNavError(
            f"the class {lone[0]!r} has one picture: it needs two or more, to show how it varies"
        )


def _describe_views(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The descriptors of the figure itself, and then of its `VIEWS`."""
    figures, small = [to_figure(mask)], shrink(cropped(mask), 200)
    for side_px, width in VIEWS:
        view = turned(small, random.uniform(0, 360))
        scale = min(1, side_px / max(small.shape))
        size = np.ceil([scale * width * view.shape[1], scale * view.shape[0]]).astype(int)
        view = cv2.resize(view, size.tolist(), interpolation=cv2.INTER_AREA)
        figures.append(to_figure(view) if view.any() else figures[0])
    return np.stack([describe_figure(figure) for figure in figures])


def _reach(vectors: np.ndarray) -> float:
    # A sample, so that the table stays small however many pictures a class has.
    gaps = np.partition(squared_distances(vectors[:: 1 + len(vectors) // 200], vectors), 1)[:, 1]
    return LEAST_REACH + REACH_SPREADS * float(gaps.mean())
