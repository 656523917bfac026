"""Photo-consistency: how alike a patch of one picture looks in another, if it lies on a plane."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import cv2
import numba
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.jit import compiled

_ROWS = _COLUMNS = 13  # Of samples. More tell no more, since few surfaces are that flat.
_LEVELS = 6
_NOISE = 1.5  # Grey levels. Correlation fades as a patch's contrast falls to this.
_GAIN = 2.0  # Exposure may change a patch's contrast by this factor.
_NARROWEST_PX = 4.0  # A patch that shrinks to less along its rows matches anything.
_LEAST_SEEN = 0.7
_REORDER = {"contract", "reassoc", "arcp"}  # Fast arithmetic that still knows NaN.
_GRID = np.stack(np.meshgrid(np.linspace(-1, 1, _COLUMNS), np.linspace(-1, 1, _ROWS)), -1)
_WINDOW = np.exp(-(_GRID**2).sum(-1) / (2 * 0.65**2)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class PosedImage:
    """A picture (rows, columns, 3) with the lens for that size, and its pose."""

    name: str
    bgr: np.ndarray
    camera: Camera
    map_from_camera: Pose

    @property
    def position(self) -> np.ndarray:
        return self.map_from_camera.translation

    def pixels_of(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2) of points (..., 3) of the map; NaN where the lens does not see them."""
        return self.camera.project(self.map_from_camera.inverse().apply(points))

    @functools.cached_property
    def ripmap(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The picture halved along each axis separately, and where each level's x and y begin."""
        strip, columns = _halvings(self.bgr, axis=1)
        whole, rows = _halvings(strip, axis=0)
        return whole, columns, rows


class Patch:
    """A rectangle about a line of sight of `source`, to be compared with `other`.

    Its rows run along the epipolar lines, and each row's mean is taken out. So only detail that
    tells one range from another counts: an eave that runs down the street matches at any range.
    """

    def __init__(
        self, source: PosedImage, ray: np.ndarray, radii: np.ndarray, other: PosedImage
    ) -> None:
        """`ray` is a unit vector in the map's frame; `radii` are radians along and across rows."""
        down = np.cross(ray, other.position - source.position) + 1e-9
        down /= np.linalg.norm(down)
        across = np.cross(down, ray)
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.tan(radii)
        self._ray, self._corners = ray, ray + corners @ np.array([across, down])
        self._origin, self._other = source.position, other
        self._values = np.zeros((3, _ROWS, _COLUMNS), np.float32)
        self._weights = np.zeros((_ROWS, _COLUMNS), np.float32)
        quad = _quads(source, source.position + self._corners)
        if np.isfinite(quad).all():
            _sample(*source.ripmap, _wraps(source), quad, self._values, self._weights)
        self._weights *= _WINDOW

    @property
    def contrast(self) -> float:
        """The root mean square of its detail along the rows, in grey levels."""
        weights = self._weights + 1e-9
        means = (self._values * weights).sum(-1, keepdims=True) / weights.sum(-1, keepdims=True)
        return math.sqrt((weights * (self._values - means) ** 2).mean() / weights.mean())

    def correlations(self, ranges_m: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """By range (r,) and plane normal (n, 3), as (r, n); NaN where `other` does not show it."""
        facing, corners_facing = normals @ self._ray, normals @ self._corners.T
        reach = facing[:, None] / np.where(corners_facing > 0.01, corners_facing, np.nan)
        points = self._origin + ranges_m[:, None, None, None] * (reach[..., None] * self._corners)
        centres = self._origin + ranges_m[:, None] * self._ray
        shown = self._other.camera.contains(self._other.pixels_of(centres))
        shown = shown[:, None] & ((centres - self._other.position) @ normals.T > 0)
        scores = np.full(shown.shape, np.nan, np.float32)
        quads = _quads(self._other, points[shown])
        scores[shown] = _correlate(
            *self._other.ripmap, _wraps(self._other), quads, self._values, self._weights
        )
        return scores


def _wraps(image: PosedImage) -> bool:
    return image.camera.lens == "equirectangular"


def _quads(image: PosedImage, corners: np.ndarray) -> np.ndarray:
    """Pixels (..., 4, 2) of patches' corners, kept together across a panorama's seam."""
    pixels = image.pixels_of(corners)
    if _wraps(image):
        width = image.camera.width
        pixels[..., 0] -= width * np.rint((pixels[..., 0] - pixels[..., :1, 0]) / width)
    return pixels


def _halvings(image: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """A pyramid along one axis, concatenated; and each level's offset, then the total length."""
    levels = [image]
    kernels = [np.ones(1), np.array([1, 2, 1]) / 4][:: 1 if axis == 0 else -1]
    for _ in range(_LEVELS - 1):
        size = list(levels[-1].shape[:2])
        size[axis] = max(2, round(size[axis] / 2))
        smooth = cv2.sepFilter2D(levels[-1], -1, *kernels)
        levels.append(cv2.resize(smooth, size[::-1], interpolation=cv2.INTER_LINEAR))
    return np.concatenate(levels, axis), np.cumsum([0, *(level.shape[axis] for level in levels)])


@compiled(error_model="numpy", fastmath=_REORDER)
def _sample(
    ripmap: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    wraps: bool,
    quad: np.ndarray,
    values: np.ndarray,
    inside: np.ndarray,
) -> float:
    """Fill in the samples of the square whose corners are `quad`, and give a row's length in px."""
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = quad[0], quad[1], quad[2], quad[3]
    # The homography from the unit square to the corners.
    sum_x, sum_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    g = (sum_x * (y3 - y2) - (x3 - x2) * sum_y) / determinant
    h = ((x1 - x2) * sum_y - sum_x * (y1 - y2)) / determinant
    a, b, d, e = x1 - x0 + g * x1, x3 - x0 + h * x3, y1 - y0 + g * y1, y3 - y0 + h * y3
    row_x, row_y = (x1 - x0 + x2 - x3) / 2, (y1 - y0 + y2 - y3) / 2
    column_x, column_y = (x3 - x0 + x2 - x1) / 2, (y3 - y0 + y2 - y1) / 2
    down, across = inside.shape[0] - 1, inside.shape[1] - 1
    level_x = _level(math.hypot(row_x / across, column_x / down))
    level_y = _level(math.hypot(row_y / across, column_y / down))
    left, width = columns[level_x], columns[level_x + 1] - columns[level_x]
    top, height = rows[level_y], rows[level_y + 1] - rows[level_y]
    scale_x, scale_y = width / columns[1], height / rows[1]
    flat, right, below = ripmap.reshape(-1), np.uint64(3), np.uint64(3 * ripmap.shape[1])
    for i in range(down + 1):
        for j in range(across + 1):
            u, v = j / across, i / down
            w = 1 / (g * u + h * v + 1)
            x = ((a * u + b * v + x0) * w + 0.5) * scale_x
            y = ((d * u + e * v + y0) * w + 0.5) * scale_y
            if wraps:
                x -= width * math.floor(x / width)
            inside[i, j] = 0 <= x <= width and 0 <= y <= height
            if not inside[i, j]:
                continue
            x, y = min(max(x - 0.5, 0), width - 1.001), min(max(y - 0.5, 0), height - 1.001)
            fx, fy = np.float32(x - int(x)), np.float32(y - int(y))
            # Unsigned, or every index would be checked for counting from the end.
            at = np.uint64(3 * ((top + int(y)) * ripmap.shape[1] + left + int(x)))
            for c in range(3):
                k = at + np.uint64(c)
                upper, lower = np.float32(flat[k]), np.float32(flat[k + below])
                upper += fx * (np.float32(flat[k + right]) - upper)
                lower += fx * (np.float32(flat[k + below + right]) - lower)
                values[c, i, j] = upper + fy * (lower - upper)
    return math.hypot(row_x, row_y)


@numba.njit(inline="always")
def _level(spacing_px: float) -> int:
    """The level whose pixels are about as far apart as the samples."""
    return min(int(math.log2(max(spacing_px, 1.0)) + 0.5), _LEVELS - 1)


@compiled(error_model="numpy", fastmath=_REORDER)
def _correlate(
    ripmap: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    wraps: bool,
    quads: np.ndarray,
    patch: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The weighted normalized cross-correlation of the patch with each quad (n, 4, 2), or NaN."""
    scores, whole = np.full(len(quads), np.nan, np.float32), weights.sum()
    seen, inside = np.zeros_like(patch), np.zeros_like(weights)
    for k in range(len(quads)):
        if not math.isfinite(quads[k].sum()):
            continue
        if _sample(ripmap, columns, rows, wraps, quads[k], seen, inside) < _NARROWEST_PX:
            continue
        total = own = other = shared = 0.0
        for i in range(weights.shape[0]):
            for c in range(3):
                weight = sum_a = sum_b = 0.0
                for j in range(weights.shape[1]):
                    w, a, b = weights[i, j] * inside[i, j], patch[c, i, j], seen[c, i, j]
                    weight, sum_a, sum_b = weight + w, sum_a + w * a, sum_b + w * b
                    own, other, shared = own + w * a * a, other + w * b * b, shared + w * a * b
                if weight > 0:
                    total, shared = total + weight, shared - sum_a * sum_b / weight
                    own, other = own - sum_a**2 / weight, other - sum_b**2 / weight
        if total > 3 * _LEAST_SEEN * whole:
            own, other = own + total * _NOISE**2, other + total * _NOISE**2
            scores[k] = shared / max(math.sqrt(own * other), own / _GAIN, other / _GAIN)
    return scores
