"""What a rough painting shares with photographs of its subject.

People paint in brighter and flatter colours than a camera records, so the colours themselves are
far off. The pattern of their contrasts is not, nor are the directions of the outlines. Both are
compared by correlation, with the painting as it is and mirrored.
"""

import cv2
import numpy as np

from cbir_nav.retrieval.scans import compiled
from cbir_nav.retrieval.sketching import edges, layout

_GAINS = np.array([0.5, 1, 1], np.float32)  # Of Y, I and Q: lightness is remembered worst.
_MEAN_REMOVED = 0.7  # The rest of the mean colour still tells a meadow from a desert.
_PLAINEST = 100.0 * layout.GRID**2
_EDGE_GRID = 8
_EDGE_WEIGHT = 1.0
_BORDER_CONTRAST = 40
_MOST_SHADING = 0.05


def is_drawn(image: np.ndarray) -> bool:
    """Whether a BGR picture is flat colours between sharp borders, as no photograph is."""
    small = cv2.resize(image, (128, 96), interpolation=cv2.INTER_AREA)
    around = np.ones((3, 3), np.uint8)
    contrast = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, around).max(axis=2)
    # JPEG leaves ripples beside borders and in the colour, so neither is looked at.
    inside = cv2.dilate(contrast, around) <= _BORDER_CONTRAST
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    shaded = inside & (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, around) > 1)
    return bool(not inside.all() and shaded.sum() < _MOST_SHADING * inside.sum())


def colour_distances(layouts: np.ndarray, painted: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One less the correlation of the `painted` colour layout with each row's: 0 to 2."""
    cells = painted.reshape(layout.GRID, layout.GRID, 3) * _GAINS
    pattern = _unit(cells - _MEAN_REMOVED * cells.mean(axis=(0, 1)), (0, 1, 2))
    # Centring and scaling are symmetric, so the query can take them on in place of every row.
    weights = (pattern - _MEAN_REMOVED * pattern.mean(axis=(0, 1))) * _GAINS
    return 1 - _correlations(layouts, weights.ravel(), weights[:, ::-1].ravel(), rows)


def outline_distances(signatures: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """The same for a stack of edge signatures, weighted to be added to `colour_distances`."""
    known, drawn = _directions(signatures), _directions(painted[None])[0]
    mirrored = np.roll(drawn[:, ::-1, ::-1], 1, axis=-1)
    both = np.column_stack([drawn.ravel(), mirrored.ravel()])
    return _EDGE_WEIGHT * np.maximum(1 - (known.reshape(len(known), -1) @ both).max(axis=1), 0)


def _directions(signatures: np.ndarray) -> np.ndarray:
    """Which directions prevail in each cell. Texture, which runs every way, drops out."""
    step = edges.GRID // _EDGE_GRID
    fine = signatures[..., : edges.ANGLES].astype(np.float32)
    cells = np.sum([fine[:, y::step, x::step] for y in range(step) for x in range(step)], axis=0)
    return _unit(cells - cells.mean(axis=-1, keepdims=True), (1, 2, 3))


def _unit(values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return values / np.sqrt((values * values).sum(axis=axes, keepdims=True) + 1e-6)


@compiled
def _correlations(
    layouts: np.ndarray, plain: np.ndarray, mirrored: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The greater of two products with each row, over the length of that row's own pattern."""
    cells = len(plain) // 3
    y, i, q = np.zeros((3, len(plain)), np.float32)
    y[0::3], i[1::3], q[2::3] = _GAINS
    gains = y + i + q
    result = np.empty(len(rows), np.float32)
    for number, row in enumerate(rows):
        one = other = squares = sum_y = sum_i = sum_q = np.float32(0)
        for k in range(len(plain)):
            value = np.float32(layouts[row, k])
            one += value * plain[k]
            other += value * mirrored[k]
            squares += (value * gains[k]) * (value * gains[k])
            sum_y += value * y[k]
            sum_i += value * i[k]
            sum_q += value * q[k]
        means = (sum_y**2 + sum_i**2 + sum_q**2) / cells
        energy = squares - _MEAN_REMOVED * (2 - _MEAN_REMOVED) * means
        result[number] = max(one, other) / np.sqrt(energy + _PLAINEST)
    return result
