"""Photobook's textures: Wold's periodic, directional and random parts, at any rotation."""

from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.features.wold import describe_texture
from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.scans import nearest, spread, squared_distances

_SHORTLIST = 5000


class Texture(Method):
    """A description has a row for each turn of the picture. The tables hold only the first."""

    max_side = 1024

    def describe(self, image: np.ndarray) -> np.ndarray:
        return describe_texture(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        rows = ((description[0], description.mean(axis=0)) for description in descriptions)
        both = np.fromiter(rows, (np.float32, (2, descriptions[0].shape[1])), len(descriptions))
        return {"upright": both[:, 0].copy(), "averaged": both[:, 1].copy()}

    def distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        rough = squared_distances(tables["averaged"], query.mean(axis=0), rows)
        kept = nearest(rough, self.shortlist_size(_SHORTLIST))
        fine = [squared_distances(tables["upright"], turn, rows[kept]) for turn in query]
        return spread(np.min(fine, axis=0), kept, len(rows))
