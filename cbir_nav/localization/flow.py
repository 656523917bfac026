"""Pyramidal Lucas-Kanade flow, for points whose growth in the picture is known.

A point that comes nearer grows, and a patch that is only shifted then slides off it. So each patch
is magnified first. Unlike OpenCV's, this takes gradients only where the points are, and a frame's
pyramid serves again for the next.
"""

from typing import Any

import cv2
import numpy as np

from cbir_nav.jit import compiled

_LEVELS = 4
_SIDE = 8
_MARGIN = 8
_MOST_STEPS = 12
_SETTLED_PX, _ROUGHLY_PX = 0.03, 0.2  # At the finest level, and at the others.
_LEAST_CORRELATION = 0.4  # In noise a patch settles next to any guess, and so would bear it out.
_FLATTEST = 0.01 * _SIDE**2  # The least sum of squared gradients, along a patch's weaker direction.

Pyramid = tuple[np.ndarray, ...]


def pyramid_of(grey: np.ndarray) -> Pyramid:
    """The picture and its halvings, each with a margin."""
    levels = [grey]
    while len(levels) < _LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return tuple(cv2.copyMakeBorder(each, *[_MARGIN] * 4, cv2.BORDER_REPLICATE) for each in levels)


def flow(
    before: Pyramid, after: Pyramid, pixels: np.ndarray, guesses: np.ndarray, growths: np.ndarray
) -> np.ndarray:
    """Where pixels (n, 2) have gone, or NaN. `growths` (n,) are the factors on their sizes."""
    found = np.array(guesses, float, order="C")
    problem = np.array(pixels, float, order="C"), 1 / growths.astype(float), found
    for level in reversed(range(_LEVELS)):
        _align(before[level], after[level], 0.5**level, *problem)
    return found


@compiled(error_model="numpy", fastmath={"contract", "reassoc", "arcp"})
def _align(
    before: np.ndarray,
    after: np.ndarray,
    scale: float,
    pixels: np.ndarray,
    spacings: np.ndarray,
    found: np.ndarray,
) -> None:
    """Improve `found` at one level. One that is outside a coarse level stays for the next.

    A patch that is flat at any level is lost, since the finer ones only look next to the guess.
    """
    patch = np.empty((_SIDE + 2, _SIDE + 2), np.float32)
    slopes = np.empty((2, _SIDE, _SIDE), np.float32)
    cells, shares = np.empty((2, _SIDE + 2), np.uintp), np.empty((2, _SIDE + 2), np.float32)
    corner, settled = _MARGIN - (_SIDE - 1) / 2, _SETTLED_PX if scale == 1 else _ROUGHLY_PX
    for i in range(len(pixels)):
        for k in range(2 * (_SIDE + 2)):
            axis, step = k % 2, k // 2
            at = scale * pixels[i, axis] + _MARGIN + spacings[i] * (step - (_SIDE + 1) / 2)
            at = min(max(at, 0.0), before.shape[1 - axis] - 1.001)
            cells[axis, step], shares[axis, step] = int(at), at - int(at)
        for v in range(_SIDE + 2):
            for u in range(_SIDE + 2):
                patch[v, u] = _between(before, cells[0, u], cells[1, v], shares[0, u], shares[1, v])
        xx, xy, yy, own_x, own_y = _gradients(patch, slopes)
        determinant, is_found = xx * yy - xy * xy, False
        x, y = scale * found[i, 0] + corner, scale * found[i, 1] + corner
        is_flat = not determinant > _FLATTEST * (xx + yy)
        for _ in range(0 if is_flat else _MOST_STEPS):
            is_found = 0 <= x < after.shape[1] - _SIDE and 0 <= y < after.shape[0] - _SIDE
            if not is_found:
                break
            left, top, along_x, along_y = int(x), int(y), -own_x, -own_y
            right, down = np.float32(x - left), np.float32(y - top)
            for v in range(_SIDE):
                for u in range(_SIDE):
                    value = _between(after, np.uintp(left + u), np.uintp(top + v), right, down)
                    along_x += value * slopes[0, v, u]
                    along_y += value * slopes[1, v, u]
            dx = (xy * along_y - yy * along_x) / determinant
            dy = (xy * along_x - xx * along_y) / determinant
            x, y = x + dx, y + dy
            if dx * dx + dy * dy < settled**2:
                break
        if is_found and (scale < 1 or _correlation(patch, after, x, y) > _LEAST_CORRELATION):
            found[i, 0], found[i, 1] = (x - corner) / scale, (y - corner) / scale
        elif is_flat or scale == 1:
            found[i, 0] = found[i, 1] = np.nan


@compiled(error_model="numpy", fastmath={"contract", "reassoc", "arcp"})
def _correlation(patch: np.ndarray, image: np.ndarray, x: float, y: float) -> float:
    """Of the patch, less its rim, with the image's whose corner is at (x, y)."""
    x, y = min(max(x, 0), image.shape[1] - _SIDE - 0.01), min(max(y, 0), len(image) - _SIDE - 0.01)
    left, top, right, down = int(x), int(y), np.float32(x % 1), np.float32(y % 1)
    a = b = aa = ab = bb = 0.0
    for v in range(_SIDE):
        for u in range(_SIDE):
            own = np.float64(patch[v + 1, u + 1])
            other = np.float64(_between(image, np.uintp(left + u), np.uintp(top + v), right, down))
            a, b = a + own, b + other
            aa, ab, bb = aa + own * own, ab + own * other, bb + other * other
    count = _SIDE**2
    return (count * ab - a * b) / np.sqrt((count * aa - a * a) * (count * bb - b * b))


@compiled(error_model="numpy", fastmath=True)
def _between(image: np.ndarray, x: int, y: int, right: float, down: float) -> Any:
    """The bilinear value, those shares of a pixel on from (x, y). Unsigned indices are faster."""
    one = np.uintp(1)
    a, b = np.float32(image[y, x]), np.float32(image[y, x + one])
    c, d = np.float32(image[y + one, x]), np.float32(image[y + one, x + one])
    above, below = a + right * (b - a), c + right * (d - c)
    return above + down * (below - above)


@compiled(error_model="numpy", fastmath=True)
def _gradients(patch: np.ndarray, slopes: np.ndarray) -> tuple[Any, ...]:
    """Fill `slopes`, less their means so that a change of brightness does not count.

    Returns their summed products with each other, and then with the patch.
    """
    half = np.float32(0.5)
    mean_x = mean_y = xx = xy = yy = own_x = own_y = np.float32(0)
    for v in range(_SIDE):
        for u in range(_SIDE):
            slopes[0, v, u] = half * (patch[v + 1, u + 2] - patch[v + 1, u])
            slopes[1, v, u] = half * (patch[v + 2, u + 1] - patch[v, u + 1])
            mean_x += slopes[0, v, u] / np.float32(_SIDE**2)
            mean_y += slopes[1, v, u] / np.float32(_SIDE**2)
    for v in range(_SIDE):
        for u in range(_SIDE):
            x, y, value = slopes[0, v, u] - mean_x, slopes[1, v, u] - mean_y, patch[v + 1, u + 1]
            slopes[0, v, u], slopes[1, v, u] = x, y
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
            own_x, own_y = own_x + x * value, own_y + y * value
    return xx, xy, yy, own_x, own_y
