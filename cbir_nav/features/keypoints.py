"""Keypoints with binary descriptors: the fast default, and the navigation paper's SIFT."""

from __future__ import annotations

import copy
import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cbir_nav.features.blobs import find_blobs
from cbir_nav.geometry.camera import Camera
from cbir_nav.jit import compiled

DESCRIPTOR_BYTES = {"fast": 32, "sift": 64}

# RootSIFT's values as a thermometer code, so that Hamming distance is their L1 distance and one
# matcher serves both kinds.
_SIFT_LEVELS = np.array([0.035, 0.07, 0.11, 0.155], np.float32) ** 2
_PIXELS = 1024 * 768
_SPREAD_CELLS = 48
_PATCH = 16.0  # In blob diameters. Context this wide tells one window from the next.


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Pixels (n, 2), scales (n,) and descriptors (n, bytes), strong and well spread first."""

    pixels: np.ndarray
    scales: np.ndarray
    """The Gaussian sigma of each, in pixels."""
    descriptors: np.ndarray

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, which: Any) -> Keypoints:
        return Keypoints(self.pixels[which], self.scales[which], self.descriptors[which])

    @property
    def sigmas(self) -> np.ndarray:
        """Each keypoint's standard error (n,), in pixels along an axis."""
        return 0.25 + 0.12 * self.scales


class Detection:
    """The keypoints of one picture, found once and described as many as are needed."""

    def __init__(self, grey: np.ndarray, kind: str = "fast") -> None:
        self._grey, self._turns_itself = grey, kind == "sift"
        if kind == "sift":
            blobs, descriptors = _sift(grey)
        else:
            blobs = find_blobs(grey)
        order = spread_order(blobs[:, :2], blobs[:, 3] * blobs[:, 2] ** 0.5, grey.shape)
        self.pixels, self.scales = blobs[:, :2].take(order, 0), blobs[:, 2].take(order)
        self._by_roll: dict[float, tuple[np.ndarray, np.ndarray]] = {}
        if kind == "sift":
            self._by_roll[0] = descriptors[order], np.ones(len(order), bool)

    def describe(self, which: Any, roll_deg: float = 0.0) -> Keypoints:
        """Describe some keypoints (a slice or indices) as if the picture were upright.

        Fast descriptors are not turned to each keypoint's own gradient, which makes them more
        distinct; `roll_deg` is how far the scene's up is turned clockwise in the picture.
        """
        count, roll_deg = len(self.pixels), 0 if self._turns_itself else roll_deg % 360
        if roll_deg not in self._by_roll:
            unknown = np.empty((count, DESCRIPTOR_BYTES["fast"]), np.uint8), np.zeros(count, bool)
            self._by_roll[roll_deg] = unknown
        descriptors, known = self._by_roll[roll_deg]
        wanted = np.arange(*which.indices(count)) if isinstance(which, slice) else which
        if len(new := wanted[~known[wanted]]):
            new = new[self.pixels[new, 0].argsort()]  # Neighbours read the same memory.
            columns = *self.pixels.take(new, 0).T.tolist(), (2 * self.scales[new]).tolist()
            points = list(map(cv2.KeyPoint, *columns, itertools.repeat(roll_deg or -1)))
            descriptors[new], known[new] = _teblid().compute(self._grey, points)[1], True
        pixels = self.pixels.take(wanted, 0)
        return Keypoints(pixels, self.scales[wanted], descriptors.take(wanted, 0))

    def mirrored(self) -> Detection:
        """The same keypoints in the picture's mirror image."""
        other = copy.copy(self)
        other._grey, other._by_roll = cv2.flip(self._grey, 1), {}
        other.pixels = self.pixels.copy()
        other.pixels[:, 0] = self._grey.shape[1] - 1 - self.pixels[:, 0]
        if self._turns_itself:  # SIFT's rows of cells run the other way, and so do its angles.
            descriptors, known = self._by_roll[0]
            bits = np.unpackbits(descriptors, 1).reshape(-1, 4, 4, 8, len(_SIFT_LEVELS))
            bits = bits[:, ::-1, :, -np.arange(8)].reshape(len(known), 8 * descriptors.shape[1])
            other._by_roll[0] = np.packbits(bits, 1), known
        return other

    def near(self, pixels: np.ndarray, radii_px: np.ndarray, count: int) -> np.ndarray:
        """Flags for the best `count` keypoints about that near to any of the pixels."""
        return _first_near(self.pixels, pixels, radii_px, count, *self._grey.shape)


