"""Vectors for compiled loops, as tuples of three numbers: unlike arrays, they need no memory."""

import math
from typing import Any

import numba
import numpy as np

inlined = numba.njit(error_model="numpy", fastmath={"contract"}, forceinline=True)

_ONES = np.ones(3)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Of the rows of an array (n, 3), outside compiled loops. `np.linalg.norm` is slow on those."""
    return np.sqrt((vectors * vectors) @ _ONES)


@inlined
def row(array: np.ndarray, i: int) -> Any:
    return array[i, 0], array[i, 1], array[i, 2]


@inlined
def dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Any, b: Any) -> Any:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def minus(a: Any, b: Any) -> Any:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def times(a: Any, factor: float) -> Any:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def unit(a: Any) -> Any:
    return times(a, 1 / (math.sqrt(dot(a, a)) + 1e-300))
