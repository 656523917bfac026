"""2D-3D correspondences between a frame and the map."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_nav.store.map_records import MapPoints


@dataclass(frozen=True, eq=False)
class Correspondences:
    """2D-3D correspondences: pixels (n, 2), their sigmas (n,) in pixels, and n map points."""

    pixels: np.ndarray
    sigmas: np.ndarray
    points: MapPoints

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, which: Any) -> Correspondences:
        return Correspondences(self.pixels[which], self.sigmas[which], self.points[which])
