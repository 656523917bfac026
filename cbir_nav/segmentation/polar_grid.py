"""The ground in view as a grid of bearings and rings, and where the picture shows each sample."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount

BEARING_STEP = math.radians(0.5)
"""Clearing rays that are further apart leave marks behind in a Nav2 costmap."""

_NEAREST_M = 0.1
_RING_GROWTH = 0.015
_MIN_RING_GAP_M = 0.02
_ALL_BEARINGS = np.arange(-360, 360) * BEARING_STEP
_OFF_PICTURE = -1e4


class PolarGrid:
    """Arrays over the grid are (bearings, rings), with bearings from right to left."""

    def __init__(self, camera: Camera, mount: Mount, max_range_m: float) -> None:
        self.camera, self.mount, self.max_range_m = camera, mount, max_range_m
        self.rings = _rings(max_range_m)
        self.gaps_m = np.float32(np.gradient(self.rings))
        self.first_bearing, stop = _bearings_in_view(camera, mount)
        self.bearings = _ALL_BEARINGS[self.first_bearing : stop]
        self.directions = np.stack([np.cos(self.bearings), np.sin(self.bearings)], -1)
        # NumPy is slow along a short last axis, so each coordinate is a plane of its own here.
        self.points = cv2.merge([*(self.directions.T[..., None] * self.rings).astype(np.float32)])
        camera_from_ground = mount.ground_from_camera.inverse()
        along = camera_from_ground.rotation[:, :2] @ self.directions.T
        planes = along[..., None] * self.rings + camera_from_ground.translation[:, None, None]
        self.in_camera = np.moveaxis(planes, 0, -1)
        pixels = camera.project(self.in_camera)
        self.visible = camera.contains(pixels)
        self.nearest_visible_m = self.first_range(self.visible)
        """Along each bearing, how far away the nearest ground in the picture is."""
        off_picture = np.full(pixels.shape, _OFF_PICTURE, np.float32)
        self._pixels = cv2.copyTo(np.float32(pixels), self.visible.view(np.uint8), off_picture)
        self._pixels_at: dict[tuple[int, ...], np.ndarray] = {}

    @property
    def is_circle(self) -> bool:
        return len(self.bearings) == len(_ALL_BEARINGS)

    def sample(self, image: np.ndarray, *, nearest: bool = False) -> np.ndarray:
        """The values under each sample of a float32 map of the whole view, at any size."""
        size = image.shape[1::-1]
        if size not in self._pixels_at:
            x, y = np.divide(size, self.camera.size)
            scaling = np.array([[x, 0, x / 2 - 0.5], [0, y, y / 2 - 0.5]])
            self._pixels_at[size] = cv2.transform(self._pixels, scaling)
        pixels = self._pixels_at[size]
        method = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
        return cv2.remap(image, pixels, None, method, borderMode=cv2.BORDER_REPLICATE)

    def indices(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fractional bearing and ring indices of ground points (..., 2), as float32."""
        bearing, ring = _polar_indices(points)
        return bearing - np.float32(self.first_bearing), ring

    def to_cartesian(
        self, values: np.ndarray, half: int, cell_m: float, outside: int
    ) -> np.ndarray:
        """Values over the grid, on a square that reaches `half` cells each way from the camera."""
        bearing, ring = _cell_indices(half, cell_m)
        bearing = bearing - np.float32(self.first_bearing)
        return cv2.remap(values, ring, bearing, cv2.INTER_NEAREST, borderValue=outside)

    def bearing_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest bearing to each point (n, 2 or 3), and whether the grid covers the point."""
        index = np.rint(self.indices(points)[0]).astype(int)
        nearest = np.clip(index, 0, len(self.bearings) - 1)
        return nearest, index == nearest

    def nearest_of(self, points: np.ndarray, radii_m: np.ndarray | float = 0.0) -> np.ndarray:
        """Along each bearing, the range of the nearest of the discs (n, 2 or 3) it crosses."""
        nearest = np.full(len(self.bearings), np.inf)
        if not len(points):
            return nearest
        ranges = np.hypot(points[:, 0], points[:, 1])
        reach = np.arctan2(radii_m, ranges) / BEARING_STEP
        middle = self.indices(points)[0]
        first = np.maximum(np.rint(middle - reach), 0).astype(int)
        counts = np.maximum(np.minimum(np.rint(middle + reach) + 1, len(self.bearings)) - first, 0)
        owners = np.repeat(np.arange(len(points)), counts.astype(int))
        offsets = np.arange(len(owners)) - (np.cumsum(counts) - counts).astype(int)[owners]
        np.minimum.at(nearest, first[owners] + offsets, ranges[owners])
        return nearest

    def first_range(self, mask: np.ndarray) -> np.ndarray:
        """Along each bearing, the range of the first true sample; infinite if there is none."""
        first = mask.argmax(1)
        return np.where(mask[np.arange(len(mask)), first], self.rings[first], np.inf)


def _polar_indices(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fractional indices into all bearings, and into the rings."""
    x, y = (-np.asarray(points[..., axis], np.float32) for axis in range(2))
    if x.size == 0:
        return x, y
    # Right to a hundredth of a degree, and forty times as quick as NumPy's arctangent.
    ranges, angles = (part.reshape(x.shape) for part in cv2.cartToPolar(x, y))
    return angles / np.float32(BEARING_STEP), _ring_index(ranges)


@lru_cache(2)
def _cell_indices(half: int, cell_m: float) -> tuple[np.ndarray, np.ndarray]:
    centres = (np.arange(-half, half) + 0.5) * cell_m
    return _polar_indices(np.dstack(np.meshgrid(centres, centres)))


def _ring_index(range_m: np.ndarray) -> np.ndarray:
    """Rings start `_MIN_RING_GAP_M` apart and spread with range, as pixels do."""
    growth = np.maximum((range_m - _NEAREST_M) * (_RING_GROWTH / _MIN_RING_GAP_M), -0.5)
    return np.log(1 + growth) / _RING_GROWTH


@lru_cache(4)
def _rings(max_range_m: float) -> np.ndarray:
    indices = np.arange(math.ceil(_ring_index(np.array(max_range_m))))
    return _NEAREST_M + np.expm1(indices * _RING_GROWTH) * (_MIN_RING_GAP_M / _RING_GROWTH)


@cache
def _downward_rays() -> np.ndarray:
    """Lines of sight (3, n) in the ground frame: on every bearing, at each of a few depressions."""
    ranges = 1 / np.tan(np.radians([[1], [10], [20], [35], [50], [65], [80]]))
    x, y = ranges * np.cos(_ALL_BEARINGS), ranges * np.sin(_ALL_BEARINGS)
    return np.reshape([x, y, -np.ones_like(x)], (3, -1))


def _bearings_in_view(camera: Camera, mount: Mount) -> tuple[int, int]:
    """The start and stop of those on which some ground shows; straight ahead if none does."""
    rays = mount.ground_from_camera.rotation.T @ _downward_rays()
    pixels = camera.project(rays.T).reshape(-1, len(_ALL_BEARINGS), 2)
    seen = np.flatnonzero(camera.contains(pixels).any(0))
    return (int(seen[0]), int(seen[-1]) + 1) if len(seen) > 1 else (359, 362)
