"""Whether a picture shows enough to clear ground by. A network is sure of itself on anything."""

import math

import cv2
import numpy as np

from cbir_nav.segmentation.network import shrunk

_PIXELS = 110_000
_BLOCK_PX = 8
_DARK, _WHITE = 12, 252
_MIN_BRIGHTEST, _MIN_SPREAD = 24, 12
_MAX_NOISE_SHARE, _HARMLESS_NOISE = 0.12, 3
_MIN_SHARPNESS = 0.22
_MIN_DETAIL = 0.1
_SECOND_DIFFERENCE = np.float32([1, -2, 1])


def inspect(grey: np.ndarray) -> tuple[str, np.ndarray]:
    """The picture's fault, if any, and a coarse float32 map that is 1 where it shows nothing."""
    scale = min(math.sqrt(_PIXELS / grey.size), 1)
    blocks = [max(round(side * scale / _BLOCK_PX), 2) for side in grey.shape[::-1]]
    small = shrunk(grey, (blocks[0] * _BLOCK_PX, blocks[1] * _BLOCK_PX))

    def by_block(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, blocks, interpolation=cv2.INTER_AREA)

    levels = by_block(small)
    # Immerkær's filter passes noise and little else; it multiplies the mean size by 4.8.
    grain = cv2.sepFilter2D(small, cv2.CV_32F, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    noise = by_block(np.abs(grain)) / 4.8
    blind = (levels < _DARK) | (levels > _WHITE) | (noise < _MIN_DETAIL)
    blind = cv2.morphologyEx(np.float32(blind), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    return _fault(small, levels, noise), blind


def _fault(small: np.ndarray, levels: np.ndarray, noise: np.ndarray) -> str:
    darkest, brightest = np.percentile(levels, (2, 98))
    if brightest < _MIN_BRIGHTEST:
        return "too dark"
    if brightest - darkest < _MIN_SPREAD:
        return "blank or covered"
    if np.percentile(noise, 20) > max(_MAX_NOISE_SHARE * levels.std(), _HARMLESS_NOISE):
        return "too noisy"
    return "too blurred" if _sharpness(small) < _MIN_SHARPNESS else ""


def _sharpness(small: np.ndarray) -> float:
    """The share of the strong edges' slope that more blur takes away, in the worse direction."""
    shares = []
    for kernel, order in ((7, 1), (1, 0)), ((1, 7), (0, 1)):
        slopes = cv2.Sobel(small, cv2.CV_32F, *order)
        sharp, soft = (cv2.norm(s * s, cv2.NORM_L2) for s in (slopes, cv2.blur(slopes, kernel)))
        shares.append(1 - math.sqrt(soft / max(sharp, 1e-9)))
    return min(shares)
