"""GPS fixes as evidence: which of them to trust, and how their errors go together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import median_filter

from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.mapping.sfm.adjustment import Prior, Terms, cauchy
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.sources.frame import DEFAULT_GPS_SIGMA_M, GpsFix

NO_ALTITUDE_M = 300.0
"""The error in height of a position that gives no altitude."""
FAR_SIGMAS = 4.0
"""A fix that is further than this from its picture contradicts it."""

# A fix's stated variance wanders. Beside it are an error that stays all walk long, and fresh noise.
_LASTING, _FRESH = 0.1, 0.02
_MEMORY_S = 20.0
_UNSTATED_SIGMA_M = 5.0  # A search wants a wide circle, but a stated error must be the likely one.
_ANTENNA_M = 0.15  # However exact a fix is, it is not of the camera itself.
_STEP_S = 2.0
_JUMP_SIGMAS, _JUMP_SCATTERS, _JUMP_OF_STEP = 1.5, 5.0, 0.3
_USUAL_STEPS = 21


@dataclass(frozen=True, eq=False)
class Fixes:
    """The fixes of some pictures, in the map's frame and in order of time."""

    pictures: np.ndarray
    positions: np.ndarray
    sigmas: np.ndarray
    """Standard errors (n, 3), in metres."""
    times: np.ndarray
    walks: np.ndarray
    clock_errors: np.ndarray
    """The shift (n, 3), in metres, of each fix if the camera's clock is off by one sigma."""

    @classmethod
    def of(
        cls,
        fixes: Sequence[GpsFix | None],
        times: np.ndarray,
        walks: np.ndarray,
        frame: LocalFrame | None,
        *,
        keep_repeats: bool = False,
    ) -> Fixes:
        """From a fix or None for each picture. One that only repeats the last is stale.

        In a log, though, repeats show that its bearer stood still.
        """
        fresh = {
            index: fix
            for index, (fix, last) in enumerate(zip(fixes, [None, *fixes], strict=False))
            if frame and fix and (keep_repeats or not last or fix.point[:2] != last.point[:2])
        }
        pictures = np.array(list(fresh), int)
        points = np.array([fix.point for fix in fresh.values()]).reshape(-1, 3)
        stated = np.array([fix.sigma_m for fix in fresh.values()])
        stated[stated == DEFAULT_GPS_SIGMA_M] = _UNSTATED_SIGMA_M
        sigmas = np.outer(np.maximum(stated, _ANTENNA_M), (1.0, 1.0, 2.0))
        sigmas[np.isnan(points[:, 2]), 2] += NO_ALTITUDE_M
        positions = frame.to_local(points) if frame else points
        when = times[pictures], walks[pictures]
        unsorted = cls(pictures, positions, sigmas, *when, np.zeros_like(sigmas))
        return unsorted[np.argsort(unsorted.times, kind="stable")]

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, which: np.ndarray) -> Fixes:
        return Fixes(*(column[which] for column in vars(self).values()))

    def humbled(self, bundle: Bundle) -> Fixes:
        """The fixes with sigmas raised to their median residual, up to an ordinary receiver's."""
        shown_m = min(np.median(self.misses(bundle) * self.sigmas[:, 0]), _UNSTATED_SIGMA_M)
        return replace(self, sigmas=np.maximum(self.sigmas, shown_m * np.array([1, 1, 2])))

    def misses(self, bundle: Bundle) -> np.ndarray:
        """Each one's level distance from its picture, in sigmas."""
        offsets = self.positions - bundle.centres[self.pictures]
        return np.linalg.norm(offsets[:, :2], axis=1) / self.sigmas[:, 0]


def level(positions: np.ndarray) -> np.ndarray:
    """East and north (..., 3) as complex numbers, so that a turn and a scale are one factor."""
    return positions[..., 0] + 1j * positions[..., 1]


def thinned(times: np.ndarray) -> np.ndarray:
    """The indices of sorted times that are about two seconds apart or more, and the last."""
    first = np.unique(np.floor((times - times[:1]) / _STEP_S), return_index=True)[1]
    return np.union1d(first, np.arange(len(times))[-1:])


def steady(fixes: Fixes, centres: np.ndarray) -> np.ndarray:
    """A mask (n,) of the fixes that no multipath jump separates from most of their walk.

    `centres` are all pictures' positions in an upright model of any heading and scale.
    """
    kept = np.ones(len(fixes), bool)
    for walk in np.unique(fixes.walks):
        own = np.flatnonzero(fixes.walks == walk)
        some = own[thinned(fixes.times[own])]
        if len(some) > 4:
            offsets = _jumped(fixes[some], centres)
            near = np.abs(offsets[:, None] - np.unique(offsets)) < 2 * fixes.sigmas[some, :1]
            usual = near[:, near.sum(0).argmax()]
            kept[own] = np.interp(fixes.times[own], fixes.times[some], usual) > 0.99
    return kept


