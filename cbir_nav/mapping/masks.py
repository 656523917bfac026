"""Which keypoints lie on things that will still be there: not on people, vehicles or the sky."""

import functools

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.views import ordinary_views
from cbir_nav.segmentation.classes import MOVERS
from cbir_nav.segmentation.network import NetworkModel

_PIXELS = 60_000  # What holds many keypoints is large, so a small picture finds it.
_SURE = {**dict.fromkeys(MOVERS, 0.6), "sky": 0.7}  # A roof's corner is half sky.
_MOST_MASKED = 0.75  # More, and it is the network that has met a scene which it does not know.


def lasting(bgr: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """For each of the pixels (n, 2), whether it belongs in a map."""
    model, rays = _model(), camera.rays(pixels)
    weights = np.array([1 / _SURE.get(name, np.inf) for name in model.classes])
    passing = np.zeros(len(pixels), bool)
    for image, lens, camera_from_view in ordinary_views(bgr, camera):
        fleeting = model.probabilities(image) @ weights > 1
        coarse = lens.resized(*fleeting.shape[::-1])
        at = coarse.project(rays @ camera_from_view.rotation)
        inside = coarse.contains(at, 0.01)
        columns, rows = np.rint(at[inside]).astype(int).T
        passing[inside] |= fleeting[rows, columns]
    return ~passing | (passing.sum() > _MOST_MASKED * len(passing))


@functools.cache
def _model() -> NetworkModel:
    return NetworkModel(pixels=_PIXELS)
