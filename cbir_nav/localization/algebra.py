"""Small matrices in compiled loops, where NumPy's own algebra would load SciPy."""

import math

import numpy as np

from cbir_nav.jit import compiled


@compiled(fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a symmetric matrix (k, k), which is empty unless that is positive definite."""
    size, found = len(matrix), matrix.copy()
    for pivot in range(size):  # Gauss-Jordan, which for such a matrix needs no swaps.
        if not found[pivot, pivot] > 1e-14 * matrix[pivot, pivot]:
            return np.empty((0, 0))
        scale, found[pivot, pivot] = 1 / found[pivot, pivot], 1.0
        for j in range(size):
            found[pivot, j] *= scale
        for i in range(size):
            if i != pivot:
                factor, found[i, pivot] = found[i, pivot], 0.0
                for j in range(size):
                    found[i, j] -= factor * found[pivot, j]
    return found


@compiled
def turned(rotation: np.ndarray, x: float, y: float, z: float) -> np.ndarray:
    """A rotation (3, 3), and then another by a rotation vector: Rodrigues' formula."""
    angle, found = math.sqrt(x * x + y * y + z * z) + 1e-300, np.empty((3, 3))
    x, y, z, sine, cosine = x / angle, y / angle, z / angle, math.sin(angle), math.cos(angle)
    for j in range(3):
        a, b, c = rotation[0, j], rotation[1, j], rotation[2, j]
        along = (1 - cosine) * (x * a + y * b + z * c)
        found[0, j] = cosine * a + sine * (y * c - z * b) + along * x
        found[1, j] = cosine * b + sine * (z * a - x * c) + along * y
        found[2, j] = cosine * c + sine * (x * b - y * a) + along * z
    return found
