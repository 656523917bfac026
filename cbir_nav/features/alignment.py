"""Elastic alignment of two closed outlines, from any starting point and either way round."""

import numpy as np

from cbir_nav.jit import compiled

POINTS = 64
BAND = 7
"""The warping band: how many places a point may slide from a uniform alignment."""
STARTS = 3
SLIDE = 0.25
"""The cost of sliding one place."""

_compiled = compiled(fastmath=True)


@_compiled
def align(signals: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Align float32 (d, POINTS) signals with each of (n, d, POINTS), by dynamic programming.

    Returns the mean cost of a point, and (n, POINTS) the other's point for each of the first's.
    """
    costs = np.full(len(others), 1e9, np.float32)
    partners = np.zeros((len(others), POINTS), np.int64)
    gaps = np.empty((POINTS, 2 * POINTS), np.float32)
    totals = np.empty((POINTS + 1, 2 * BAND + 3), np.float32)
    for n in range(len(others)):
        _fill_gaps(signals, others[n], gaps)
        rigid = _rigid_costs(gaps)
        for _ in range(STARTS):
            side, start = divmod(np.argmin(rigid), POINTS)
            for near in range(start - 4, start + 5):
                rigid[side, near % POINTS] = 1e9
            cost = _warp(gaps, start, 1 - 2 * side, totals)
            if cost < costs[n]:
                costs[n] = cost
                _trace(totals, start, 1 - 2 * side, partners[n])
    return costs, partners


@_compiled
def _fill_gaps(first: np.ndarray, second: np.ndarray, gaps: np.ndarray) -> None:
    """Fill `gaps` with every pair of points' distance. Rows are doubled to avoid wrapping."""
    for i in range(POINTS):
        row = gaps[i]
        row[:POINTS] = 0
        for k in range(len(first)):
            value, line = first[k, i], second[k]
            for j in range(len(line)):
                row[j] += abs(value - line[j])
        for j in range(POINTS):
            row[POINTS + j] = row[j]


@_compiled
def _rigid_costs(gaps: np.ndarray) -> np.ndarray:
    """Costs (2, POINTS) of uniform alignment from each start: forwards, and mirrored."""
    costs = np.zeros((2, POINTS), np.float32)
    for i in range(POINTS):
        forwards, backwards = gaps[i, i:], gaps[i, POINTS - i :]
        for start in range(POINTS):
            costs[0, start] += forwards[start]
            costs[1, start] += backwards[start]
    return costs


@_compiled
def _warp(gaps: np.ndarray, start: int, way: int, totals: np.ndarray) -> float:
    """`totals[i + 1, lead]` is the least cost of points 0 to i, if the last has slid that far."""
    totals[:] = 1e9
    for lead in range(1, 2 * BAND + 2):
        totals[0, lead] = SLIDE * abs(lead - BAND - 1)
    slide = np.float32(SLIDE)
    for i in range(POINTS):
        before, now = totals[i], totals[i + 1]
        row = gaps[i, (start + way * i - BAND) % POINTS :]
        for k in range(2 * BAND + 1):
            now[k + 1] = row[k] + min(before[k + 1], min(before[k], before[k + 2]) + slide)
    return totals[POINTS].min() / POINTS


@_compiled
def _trace(totals: np.ndarray, start: int, way: int, partners: np.ndarray) -> None:
    lead = np.argmin(totals[POINTS])
    for i in range(POINTS - 1, -1, -1):
        partners[i] = (start + way * i + lead - BAND - 1) % POINTS
        step = -1 if totals[i, lead - 1] < totals[i, lead + 1] else 1
        if totals[i, lead + step] + SLIDE < totals[i, lead]:
            lead += step
