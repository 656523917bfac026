"""The offset between a camera's clock and the GPS's, from where both paths turn, stop and start."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.mapping.placing.fixes import thinned

LARGEST_OFFSET_S = 120.0

_OFFSETS_S = np.arange(-LARGEST_OFFSET_S, LARGEST_OFFSET_S + 0.01, 0.25)
_LAG = 2  # Fixes. A step spans this many, so half as many steps are independent.
_FEWEST_STEPS, _LEAST_OVERLAP = 6, 0.3
_CONVINCING = 9.0  # A log-likelihood ratio, above what the best of so many offsets gets by chance.
_USUAL_S = 1.0  # Between two clocks that were both set.
_FINEST_M = 0.05


@dataclass(frozen=True)
class ClockOffset:
    """What to add to the camera's times. `checked` is false if the path allows a far other one."""

    seconds: float = 0.0
    sigma_s: float = 0.0
    checked: bool = True


def find_offset(
    times: np.ndarray,
    path: np.ndarray,
    fix_times: np.ndarray,
    fixes: np.ndarray,
    *,
    one_clock: bool,
) -> ClockOffset:
    """Compare the camera's level path, of any heading and scale, with the fixes'. Both are complex.

    Where one device stamped both (`one_clock`), only overwhelming evidence moves them.
    """
    some = thinned(fix_times)
    steps = _Steps(times, path, fix_times[some], fixes[some])
    best, evidence = 0.0, steps.evidence(0.0)
    for _ in range(3):
        if evidence.max() < (_CONVINCING if best == 0 else 1):
            break
        best = float(_OFFSETS_S[evidence.argmax()])
        evidence = steps.evidence(best)
    if best == 0 and one_clock:
        return ClockOffset()
    if best == 0:
        likelihoods = np.exp(evidence - evidence.max() - (_OFFSETS_S / _USUAL_S) ** 2 / 2)
    else:
        likelihoods = np.exp(evidence - evidence.max()) * (evidence != 0)
        likelihoods[best == _OFFSETS_S] = math.exp(-evidence.max())
    mean = float(np.average(_OFFSETS_S, weights=likelihoods))
    sigma_s = math.sqrt(np.average((_OFFSETS_S - mean) ** 2, weights=likelihoods) + 0.1**2)
    rivals = _OFFSETS_S[evidence > -2]
    if best == 0:  # A log that misses one end of the walk, and outlasts the other, is suspect.
        covering = float(np.median([0, fix_times[0] - times[0], fix_times[-1] - times[-1]]))
        if np.abs(rivals - covering).min() < 1:
            sigma_s = math.hypot(sigma_s, covering / 1.5)
    checked = not ((np.abs(rivals - mean) > 5) & (np.abs(rivals - mean) < 10)).any()
    return ClockOffset(best or mean, sigma_s, checked)


class _Steps:
    """The fixes' steps, and the camera's at the same times under each offset."""

    def __init__(
        self, times: np.ndarray, path: np.ndarray, fix_times: np.ndarray, fixes: np.ndarray
    ) -> None:
        self._steps = fixes[_LAG:] - fixes[:-_LAG]
        moments = fix_times - _OFFSETS_S[:, None]
        walked = np.interp(moments, times, path, left=np.nan, right=np.nan)
        self._walked = walked[:, _LAG:] - walked[:, :-_LAG]

    def evidence(self, reference_s: float) -> np.ndarray:
        """Each offset's log-likelihood over the reference's, on the fixes that both cover."""
        reference = self._walked[np.searchsorted(_OFFSETS_S, reference_s)]
        both = np.isfinite(self._walked + reference)
        counts, steps = both.sum(1), self._steps * both
        misfits = []
        for walked in np.where(both, reference, 0), np.where(both, self._walked, 0):
            lengths = (np.abs(walked) ** 2).sum(1) + 1e-30
            explained = np.abs((steps * walked.conj()).sum(1)) ** 2 / lengths
            misfits.append((np.abs(steps) ** 2).sum(1) - explained + (counts + 1) * _FINEST_M**2)
        enough = counts >= max(_FEWEST_STEPS, _LEAST_OVERLAP * counts.max())
        return np.where(enough, (counts / _LAG - 1) * np.log(misfits[0] / misfits[1]), 0)
