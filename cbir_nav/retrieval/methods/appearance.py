"""Photobook's eigenimages, for pictures that each frame one thing alike, such as faces."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.scans import nearest, spread, squared_distances

SIDE_PX = 24
EIGENIMAGES = 64
SAMPLE = 5000
"""The eigenimages are those of at most this many pictures."""
_SHORTLIST = 2000

# Nobody frames two pictures just alike, so a query is also tried a little shifted and zoomed.
_FRAMINGS = [
    np.array([[zoom, 0, x + (1 - zoom) * SIDE_PX / 2], [0, zoom, y + (1 - zoom) * SIDE_PX / 2]])
    for zoom, x, y in itertools.product((1, 0.93, 1.07), (0, -1, 1), (0, -1, 1))
]


class Appearance(Method):
    """A description is a small grey copy."""

    max_side = 128

    def describe(self, image: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return cv2.resize(grey, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        chosen = np.random.default_rng(0).permutation(len(descriptions))[:SAMPLE]
        sample = np.array([_levelled(descriptions[row]) for row in chosen])
        sample -= sample.mean(axis=0)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, : -EIGENIMAGES - 1 : -1].copy()
        weights = (_levelled(description) @ axes for description in descriptions)
        vectors = np.fromiter(weights, (np.float32, EIGENIMAGES), len(descriptions))
        return {"eigenimages": axes, "vectors": vectors}

    def distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        views = [
            _levelled(cv2.warpAffine(side, move, side.shape, borderMode=cv2.BORDER_REPLICATE))
            for side in (query, cv2.flip(query, 1))
            for move in _FRAMINGS
        ]
        points = np.array(views) @ tables["eigenimages"]
        rough = squared_distances(tables["vectors"], points[0], rows)
        kept = nearest(rough, self.shortlist_size(_SHORTLIST))
        fine = [squared_distances(tables["vectors"], point, rows[kept]) for point in points]
        return spread(np.min(fine, axis=0), kept, len(rows))


def _levelled(grey: np.ndarray) -> np.ndarray:
    """A grey picture as a unit vector that exposure and contrast do not change."""
    vector = grey.ravel().astype(np.float32)
    vector -= vector.mean()
    return vector / (np.linalg.norm(vector) + 1)
