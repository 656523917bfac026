"""Casting a picture's rays at textured parallelograms. It knows nothing of streets or lenses.

A face's `sight` matrix takes a ray to (a, b, w): the ray meets the face's plane at range 1 / w,
at (a / w, b / w) of the way along its sides. So a hit costs no division, and each side bounds a
half-space, against which a whole tile of rays is tested at once. The loops over a tile's rays
have no branches and stay in float32, so that they compile to vector instructions.
"""

import math
from typing import NamedTuple

import numpy as np

from cbir_nav.jit import compiled
from cbir_nav.simulation.street.layout import CLEAR, FROM_SHEET, LABEL, TILE

_SIDE = TILE + 2
_SKY = LABEL["sky"]
_EDGE_SAMPLES = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))
_ZERO, _HALF, _ONE, _MOST_TAPS = np.array([0, 0.5, 1, 4], np.float32)
# The slack closes cracks between faces.
_TINY, _SLACK, _WHOLE = np.array([1e-12, 2e-5, 1 + 2e-5], np.float32)
_LANES = 0x00FF00FF00FF

# Without reference counting, which would otherwise cost more than the arithmetic.
_inner = compiled(fastmath=True, error_model="numpy", _nrt=False)


class Faces(NamedTuple):
    """The faces in view, in the camera's frame."""

    sight: np.ndarray
    """(n, 3, 3)."""
    sides: np.ndarray
    """(4, 3, n): the inward unit normals of the planes through the camera and each side."""
    looks: np.ndarray
    """(n, 8): first texel, span, tint and label."""
    sheets: np.ndarray
    """(n, 2): the size of each one's sheet, and where it starts in `texels`."""
    texels: np.ndarray


