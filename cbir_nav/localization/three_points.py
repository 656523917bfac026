"""P3P: the poses from which three known points lie on three lines of sight, by Grunert's method.

It is compiled, for RANSAC's inner loop. Vectors are tuples, and matrices are tuples of rows.
"""

import math
from typing import Any

import numpy as np

from cbir_nav.geometry.vectors import cross, dot, inlined, minus, row, times, unit
from cbir_nav.jit import compiled


@compiled(error_model="numpy")
def solve_three_points(rays: Any, points: Any, poses: np.ndarray) -> int:
    """Write each `camera_from_map` to `poses` (4, 3, 4), and return how many there are."""
    sides = minus(points[1], points[2]), minus(points[0], points[2]), minus(points[0], points[1])
    b = dot(sides[1], sides[1])
    a, c = dot(sides[0], sides[0]) / b, dot(sides[2], sides[2]) / b
    alpha, beta, gamma = dot(rays[1], rays[2]), dot(rays[0], rays[2]), dot(rays[0], rays[1])
    d, e = a - c, (1 - a - c) * alpha * gamma
    squares = (1 - c) * alpha**2 + (d * beta) ** 2 + (1 - a) * gamma**2
    lead = (d - 1) ** 2 - 4 * c * alpha**2
    roots = _quartic_roots(
        4 * (d * (1 - d) * beta - e + 2 * c * alpha**2 * beta) / lead,
        2 * (d * d - 1 + 2 * squares - 4 * (a + c) * alpha * beta * gamma) / lead,
        4 * (2 * a * gamma**2 * beta - d * (1 + d) * beta - e) / lead,
        ((1 + d) ** 2 - 4 * a * gamma**2) / lead,
    )
    in_map, count = _axes(points), 0
    for third in roots:  # The second and third points' ranges, over the first's.
        second = ((d - 1) * third**2 - 2 * d * beta * third + 1 + d) / (2 * (gamma - third * alpha))
        first = math.sqrt(b / (1 + third**2 - 2 * third * beta))
        if not (0 < second < math.inf and third > 0 and 0 < first < math.inf):
            continue
        seen = times(rays[0], first), times(rays[1], first * second), times(rays[2], first * third)
        in_camera = _axes(seen)
        for i in range(3):
            for j in range(3):
                poses[count, i, j] = dot(in_camera[i], in_map[j])
            poses[count, i, 3] = seen[0][i] - dot(row(poses[count], i), points[0])
        count += 1
    return count


@inlined
def _axes(corners: Any) -> Any:
    """A matrix whose columns are a triangle's own axes."""
    x = unit(minus(corners[1], corners[0]))
    z = unit(cross(x, minus(corners[2], corners[0])))
    y = cross(z, x)
    return (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2])


@inlined
def _quartic_roots(b: float, c: float, d: float, e: float) -> Any:
    """Of x⁴ + bx³ + cx² + dx + e, by Ferrari's method. Those that are not real are NaN."""
    p, q = c - 3 * b * b / 8, b**3 / 8 - b * c / 2 + d
    r = e - b * d / 4 + b * b * c / 16 - 3 * b**4 / 256
    square = _largest_cubic_root(2 * p, p * p - 4 * r, -q * q)
    s = math.sqrt(square)
    above, below = math.sqrt(-square - 2 * (p + q / s)), math.sqrt(-square - 2 * (p - q / s))
    up, down = s / 2 - b / 4, -s / 2 - b / 4
    return up + above / 2, up - above / 2, down + below / 2, down - below / 2


@inlined
def _largest_cubic_root(b: float, c: float, d: float) -> float:
    """Of x³ + bx² + cx + d."""
    p, q = (c - b * b / 3) / 3, (2 * b**3 / 27 - b * c / 3 + d) / 2
    if q * q + p**3 > 0:
        u = -math.copysign((abs(q) + math.sqrt(q * q + p**3)) ** (1 / 3), q)
        x = u - p / u - b / 3
    else:
        x = 2 * math.sqrt(-p) * math.cos(math.acos(-q / math.sqrt(-(p**3))) / 3) - b / 3
    return x - (((x + b) * x + c) * x + d) / ((3 * x + 2 * b) * x + c)  # A step of Newton's.
