"""Which way is up in a depth image: the normal of the plane at the camera's height below it."""

import math

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.motion.direction import Direction, unit

_GRID = (32, 24)
_NEAR_HEIGHTS = 5.0
_HEIGHT_TOLERANCE = 0.2
_MAX_ERROR_DEG = 55
_MIN_POINTS = 40
_SIGMA_DEG = 0.3


def up_from_depth(depth: np.ndarray, camera: Camera, expected: Mount) -> Direction | None:
    """None unless such a plane is in view. `depth` is in metres along z, at any size."""
    height_m = expected.height_m
    depth = cv2.resize(np.asarray(depth, np.float32), _GRID, interpolation=cv2.INTER_NEAREST_EXACT)
    rays = camera.resized(*_GRID).rays(np.dstack(np.meshgrid(*map(np.arange, _GRID))))
    usable = (depth > 0) & (depth < _NEAR_HEIGHTS * height_m) & (rays[..., 2] > 0.05)
    points = rays * (np.where(usable, depth, np.nan) / rays[..., 2])[..., None]
    normals = np.cross(points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
    points = points[1:-1, 1:-1]
    below = np.abs((normals * points).sum(2) / height_m + 1) < _HEIGHT_TOLERANCE
    below &= normals @ expected.up > math.cos(math.radians(_MAX_ERROR_DEG))
    if below.sum() < _MIN_POINTS:
        return None
    points, up = points[below], unit(np.median(normals[below], 0))
    for tolerance in 0.08, 0.03, 0.015:
        levels = points @ up / height_m
        inliers = points[np.abs(levels - np.median(levels)) < tolerance]
        if len(inliers) < max(_MIN_POINTS, len(points) / 2):
            return None
        up = unit(np.linalg.lstsq(inliers, -np.ones(len(inliers)), rcond=None)[0])
    return Direction.of(up, _SIGMA_DEG)
