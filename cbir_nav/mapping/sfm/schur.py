"""The compiled core of bundle adjustment: normal equations with the points eliminated.

Points are never stored. Each is intersected afresh from the poses (variable projection), so a
model may be bent or rescaled by a large step and its points follow exactly. A point is a direction
from one of its cameras and an inverse range, which is as well behaved for a cloud as for a kerb.

Unknowns come in blocks of six, each with a *slot*: a picture's shift and its turn about the
model's axes, or a lens's parameters. Errors are in sigmas of the keypoint.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from cbir_nav.geometry.vectors import cross, dot
from cbir_nav.jit import compiled

ABSENT, HELD = -2, -1
"""The slot of a picture that takes no part, and of a picture or lens that does not move."""

LONGEST_TRACK = 14
LOST = 1e3
"""The error of an observation whose point lies behind the camera."""

_POINT_ROUNDS = 3
_NEARING = 30.0  # No point is matched from that many times as far: it has slid into a camera.
_compiled = compiled(fastmath=True, error_model="numpy")
_inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")


class Observations(NamedTuple):
    """Keypoints in the order of their points: point p has the rows `starts[p]:starts[p + 1]`."""

    starts: np.ndarray
    pictures: np.ndarray
    kept: np.ndarray
    """False for an outlier."""
    rays: np.ndarray
    """Unit lines of sight in the optical frame, (n, 3)."""
    by_ray: np.ndarray
    """The Jacobian (n, 2, 3) of the error by a point's offset from that line."""
    offsets: np.ndarray
    """The keypoint's x and y from the lens's centre, and the picture's half diagonal, (n, 3)."""


class Blocks(NamedTuple):
    """Normal equations in 6x6 blocks, laid out as SciPy's BSR. Only the upper ones are filled."""

    row_starts: np.ndarray
    columns: np.ndarray
    information: np.ndarray
    gradient: np.ndarray


