"""A fast scale-invariant detector: peaks of the Hessian's determinant, to a fraction of a pixel.

Blobs rather than corners, because a corner's position shifts with scale, and scale is what
changes most along a street. Each octave streams through rings of a few rows, which stay in the
processor's cache: whole planes would take three times as long. Reading memory is the main cost, so
the rings hold 16 bits: grey levels in fixed point, and the upper halves of the responses' floats.
"""

import math

import cv2
import numba
import numpy as np

from cbir_nav.features.narrow import difference, packed, plus, product, share, unpacked
from cbir_nav.geometry.vectors import inlined
from cbir_nav.jit import compiled


def _taps(sigma: float) -> tuple[np.uint16, ...]:
    """A Gaussian's weights in 65,536ths, from its middle outwards."""
    radius = int(2.4 * sigma + 0.5)
    return tuple((65536 * cv2.getGaussianKernel(2 * radius + 1, sigma)[radius:, 0]).astype("u2"))


_STEP = math.sqrt(2)
_LEVELS = 4
_GREY_LEVEL = 128  # The sum of two pixels still fits.
# The first takes the sensor's own sigma of 0.5 to 1, and each of the others takes it a step on.
_BLURS = tuple(map(_taps, (0.87, 1.0, _STEP, 2.0)))
_LAGS = tuple(np.cumsum([len(taps) - 1 for taps in _BLURS]).tolist())
"""How many rows each level is behind the picture."""
_RING, _RESPONSE_RING = 16, 4  # Rows. Powers of two.
_WEAKEST = 4.0  # The response of a blob about eight grey levels deep: above sensor noise.
_QUANTILE, _SAMPLE_STEP = 0.94, 7  # Weaker peaks would never be used.
_BORDER = 4
_SMALLEST_OCTAVE = 40


def find_blobs(grey: np.ndarray) -> np.ndarray:
    """Blobs (n, 4): x, y and sigma in pixels, and strength."""
    found, scale, image = [np.empty((0, 4), np.float32)], 1, np.require(grey, None, ["C", "W"])
    weakest = _WEAKEST
    while min(image.shape) >= _SMALLEST_OCTAVE:
        blobs, image, sample = _octave(image, scale, max(_WEAKEST, weakest / scale))
        if scale == 1:
            rank = int(_QUANTILE * len(sample))
            weakest = float(np.partition(sample, rank)[rank])
            blobs = blobs.compress(blobs[:, 3] > weakest, 0)
        found.append(blobs * np.array([scale, scale, scale, 1], np.float32) if scale > 1 else blobs)
        scale *= 2
    return np.concatenate(found)


