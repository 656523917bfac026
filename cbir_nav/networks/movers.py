"""Our own small detector of what can move. It is quick enough to look at every frame."""

import math
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.networks.boxes import (
    Boxes,
    clipped,
    non_maximum_suppression,
    overlaps,
    shares_inside,
    sizes,
)
from cbir_nav.networks.runtime import Network
from cbir_nav.sources.pictures.resizing import resized

MODEL = Path(__file__).parent / "data" / "movers.onnx"

KINDS = ("person", "bicycle", "motorcycle", "dog", "motor vehicle")
MOTOR_VEHICLES = ("car", "truck", "bus")
LABELS = (*KINDS[:-1], *MOTOR_VEHICLES)
"""A van that is half car and half truck is still surely a vehicle, so those share one score."""
STRIDES = (8, 16, 32)
"""Each cell of these grids gives the logits of `KINDS` and `MOTOR_VEHICLES`, then four reaches."""
REACH_CELLS = 3.0
"""A reach is the logarithm of the distance from the cell to an edge, in this many cells."""

_CELLS = 108  # Of 32 pixels: 384×288.
_MOST_CANDIDATES = 1000


class MoverDetector:
    """Finds people, cycles, dogs and motor vehicles. A score is about the chance of a true box."""

    def __init__(self, path: Path = MODEL) -> None:
        self.labels = LABELS
        self._network = Network(path, threads=1)

    def detect(self, image: np.ndarray, min_score: float = 0.5) -> Boxes:
        """What is in a BGR picture."""
        whole = image.shape[1], image.shape[0]
        size = input_size(*whole)
        scores, rest = self._network.run(resized(image, size))
        kinds, cells = np.nonzero(scores >= min_score / 2)
        best = np.argsort(-scores[kinds, cells])[:_MOST_CANDIDATES]
        kinds, cells = kinds[best], cells[best]
        scores, rest, grid = scores[kinds, cells], rest[:, cells].T, cell_grid(*size)[cells]
        reaches = np.exp(rest[:, -4:]) * REACH_CELLS * grid[:, 2:] * (-1, -1, 1, 1)
        corners = (np.tile(grid[:, :2], 2) + reaches) * np.tile(np.divide(whole, size), 2)
        corners = clipped(corners, whole)

        kept = _distinct(corners, scores, kinds, min_score)
        votes = (overlaps(corners[kept], corners) > 0.6) & (kinds[kept, None] == kinds)
        votes[range(len(kept)), kept] = True
        votes = votes * scores**2
        votes /= votes.sum(1, keepdims=True)
        names = kinds[kept] + (kinds[kept] == len(KINDS) - 1) * (votes @ rest[:, :-4]).argmax(1)
        return Boxes(votes @ corners, scores[kept], [LABELS[index] for index in names])


def _distinct(
    corners: np.ndarray, scores: np.ndarray, kinds: np.ndarray, min_score: float
) -> np.ndarray:
    """The rows, best first, that stand for one thing each."""
    rectangles = np.hstack([corners[:, :2], sizes(corners)])
    rows = np.array(cv2.dnn.NMSBoxesBatched(rectangles, scores, kinds, min_score, 0.5), int)
    shared, alike = overlaps(corners[rows], corners[rows]), kinds[rows, None] == kinds[rows]
    # A box round a part of a thing, such as its legs, is no second thing.
    parts = (shares_inside(corners[rows], corners[rows]).T > 0.85) & (shared > 0.25)
    return rows[non_maximum_suppression((alike & parts) | (shared > 0.8), scores[rows])]


def input_size(width: int, height: int) -> tuple[int, int]:
    """About the same number of whole cells, whatever the picture's shape."""
    rows = min(max(round(math.sqrt(_CELLS * height / width)), 4), _CELLS // 4)
    return STRIDES[-1] * round(_CELLS / rows), STRIDES[-1] * rows


@lru_cache(maxsize=4)
def cell_grid(width: int, height: int) -> np.ndarray:
    """The x and y of the middle of every cell, and its side, in the network's order."""
    return np.concatenate(
        [
            np.column_stack([x.ravel() + 0.5, y.ravel() + 0.5, np.ones(x.size)]) * stride
            for stride in STRIDES
            for y, x in [np.mgrid[: height // stride, : width // stride]]
        ]
    ).astype(np.float32)