@compiled(fastmath=True, error_model="numpy")
def cast(
    rays: np.ndarray, tiles: np.ndarray, faces: Faces, up: np.ndarray, rows: int, columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Colour, inverse range and label of each pixel. The last two are those of its centre.

    `rays` (tiles, 3, n) has a border of one pixel round each tile, by which edges are found.
    """
    image = np.empty((rows, columns, 3), np.uint8)
    nearness, labels = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.uint8)
    most = 4 * TILE * TILE + 16  # Rows a power of two apart would contend for the same cache lines.
    near, margins = np.empty(len(faces.sight), np.int32), np.empty(len(faces.sight), np.float32)
    seen, inverse, edges = (
        np.empty(most, np.int32),
        np.empty(most, np.float32),
        np.empty(most, np.int64),
    )
    parts, prints = np.empty((3, most), np.float32), np.zeros((6, most), np.float32)
    for index in range(len(tiles)):
        tile, centres, count = tiles[index], rays[index], 0
        top, left = int(tile[10]), int(tile[11])
        nearby = near[: _cull(tile, faces.sides, margins, near)]
        _trace(centres, _SIDE * _SIDE, tile, _ONE, faces, nearby, seen, inverse, prints)
        for y in range(top, min(top + TILE, rows)):
            for x in range(left, min(left + TILE, columns)):
                k = np.uint32((y - top + 1) * _SIDE + x - left + 1)
                face = seen[k]
                nearness[y, x] = inverse[k]
                labels[y, x] = _label(faces, face, prints[0, k], prints[1, k])
                if not _on_edge(seen, k):
                    _put(image, y, x, _shade(faces, face, prints, centres, k, up))
                    continue
                edges[count] = y * columns + x
                for dx, dy in _EDGE_SAMPLES:
                    for c in range(3):
                        parts[c, count] = centres[c, k] + dx * tile[4 + c] + dy * tile[7 + c]
                    count += 1
        _trace(parts, count, tile, _HALF, faces, nearby, seen, inverse, prints)
        for first in range(0, count, 4):
            blue = green = red = _ZERO
            for part in range(first, first + 4):
                colour = _shade(faces, seen[part], prints, parts, part, up)
                blue, green, red = blue + colour[0], green + colour[1], red + colour[2]
            y, x = divmod(edges[first], columns)
            _put(image, y, x, (blue / 4, green / 4, red / 4))
    return image, nearness, labels


@_inner
def _cull(tile: np.ndarray, sides: np.ndarray, margins: np.ndarray, near: np.ndarray) -> int:
    """List the faces that the tile's cone of rays may touch."""
    x, y, z, reach = tile[0], tile[1], tile[2], tile[3]
    margins[:] = _ONE
    for side in range(4):
        for face in range(len(margins)):
            inside = sides[side, 0, face] * x + sides[side, 1, face] * y + sides[side, 2, face] * z
            margins[face] = min(margins[face], inside)
    count = 0
    for face in range(len(margins)):
        if margins[face] >= -reach:
            near[count] = face
            count += 1
    return count


@_inner
def _trace(
    rays: np.ndarray,
    count: int,
    tile: np.ndarray,
    width: float,
    faces: Faces,
    nearby: np.ndarray,
    seen: np.ndarray,
    inverse: np.ndarray,
    prints: np.ndarray,
) -> None:
    """For each ray: the nearest face, its inverse range, and the pixel's footprint on its sheet."""
    seen[:count], inverse[:count] = -1, _ZERO
    for face in nearby:
        rows, look = _rows(faces.sight[face]), faces.looks[face]
        for k in range(count):
            a, b, w = _times(rows, rays[0, k], rays[1, k], rays[2, k])
            inside = (a >= -_SLACK * w) & (b >= -_SLACK * w) & (a <= _WHOLE * w) & (b <= _WHOLE * w)
            prints[0, k] = w if inside else _ZERO
        if look[7] == CLEAR:
            for k in range(count):
                a, b, w = _times(rows, rays[0, k], rays[1, k], rays[2, k])
                if w > 0 and _label(faces, face, look[2] * a / w, look[3] * b / w) == CLEAR:
                    prints[0, k] = _ZERO
        for k in range(count):
            seen[k] = face if prints[0, k] > inverse[k] else seen[k]
            inverse[k] = prints[0, k] if prints[0, k] > inverse[k] else inverse[k]
    for face in nearby:
        hits = np.int32(0)
        for k in range(count):
            hits = np.int32(hits | np.int32(seen[k] == face))
        if hits:
            _footprints(rays, count, tile, width, faces, face, seen, prints)


@_inner
def _footprints(
    rays: np.ndarray,
    count: int,
    tile: np.ndarray,
    width: float,
    faces: Faces,
    face: int,
    seen: np.ndarray,
    prints: np.ndarray,
) -> None:
    """In texels: the middle u, v, the long axis in u and v, the breadth and the length."""
    rows, look = _rows(faces.sight[face]), faces.looks[face]
    u0, v0, span_u, span_v = look[0], look[1], look[2], look[3]
    ax, bx, wx = _times(rows, tile[4] * width, tile[5] * width, tile[6] * width)
    ay, by, wy = _times(rows, tile[7] * width, tile[8] * width, tile[9] * width)
    for k in range(count):
        a, b, w = _times(rows, rays[0, k], rays[1, k], rays[2, k])
        distance = _ONE / w
        a, b, per_a, per_b = a * distance, b * distance, span_u * distance, span_v * distance
        ux, vx = (ax - a * wx) * per_a, (bx - b * wx) * per_b
        uy, vy = (ay - a * wy) * per_a, (by - b * wy) * per_b
        across, down = ux * ux + vx * vx, uy * uy + vy * vy
        length = np.sqrt(across if across > down else down)
        breadth = max(abs(ux * vy - vx * uy) / (length + _TINY), length / _MOST_TAPS)
        if seen[k] == face:
            prints[0, k], prints[1, k], prints[4, k] = u0 + span_u * a, v0 + span_v * b, breadth
            prints[2, k], prints[3, k] = (ux, vx) if across > down else (uy, vy)
            prints[5, k] = length


@_inner
def _on_edge(seen: np.ndarray, k: int) -> bool:
    differences = 0
    for step in (-1, 1, -_SIDE, _SIDE):
        differences |= seen[np.uint64(k + step)] ^ seen[np.uint64(k)]
    return differences != 0


@_inner
def _rows(m: np.ndarray) -> tuple:
    return (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2]), (m[2, 0], m[2, 1], m[2, 2])


