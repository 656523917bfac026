"""The offset between a camera's clock and the GPS's, from where both paths turn, stop and start."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.mapping.placing.fixes import Fixes, level, thinned

LARGEST_OFFSET_S = 120.0

_OFFSETS_S = np.arange(-LARGEST_OFFSET_S, LARGEST_OFFSET_S + 0.01, 0.25)
_LAG = 2  # Fixes. A step spans this many, so half as many steps are independent.
_USUAL_S, _WRONG_S = 1.0, 15.0  # Between two clocks that were set, and where one was not.
_WRONG_SHARE = {False: 0.03, True: 1e-5}  # How often that is: of two devices, and within one.
# Fixes may be smoother than they claim, but that is no ground to split hairs by.
_FINEST_OF_SIGMA, _FINEST_OF_STEP = 0.3, 0.05
_OUTLIER = 4.0  # Times a step's usual squared misfit.


@dataclass(frozen=True)
class ClockOffset:
    """What to add to the camera's times. `checked` is false if the path allows a far other one."""

    seconds: float = 0.0
    sigma_s: float = 0.0
    checked: bool = True


def find_offset(
    times: np.ndarray, centres: np.ndarray, track: Fixes, *, one_clock: bool
) -> ClockOffset:
    """Compare an upright path (n, 3) at those times, of any heading and scale, with the fixes.

    Where one device stamped both (`one_clock`), only overwhelming evidence moves them.
    """
    fits, explained = _log_likelihoods(times, level(centres), track[thinned(track.times)])
    usual = -((_OFFSETS_S / _USUAL_S) ** 2) / 2 - math.log(math.sqrt(math.tau) * _USUAL_S)
    wrong = -np.abs(_OFFSETS_S) / _WRONG_S + math.log(_WRONG_SHARE[one_clock] / (2 * _WRONG_S))
    # A clock is shown wrong only by the fixes that it and its rival both cover. That another
    # offset would explain more of the log merely makes it suspect.
    shown = np.nansum(fits - fits[_OFFSETS_S == 0], axis=1)
    likelihoods = np.nansum(fits, axis=1) + explained
    modest = np.minimum(likelihoods - likelihoods[_OFFSETS_S == 0], shown)
    is_wrong = np.logaddexp.reduce(modest + wrong) > np.logaddexp.reduce(modest + usual)
    if one_clock and not is_wrong:
        return ClockOffset()
    likelihoods = likelihoods if is_wrong else shown + explained
    odds = likelihoods + np.logaddexp(usual, wrong)
    chosen = odds if is_wrong else modest + usual
    near = np.abs(_OFFSETS_S - _OFFSETS_S[chosen.argmax()]) < 3
    best = float(np.average(_OFFSETS_S, weights=near * np.exp(chosen - chosen.max())))
    variance = np.average((_OFFSETS_S - best) ** 2, weights=np.exp(odds - odds.max()))
    rivals = likelihoods[np.abs(_OFFSETS_S - best) > 8].max() > likelihoods[near].max() - 3
    return ClockOffset(best, math.sqrt(variance + 0.1**2), not rivals)


def _log_likelihoods(
    times: np.ndarray, path: np.ndarray, track: Fixes
) -> tuple[np.ndarray, np.ndarray]:
    """For each clock offset: the log-likelihood of each GPS step, and the motion explained.

    A step outside the walk's time is NaN. The second keeps a log's standing still from fitting
    any path, at a scale of zero.
    """
    fixes = level(track.positions)
    steps = fixes[_LAG:] - fixes[:-_LAG]
    walked = np.interp(track.times - _OFFSETS_S[:, None], times, path, np.nan, np.nan)
    walked = walked[:, _LAG:] - walked[:, :-_LAG]
    covered, walked = np.isfinite(walked), np.nan_to_num(walked)
    if not covered.any():
        return np.zeros(walked.shape), np.zeros(len(_OFFSETS_S))
    finest = np.hypot(_FINEST_OF_SIGMA * track.sigmas[_LAG:, 0], _FINEST_OF_STEP * np.abs(steps))
    weights, most = covered * 1.0, covered.sum(1) >= 0.7 * covered.sum(1).max()
    for _ in range(4):
        gains = (weights * steps * walked.conj()).sum(1)
        gains /= (weights * np.abs(walked) ** 2).sum(1) + 1e-30
        squares = np.abs(steps - gains[:, None] * walked) ** 2
        medians = np.nanmedian(np.where(covered, squares, np.nan)[most], axis=1)
        noise = np.maximum(np.percentile(medians, 5) / 0.6, finest**2)
        weights = covered / (1 + squares / (_OUTLIER * noise))
    costs = (_OUTLIER + 1) * np.log1p(squares / (_OUTLIER * noise))
    explained = np.log(np.maximum(np.abs(steps) ** 2 / noise, 1))
    return np.where(covered, 1 - costs, np.nan) / _LAG, covered @ explained / _LAG
