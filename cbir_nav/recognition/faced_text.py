"""Of all the text in a picture, the piece that someone who points the camera means."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from cbir_nav.networks.boxes import shares_inside
from cbir_nav.recognition.labels import SIGNS
from cbir_nav.recognition.result import Detection, SeenObject

_LEAST_SCORE = 0.8
_LEAST_LETTERS = 3
_BEARERS = "bus", "train", *SIGNS
_FACED_SHARE = 0.1  # Of the picture's width, to either side of its middle.
_LINE_GAP = 1.2  # Of a line's height.


def faced_text(
    lines: Sequence[Detection], objects: Sequence[SeenObject], size: tuple[int, int]
) -> list[Detection]:
    """The lines on the bus or sign that is faced, or else the block that is nearest the middle."""
    lines = [line for line in lines if _is_whole(line, size[0])]
    if not lines:
        return []
    boxes, middle = np.array([line.box for line in lines]), np.divide(size, 2)
    bearers = np.reshape([seen.box for seen in objects if seen.label in _BEARERS], (-1, 4))
    faced = bearers[_gaps(bearers, middle)[:, 0] < _FACED_SHARE * size[0]]
    chosen = (shares_inside(boxes, faced) > 0.6).any(1)
    if not chosen.any():
        heights = boxes[:, 3] - boxes[:, 1]
        gaps = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:])
        _, blocks = connected_components(
            gaps.max(2) < _LINE_GAP * np.minimum.outer(heights, heights)
        )
        chosen = blocks == blocks[np.hypot(*_gaps(boxes, middle).T).argmin()]
    return [lines[index] for index in np.flatnonzero(chosen)]


def _is_whole(line: Detection, width: int) -> bool:
    """Not doubtful, not cut by the picture's side, and a word or a number."""
    signs = [sign for sign in line.text or "" if sign.isalnum()]
    # One character of Chinese or Japanese is a word.
    means = len(signs) >= _LEAST_LETTERS or any(s.isdigit() or s >= "\u3040" for s in signs)
    return means and line.score >= _LEAST_SCORE and line.box[0] > 1 and line.box[2] < width - 1


def _gaps(boxes: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Across and down (n, 2), from a point to each box."""
    return np.maximum(boxes[:, :2] - point, point - boxes[:, 2:]).clip(0)
