"""Wold's three parts of a texture, read from its power spectrum.

The periodic part is the spectrum's peaks, the directional part its ridges, and the random part
what an autoregressive model can and cannot predict. Reading them along turned axes gives the
features of the turned picture, with none of the blur that resampling it would bring.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

WINDOW_PX = 64
MAX_WINDOWS = 8
"""Along each side."""
TURNS = 12
"""In half a circle, after which a spectrum repeats."""
PEAK = 3.0
"""A harmonic stands this many times above the spectrum around it."""
SCALES_PX = (1, 2, 4, 8)

_CYCLES = np.fft.fftshift(np.fft.fftfreq(WINDOW_PX))
_FREQUENCIES = (_CYCLES + 1j * _CYCLES[:, None]).ravel()
_RADII, _ANGLES = np.abs(_FREQUENCIES), np.pi * np.arange(TURNS) / TURNS
_TAPER = np.outer(*[np.sin(np.pi * (np.arange(WINDOW_PX) + 0.5) / WINDOW_PX)] * 2).astype("f")
# Smooth bands an octave apart, and sectors, so that no peak jumps from one bin to the next.
_OCTAVES = np.log2(np.maximum(_RADII, 1e-6) / np.array([[0.3], [0.15], [0.075], [0.0375]]))
_BANDS = (np.maximum(1 - np.abs(_OCTAVES), 0) * (_RADII < 0.5)).astype("f")
_SECTORS = (np.cos(np.angle(_FREQUENCIES) - _ANGLES[:, None]) ** 24).astype("f")

# A pixel is predicted from four pairs of opposite neighbours. Taking a pair's sum multiplies the
# spectrum by a cosine, so the sums' covariances are sums over the spectrum.
_NEIGHBOURS = np.outer(np.exp(1j * _ANGLES), [0, 1, 1 + 1j, 1j, -1 + 1j])
_PAIRS = np.cos(
    2 * np.pi * np.multiply.outer(SCALES_PX, (_NEIGHBOURS[..., None] * _FREQUENCIES.conj()).real)
).astype("f")
_BLURS = (np.exp(-0.5 * (np.pi * np.outer(SCALES_PX, _RADII)) ** 2) * (_RADII < 0.5)).astype("f")


def describe_texture(grey: np.ndarray) -> np.ndarray:
    """(TURNS, features) float32: a row for each turn of an 8-bit picture, the first upright."""
    power = _power_spectrum(grey)
    parts = (
        np.tile([*_periodicity(power), *_noise_shape(grey)], (TURNS, 1)),
        _directionality(power.ravel()),
        _randomness(power.ravel()),
    )
    return np.hstack(parts).astype(np.float32)


def _power_spectrum(grey: np.ndarray) -> np.ndarray:
    """The mean over windows across the picture, above the floor that rounding to 8 bits gives."""
    padded = np.pad(grey, [(0, max(0, WINDOW_PX - side)) for side in grey.shape], "symmetric")
    down, across = (max(WINDOW_PX // 2, (n - WINDOW_PX) // (MAX_WINDOWS - 1)) for n in grey.shape)
    windows = sliding_window_view(padded, _TAPER.shape)[::down, ::across].astype(np.float32)
    windows = (windows - windows.mean(axis=(2, 3), keepdims=True)) * _TAPER
    power = (np.abs(np.fft.fft2(windows)) ** 2).mean(axis=(0, 1)) / np.sum(_TAPER**2)
    return np.fft.fftshift(power + 1 / 12).astype(np.float32)


def _periodicity(power: np.ndarray) -> np.ndarray:
    """The share of each band's energy that is in harmonic peaks."""
    # A little blur, or the chance peaks of a single window would count.
    steady = cv2.GaussianBlur(power, (0, 0), 0.8)
    around = np.exp(cv2.GaussianBlur(np.log(steady), (0, 0), 3))
    return _BANDS @ np.maximum(steady - PEAK * around, 0).ravel() / (_BANDS @ steady.ravel())


def _directionality(power: np.ndarray) -> np.ndarray:
    """How each band's energy is shared among directions."""
    energies = (_BANDS * power) @ _SECTORS.T
    shares = np.sqrt(energies / energies.sum(axis=1, keepdims=True))
    return np.stack([np.roll(shares, -turn, axis=1).ravel() for turn in range(TURNS)])


def _randomness(power: np.ndarray) -> np.ndarray:
    """At each scale, the autoregression's weights and the log of the error that it leaves."""
    covariances = (_PAIRS * (_BLURS * power)[:, None, None]) @ _PAIRS.swapaxes(2, 3) / len(power)
    own, shared, among = covariances[..., 0, 0], covariances[..., 1:, 0], covariances[..., 1:, 1:]
    # Neighbours are much alike, and without the ridge noise would decide between them.
    ridged = among + 0.01 * own[..., None, None] * np.eye(4)
    weights = np.linalg.solve(ridged, shared[..., None])[..., 0]
    errors = np.log(own - (weights * shared).sum(axis=2))
    return 0.5 * np.hstack([*weights, errors.T])


def _noise_shape(grey: np.ndarray) -> list[float]:
    """How lopsided and how spiky the detail is. A spectrum cannot tell specks from holes."""
    levels, shape = grey.astype(np.float32), []
    for sigma_px in (1, 2, 5):
        detail = levels - cv2.GaussianBlur(levels, (0, 0), sigma_px)
        size, energy = np.abs(detail), np.mean(detail * detail) + 1
        shape += [2 * np.mean(detail * size) / energy, 5 * size.mean() / np.sqrt(energy)]
    return shape
