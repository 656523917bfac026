"""FPFT: Fourier magnitude, polar coordinates, Fourier magnitude again.

The first magnitude forgets where a pattern lies in its window. In polar coordinates a rotation
is a shift along the angle, which the second magnitude forgets.
"""

import functools

import numpy as np


class Fpft:
    """The transform for square windows of one size, read on rings of given cycles a pixel.

    The spectrum is evaluated at the polar points themselves, in one matrix product. That is
    quicker than an FFT of each small window, and has no error of interpolation.
    """

    def __init__(self, side: int, rings: np.ndarray, angles: int, *, tapered: bool) -> None:
        """A `tapered` window fades out to a circle and ignores its mean, as texture needs."""
        y, x = (np.indices((side, side)).reshape(2, -1) - (side - 1) / 2).astype(float)
        # Half a turn is enough: the other half of a real picture's spectrum mirrors it.
        turns = np.pi * np.arange(angles) / angles
        along = np.outer(x, np.cos(turns)) + np.outer(y, np.sin(turns))
        phases = 2 * np.pi * (rings[:, None] * along[:, None, :]).reshape(side * side, -1)
        waves = np.hstack([np.cos(phases), np.sin(phases)])
        if tapered:
            taper = np.cos(np.pi * np.minimum(np.hypot(x, y) / (side + 1), 0.5)) ** 2
            taper /= taper.sum()
            waves = taper[:, None] * (waves - taper @ waves)
        self._waves = waves.astype(np.float32)
        self._grid = (len(rings), angles)

    def polar_spectrum(self, windows: np.ndarray) -> np.ndarray:
        """The Fourier magnitudes of (..., side, side) windows, as (..., rings, angles)."""
        parts = windows.reshape(-1, len(self._waves)) @ self._waves
        return _magnitude(parts).reshape(*windows.shape[:-2], *self._grid)


def harmonics(cycles: np.ndarray, count: int) -> np.ndarray:
    """The mean, then the first Fourier magnitudes, along a last axis that closes on itself.

    They are the same wherever the cycle starts and whichever way it runs.
    """
    length = cycles.shape[-1]
    parts = cycles.reshape(-1, length) @ _harmonic_waves(length, count)
    result = _magnitude(parts)
    result[:, 0] = parts[:, 0]
    return result.reshape(*cycles.shape[:-1], count)


@functools.cache
def _harmonic_waves(length: int, count: int) -> np.ndarray:
    phases = 2 * np.pi * np.outer(np.arange(length), np.arange(count)) / length
    return (np.hstack([np.cos(phases), np.sin(phases)]) / length).astype(np.float32)


def _magnitude(parts: np.ndarray) -> np.ndarray:
    """The magnitudes of rows that hold real parts and then imaginary parts."""
    squares, half = parts * parts, parts.shape[1] // 2
    return np.sqrt(squares[:, :half] + squares[:, half:])
