"""A picture's coarse colour layout, matched however the query is shifted, scaled or turned."""

import functools
import itertools

import cv2
import numpy as np

from cbir_nav.retrieval.sketching.whassupp import to_yiq

GRID = 10
_FINE = 4 * GRID
_GAINS = np.array(
    [1, 2, 2], np.float32
)  # People remember a colour's hue better than its lightness.
_PAPER_WEIGHT = 0.2
_PLAINEST = 100
_BATCH = 1024


def colour_layout(yiq: np.ndarray) -> np.ndarray:
    """The mean colour of each cell, as signed bytes."""
    cells = _centred(cv2.resize(_blurred(yiq, 1), (GRID, GRID), interpolation=cv2.INTER_LINEAR))
    return cells.round().clip(-127, 127).astype(np.int8).ravel()


def variety(cells: np.ndarray) -> float:
    """A layout's variance, by which its mean squared error is normalized."""
    return float(cells.reshape(-1, 3).var(axis=0).sum()) + _PLAINEST


class LayoutQuery:
    """What the stored layout would be under each of some hundreds of distortions."""

    def __init__(self, image: np.ndarray) -> None:
        small = cv2.resize(image, (_FINE, _FINE), interpolation=cv2.INTER_AREA)
        # Pure white may be paper that was left unpainted.
        trust = np.where(small.min(axis=2) >= 253, _PAPER_WEIGHT, 1).astype(np.float32)
        colours, weights, penalties = [], [], []
        for scale, (points, penalty) in _distortions(image.shape[1] / image.shape[0]).items():
            source = _centred(_blurred(to_yiq(small), scale))
            colours.append(
                cv2.remap(source, points, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            )
            weights.append(cv2.remap(trust, points, None, cv2.INTER_LINEAR))
            penalties.append(penalty)
        seen, weight = np.concatenate(colours), np.concatenate(weights)
        overlap = np.count_nonzero(weight, axis=1) / GRID**2
        seen, weight = seen[overlap > 0.15], weight[overlap > 0.15]
        weight /= weight.sum(axis=1, keepdims=True)
        factor = np.concatenate(penalties)[overlap > 0.15]
        weighted = weight[..., None] * seen
        energy = np.einsum("ijk,ijk->i", weighted, seen)
        # A plain part of the query fits many pictures, so errors count against its own variety.
        variety = energy - ((weight[:, None] @ seen) ** 2).sum(axis=(1, 2)) + _PLAINEST
        terms = np.column_stack([-2 * weighted.reshape(len(seen), -1), weight, energy])
        self._terms = (terms * (factor / variety)[:, None]).astype(np.float32)

    def distances(self, layouts: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The relative squared error of each row under the distortion that suits it best."""
        errors = []
        for batch in np.split(rows, range(_BATCH, len(rows), _BATCH)):
            known = layouts[batch].astype(np.float32)
            squares = (known * known).reshape(len(batch), -1, 3) @ np.ones(3, np.float32)
            factors = np.hstack([known, squares, np.ones((len(batch), 1), np.float32)])
            errors.append((factors @ self._terms.T).min(axis=1))
        return np.maximum(np.concatenate(errors), 0)


def _centred(yiq: np.ndarray) -> np.ndarray:
    return (yiq - np.array([128, 0, 0], np.float32)) * _GAINS * 0.7


def _blurred(yiq: np.ndarray, scale: float) -> np.ndarray:
    """Smooth enough that a distortion between two of those tried still matches."""
    fine = cv2.resize(yiq, (_FINE, _FINE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(fine, (0, 0), 0.45 * scale * _FINE / GRID)


@functools.lru_cache(maxsize=8)
def _distortions(aspect: float) -> dict[float, tuple[np.ndarray, np.ndarray]]:
    """By scale: where each cell falls in the query, and a factor that favours mild distortions."""
    cells = (np.indices((GRID, GRID))[::-1].reshape(2, -1) + 0.5) / GRID - 0.5
    plane = aspect * cells[0] + 1j * cells[1]
    steps = np.linspace(-0.5, 0.5, 15)
    result = {}
    for octave in (-0.5, -0.25, 0, 0.25, 0.5, 0.75, 1):
        tried = np.array(list(itertools.product(np.linspace(-1, 1, 9), steps, steps)))
        severity = abs(octave) + np.abs(tried[:, 0]) + 2 * np.hypot(tried[:, 1], tried[:, 2])
        turn, across, down = tried[severity <= 1.2].T[..., None]
        moved = plane * 2**octave * np.exp(1j * turn * np.pi / 4)
        moved += (across + 1j * down) * max(aspect, 1)
        points = np.dstack([moved.real / aspect, moved.imag])
        pixels = ((points + 0.5) * _FINE - 0.5).astype(np.float32)
        result[2**octave] = pixels, 1 + severity[severity <= 1.2]
    return result
