"""Resizing a frame for a stage, where time counts for more than the last bit of smoothness."""

import cv2
import numpy as np


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Halve, then interpolate: nearly as smooth as averaging areas, and several times as fast."""
    return cv2.resize(halved(image, size), size)


def halved(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Halved as often as leaves it at least this width and height."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image