@compiled
def _octave(
    image: np.ndarray, scale: int, weakest: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its blobs, the picture that starts the next octave, and a sample of its responses."""
    height, width = image.shape
    stride = (width + 63) // 32 * 32
    rings = np.zeros((1 + _LEVELS, _RING, stride), np.uint16)  # The picture, then each level.
    responses = np.zeros((_LEVELS, _RESPONSE_RING, stride), np.int16)
    line, flags = np.zeros(stride + 16, np.uint16), np.zeros(stride, np.uint8)
    halved = np.empty(((height + 1) // 2, (width + 1) // 2), np.uint16)
    columns = np.empty(stride, np.uint32)
    blobs, count = np.empty((image.size // 8, 4), np.float32), 0
    sample, sampled = np.empty(image.size // _SAMPLE_STEP, np.float32), 0
    for top in range(height + _LAGS[3]):
        y = top - _LAGS[0]
        if scale == 1:
            if top < height:
                _copy(image[top], rings[0, top & (_RING - 1)], _GREY_LEVEL)
            _blur(rings, 0, y, height, width, _BLURS[0], line)
        elif 0 <= y < height:  # Halving has left it blurred as a first level.
            _copy(image[y], rings[1, y & (_RING - 1)], 1)
        _blur(rings, 1, top - _LAGS[1], height, width, _BLURS[1], line)
        _blur(rings, 2, top - _LAGS[2], height, width, _BLURS[2], line)
        _blur(rings, 3, top - _LAGS[3], height, width, _BLURS[3], line)
        y = top - _LAGS[2]
        if 0 <= y < height and y % 2 == 0:
            row, half = rings[3, y & (_RING - 1)], halved[y // 2]
            for x in range(len(half)):
                half[x] = row[2 * x]
        y = top - _LAGS[3] - 1
        if y < 1:
            continue
        _hessians(rings, y, width, responses)
        if y % _SAMPLE_STEP == 1:
            for x in range(1, width - 1, _SAMPLE_STEP):
                sample[sampled] = unpacked(responses[1, y & (_RESPONSE_RING - 1), x])
                sampled += 1
        if _BORDER <= y - 1 < height - _BORDER:
            count = _peaks(responses, y - 1, width, packed(weakest), flags, columns, blobs, count)
    return blobs[:count], halved, sample[:sampled]


@numba.njit(inline="always")
def _copy(source: np.ndarray, target: np.ndarray, factor: int) -> None:
    for x in range(len(source)):
        target[x] = source[x] * factor


@inlined
def _whole(width: int) -> int:
    """Loops run on to the end of a vector, which is quicker than stopping within one."""
    return (width + 31) & ~31


@numba.njit(inline="always")
def _slot(y: int, height: int) -> int:
    """Where a ring holds that row. The picture is mirrored at its edges."""
    return min(abs(y), 2 * height - 2 - y) & (_RING - 1)


@inlined  # With its taps as constants.
def _blur(
    rings: np.ndarray,
    level: int,
    y: int,
    height: int,
    width: int,
    taps: tuple[np.uint16, ...],
    line: np.ndarray,
) -> None:
    """Fill row `y` of the next ring: down the columns into `line`, and then along it."""
    if not 0 <= y < height:
        return
    radius, ring, out = len(taps) - 1, rings[level], rings[level + 1, y & (_RING - 1)]
    for x in range(_whole(width)):
        total = share(taps[0], ring[y & (_RING - 1), x])
        for k in range(1, len(taps)):
            pair = plus(ring[_slot(y - k, height), x], ring[_slot(y + k, height), x])
            total = plus(total, share(taps[k], pair))
        line[np.uintp(x + 8)] = total
    for k in range(1, radius + 1):
        line[8 - k], line[7 + width + k] = line[8 + k], line[7 + width - k]
    for x in range(_whole(width)):
        total = share(taps[0], line[np.uintp(x + 8)])
        for k in range(1, len(taps)):
            pair = plus(line[np.uintp(x + 8 - k)], line[np.uintp(x + 8 + k)])
            total = plus(total, share(taps[k], pair))
        out[x] = total


@compiled(fastmath=True)
def _hessians(rings: np.ndarray, y: int, width: int, responses: np.ndarray) -> None:
    """Fill row `y` of each level's responses, which are scaled to be comparable."""
    last = _RING - 1
    for level in range(_LEVELS):
        ring, out = rings[level + 1], responses[level, y & (_RESPONSE_RING - 1)]
        above, row, below = ring[(y - 1) & last], ring[y & last], ring[(y + 1) & last]
        gain = np.float32((1 << 2 * level) / _GREY_LEVEL**2)
        for x in range(_whole(width - 2)):
            twice = plus(row[x + 1], row[x + 1])
            xx = difference(plus(row[x], row[x + 2]), twice)
            yy = difference(plus(above[x + 1], below[x + 1]), twice)
            xy = difference(plus(above[x], below[x + 2]), plus(above[x + 2], below[x]))
            squared = np.float32(1 / 16) * np.float32(product(xy, xy))
            out[x + 1] = packed(gain * (np.float32(product(xx, yy)) - squared))


@compiled(fastmath=True, error_model="numpy")
def _peaks(
    responses: np.ndarray,
    y: int,
    width: int,
    weakest: np.int16,
    flags: np.ndarray,
    columns: np.ndarray,
    blobs: np.ndarray,
    count: int,
) -> int:
    """Add the peaks of row `y`, in place and scale, to the `count` blobs. Returns the new count."""
    words, last = flags.view(np.uint64), _RESPONSE_RING - 1  # Most flags are zero.
    for level in range(1, _LEVELS - 1):
        plane = responses[level]
        a, b, c = plane[(y - 1) & last], plane[y & last], plane[(y + 1) & last]
        finer, coarser = responses[level - 1, y & last], responses[level + 1, y & last]
        for i in range(_whole(width - 2 * _BORDER)):
            left, x, right = i + (_BORDER - 1), i + _BORDER, i + (_BORDER + 1)
            before = max(max(max(a[left], a[x]), max(a[right], b[left])), max(finer[x], weakest))
            after = max(max(max(b[right], c[left]), max(c[x], c[right])), coarser[x])
            flags[i] = (b[x] > before) & (b[x] >= after)  # Of equal ones, the first.
        peaks = 0
        for word in range(len(words)):
            if words[word]:
                for i in range(8 * word, 8 * word + 8):
                    columns[np.uintp(peaks)] = i + _BORDER
                    peaks += flags[np.uintp(i)] & (i < width - 2 * _BORDER)
        for x in columns[: min(peaks, len(blobs) - count)]:
            up, down, middle = unpacked(a[x]), unpacked(c[x]), unpacked(b[x])
            west, east = unpacked(b[x - 1]), unpacked(b[x + 1])
            small, large = unpacked(finer[x]), unpacked(coarser[x])
            dx, dy = (east - west) / 2, (down - up) / 2
            xx, yy = east + west - 2 * middle, down + up - 2 * middle
            falling = unpacked(c[x + 1]) + unpacked(a[x - 1])
            xy = (falling - unpacked(c[x - 1]) - unpacked(a[x + 1])) / 4
            determinant = xx * yy - xy * xy
            between = (large - small) / (2 * (2 * middle - large - small))
            blobs[count, 0] = x + min(max((xy * dy - yy * dx) / determinant, -0.7), 0.7)
            blobs[count, 1] = y + min(max((xy * dx - xx * dy) / determinant, -0.7), 0.7)
            blobs[count, 2] = np.exp2(np.float32((level + between) / 2))
            blobs[count, 3] = middle
            count += determinant > 0.04 * (xx + yy) ** 2  # Not a ridge, along which a peak slides.
    return count