@compiled
def _first_near(
    keypoints: np.ndarray,
    pixels: np.ndarray,
    radii: np.ndarray,
    count: int,
    rows: int,
    columns: int,
) -> np.ndarray:
    marked = np.zeros((rows // 2 + 1, columns // 2 + 1), np.bool_)  # In cells of two pixels.
    for i in range(len(pixels)):
        x, y, reach = pixels[i, 0] / 2, pixels[i, 1] / 2, radii[i] / 2 - 0.5
        for row in range(max(0, int(y - reach)), min(int(y + reach), rows // 2) + 1):
            for column in range(max(0, int(x - reach)), min(int(x + reach), columns // 2) + 1):
                marked[row, column] = True
    found, size = np.zeros(len(keypoints), np.bool_), 0
    for i in range(len(keypoints)):
        if size == count:
            break
        if marked[int(keypoints[i, 1] / 2), int(keypoints[i, 0] / 2)]:
            found[i], size = True, size + 1
    return found


def density(camera: Camera) -> int:
    """The factor on keypoint counts for this camera: 1, or more for a panorama."""
    return 5 if camera.lens == "equirectangular" else 1


def working_side(camera: Camera) -> int:
    """The longer side at which keypoints are found: more pixels cost time and add little."""
    share = math.sqrt(density(camera) * _PIXELS / (camera.width * camera.height))
    return round(max(camera.size) * (1 if share > 0.9 else share))


def first_in_each_cell(pixels: np.ndarray, side: float | np.ndarray) -> np.ndarray:
    """The rows of pixels (n, 2), in order, that are the first in their cell of a grid."""
    return np.sort(np.unique((pixels // side) @ (1, 1 << 16), return_index=True)[1])


def spread_order(pixels: np.ndarray, strengths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An order (n,) for keypoints (n, 2): strongest first, penalizing crowded neighbourhoods."""
    side = math.sqrt(shape[0] * shape[1] / _SPREAD_CELLS)
    order = (-strengths).argsort()
    cells = (pixels.T / side).astype(np.int32, order="C")
    return order[(-strengths[order] / _crowding(cells, order)).argsort()]


@compiled
def _crowding(cells: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A penalty for each keypoint in `order`, by how many came before it in its cell (2, n)."""
    before, penalties = np.zeros((64, 64), np.int32), np.empty(len(order), np.float32)
    for place, i in enumerate(order):
        column, row = cells[0, i] & 63, cells[1, i] & 63
        penalties[place] = (4 + before[row, column]) ** 2
        before[row, column] += 1
    return penalties


@functools.cache
def _teblid() -> Any:
    return cv2.xfeatures2d.TEBLID_create(_PATCH)


def _sift(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    detector = cv2.SIFT_create(contrastThreshold=0.02, enable_precise_upscale=True)
    points, values = detector.detectAndCompute(grey, None)
    if not points:
        return np.empty((0, 4), np.float32), np.empty((0, DESCRIPTOR_BYTES["sift"]), np.uint8)
    blobs = np.array([(*point.pt, point.size / 2, point.response**2) for point in points], "f4")
    values /= np.maximum(values.sum(1, keepdims=True), 1)
    return blobs, np.packbits((values[..., None] > _SIFT_LEVELS).reshape(len(values), -1), 1)
