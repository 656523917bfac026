"""Colour and rotation-invariant texture, for each cell of a picture."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cbir_nav.features.colour import block_moments, to_luv
from cbir_nav.features.fpft import Fpft, harmonics

CELL_PX = 4
WINDOW_PX = 12
"""Small windows, pooled, keep a border sharper than a large one and are as steady."""
POOL_CELLS = 1.5
HARMONICS = 4
QUIET = 3e-4
"""A Fourier magnitude that rounding to 8 bits gives. The log would inflate anything below it."""
COLOUR_UNIT = 30.0
"""LUV units that count as much as a factor of e in a texture's contrast."""

_FPFT = Fpft(WINDOW_PX, np.linspace(0.1, 0.42, 5), angles=8, tapered=True)


def cell_features(image: np.ndarray) -> np.ndarray:
    """(rows, columns, features) of a BGR or grey picture whose sides are whole cells."""
    luv = to_luv(image)
    # L + 16 is a power of luminance, so exposure adds a constant here, which FPFT ignores.
    log_lightness = np.log(luv[..., 0] + 16)
    halved = cv2.resize(log_lightness, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine = _texture(log_lightness, CELL_PX)
    coarse = _texture(halved, CELL_PX // 2)[:, :, :3]  # Its other rings repeat the fine ones.
    texture = np.concatenate([fine, coarse], axis=2).reshape(*fine.shape[:2], -1)
    return np.dstack([_pool(texture), *_colour(luv), _speckle(luv[..., 0])])


def _texture(log_lightness: np.ndarray, step: int) -> np.ndarray:
    margin = (WINDOW_PX - step) // 2
    padded = cv2.copyMakeBorder(log_lightness, margin, margin, margin, margin, cv2.BORDER_REFLECT)
    windows = sliding_window_view(padded, (WINDOW_PX, WINDOW_PX))[::step, ::step]
    return harmonics(np.log(_FPFT.polar_spectrum(windows) + QUIET), HARMONICS)


def _colour(luv: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's mean colour, and the log of the colours' spread around it."""
    mean, variance = block_moments(luv, CELL_PX)
    pooled_variance = _pool(variance + mean**2) - _pool(mean) ** 2
    return mean / COLOUR_UNIT, np.log1p(np.sqrt(np.maximum(pooled_variance, 0)))


def _speckle(lightness: np.ndarray) -> np.ndarray:
    """From -1 for dark specks to 1 for light ones, which Fourier magnitudes cannot tell apart."""
    detail = lightness - cv2.GaussianBlur(lightness, (0, 0), 3)
    signed = block_moments(detail * np.abs(detail), CELL_PX)[0]
    energy = block_moments(detail * detail, CELL_PX)[0]
    return _pool(signed) / (_pool(energy) + 0.1)


def _pool(cells: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cells, (0, 0), POOL_CELLS)
