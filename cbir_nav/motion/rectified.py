"""A frame through a small ideal pinhole lens, in which flat ground moves by a homography."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.sources.pictures.resizing import resized

_PIXELS = 110_000
_WIDEST_TANGENT = 1.2
_MIN_SIDE_PX = 32


@dataclass(frozen=True, eq=False)
class RectifiedFrame:
    """A grey picture of at most about 110,000 pixels, with no distortion."""

    grey: np.ndarray
    """(rows, columns) uint8."""
    camera: Camera
    mount: Mount

    def remoteness(self, pixels: np.ndarray) -> np.ndarray:
        """Metres (n,) to the ground under pixels (n, 2); infinite above the horizon.

        Sideways counts double, since what is beside the path may be a road or a wall. All that
        is within the camera's height of its foot is equally near.
        """
        x, y = self.mount.ground_points(self.camera, pixels).T
        metres = np.maximum(np.hypot(x, 2 * y), self.mount.height_m)
        return np.nan_to_num(metres, nan=np.inf, posinf=np.inf)


def rectify(grey: np.ndarray, camera: Camera, mount: Mount) -> RectifiedFrame:
    ideal, source, _ = _ideal_lens(camera)
    # A black margin would be the strongest edge, and never move: optical flow would hold to it.
    picture = rectify_map(resized(grey, source.size), camera, cv2.BORDER_REPLICATE)
    return RectifiedFrame(picture, ideal, mount)


def rectify_map(image: np.ndarray, camera: Camera, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """A map over that camera's whole picture, at any size, as a map over the rectified one."""
    _, source, pixels = _ideal_lens(camera)
    if pixels is None:
        return image
    return cv2.remap(cv2.resize(image, source.size), pixels, None, cv2.INTER_LINEAR, None, border)


def values_at(image: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """The values (n,) under a camera's pixels (n, 2) of a map over its picture, at any size."""
    x, y = (pixels * image.shape[::-1] // camera.size).astype(int).T
    return image[y, x]


@lru_cache(4)
def _ideal_lens(camera: Camera) -> tuple[Camera, Camera, np.ndarray | None]:
    """The ideal lens, the real one at a like scale, and the `cv2.remap` table between them."""
    limits = 2 * _WIDEST_TANGENT * camera.fx, 2 * _WIDEST_TANGENT * camera.fy
    width, height = np.minimum(camera.size, limits)
    scale = min(math.sqrt(_PIXELS / (width * height)), 1)
    source = camera.resized(*(max(round(side * scale), _MIN_SIDE_PX) for side in camera.size))
    if camera.lens == "pinhole" and not any(camera.distortion) and (width, height) == camera.size:
        return source, source, None
    size = max(round(width * scale), _MIN_SIDE_PX), max(round(height * scale), _MIN_SIDE_PX)
    ideal = Camera.pinhole(*size, source.focal)
    pixels = source.project(ideal.rays(np.dstack(np.meshgrid(*map(np.arange, size)))))
    return ideal, source, np.nan_to_num(pixels, nan=-1).astype(np.float32)
