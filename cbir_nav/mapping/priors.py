"""What is known beforehand of where pictures were taken, in the map's frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.sources.pictures import Picture

_CORRELATED_S = 40.0  # Fixes this near in time share most of their error.
_UNSTAMPED_S = 2.0
NO_ALTITUDE_M = 300.0
"""The error in height of a position that gives no altitude."""


@dataclass(frozen=True, eq=False)
class Priors:
    """One row a picture. `sigmas` (n, 3) is infinite where a fix says nothing."""

    positions: np.ndarray
    sigmas: np.ndarray
    shared_by: np.ndarray
    """How many fixes have about the same error, and so together count as one."""

    @classmethod
    def of(cls, pictures: Sequence[Picture], frame: LocalFrame) -> Priors:
        points = np.array([point_of(picture) or (np.nan,) * 3 for picture in pictures])
        known = np.flatnonzero(np.isfinite(points[:, 0]))
        local = frame.to_local(points[known])
        # A picture with no fix is most likely near those before and after it.
        everyone = np.arange(len(pictures))
        positions = np.column_stack([np.interp(everyone, known, axis) for axis in local.T])
        sigmas = np.outer([p.gps.sigma_m if p.gps else np.inf for p in pictures], (1.0, 1.0, 2.0))
        sigmas[np.isnan(points[:, 2]), 2] += NO_ALTITUDE_M
        sigmas[1:][(points[1:, :2] == points[:-1, :2]).all(1)] = np.inf  # Stale: only a repeat.
        stamps = np.array([p.stamp or _UNSTAMPED_S * i for i, p in enumerate(pictures)])
        return cls(positions, sigmas, _sharing(stamps, np.isfinite(sigmas[:, 0])))


def _sharing(stamps: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """A fix stands for the time round it, so a stretch counts the same however it is sampled."""
    times, which, repeats = np.unique(stamps[fresh], return_inverse=True, return_counts=True)
    shared_by = np.ones(len(stamps))
    if len(times) < 2:
        return shared_by * max(1, len(which))
    gaps = np.minimum(np.diff(times), 2 * _CORRELATED_S)
    spans = (np.append(gaps[0], gaps) + np.append(gaps, gaps[-1])) / 2
    covered = np.append(0, np.cumsum(spans))
    first, last = np.searchsorted(times, [times - _CORRELATED_S, times + _CORRELATED_S])
    shared_by[fresh] = ((covered[last] - covered[first]) / spans * repeats)[which]
    return shared_by


def point_of(picture: Picture) -> GeoPoint | None:
    known = picture.pose or picture.gps
    return known.point if known else None


def frame_for(pictures: Sequence[Picture]) -> LocalFrame:
    """A frame whose origin is the middle one of the pictures' positions, so never a stray fix."""
    points = [point for point in map(point_of, pictures) if point]
    local = LocalFrame(points[0]).to_local(points)
    middle = points[np.argmin(np.linalg.norm(local - np.median(local, axis=0), axis=1))]
    altitudes = [point.altitude for point in points if np.isfinite(point.altitude)]
    return LocalFrame(middle._replace(altitude=float(np.median(altitudes or [0.0]))))
