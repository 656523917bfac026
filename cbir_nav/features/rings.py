"""The default descriptor: the signs of learnt sums over the brightness of boxes in rings.

Near the keypoint the boxes are small and far from it large, since another viewpoint moves those
most. They reach far enough to tell one window from the next. Maps store these bits, so the rings
and the weights are part of their format.
"""

import functools
import math
from pathlib import Path

import numpy as np

from cbir_nav.geometry.vectors import row
from cbir_nav.jit import compiled
from cbir_nav.store.arrays import load_arrays

WEIGHTS, KIND, VERSION = Path(__file__).parent / "data" / "rings.npz", "ring descriptor", 1

# Each ring's radius and its boxes' side, in the keypoint's sigmas, and how many boxes it has.
_RINGS = (
    (0.0, 1.4, 1), (1.3, 1.4, 7), (2.5, 1.6, 12), (3.9, 1.9, 16), (5.6, 2.4, 18), (7.8, 3.1, 18),
    (10.7, 4.1, 20), (14.5, 5.5, 18), (19.5, 7.5, 18),
)  # fmt: skip
BOXES, BITS = sum(count for *_, count in _RINGS), 256
TERMS = 3
"""How many of the boxes each bit weighs. With more, one strong edge nearby would set every bit."""
_LANES = 64  # Keypoints at a time: vector instructions take them together, and they fit the cache.


def samples(
    sums: np.ndarray,
    pixels: np.ndarray,
    scales: np.ndarray,
    roll_deg: float = 0.0,
    mirrored: bool = False,
) -> np.ndarray:
    """The mean brightness (n, `BOXES`) about keypoints. `sums` is the picture's `cv2.integral`.

    The rings are turned clockwise by `roll_deg`, and then perhaps `mirrored`.
    """
    return _sample(sums, pixels, scales, _boxes(roll_deg, mirrored))


def encode(values: np.ndarray, weights: Path = WEIGHTS) -> np.ndarray:
    """Descriptors (n, 32) of `samples`. Neither brightness nor contrast changes them."""
    return _encode(values, *_terms(weights))


@functools.lru_cache(32)
def _boxes(roll_deg: float, mirrored: bool) -> np.ndarray:
    """Rows of x, y and half the side."""
    way, roll = -1 if mirrored else 1, math.radians(roll_deg)
    boxes = [
        (way * radius * math.sin(angle), radius * math.cos(angle), side / 2)
        for ring, (radius, side, count) in enumerate(_RINGS)
        for angle in ((step + ring % 2 / 2) * math.tau / count - roll for step in range(count))
    ]
    return np.array(boxes, np.float32).T.copy()


@functools.cache
def _terms(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each bit's boxes, and their weights, which add up to zero. Both are (`BITS`, `TERMS`)."""
    arrays = load_arrays(path, KIND, VERSION)
    weights = arrays["weights"].astype(np.float32)
    return arrays["boxes"], weights - weights.mean(1, keepdims=True)


@compiled(fastmath=True, error_model="numpy")
def _sample(
    sums: np.ndarray, pixels: np.ndarray, scales: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """A box that lies outside the picture takes the nearest pixels of its edge."""
    flat, stride = sums.reshape(-1), sums.shape[1]
    values = np.empty((len(pixels), BOXES), np.float32)
    corners = np.empty((4, BOXES), np.uint32)
    zero, one = np.float32(0), np.float32(1)
    width, height = np.float32(stride - 1), np.float32(len(sums) - 1)
    for i in range(len(pixels)):
        x, y, scale = pixels[i, 0] + one, pixels[i, 1] + one, scales[i]
        for k in range(BOXES):
            across, down = x + scale * boxes[0, k], y + scale * boxes[1, k]
            half = scale * boxes[2, k]
            left = min(max(np.floor(across - half), zero), width - one)
            top = min(max(np.floor(down - half), zero), height - one)
            right = min(max(np.floor(across + half), left + one), width)
            bottom = min(max(np.floor(down + half), top + one), height)
            upper, lower = np.int32(top) * stride, np.int32(bottom) * stride
            corners[0, k], corners[1, k] = upper + np.int32(left), upper + np.int32(right)
            corners[2, k], corners[3, k] = lower + np.int32(left), lower + np.int32(right)
            values[i, k] = one / ((right - left) * (bottom - top))
        for k in range(BOXES):
            above = flat[corners[1, k]] - flat[corners[0, k]]
            values[i, k] *= np.float32(np.int32(flat[corners[3, k]] - flat[corners[2, k]] - above))
    return values


@compiled(fastmath=True)
def _encode(values: np.ndarray, boxes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    descriptors, lanes = np.empty((len(values), BITS // 8), np.uint8), min(len(values) + 15, _LANES)
    lanes &= ~15
    block, bits = np.zeros((BOXES, lanes), np.float32), np.zeros(lanes, np.uint32)
    for start in range(0, len(values), _LANES):
        count = min(_LANES, len(values) - start)
        for lane in range(count):
            for k in range(BOXES):
                block[k, lane] = values[np.uintp(start + lane), k]
        for bit in range(BITS):
            (i, j, k), (a, b, c) = row(boxes, bit), row(weights, bit)
            for lane in range(lanes):
                total = a * block[i, lane] + b * block[j, lane] + c * block[k, lane]
                bits[lane] = bits[lane] << 1 | (total > 0)
            for lane in range(count if bit % 8 == 7 else 0):
                descriptors[np.uintp(start + lane), bit // 8] = bits[lane]
    return descriptors