@_compiled
def eliminate_points(
    seen: Observations,
    points: np.ndarray,
    rotations: np.ndarray,
    centres: np.ndarray,
    slots: np.ndarray,
    lens_slots: np.ndarray,
    outlier: float,
    blocks: Blocks,
    errors: np.ndarray,
) -> np.ndarray:
    """Intersect the points, add them to `blocks`, and write their observations' `errors`.

    `slots` and `lens_slots` are by picture. An error beyond `outlier` counts for less and less
    (Cauchy's loss). Gives a row a point: x, y, z, its range from the camera that it is measured
    from, that range's sigma as a share of it, and the number of views that agree.
    """
    found = np.zeros((len(points), 6))
    rows = np.empty(LONGEST_TRACK, np.int64)
    sight = np.empty((LONGEST_TRACK, 4, 3))  # The ray, `by_ray` and the baseline, turned upright.
    terms = np.empty((LONGEST_TRACK, 2, 11))  # Jacobians by point and pose, error, its weight.
    point, normal, pull = np.empty((3, 3)), np.empty((3, 3)), np.empty(3)
    couplings, owners = np.empty((2 * LONGEST_TRACK, 3, 6)), np.empty(2 * LONGEST_TRACK, np.int64)
    for number, p in enumerate(points):
        count = 0
        for row in range(seen.starts[p], seen.starts[p + 1]):
            if seen.kept[row] and slots[seen.pictures[row]] != ABSENT:
                rows[count], count = row, count + 1
        if count < 2:
            continue
        host = seen.pictures[rows[count // 2]]
        _turn_into_model(seen, rows[:count], rotations, centres, host, sight)
        inverse_range = _intersect(sight[:count], outlier, point, terms, normal, pull)
        for k in range(count):
            errors[rows[k]] = math.hypot(terms[k, 0, 9], terms[k, 1, 9])
            found[number, 5] += errors[rows[k]] < 2 * outlier
        range_ = 1 / max(inverse_range, 1e-9)
        for a in range(3):
            found[number, a] = centres[host, a] + range_ * point[0, a]
        found[number, 3] = range_
        found[number, 4] = range_ / math.sqrt(normal[2, 2] + 1e-30) if inverse_range else LOST
        if len(blocks.gradient):
            used = _add_views(
                seen, rows[:count], slots, lens_slots, terms, blocks, couplings, owners
            )
            _subtract_point(normal, pull, couplings[:used], owners, blocks)
    return found


@_inlined
def _row(matrices: np.ndarray, k: int, a: int) -> Any:
    """A matrix's row as a tuple, since a slice's reference counting is slow in Numba."""
    return matrices[k, a, 0], matrices[k, a, 1], matrices[k, a, 2]


@_inlined
def _turn_into_model(
    seen: Observations,
    rows: np.ndarray,
    rotations: np.ndarray,
    centres: np.ndarray,
    host: int,
    sight: np.ndarray,
) -> None:
    for k, row in enumerate(rows):
        picture, ray = seen.pictures[row], (seen.rays[row, 0], seen.rays[row, 1], seen.rays[row, 2])
        for a in range(3):
            axis = _row(rotations, picture, a)
            sight[k, 0, a] = dot(axis, ray)
            sight[k, 1, a] = dot(axis, _row(seen.by_ray, row, 0))
            sight[k, 2, a] = dot(axis, _row(seen.by_ray, row, 1))
            sight[k, 3, a] = centres[host, a] - centres[picture, a]


@_inlined
def _intersect(
    sight: np.ndarray,
    outlier: float,
    point: np.ndarray,
    terms: np.ndarray,
    normal: np.ndarray,
    pull: np.ndarray,
) -> float:
    """The inverse range. `point` gets the direction and two across; `normal`, LDL factors."""
    ahead = _row(sight, len(sight) // 2, 0)
    across = cross(ahead, (1.0, 0.0, 0.0) if abs(ahead[0]) < 0.7 else (0.0, 1.0, 0.0))
    other = cross(ahead, across)
    for a in range(3):
        point[0, a], point[1, a], point[2, a] = ahead[a], across[a], other[a]
    above, below = 0.0, 1e-30
    for k in range(len(sight)):
        moved = cross(_row(sight, k, 0), _row(sight, k, 3))
        above -= dot(cross(_row(sight, k, 0), ahead), moved)
        below += dot(moved, moved)
    inverse_range = max(above / below, 0.0)
    for round_ in range(_POINT_ROUNDS + 1):
        width = outlier * max(1.0, 9 / 3.0**round_)
        _linearize_point(sight, point, inverse_range, width, terms, normal, pull)
        _factor(normal, pull)
        further = -pull[2] / normal[2, 2]
        if inverse_range + further < 0:  # It cannot lie beyond infinity.
            further = -inverse_range
            normal[2, 2] += 1e30 * (inverse_range == 0)
        if round_ < _POINT_ROUNDS:
            second = -pull[1] / normal[1, 1] - normal[2, 1] * further
            first = -pull[0] / normal[0, 0] - normal[1, 0] * second - normal[2, 0] * further
            inverse_range += further
            for a in range(3):
                point[0, a] += first * point[1, a] + second * point[2, a]
    return inverse_range


@_inlined
def _linearize_point(
    sight: np.ndarray,
    point: np.ndarray,
    inverse_range: float,
    outlier: float,
    terms: np.ndarray,
    normal: np.ndarray,
    pull: np.ndarray,
) -> None:
    normal[:], pull[:] = 0.0, 0.0
    across, other = (point[1, 0], point[1, 1], point[1, 2]), (point[2, 0], point[2, 1], point[2, 2])
    for k in range(len(sight)):
        ray, base = _row(sight, k, 0), _row(sight, k, 3)
        to = (
            point[0, 0] + inverse_range * base[0],
            point[0, 1] + inverse_range * base[1],
            point[0, 2] + inverse_range * base[2],
        )
        depth = dot(ray, to)
        if depth <= 0.5 * math.sqrt(dot(to, to)) or not 1 / _NEARING < depth < _NEARING:
            terms[k] = 0.0
            terms[k, 0, 9] = LOST
            continue
        pair = dot(_row(sight, k, 1), to) / depth, dot(_row(sight, k, 2), to) / depth
        weight = 1 / (1 + (pair[0] ** 2 + pair[1] ** 2) / outlier**2)
        for e in range(2):
            side = _row(sight, k, 1 + e)
            slope = (
                (side[0] - pair[e] * ray[0]) / depth,
                (side[1] - pair[e] * ray[1]) / depth,
                (side[2] - pair[e] * ray[2]) / depth,
            )
            by_point = dot(slope, across), dot(slope, other), dot(slope, base)
            turn = cross(slope, to)
            terms[k, e, 9], terms[k, e, 10] = pair[e], weight
            for a in range(3):
                terms[k, e, a] = by_point[a]
                terms[k, e, 3 + a], terms[k, e, 6 + a] = -inverse_range * slope[a], turn[a]
                pull[a] += weight * by_point[a] * pair[e]
                for b in range(3):
                    normal[a, b] += weight * by_point[a] * by_point[b]


@_inlined
def _factor(normal: np.ndarray, pull: np.ndarray) -> None:
    """LDL in place, and the forward substitution of `pull`."""
    normal[0, 0] += 1e-6
    normal[1, 0], normal[2, 0] = normal[0, 1] / normal[0, 0], normal[0, 2] / normal[0, 0]
    normal[1, 1] += 1e-6 - normal[1, 0] * normal[0, 1]
    left = normal[1, 2] - normal[1, 0] * normal[0, 2]
    normal[2, 1] = left / normal[1, 1]
    normal[2, 2] += 1e-12 + 1e-9 * normal[2, 2] - normal[2, 0] * normal[0, 2] - normal[2, 1] * left
    pull[1] -= normal[1, 0] * pull[0]
    pull[2] -= normal[2, 0] * pull[0] + normal[2, 1] * pull[1]


@_inlined
def _by_pose(t: np.ndarray, k: int, e: int) -> Any:
    return t[k, e, 3], t[k, e, 4], t[k, e, 5], t[k, e, 6], t[k, e, 7], t[k, e, 8]


@_inlined
def _block(blocks: Blocks, row: int, column: int) -> int:
    low, high = blocks.row_starts[row], blocks.row_starts[row + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if blocks.columns[middle] < column else (low, middle)
    return low


@_inlined
def _by_lens(offsets: np.ndarray, row: int, error: tuple[float, float], axis: int) -> Any:
    """The error's derivatives by a `Lens`'s offsets, along the picture's x or y.

    They are taken where the point projects. At the keypoint, its noise would stretch the lens.
    """
    x, y, corner = offsets[row, 0] + error[0], offsets[row, 1] + error[1], float(offsets[row, 2])
    out, squared = y if axis else x, (x * x + y * y) / corner**2
    shift = corner * (1 - axis), corner * axis
    return out, out * (0.5 - axis), shift[0], shift[1], out * squared, out * squared**2


@_inlined
def _add_views(
    seen: Observations,
    rows: np.ndarray,
    slots: np.ndarray,
    lens_slots: np.ndarray,
    terms: np.ndarray,
    blocks: Blocks,
    couplings: np.ndarray,
    owners: np.ndarray,
) -> int:
    """Add one point's camera blocks to the normal equations. Returns the slots coupled to it."""
    used, information, gradient = 0, blocks.information, blocks.gradient
    for k, row in enumerate(rows):
        own = slots[seen.pictures[row]], lens_slots[seen.pictures[row]]
        for part in range(2):
            if own[part] < 0:
                continue
            at = 0
            while at < used and owners[at] != own[part]:
                at += 1
            if at == used:
                owners[at], couplings[at], used = own[part], 0.0, used + 1
            diagonal = _block(blocks, own[part], own[part])
            mixed = _block(blocks, own[0], own[1]) if part and own[0] >= 0 else -1
            for e in range(2):
                if part:
                    slopes = _by_lens(seen.offsets, row, (terms[k, 0, 9], terms[k, 1, 9]), e)
                else:
                    slopes = _by_pose(terms, k, e)
                for a in range(6):
                    slope = slopes[a] * terms[k, e, 10]
                    gradient[own[part], a] += slope * terms[k, e, 9]
                    for b in range(3):
                        couplings[at, b, a] += slope * terms[k, e, b]
                    for b in range(6):
                        information[diagonal, a, b] += slope * slopes[b]
                        if mixed >= 0:
                            information[mixed, b, a] += slope * terms[k, e, 3 + b]
    return used


@_inlined
def _subtract_point(
    factors: np.ndarray, pull: np.ndarray, couplings: np.ndarray, owners: np.ndarray, blocks: Blocks
) -> None:
    """Subtract one point's Schur complement from the blocks."""
    information = blocks.information
    roots = factors[0, 0] ** -0.5, factors[1, 1] ** -0.5, factors[2, 2] ** -0.5
    for i in range(len(couplings)):
        for a in range(6):
            couplings[i, 1, a] -= factors[1, 0] * couplings[i, 0, a]
            couplings[i, 2, a] -= factors[2, 0] * couplings[i, 0, a]
            couplings[i, 2, a] -= factors[2, 1] * couplings[i, 1, a]
            for b in range(3):
                couplings[i, b, a] *= roots[b]
                blocks.gradient[owners[i], a] -= couplings[i, b, a] * roots[b] * pull[b]
    for i in range(len(couplings)):
        for j in range(len(couplings)):
            if owners[i] <= owners[j]:
                at = _block(blocks, owners[i], owners[j])
                for a in range(6):
                    left = couplings[i, 0, a], couplings[i, 1, a], couplings[i, 2, a]
                    for b in range(6):
                        right = couplings[j, 0, b], couplings[j, 1, b], couplings[j, 2, b]
                        information[at, a, b] -= dot(left, right)