@_inner
def _times(rows: tuple, x: float, y: float, z: float) -> tuple[float, float, float]:
    a, b, w = rows
    return (
        a[0] * x + a[1] * y + a[2] * z,
        b[0] * x + b[1] * y + b[2] * z,
        w[0] * x + w[1] * y + w[2] * z,
    )


@_inner
def _label(faces: Faces, face: int, u: float, v: float) -> int:
    if face < 0:
        return _SKY
    label, size = int(faces.looks[face, 7]), faces.sheets[face, 0]
    if label != FROM_SHEET and label != CLEAR:
        return label
    at = (math.floor(v) & (size - 1)) * size + (math.floor(u) & (size - 1))
    return int(np.int64(faces.texels[np.uint64(faces.sheets[face, 1] + at)])) >> 24


@_inner
def _shade(
    faces: Faces, face: int, prints: np.ndarray, rays: np.ndarray, k: int, up: np.ndarray
) -> tuple:
    """The mean colour under a pixel: a few taps along its footprint, each as wide as it is."""
    if face < 0:
        high = min(max(rays[0, k] * up[0] + rays[1, k] * up[1] + rays[2, k] * up[2], 0.0), 0.7)
        return (
            np.float32(244 - 15 * high),
            np.float32(232 - 85 * high),
            np.float32(222 - 150 * high),
        )
    row = np.uint32(face)  # Unsigned, so that no index is checked for wrapping round.
    size, start, scale = faces.sheets[row, 0], faces.sheets[row, 1], np.float32(256)
    while prints[4, k] * scale > 384 and size > 1:  # From here on, in 256ths of a texel.
        start, size, scale = start + size * size, size >> 1, scale * _HALF
    taps = min(int(prints[5, k] * scale) // 384 + 1, 4)
    share = _ONE / np.float32(taps)
    du, dv = int(prints[2, k] * scale * share), int(prints[3, k] * scale * share)
    u = int(prints[0, k] * scale + _HALF) - 128 - (du * (taps - 1) >> 1)
    v = int(prints[1, k] * scale + _HALF) - 128 - (dv * (taps - 1) >> 1)
    total = 0
    for tap in range(taps):
        total += _bilinear(faces.texels, start, size, u + tap * du, v + tap * dv)
    return (
        np.float32(total & 0xFFFF) * share * faces.looks[row, 4],
        np.float32(total >> 32) * share * faces.looks[row, 5],
        np.float32((total >> 16) & 0xFFFF) * share * faces.looks[row, 6],
    )


@_inner
def _bilinear(texels: np.ndarray, start: int, size: int, u: int, v: int) -> int:
    """Blue, red and green in 16-bit lanes of one integer, so that all three blend at once."""
    last = size - 1
    x0, x1 = (u >> 8) & last, ((u >> 8) + 1) & last
    y0, y1 = start + ((v >> 8) & last) * size, start + (((v >> 8) + 1) & last) * size
    above = _blend(_lanes(texels, y0 + x0), _lanes(texels, y0 + x1), u & 255)
    below = _blend(_lanes(texels, y1 + x0), _lanes(texels, y1 + x1), u & 255)
    return _blend(above, below, v & 255)


@_inner
def _lanes(texels: np.ndarray, index: int) -> int:
    texel = int(np.int64(texels[np.uint64(index)]))
    return (texel & 0xFF00FF) | ((texel & 0xFF00) << 24)


@_inner
def _blend(first: int, second: int, share: int) -> int:
    return ((first * (256 - share) + second * share + 0x008000800080) >> 8) & _LANES


@_inner
def _put(image: np.ndarray, y: int, x: int, colour: tuple) -> None:
    for channel in range(3):
        image[np.uint32(y), np.uint32(x), channel] = min(int(colour[channel] + _HALF), 255)
