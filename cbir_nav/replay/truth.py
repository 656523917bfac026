"""True positions, and how far a track is from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPose, LocalFrame
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.positions.poses import read_poses

_SAME_TIME_S = 0.002
_LONGEST_GAP_S = 0.5
_FEWEST_TO_FIT = 10
_FITTING_ROUNDS = 20
_MOST_SCALE = 1.5


class Truth:
    """A poses file. Pictures find their row by name; frames of a recording, by time."""

    def __init__(self, path: Path, *, by_name: bool) -> None:
        rows = read_poses(path, local=True)
        if not rows:
            raise CbirNavError(f"{path} holds no pose")
        poses = [row.pose for row in rows]
        points = np.array([p.place if isinstance(p, GeoPose) else p.translation for p in poses])
        self._frame = LocalFrame(poses[0].place) if isinstance(poses[0], GeoPose) else None
        self._points = self._frame.to_local(points) if self._frame else points
        self.on_earth = self._frame is not None
        """If not, it holds x, y, z in the map's frame."""
        self._names = RowNames(row.image if by_name else "" for row in rows)
        timed = sorted((row.time, k) for k, row in enumerate(rows) if row.time is not None)
        self._times = np.array([time for time, _ in timed])
        self._timed_points = self._points[[k for _, k in timed]]

    def at(self, name: str, stamp: float | None) -> np.ndarray | None:
        """Latitude, longitude and altitude, or else x, y, z. None where the file does not tell."""
        row = self._names.match([(name, Path(name))])[0]
        point = self._points[row] if row is not None else self._at_time(stamp)
        return self._frame.to_geodetic(point) if self._frame and point is not None else point

    def _at_time(self, stamp: float | None) -> np.ndarray | None:
        if stamp is None or not len(self._times):
            return None
        after = int(np.searchsorted(self._times, stamp))
        around = slice(max(after - 1, 0), after + 1)
        times, points = self._times[around], self._timed_points[around]
        if np.abs(times - stamp).min() > _SAME_TIME_S and not 0 < np.ptp(times) <= _LONGEST_GAP_S:
            return None
        return np.array([np.interp(stamp, times, column) for column in points.T])


@dataclass(frozen=True, eq=False)
class Errors:
    """A track's level distance from the truth at each frame, in metres; NaN where unknown."""

    on_earth: np.ndarray
    shifted: np.ndarray
    """After taking away the median offset."""
    fitted: np.ndarray
    """After the one shift, turn and scale that suit the whole track best."""

    @classmethod
    def between(cls, track: np.ndarray, truth: np.ndarray) -> "Errors":
        """From two (n, 2) tracks, in which a missing position is NaN."""
        offsets = (track - truth) @ (1, 1j)
        known = np.isfinite(offsets)
        if known.sum() < _FEWEST_TO_FIT:
            return cls(np.abs(offsets), *np.full((2, len(track)), np.nan))
        shifted = offsets - np.median((track - truth)[known], 0) @ (1, 1j)
        fitted = np.linalg.norm(track - fitted_to(track, truth), axis=1)
        return cls(np.abs(offsets), np.abs(shifted), fitted)


def fitted_to(track: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The truth (n, 2) after the shift, turn and scale that make its summed distance least.

    Least squares would spread a few wrong poses over all of the good ones.
    """
    found, true = track @ (1, 1j), truth @ (1, 1j)
    known = np.isfinite(found - true)
    if known.sum() < _FEWEST_TO_FIT:  # A fit would only explain a few points away.
        return np.full_like(truth, np.nan)
    weights = np.ones(known.sum())
    for _ in range(_FITTING_ROUNDS):
        middle, true_middle = (np.average(z[known], weights=weights) for z in (found, true))
        a, b = found[known] - middle, true[known] - true_middle
        turn = (weights * a * b.conj()).sum() / max((weights * np.abs(b) ** 2).sum(), 1e-12)
        # With any scale allowed, a track that is stuck in one place would fit perfectly.
        turn = np.clip(abs(turn), 1 / _MOST_SCALE, _MOST_SCALE) * np.exp(1j * np.angle(turn))
        weights = 1 / np.maximum(np.abs(a - turn * b), 1e-3)
    moved = middle + turn * (true - true_middle)
    return np.column_stack([moved.real, moved.imag])


def percentile(values: np.ndarray, percent: float) -> float:
    """Of those that are known; NaN if none is."""
    known = values[np.isfinite(values)]
    return float(np.percentile(known, percent)) if len(known) else np.nan
