"""Lines through points (n, 3), measured on the level."""

import math

import numpy as np


def distances_along(line: np.ndarray) -> np.ndarray:
    """The level distance (n,) from the start of a line to each of its points."""
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(line[:, :2], axis=0), axis=1)))


def points_along(line: np.ndarray, distances_m: np.ndarray) -> np.ndarray:
    """The points (m, 3) at those distances from its start; past an end, that end."""
    corners_m = distances_along(line)
    return np.column_stack([np.interp(distances_m, corners_m, axis) for axis in line.T])


def resampled(line: np.ndarray, spacing_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Even distances (m,) from end to end, at most that far apart, and the points (m, 3) there."""
    length_m = distances_along(line)[-1]
    distances_m = np.linspace(0, length_m, math.ceil(length_m / spacing_m) + 1)
    return distances_m, points_along(line, distances_m)


def nearest_on_segments(
    points: np.ndarray, starts: np.ndarray | float, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of a segment at which it is nearest to a point, and the gap. All are (..., k)."""
    ways, offsets = ends - starts, points - starts
    shares = np.clip((offsets * ways).sum(-1) / np.maximum((ways**2).sum(-1), 1e-12), 0, 1)
    return shares, np.linalg.norm(offsets - shares[..., None] * ways, axis=-1)


def parts_near(
    line: np.ndarray, centre: np.ndarray, reach_m: float, spacing_m: float
) -> list[np.ndarray]:
    """Each stretch of the line that is within reach of a point, as evenly spaced points."""
    along_m, ranges_m = distances_along(line), np.hypot(*(line[:, :2] - centre[:2]).T)
    legs = np.flatnonzero(np.minimum(ranges_m[1:], ranges_m[:-1]) < reach_m + np.diff(along_m) / 2)
    if not len(legs):
        return []
    places_m = np.arange(along_m[legs[0]], along_m[legs[-1] + 1] + spacing_m, spacing_m)
    points = points_along(line, places_m)
    near = np.flatnonzero(np.hypot(*(points[:, :2] - centre[:2]).T) < reach_m)
    runs = np.split(near, np.flatnonzero(np.diff(near) > 1) + 1)
    return [points[run] for run in runs if len(run) > 1]
