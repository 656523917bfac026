"""A fast scale-invariant detector: peaks of the Hessian's determinant, to a fraction of a pixel.

Blobs rather than corners, because a corner's position shifts with scale, and scale is what
changes most along a street. Each octave streams through rings of a few rows, which stay in the
processor's cache: whole planes would take three times as long.
"""

import math

import cv2
import numba
import numpy as np

from cbir_nav.jit import compiled


def _taps(sigma: float) -> tuple[np.float32, ...]:
    """A Gaussian's weights, from its middle outwards."""
    radius = int(2.4 * sigma + 0.5)
    return tuple(cv2.getGaussianKernel(2 * radius + 1, sigma, cv2.CV_32F)[radius:, 0])


_STEP = math.sqrt(2)
_LEVELS = 4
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
    stride = (width + 31) // 16 * 16
    rings = np.empty((1 + _LEVELS, _RING, stride), np.float32)  # The picture, then each level.
    responses = np.empty((_LEVELS, _RESPONSE_RING, stride), np.float32)
    line, flags = np.empty(stride + 16, np.float32), np.zeros(stride, np.uint8)
    halved = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)
    blobs, count = np.empty((image.size // 8, 4), np.float32), 0
    sample, sampled = np.empty(image.size // _SAMPLE_STEP, np.float32), 0
    for top in range(height + _LAGS[3]):
        y = top - _LAGS[0]
        if scale == 1:
            if top < height:
                _copy(image[top], rings[0, top & (_RING - 1)])
            _blur(rings, 0, y, height, width, _BLURS[0], line)
        elif 0 <= y < height:  # Halving has left it blurred as a first level.
            _copy(image[y], rings[1, y & (_RING - 1)])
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
                sample[sampled], sampled = responses[1, y & (_RESPONSE_RING - 1), x], sampled + 1
        if _BORDER <= y - 1 < height - _BORDER:
            count = _peaks(responses, y - 1, width, np.float32(weakest), flags, blobs, count)
    return blobs[:count], halved, sample[:sampled]


@numba.njit(inline="always")
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for x in range(len(source)):
        target[x] = source[x]


@numba.njit(inline="always")
def _slot(y: int, height: int) -> int:
    """Where a ring holds that row. The picture is mirrored at its edges."""
    return min(abs(y), 2 * height - 2 - y) & (_RING - 1)


@compiled(fastmath=True)
def _blur(
    rings: np.ndarray,
    level: int,
    y: int,
    height: int,
    width: int,
    taps: tuple[np.float32, ...],
    line: np.ndarray,
) -> None:
    """Fill row `y` of the next ring: down the columns into `line`, and then along it."""
    if not 0 <= y < height:
        return
    radius, ring, out = len(taps) - 1, rings[level], rings[level + 1, y & (_RING - 1)]
    for x in range(width):
        total = taps[0] * ring[y & (_RING - 1), x]
        for k in range(1, len(taps)):
            total += taps[k] * (ring[_slot(y - k, height), x] + ring[_slot(y + k, height), x])
        line[np.uintp(x + 8)] = total
    for k in range(1, radius + 1):
        line[8 - k], line[7 + width + k] = line[8 + k], line[7 + width - k]
    for x in range(width):
        total = taps[0] * line[np.uintp(x + 8)]
        for k in range(1, len(taps)):
            total += taps[k] * (line[np.uintp(x + 8 - k)] + line[np.uintp(x + 8 + k)])
        out[x] = total


@compiled(fastmath=True)
def _hessians(rings: np.ndarray, y: int, width: int, responses: np.ndarray) -> None:
    """Fill row `y` of each level's responses, which are scaled to be comparable."""
    two, sixteenth, last = np.float32(2), np.float32(1 / 16), _RING - 1
    for level in range(_LEVELS):
        ring, out = rings[level + 1], responses[level, y & (_RESPONSE_RING - 1)]
        above, row, below = ring[(y - 1) & last], ring[y & last], ring[(y + 1) & last]
        gain = np.float32(1 << 2 * level)
        for x in range(width - 2):
            xx = row[x] + row[x + 2] - two * row[x + 1]
            yy = above[x + 1] + below[x + 1] - two * row[x + 1]
            xy = above[x] + below[x + 2] - above[x + 2] - below[x]
            out[x + 1] = gain * (xx * yy - sixteenth * xy * xy)


@compiled(fastmath=True, error_model="numpy")
def _peaks(
    responses: np.ndarray,
    y: int,
    width: int,
    weakest: np.float32,
    flags: np.ndarray,
    blobs: np.ndarray,
    count: int,
) -> int:
    """Add the peaks of row `y`, in place and scale, to the `count` blobs. Returns the new count."""
    words, last = flags.view(np.uint64), _RESPONSE_RING - 1  # Most flags are zero.
    columns = np.empty(width, np.uint32)
    for level in range(1, _LEVELS - 1):
        plane = responses[level]
        a, b, c = plane[(y - 1) & last], plane[y & last], plane[(y + 1) & last]
        finer, coarser = responses[level - 1, y & last], responses[level + 1, y & last]
        for i in range(width - 2 * _BORDER):
            left, x, right = i + (_BORDER - 1), i + _BORDER, i + (_BORDER + 1)
            rival = max(max(a[left], a[x]), max(a[right], b[left]))
            rival = max(rival, max(max(b[right], c[left]), max(c[x], c[right])))
            flags[i] = b[x] > max(max(rival, weakest), max(finer[x], coarser[x]))
        peaks = 0
        for word in range(len(words)):
            if words[word]:
                for i in range(8 * word, 8 * word + 8):
                    columns[peaks], peaks = i + _BORDER, peaks + flags[i]
        for x in columns[: min(peaks, len(blobs) - count)]:
            dx, dy = (b[x + 1] - b[x - 1]) / 2, (c[x] - a[x]) / 2
            xx, yy = b[x + 1] + b[x - 1] - 2 * b[x], c[x] + a[x] - 2 * b[x]
            xy = (c[x + 1] + a[x - 1] - c[x - 1] - a[x + 1]) / 4
            determinant = xx * yy - xy * xy
            between = (coarser[x] - finer[x]) / (2 * (2 * b[x] - coarser[x] - finer[x]))
            blobs[count, 0] = x + min(max((xy * dy - yy * dx) / determinant, -0.7), 0.7)
            blobs[count, 1] = y + min(max((xy * dx - xx * dy) / determinant, -0.7), 0.7)
            blobs[count, 2] = np.exp2(np.float32((level + between) / 2))
            blobs[count, 3] = b[x]
            count += determinant > 0.04 * (xx + yy) ** 2  # Not a ridge, along which a peak slides.
    return count
