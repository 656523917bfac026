"""Keypoints with binary descriptors: the fast default, and the paper's SIFT."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cbir_nav.features.blobs import find_blobs
from cbir_nav.geometry.camera import Camera

DESCRIPTOR_BYTES = {"fast": 32, "sift": 64}

# RootSIFT's values as a thermometer code, so that Hamming distance is their L1 distance and one
# matcher serves both kinds.
_SIFT_LEVELS = np.array([0.035, 0.07, 0.11, 0.155], np.float32) ** 2
_PIXELS = 1024 * 768
_SPREAD_CELLS = 48
_PATCH = 16.0  # In blob diameters. Context this wide tells one window from the next.


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Ordered so that the first few are strong and spread over the picture."""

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
        """How far each is likely to be from its point's true image, in pixels along an axis."""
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
        self.pixels, self.scales = blobs[order, :2], blobs[order, 2]
        self._by_roll: dict[float, tuple[np.ndarray, np.ndarray]] = {}
        if kind == "sift":
            self._by_roll[0] = descriptors[order], np.ones(len(order), bool)

    def describe(self, which: Any, roll_deg: float = 0.0) -> Keypoints:
        """Describe some keypoints (a slice or indices) as if the picture were upright.

        Fast descriptors are not turned to each keypoint's own gradient, which makes them more
        distinct; `roll_deg` is how far the scene's up is turned clockwise in the picture.
        """
        count, roll_deg = len(self.pixels), 0 if self._turns_itself else roll_deg % 360
        unknown = np.empty((count, DESCRIPTOR_BYTES["fast"]), np.uint8), np.zeros(count, bool)
        descriptors, known = self._by_roll.setdefault(roll_deg, unknown)
        wanted = np.arange(count)[which]
        if len(new := wanted[~known[wanted]]):
            rows = np.column_stack([self.pixels[new], 2 * self.scales[new]]).tolist()
            points = [cv2.KeyPoint(x, y, size, roll_deg or -1) for x, y, size in rows]
            descriptors[new], known[new] = _teblid().compute(self._grey, points)[1], True
        return Keypoints(self.pixels[wanted], self.scales[wanted], descriptors[wanted])

    def near(self, pixels: np.ndarray, radius_px: float) -> np.ndarray:
        """The indices of the keypoints within about that radius of any of the pixels."""
        rows, columns = (int(side / radius_px) + 3 for side in self._grey.shape)
        marked = np.zeros((rows, columns), bool)
        x, y = (pixels / radius_px + 0.5).astype(int).T
        marked[y, x] = marked[y, x + 1] = marked[y + 1, x] = marked[y + 1, x + 1] = True
        x, y = (self.pixels / radius_px + 1).astype(int).T
        return np.flatnonzero(marked[y, x])


def density(camera: Camera) -> int:
    """How many ordinary pictures one from this camera is worth."""
    return 5 if camera.lens == "equirectangular" else 1


def working_side(camera: Camera) -> int:
    """The longer side at which keypoints are found: more pixels cost time and add little."""
    share = math.sqrt(density(camera) * _PIXELS / (camera.width * camera.height))
    return round(max(camera.size) * (1 if share > 0.9 else share))


def spread_order(pixels: np.ndarray, strengths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Strongest first, but each counts for less the more have been taken from its neighbourhood."""
    side = math.sqrt(shape[0] * shape[1] / _SPREAD_CELLS)
    order = np.argsort(-strengths)
    column, row = (pixels[order] / side).astype(np.int16).T
    cells = row * np.int16(shape[1] / side + 1) + column
    by_cell = np.argsort(cells, kind="stable")
    rank = np.empty(len(order))
    rank[by_cell] = np.arange(len(order)) - np.searchsorted(cells[by_cell], cells[by_cell])
    return order[np.argsort(-strengths[order] / (4 + rank) ** 2)]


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
