"""Whether the extent of the ground in a picture fits a tilt: no ground lies above the horizon."""

import enum
from functools import lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount

_GRID = (64, 48)
_ABOVE_DEG, _BELOW_DEG = (4.0, 9.0), 10.0
"""Ground may rise this far above the horizon, as a hill does, and must come this near to it."""
_MAX_SHARE_ABOVE, _MIN_SHARE_BELOW = 0.25, 0.04


class Horizon(enum.Enum):
    FITS = enum.auto()
    """The ground reaches up to the horizon, or to the top of a picture that ends below it."""
    CONFLICTS = enum.auto()
    SILENT = enum.auto()


def check_horizon(ground: np.ndarray, camera: Camera, mount: Mount) -> Horizon:
    """`ground` is the probability of ground over the camera's picture, at any size."""
    is_ground = cv2.resize(ground, _GRID, interpolation=cv2.INTER_NEAREST) > 0.5
    elevations = np.degrees(np.arcsin(np.clip(_rays(camera) @ mount.up, -1, 1)))
    above = is_ground[(elevations > _ABOVE_DEG[0]) & (elevations < _ABOVE_DEG[1])]
    if above.sum() > _MAX_SHARE_ABOVE * max(above.size, _GRID[0]):
        return Horizon.CONFLICTS
    top_deg = min(elevations.max(), 0)
    below = is_ground[(elevations <= top_deg) & (elevations > top_deg - _BELOW_DEG)]
    return Horizon.FITS if below.sum() > _MIN_SHARE_BELOW * below.size else Horizon.SILENT


@lru_cache(2)
def _rays(camera: Camera) -> np.ndarray:
    return camera.resized(*_GRID).rays(np.dstack(np.meshgrid(*map(np.arange, _GRID))))
