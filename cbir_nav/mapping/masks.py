"""Which keypoints lie on things that will still be there: not on people, vehicles or the sky."""

import numpy as np

from cbir_nav.anonymization import class_probabilities
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.views import ordinary_views
from cbir_nav.segmentation.classes import CLASSES, MOVERS

_SURE = {**dict.fromkeys(MOVERS, 0.6), "sky": 0.7}  # A roof's corner is half sky.
_MOST_MASKED = 0.75  # More, and it is the network that has met a scene which it does not know.


def lasting(
    bgr: np.ndarray, camera: Camera, pixels: np.ndarray, known: np.ndarray | None = None
) -> np.ndarray:
    """A mask (n,) of the pixels (n, 2) that are not on a person, a vehicle or the sky.

    `known` are the picture's `class_probabilities`, if they are at hand.
    """
    rays = camera.rays(pixels)
    weights = np.array([1 / _SURE.get(name, np.inf) for name in CLASSES])
    passing = np.zeros(len(pixels), bool)
    for image, lens, camera_from_view in ordinary_views(bgr, camera):
        probabilities = known if known is not None and image is bgr else class_probabilities(image)
        fleeting = probabilities @ weights > 1
        coarse = lens.resized(*fleeting.shape[::-1])
        at = coarse.project(rays @ camera_from_view.rotation)
        inside = coarse.contains(at, 0.01)
        columns, rows = np.rint(at[inside]).astype(int).T
        passing[inside] |= fleeting[rows, columns]
    return ~passing | (passing.sum() > _MOST_MASKED * len(passing))
