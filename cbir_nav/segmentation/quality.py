"""Whether a picture shows enough to clear ground by. A network is sure of itself on anything."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from cbir_nav.sources.pictures.resizing import resized

_PIXELS = 110_000
_BLOCK_PX = 8
_DARK, _WHITE = 12, 252
_MIN_BRIGHTEST, _MIN_SPREAD = 24, 12
_MAX_NOISE_SHARE, _HARMLESS_NOISE = 0.12, 3
_MIN_SHARPNESS = 0.22
_MIN_TEXTURE = 0.2  # Grey levels. Smooth concrete has 0.3 or more, and a finger about 0.1.
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)


class Quality(NamedTuple):
    """The maps are coarse float32 ones over the picture, of 0 and 1."""

    fault: str
    """What is wrong with the whole picture, if anything."""
    blind: np.ndarray
    """Large patches that show nothing."""
    bands: np.ndarray
    """Narrow upright ones. Each may be a strap or a plain post, but is not ground."""


def inspect(grey: np.ndarray) -> Quality:
    scale = min(math.sqrt(_PIXELS / grey.size), 1)
    blocks = [max(round(side * scale / _BLOCK_PX), 2) for side in grey.shape[::-1]]
    small = resized(grey, (blocks[0] * _BLOCK_PX, blocks[1] * _BLOCK_PX))

    def by_block(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, blocks, interpolation=cv2.INTER_AREA)

    def grain(image: np.ndarray) -> np.ndarray:
        """Immerkær's filter passes noise and little else; it multiplies the mean size by 4.8."""
        fine = cv2.sepFilter2D(image, cv2.CV_32F, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
        return by_block(np.abs(fine)) / 4.8

    quarter = cv2.resize(np.float32(small), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    levels, noise = by_block(quarter), grain(small)
    # Averaging sixteen pixels leaves a quarter of a sensor's noise: any more is the scene's own.
    texture, clipped = grain(quarter) - noise / 4, (levels < _DARK) | (levels > _WHITE)
    blind, thin = (clipped | (cv2.blur(texture, size) < _MIN_TEXTURE) for size in ((3, 3), (1, 9)))
    # Only large patches count, and they take their soft edges with them.
    cores = cv2.erode(np.float32(blind), np.ones((5, 5), np.uint8))
    tall = np.ones((len(levels) // 2 | 1, 1), np.uint8)
    bands = cv2.erode(np.float32(thin), tall, borderValue=0)
    return Quality(
        _fault(small, levels, noise),
        cv2.dilate(cores, np.ones((11, 11), np.uint8)),
        cv2.dilate(bands, np.ones((len(tall) + 4, 5), np.uint8)),
    )


def _fault(small: np.ndarray, levels: np.ndarray, noise: np.ndarray) -> str:
    darkest, brightest = _ranked(levels, 0.02), _ranked(levels, 0.98)
    if brightest < _MIN_BRIGHTEST:
        return "too dark"
    if brightest - darkest < _MIN_SPREAD:
        return "blank or covered"
    if _ranked(noise, 0.2) > max(_MAX_NOISE_SHARE * levels.std(), _HARMLESS_NOISE):
        return "too noisy"
    return "too blurred" if _sharpness(small) < _MIN_SHARPNESS else ""


def _ranked(values: np.ndarray, share: float) -> float:
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def _sharpness(small: np.ndarray) -> float:
    """The share of the strong edges' slope that more blur takes away, in the worse direction."""
    shares = []
    for kernel, order, lines in ((7, 1), (1, 0), np.s_[::3]), ((1, 7), (0, 1), np.s_[:, ::3]):
        slopes = np.float32(cv2.Sobel(small, cv2.CV_16S, *order)[lines])  # A third is plenty.
        sharp, soft = (cv2.norm(s * s, cv2.NORM_L2) for s in (slopes, cv2.blur(slopes, kernel)))
        shares.append(1 - math.sqrt(soft / max(sharp, 1e-9)))
    return min(shares)
