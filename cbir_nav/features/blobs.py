"""A fast scale-invariant detector: peaks of the Hessian's determinant, to a fraction of a pixel.

Blobs rather than corners, because a corner's position shifts with scale, and scale is what
changes most along a street.
"""

import math
import threading

import cv2
import numba
import numpy as np

from cbir_nav.jit import compiled

_STEP = math.sqrt(2)
_LEVELS = 4
# The first takes the sensor's own sigma of 0.5 to 1, and each of the others takes it a step on.
_BLURS = [0.87, *(_STEP**level * math.sqrt(_STEP**2 - 1) for level in range(_LEVELS - 1))]
_WEAKEST = 4.0  # The response of a blob about eight grey levels deep: above sensor noise.
_QUANTILE = 0.94  # Weaker peaks would never be used, and refining them costs the most.
_BORDER = 4
_SMALLEST_OCTAVE = 40

_kept = threading.local()


def find_blobs(grey: np.ndarray) -> np.ndarray:
    """Blobs (n, 4): x, y and sigma in pixels, and strength."""
    memory = _scratch((_LEVELS + 3) * grey.size)
    found, scale, start = [np.empty((0, 4), np.float32)], 1, grey
    while min(start.shape) >= _SMALLEST_OCTAVE:
        planes = memory[: (_LEVELS + 2) * start.size].reshape(-1, *start.shape)
        level, spare, responses = planes[0], planes[1], planes[2:]
        level[:] = start
        for index, sigma in enumerate(_BLURS):
            if index or scale == 1:
                width = 2 * int(2.4 * sigma + 0.5) + 1
                level, spare = cv2.GaussianBlur(level, (width, width), sigma, spare), level
            _hessian(level, _STEP ** (4 * index), responses[index])
            if index == 2:
                halved = level[::2, ::2]
                start = memory[-halved.size :].reshape(halved.shape)
                start[:] = halved
        if scale == 1:
            sample = responses[1, 1:-1:7, 1:-1:7].ravel()
            rank = int(_QUANTILE * len(sample))
            weakest = max(_WEAKEST, float(np.partition(sample, rank)[rank]))
        blobs = _peaks(responses, max(_WEAKEST, weakest / scale), level.ravel())
        blobs[:, :3] *= scale
        found.append(blobs)
        scale *= 2
    return np.concatenate(found)


def _scratch(size: int) -> np.ndarray:
    """A buffer that this thread reuses. Fresh pages would double the detector's time."""
    if len(getattr(_kept, "memory", ())) < size:
        _kept.memory = np.empty(size, np.float32)
    return _kept.memory


@compiled(fastmath=True)
def _hessian(image: np.ndarray, gain: float, out: np.ndarray) -> None:
    two, sixteenth, factor = np.float32(2), np.float32(1 / 16), np.float32(gain)
    for y in range(1, image.shape[0] - 1):
        above, row, below, result = image[y - 1], image[y], image[y + 1], out[y]
        for x in range(image.shape[1] - 2):
            xx = row[x] + row[x + 2] - two * row[x + 1]
            yy = above[x + 1] + below[x + 1] - two * row[x + 1]
            xy = above[x] + below[x + 2] - above[x + 2] - below[x]
            result[x + 1] = factor * (xx * yy - sixteenth * xy * xy)


@compiled(fastmath=True)
def _peaks(responses: np.ndarray, weakest: float, spare: np.ndarray) -> np.ndarray:
    levels, height, width = responses.shape
    blobs, count = spare[: len(spare) // 4 * 4].reshape(-1, 4), 0
    span = width - 2 * _BORDER
    words = np.zeros(span // 8 + 1, np.uint64)  # Flags, scanned eight at a time: most are zero.
    flags = words.view(np.uint8)
    for level in range(1, levels - 1):
        plane = responses[level]
        for y in range(_BORDER, height - _BORDER):
            a, b, c = (
                plane[y - 1, _BORDER - 1 :],
                plane[y, _BORDER - 1 :],
                plane[y + 1, _BORDER - 1 :],
            )
            for i in range(span):
                rival = max(max(a[i], a[i + 1]), max(a[i + 2], b[i]))
                rival = max(rival, max(max(b[i + 2], c[i]), max(c[i + 1], c[i + 2])))
                flags[i] = b[i + 1] > max(rival, np.float32(weakest))
            for word in range(len(words)):
                if words[word]:
                    for i in range(8 * word, 8 * word + 8):
                        if flags[i] and count < len(blobs):
                            count += _refine(responses, level, y, i + _BORDER, blobs, count)
    return blobs[:count].copy()


@numba.njit(inline="always", fastmath=True)
def _refine(r: np.ndarray, k: int, y: int, x: int, blobs: np.ndarray, row: int) -> int:
    """If the peak is also one in scale, write its sub-pixel blob to `row`. Returns 1 or 0."""
    finer, peak, coarser = r[k - 1, y, x], r[k, y, x], r[k + 1, y, x]
    if peak <= coarser or peak <= finer:
        return 0
    dx, dy = (r[k, y, x + 1] - r[k, y, x - 1]) / 2, (r[k, y + 1, x] - r[k, y - 1, x]) / 2
    xx = r[k, y, x + 1] + r[k, y, x - 1] - 2 * peak
    yy = r[k, y + 1, x] + r[k, y - 1, x] - 2 * peak
    xy = (r[k, y + 1, x + 1] + r[k, y - 1, x - 1] - r[k, y + 1, x - 1] - r[k, y - 1, x + 1]) / 4
    determinant = xx * yy - xy * xy
    if determinant <= 0.04 * (xx + yy) ** 2:  # A ridge, along which the peak slides.
        return 0
    blobs[row, 0] = x + min(max((xy * dy - yy * dx) / determinant, -0.7), 0.7)
    blobs[row, 1] = y + min(max((xy * dx - xx * dy) / determinant, -0.7), 0.7)
    blobs[row, 2] = _STEP ** (k + (coarser - finer) / (2 * (2 * peak - coarser - finer)))
    blobs[row, 3] = peak
    return 1
