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

from cbir_nav.features import rings
from cbir_nav.features.blobs import find_blobs
from cbir_nav.features.spreading import spread_order
from cbir_nav.geometry.camera import Camera
from cbir_nav.jit import compiled

DESCRIPTOR_BYTES = {"fast": 32, "teblid": 32, "sift": 64}
"""By kind of keypoint. Maps up to format 4 have `teblid` unless they have `sift`."""

# RootSIFT's values as a thermometer code, so that Hamming distance is their L1 distance and one
# matcher serves both kinds.
_SIFT_LEVELS = np.array([0.035, 0.07, 0.11, 0.155], np.float32) ** 2
_PIXELS = 1024 * 768
_TEBLID_PATCH = 16.0  # In blob diameters.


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
        self._grey, self._kind, self._is_mirrored = grey, kind, False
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

        Only SIFT's are turned to each keypoint's own gradient; the others are more distinct
        for it. `roll_deg` is how far the scene's up is turned clockwise in the picture.
        """
        count, roll_deg = len(self.pixels), 0 if self._kind == "sift" else roll_deg % 360
        if roll_deg not in self._by_roll:
            unknown = np.empty((count, DESCRIPTOR_BYTES["fast"]), np.uint8), np.zeros(count, bool)
            self._by_roll[roll_deg] = unknown
        descriptors, known = self._by_roll[roll_deg]
        wanted = np.arange(*which.indices(count)) if isinstance(which, slice) else which
        if len(new := wanted[~known[wanted]]):
            descriptors[new], known[new] = self._descriptors(new, roll_deg), True
        pixels = self.pixels.take(wanted, 0)
        return Keypoints(pixels, self.scales[wanted], descriptors.take(wanted, 0))

    def _descriptors(self, which: np.ndarray, roll_deg: float) -> np.ndarray:
        pixels, scales = self.pixels.take(which, 0), self.scales[which]
        if self._kind == "teblid":
            columns = *pixels.T.tolist(), (2 * scales).tolist(), itertools.repeat(roll_deg or -1)
            return _teblid().compute(self._grey, list(map(cv2.KeyPoint, *columns)))[1]
        if self._is_mirrored:
            pixels[:, 0] = self._grey.shape[1] - 1 - pixels[:, 0]
        return rings.encode(rings.samples(self._sums, pixels, scales, roll_deg, self._is_mirrored))

    @functools.cached_property
    def _sums(self) -> np.ndarray:
        return cv2.integral(self._grey)

    def mirrored(self) -> Detection:
        """The same keypoints in the picture's mirror image."""
        other = copy.copy(self)
        other._is_mirrored, other._by_roll = not self._is_mirrored, {}
        other.pixels = self.pixels.copy()
        other.pixels[:, 0] = self._grey.shape[1] - 1 - self.pixels[:, 0]
        if self._kind == "teblid":
            other._grey = cv2.flip(self._grey, 1)
        if self._kind == "sift":  # SIFT's rows of cells run the other way, and so do its angles.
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


@functools.cache
def _teblid() -> Any:
    return cv2.xfeatures2d.TEBLID_create(_TEBLID_PATCH)


def _sift(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    detector = cv2.SIFT_create(contrastThreshold=0.02, enable_precise_upscale=True)
    points, values = detector.detectAndCompute(grey, None)
    if not points:
        return np.empty((0, 4), np.float32), np.empty((0, DESCRIPTOR_BYTES["sift"]), np.uint8)
    blobs = np.array([(*point.pt, point.size / 2, point.response**2) for point in points], "f4")
    values /= np.maximum(values.sum(1, keepdims=True), 1)
    return blobs, np.packbits((values[..., None] > _SIFT_LEVELS).reshape(len(values), -1), 1)
