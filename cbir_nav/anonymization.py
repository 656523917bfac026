"""Blanking people and vehicles in the pictures that maps, indexes and reports keep."""

import functools

import cv2
import numpy as np

from cbir_nav.scenes.classes import CLASSES, MOVERS
from cbir_nav.segmentation.network import NetworkModel

GREY = 128

_COARSE_PIXELS, _FINE_PIXELS = 60_000, 300_000
_LEAST_PROBABILITY = 0.2  # To blank a bush costs less than to miss a face.
_CARRIER_FROM = 2 / 3
"""The share of a panorama's height below which its carrier is, too distorted for the network."""


def class_probabilities(bgr: np.ndarray, *, fine: bool = False) -> np.ndarray:
    """(rows, columns, `CLASSES`) from the built-in network. Coarse ones suit a thumbnail."""
    known = _model(_FINE_PIXELS if fine else _COARSE_PIXELS).probabilities(bgr)
    return np.pad(known, ((0, 0), (0, 0), (0, len(CLASSES) - known.shape[2])))


def anonymized(
    image: np.ndarray, probabilities: np.ndarray, *, panorama: bool = False
) -> np.ndarray:
    """A copy of a grey or BGR picture, painted grey where its `class_probabilities` find movers."""
    mask = mover_mask(probabilities, image.shape[1::-1])
    if panorama:
        mask[round(_CARRIER_FROM * len(mask)) :] = True
    blanked = image.copy()
    blanked[mask] = GREY
    return blanked


def mover_mask(probabilities: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Where people and vehicles are, with a margin: bool (height, width), for that `size`."""
    shares = probabilities @ np.isin(CLASSES, MOVERS).astype(np.float32)
    return cv2.resize(cv2.dilate(shares, np.ones((3, 3), np.uint8)), size) > _LEAST_PROBABILITY


@functools.cache
def _model(pixels: int) -> NetworkModel:
    model = NetworkModel(pixels=pixels)
    assert model.classes == CLASSES[: len(model.classes)]
    return model
