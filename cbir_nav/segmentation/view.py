"""A frame through a small ideal lens, in which flat ground moves by a homography."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.sources.pictures.resizing import resized

_VIEW_PIXELS = 110_000
_WIDEST_TANGENT = 1.2
_BLOCK_PX = 7  # At half size.
_MIN_STRENGTH = 3e-5  # A slope of about 0.7 grey levels a pixel, in both directions.
_GROUND_CORNERS, _OTHER_CORNERS = 90, 50


@dataclass(frozen=True, eq=False)
class View:
    grey: np.ndarray
    camera: Camera
    mount: Mount

    def corners(self, ground: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (n, 2) to follow on the near ground, and on whatever else stands still.

        `ground` and `moving` are probabilities over this view, at any size.
        """
        half = cv2.pyrDown(self.grey)
        rows, columns = (side // _BLOCK_PX for side in half.shape)
        strength = cv2.cornerMinEigenVal(half, 3)[: rows * _BLOCK_PX, : columns * _BLOCK_PX]
        blocks = strength.reshape(rows, _BLOCK_PX, columns, _BLOCK_PX).swapaxes(1, 2)
        blocks = blocks.reshape(rows * columns, -1)
        down, across = np.divmod(blocks.argmax(1), _BLOCK_PX)
        row, column = np.divmod(np.arange(rows * columns), columns)
        pixels = 2 * np.column_stack([column * _BLOCK_PX + across, row * _BLOCK_PX + down])

        def under(shares: np.ndarray) -> np.ndarray:
            x, y = (pixels * shares.shape[::-1] // self.camera.size).T
            return shares[y, x]

        strengths = blocks.max(1) * self.camera.contains(pixels, 4) * (under(moving) < 0.3)
        remoteness = self.remoteness(pixels)
        near = remoteness < max(4 * self.mount.height_m, 2.5 * remoteness.min())
        on_ground = near & (under(ground) > 0.5)
        return (
            _spread(pixels[on_ground & (strengths > _MIN_STRENGTH)], _GROUND_CORNERS),
            _spread(pixels[~on_ground & (strengths > 10 * _MIN_STRENGTH)], _OTHER_CORNERS),
        )

    def remoteness(self, pixels: np.ndarray) -> np.ndarray:
        """The range of ground pixels, counting sideways double: the road may be beside the path."""
        x, y = self.mount.ground_points(self.camera, pixels).T
        return np.nan_to_num(np.hypot(x, 2 * y), nan=np.inf)


def ideal_view(grey: np.ndarray, camera: Camera, mount: Mount) -> View:
    ideal, source, _ = _ideal_lens(camera)
    return View(idealized(resized(grey, source.size), camera), ideal, mount)


def idealized(image: np.ndarray, camera: Camera) -> np.ndarray:
    """A map of that camera's whole picture, at any size, as one of its ideal view."""
    _, source, pixels = _ideal_lens(camera)
    if pixels is None:
        return image
    return cv2.remap(cv2.resize(image, source.size), pixels, None, cv2.INTER_LINEAR)


@lru_cache(4)
def _ideal_lens(camera: Camera) -> tuple[Camera, Camera, np.ndarray | None]:
    """The ideal lens, the real one at a like scale, and where the one's pixels are in the other."""
    limits = 2 * _WIDEST_TANGENT * camera.fx, 2 * _WIDEST_TANGENT * camera.fy
    width, height = np.minimum(camera.size, limits)
    scale = min(math.sqrt(_VIEW_PIXELS / (width * height)), 1)
    source = camera.resized(*(max(round(side * scale), 16) for side in camera.size))
    if camera.lens == "pinhole" and not any(camera.distortion) and (width, height) == camera.size:
        return source, source, None
    size = max(round(width * scale), 16), max(round(height * scale), 16)
    ideal = Camera.pinhole(*size, source.focal)
    pixels = source.project(ideal.rays(np.dstack(np.meshgrid(*map(np.arange, size)))))
    return ideal, source, np.nan_to_num(pixels, nan=-1).astype(np.float32)


def _spread(pixels: np.ndarray, count: int) -> np.ndarray:
    chosen = np.linspace(0, len(pixels) - 1, min(count, len(pixels))).astype(int)
    return pixels[chosen].astype(np.float32)
