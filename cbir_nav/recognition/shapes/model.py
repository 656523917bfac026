"""Naming a silhouette: its descriptor, Fisher's discriminants, then the nearest centroid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.features.fisher import Fisher
from cbir_nav.features.quantizer import class_distances, squared_distances
from cbir_nav.features.shape_descriptors import DESCRIPTOR_SIZE, describe_for_naming
from cbir_nav.features.silhouettes import to_figure
from cbir_nav.store.arrays import load_arrays, save_arrays

KIND, VERSION = "shape model", 1
UNKNOWN = "unknown"
FORM = slice(2 * DESCRIPTOR_SIZE)
"""The part of a description in which plain distance means something."""
TIE = 0.95
"""A class must be nearer than this share of the next one's squared distance."""


@dataclass(frozen=True)
class Naming:
    """What a silhouette is."""

    label: str
    """A class, or `UNKNOWN` when the score is under a half."""
    score: float
    """From 0 to 1: how like the nearest class it is, and how unlike the next."""
    nearest: str


@dataclass(frozen=True)
class ShapeModel:
    """The classes that were taught. It never changes, so threads can share it."""

    classes: tuple[str, ...]
    fisher: Fisher
    centroids: np.ndarray
    """(classes, 6, discriminants)."""
    examples: np.ndarray
    """(classes, n, descriptor). Discriminants cannot show that a figure is like no class."""
    reaches: np.ndarray
    """For each class, how far from its examples a figure of it may be, as a squared distance."""

    def name(self, mask: np.ndarray) -> Naming:
        """Name the figure in a mask: boolean, 0 and 1, or 8-bit."""
        vector = describe_for_naming(to_figure(mask))[None]
        distances = class_distances(directions(self.fisher, vector), self.centroids)[0] + 1e-6
        best, *others = np.argsort(distances)
        strangeness = (
            squared_distances(vector[:, FORM], self.examples[best]).min() / self.reaches[best]
        )
        rivalry = distances[best] / distances[others[0]] / TIE if others else 0
        score = float(1 / (1 + max(strangeness, rivalry) ** 4))
        return Naming(self.classes[best] if score >= 0.5 else UNKNOWN, score, self.classes[best])

    def save(self, path: Path) -> None:
        """Write the model as one file."""
        own = {"centroids": self.centroids, "examples": self.examples, "reaches": self.reaches}
        arrays = {"classes": np.array(self.classes), **own, **self.fisher.to_arrays()}
        save_arrays(path, KIND, VERSION, arrays)

    @classmethod
    def load(cls, path: Path) -> "ShapeModel":
        """Read what `save` wrote."""
        arrays = load_arrays(path, KIND, VERSION)
        classes, fisher = tuple(arrays["classes"].tolist()), Fisher.from_arrays(arrays)
        return cls(classes, fisher, arrays["centroids"], arrays["examples"], arrays["reaches"])


def directions(fisher: Fisher, vectors: np.ndarray) -> np.ndarray:
    """Discriminants as unit vectors: an odd figure lies far from every class, but towards its own.

    One more coordinate, a few spreads long, keeps the middle between the classes apart from them.
    """
    lifted = np.pad(fisher.project(vectors)[0], [(0, 0), (0, 1)], constant_values=3)
    return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)
