"""What a detector finds, and the arithmetic of boxes given as rows of x1, y1, x2, y2."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Boxes:
    """Corners (n, 4) in the picture's pixels, scores (n,) and class names, best first."""

    corners: np.ndarray
    scores: np.ndarray
    labels: list[str]


def from_centres(boxes: np.ndarray) -> np.ndarray:
    """Corners, from rows of centre x, centre y, width and height."""
    return np.concatenate([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def clipped(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The part of each box that is in a picture of this width and height."""
    return np.clip(boxes, 0, (*size, *size))


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union (n, m) of every pair."""
    shared = _intersections(a, b)
    return shared / np.maximum(sizes(a).prod(1)[:, None] + sizes(b).prod(1) - shared, 1e-9)


def shares_inside(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How much (n, m) of each box of `a` lies in each box of `b`."""
    return _intersections(a, b) / np.maximum(sizes(a).prod(1)[:, None], 1e-9)


def non_maximum_suppression(clashes: np.ndarray, scores: np.ndarray) -> list[int]:
    """Non-maximum suppression: the rows, best first, that clash (n, n) with no better one kept."""
    free, kept = np.ones(len(scores), bool), []
    for row in np.argsort(-scores, kind="stable").tolist():
        if free[row]:
            kept.append(row)
            free &= ~clashes[row]
    return kept


def _intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return np.maximum(sides, 0).prod(2)
