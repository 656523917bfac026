"""A test of a tilt against the ground in the picture: none of that lies above the horizon."""

from functools import lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount

_GRID = (64, 48)
_BAND_DEG = (4.0, 9.0)  # Above the horizon. A hill may rise to its lower edge.
_MAX_SHARE = 0.25


def ground_above_horizon(ground: np.ndarray, camera: Camera, mount: Mount) -> bool:
    """Whether the camera must point lower than `mount` says.

    `ground` is the probability of ground over the camera's picture, at any size.
    """
    is_ground = cv2.resize(ground, _GRID, interpolation=cv2.INTER_NEAREST) > 0.5
    elevations = np.degrees(np.arcsin(np.clip(_rays(camera) @ mount.up, -1, 1)))
    band = is_ground[(elevations > _BAND_DEG[0]) & (elevations < _BAND_DEG[1])]
    return bool(band.sum() > _MAX_SHARE * max(band.size, _GRID[0]))


@lru_cache(2)
def _rays(camera: Camera) -> np.ndarray:
    return camera.resized(*_GRID).rays(np.dstack(np.meshgrid(*map(np.arange, _GRID))))