def _jumped(fixes: Fixes, centres: np.ndarray) -> np.ndarray:
    """The cumulative GPS jumps (n,), as east + i north in metres: steps the camera did not make."""
    steps, walked = np.diff(level(fixes.positions)), np.diff(level(centres[fixes.pictures]))
    # The model may drift, so its heading and scale are taken from the steps round each one.
    gains = steps / np.where(walked == 0, 1e-9, walked)
    usual = [median_filter(p, _USUAL_STEPS, mode="reflect") for p in (gains.real, gains.imag)]
    expected = (usual[0] + 1j * usual[1]) * walked
    surplus = steps - expected
    wander = np.sqrt(2 - 2 * np.exp(-np.diff(fixes.times) / _MEMORY_S))
    by_receiver = np.maximum(_JUMP_SIGMAS, FAR_SIGMAS * wander) * fixes.sigmas[1:, 0]
    limits = np.maximum(by_receiver, _JUMP_SCATTERS * np.median(np.abs(surplus)))
    jumps = np.abs(surplus) > limits + _JUMP_OF_STEP * np.abs(expected)
    return np.append(0, np.cumsum(surplus * jumps))


class FixPrior(Prior):
    """A prior that holds each picture at its GPS fix.

    Fixes near in time share their weight, as they share their error. That is a little less exact
    than modelling the receiver, but it does not hang on the first and the last fix of a walk.
    """

    def __init__(self, fixes: Fixes, *, timed: bool) -> None:
        """Unless they are `timed`, neighbours may as well have been taken an hour apart."""
        self.fixes, self._fresh = fixes, _FRESH if timed else 1.0
        self._shares = 1 / np.sqrt(_sharing(fixes.times))[:, None]

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        fixes = self.fixes
        errors = (bundle.centres[fixes.pictures] - fixes.positions) / fixes.sigmas
        across, up = (cauchy(part, FAR_SIGMAS * lenience) for part in np.hsplit(errors, [2]))
        self._weights = self._shares * np.hstack([across, across, up])
        # Where the fixes are further from the pictures than they claim, the claim was wrong.
        squares = np.minimum(errors[:, :2] ** 2, (2 * FAR_SIGMAS) ** 2).mean(1)
        self._widening = max(1.0, 1.5 * float(np.average(squares, weights=self._shares[:, 0] ** 2)))
        slopes = np.eye(3, 6) * (self._weights / fixes.sigmas)[..., None]
        return Terms(self._weights * errors, [(fixes.pictures, slopes)])

    def correlate(self, values: np.ndarray) -> np.ndarray:
        fixes, weights = self.fixes, self._weights[..., None]
        pulls = weights * values.reshape(len(fixes), 3, -1)
        found = _wandering(fixes.times, pulls) + self._fresh * pulls
        found *= self._widening
        for walk in np.unique(fixes.walks):
            own = fixes.walks == walk
            late = (fixes.clock_errors / fixes.sigmas)[own, :, None]
            found[own] += _LASTING * self._widening * pulls[own].sum(0)
            found[own] += late * (late * pulls[own]).sum((0, 1))
        return (weights * found).reshape(values.shape)


def with_clock_errors(fixes: Fixes, centres: np.ndarray, sigmas_s: np.ndarray) -> Fixes:
    """The fixes, given the error of each picture's clock and its position in metres."""
    velocities = np.zeros_like(fixes.positions)
    for walk in np.unique(fixes.walks):
        own = np.flatnonzero(fixes.walks == walk)
        if len(own) > 1:
            gaps_s = np.maximum(np.gradient(fixes.times[own]), 1e-2)[:, None]
            velocities[own] = np.gradient(centres[fixes.pictures[own]], axis=0) / gaps_s
    return replace(fixes, clock_errors=velocities * sigmas_s[fixes.pictures, None])


def _wandering(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A Gauss-Markov covariance times the values (n, ...). Its inverse is tridiagonal."""
    if len(times) < 2:
        return values
    kept = np.exp(-np.maximum(np.diff(times), 1e-3) / _MEMORY_S)
    gained = kept**2 / (1 - kept**2)
    bands = [np.append(0, -kept / (1 - kept**2)), 1 + np.append(gained, 0) + np.append(0, gained)]
    return solveh_banded(bands, values.reshape(len(times), -1)).reshape(values.shape)


def _sharing(times: np.ndarray) -> np.ndarray:
    """For each fix, the effective number of fixes (n,) with which its error is correlated."""
    distinct, which, repeats = np.unique(times, return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return np.full(len(times), float(len(times)))
    gaps = np.minimum(np.diff(distinct), _MEMORY_S)
    spans = (np.append(gaps[0], gaps) + np.append(gaps, gaps[-1])) / 2
    covered = np.append(0, np.cumsum(spans))
    first, last = np.searchsorted(distinct, [distinct - _MEMORY_S, distinct + _MEMORY_S])
    return ((covered[last] - covered[first]) / spans * repeats)[which]


def rival_variance(trusted: Fixes, others: Fixes, bundle: Bundle) -> float:
    """The variance (m²) to add along a level axis, in case the rejected fixes were right."""
    share = len(others) / max(len(others) + len(trusted), 1)
    if share < 0.15:
        return 0.0
    likelihood = share**3 / (share**3 + (1 - share) ** 3)
    return likelihood * math.pow(np.median(others.misses(bundle) * others.sigmas[:, 0]), 2) / 2
