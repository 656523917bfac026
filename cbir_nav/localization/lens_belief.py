"""The distribution of a lens: a Gaussian mixture over the corrections to the stated one.

A stated lens is usually right, and now and then far off in one or two ways. So each component is
one hypothesis, such as "zoomed and nothing else". A right lens then costs no accuracy, a wrong
one is corrected, and what the pictures leave open stays in the covariance.
"""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.jit import compiled
from cbir_nav.localization.intrinsics import (
    CENTRE_X,
    CENTRE_Y,
    CORRECTIONS,
    K1,
    K2,
    PAN,
    READOUT,
    SKEW,
    STRETCH,
    ZOOM,
)


def _spread(sigmas: dict[int, float], correlation: float = 0.0) -> np.ndarray:
    scales = np.array([sigmas.get(index, 0.0) for index in range(CORRECTIONS)])
    return correlation * np.outer(scales, scales) + (1 - correlation) * np.diag(scales**2)


_ZOOM, _CENTRE = _spread({ZOOM: 1}), _spread({CENTRE_X: 1, CENTRE_Y: 1})
_RADIAL = _spread({K1: 1, K2: 0.7}, -0.7)  # The second coefficient mostly tempers the first.
_SHEAR, _READOUT = _spread({SKEW: 1, STRETCH: 0.7, PAN: 1}), _spread({READOUT: 1})

# For each kind of fault, its sizes: a standard deviation, and the chance of that with a lens that
# was calibrated and with one that was not.
_FAULTS = (
    (_ZOOM, ((0, 0.65, 0.4), (0.025, 0.27, 0.4), (0.2, 0.08, 0.2))),
    (_CENTRE, ((0, 0.9, 0.7), (0.015, 0.07, 0.22), (0.12, 0.03, 0.08))),
    (_RADIAL, ((0, 0.82, 0.6), (0.05, 0.14, 0.25), (0.2, 0.04, 0.15))),
    (_SHEAR, ((0, 0.93, 0.9), (0.02, 0.07, 0.1))),
)
# No real lens is quite ideal.
_UNMEASURED = 0.006**2 * _CENTRE + 0.01**2 * _RADIAL + _spread({ZOOM: 0.003, STRETCH: 0.001})
_ROLLING_S, _ROLLING_CHANCE = 0.025, 0.3
# Ways in which a lens changes within a sequence, and their chance from one keyframe to the next.
_CHANGES = (
    (0.015**2 * _ZOOM, 3e-3),
    (0.2**2 * _ZOOM, 1e-3),
    (0.02**2 * _CENTRE, 1e-3),
    (0.02**2 * _SHEAR, 1e-2),
    (0.02**2 * (_ZOOM + _CENTRE + _SHEAR + _RADIAL), 1e-3),
    (0.2**2 * (_ZOOM + _RADIAL) + 0.1**2 * _CENTRE + 0.02**2 * _SHEAR, 1e-4),
)
_RETURN_CHANCE, _UNSHEAR_CHANCE = 1e-3, 1e-2
_UNSHEARED = 1.0 - (np.diag(_SHEAR) > 0)
_KEPT = 40
# An unlikely lens can be far off, and a plain variance would leave that many sigmas out.
_TEMPER = 0.8
# Radians by which the corrections move a ray: roughly, and part of the way to a picture's edge.
_DISPLACEMENTS = np.diag([0.6, 0.3, 0.3, 0.6**3, 0.0, 0.3, 0.3, 0.5, 0.2])
_DISPLACEMENTS[K1, K2] = 0.6**5
_NOTICEABLE = 0.007

ROUGH_FOCAL = 0.15
"""From this relative error of the focal length, a lens counts as unknown."""

WIDEST = (
    0.3**2 * _ZOOM
    + 0.1**2 * _CENTRE
    + 0.2**2 * _RADIAL
    + 0.03**2 * _SHEAR
    + _ROLLING_S**2 * _READOUT
)
"""A covariance that allows for every fault at once."""


