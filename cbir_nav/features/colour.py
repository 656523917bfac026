"""Colour in CIE LUV, where Euclidean distance is close to the difference that a person sees."""

import cv2
import numpy as np

# Decoding sRGB's gamma by table is exact for 8 bits, and is most of the conversion's work.
_ENCODED = np.arange(256) / 255
_LINEAR = np.where(
    _ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4
).astype(np.float32)


def to_luv(image: np.ndarray) -> np.ndarray:
    """An 8-bit BGR or grey picture as (h, w, 3) float32 in CIE units: L runs from 0 to 100."""
    bgr = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    return cv2.cvtColor(cv2.LUT(bgr, _LINEAR), cv2.COLOR_LBGR2Luv)


def block_moments(channels: np.ndarray, side: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each channel in each whole `side`×`side` block of a picture."""
    rows, columns = channels.shape[0] // side, channels.shape[1] // side
    whole = channels[: rows * side, : columns * side]
    mean = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
    mean_square = cv2.resize(whole * whole, (columns, rows), interpolation=cv2.INTER_AREA)
    return mean, np.maximum(mean_square - mean * mean, 0)