@dataclass(frozen=True, eq=False)
class LensBelief:
    """A Gaussian mixture: weights (k,), means (k, 9) and covariances (k, 9, 9)."""

    chances: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @staticmethod
    def prior(camera: Camera, *, moving: bool = False) -> LensBelief:
        """The prior. The shutter's readout time is free only for a `moving` camera."""
        return _prior(camera.calibrated, camera.focal_sigma or 0.0, moving)

    @cached_property
    def best(self) -> np.ndarray:
        """The corrections under the likeliest hypothesis: all zero while the stated lens holds."""
        return self.means[self.chances.argmax()]

    @property
    def best_covariance(self) -> np.ndarray:
        """The covariance (9, 9) of the likeliest component."""
        return self.covariances[self.chances.argmax()]

    def error_of(self, corrections: np.ndarray) -> np.ndarray:
        """The mean square error (9, 9) of taking those corrections, over all hypotheses."""
        offsets = self.means - corrections
        chances, within = self._tempered
        return within + (offsets.T * chances) @ offsets

    @cached_property
    def _tempered(self) -> tuple[np.ndarray, np.ndarray]:
        """The components' weights, and the mean of their covariances."""
        chances = self.chances**_TEMPER
        chances /= chances.sum()
        return chances, self.covariances.T @ chances

    def rejects(self, corrections: np.ndarray) -> bool:
        """Whether the likeliest lens differs visibly from the one with those corrections (9,)."""
        return bool(np.abs(_DISPLACEMENTS @ (self.best - corrections)).max() > _NOTICEABLE)

    def given(self, measured: np.ndarray, covariance: np.ndarray) -> LensBelief:
        """The posterior after a measurement (9,) of the corrections with that covariance (9, 9)."""
        means, covariances = self.means.T.copy(), self.covariances.T.copy()
        fits = _update(means, covariances, measured.copy(), covariance.copy())
        chances = self.chances * np.exp(fits - fits.max()) + 1e-300
        return LensBelief(chances / chances.sum(), means.T, covariances.T)

    def later(self, prior: LensBelief) -> LensBelief:
        """The prediction step: keep the likeliest components, and add some for a change of lens.

        It may also go back to what `prior` took for likeliest. Or what looked like a lasting shear
        may be a rolling shutter's, and so follow the camera's turns.
        """
        best, covariance = self.best, self.best_covariance
        unsheared = covariance * np.outer(_UNSHEARED, _UNSHEARED)
        unsheared[READOUT, READOUT] = _ROLLING_S**2
        chances, means, covariances = zip(
            *((chance, best, covariance + spread) for spread, chance in _CHANGES),
            (_RETURN_CHANCE, prior.best, prior.best_covariance),
            (_UNSHEAR_CHANCE, best * _UNSHEARED, unsheared),
            strict=True,
        )
        kept = np.argsort(-self.chances, kind="stable")[:_KEPT]
        return LensBelief(
            np.concatenate([self.chances[kept], chances]),
            np.concatenate([self.means[kept], means]),
            np.concatenate([self.covariances[kept], covariances]),
        )


@functools.lru_cache(16)
def _prior(calibrated: bool, focal_sigma: float, moving: bool) -> LensBelief:
    kinds = [
        [(sigma**2 * spread, chances[not calibrated]) for sigma, *chances in sizes]
        for spread, sizes in _FAULTS
    ]
    if moving:
        kinds.append(
            [(0 * _READOUT, 1 - _ROLLING_CHANCE), (_ROLLING_S**2 * _READOUT, _ROLLING_CHANCE)]
        )
    hypotheses = list(itertools.product(*kinds))
    chances = np.array([math.prod(chance for _, chance in faults) for faults in hypotheses])
    covariances = np.array([sum(spread for spread, _ in faults) for faults in hypotheses])
    covariances += focal_sigma**2 * _ZOOM + (0 if calibrated else _UNMEASURED)
    return LensBelief(chances, np.zeros((len(chances), CORRECTIONS)), covariances)


@compiled
def _update(
    means: np.ndarray, covariances: np.ndarray, values: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Kalman-update means (9, k) and covariances (9, 9, k) in place. Returns log-likelihoods.

    Gaussian elimination of the `noise` (9, 9) makes the measurement nine independent ones.
    """
    rows, fits = np.zeros((CORRECTIONS, CORRECTIONS)), np.zeros(means.shape[1])
    for i in range(CORRECTIONS):
        rows[i, i], variance = 1.0, abs(noise[i, i]) + 1e-14
        for a in range(i + 1, CORRECTIONS):
            factor = noise[a, i] / variance
            values[a] -= factor * values[i]
            for b in range(CORRECTIONS):
                noise[a, b] -= factor * noise[i, b]
                rows[a, b] -= factor * rows[i, b]
        _measure(means, covariances, fits, rows[i, : i + 1], values[i], variance)
    return fits


@compiled(fastmath=True, error_model="numpy")
def _measure(
    means: np.ndarray,
    covariances: np.ndarray,
    fits: np.ndarray,
    row: np.ndarray,
    value: float,
    variance: float,
) -> None:
    """Take in `row @ x[:len(row)] = value`. The components come last, for vector instructions."""
    count, gains = len(fits), np.zeros(means.shape)
    variances, innovations = np.full(count, variance), np.full(count, value)
    for b in range(len(row)):
        for a in range(CORRECTIONS):
            for k in range(count):
                gains[a, k] += covariances[a, b, k] * row[b]
    for a in range(len(row)):
        for k in range(count):
            variances[k] += row[a] * gains[a, k]
            innovations[k] -= row[a] * means[a, k]
    for k in range(count):
        fits[k] -= (innovations[k] ** 2 / variances[k] + math.log(abs(variances[k]))) / 2
        variances[k] = 1 / variances[k]
    for a in range(CORRECTIONS):
        for k in range(count):
            means[a, k] += gains[a, k] * variances[k] * innovations[k]
        for b in range(CORRECTIONS):
            for k in range(count):
                covariances[a, b, k] -= gains[a, k] * gains[b, k] * variances[k]
