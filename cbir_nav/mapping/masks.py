"""Which keypoints lie on things that will still be there: not on people, vehicles or the sky."""

import numpy as np

from cbir_nav.anonymization import class_probabilities
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.views import ordinary_views, view_lenses
from cbir_nav.scenes.classes import CLASSES, MOVERS

_SURE = {**dict.fromkeys(MOVERS, 0.6), "sky": 0.7}  # A roof's corner is half sky.
_MOST_MASKED = 0.75  # More, and it is the network that has met a scene which it does not know.


def segment_views(
    bgr: np.ndarray, camera: Camera, known: np.ndarray | None = None
) -> list[np.ndarray]:
    """The `class_probabilities` of each ordinary view. `known` are the whole picture's."""
    return [
        known if known is not None and image is bgr else class_probabilities(image)
        for image, _, _ in ordinary_views(bgr, camera)
    ]


def lasting(views: list[np.ndarray], camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """A mask (n,) of the pixels (n, 2) that `segment_views` puts on no person, vehicle or sky."""
    rays = camera.rays(pixels)
    weights = np.array([1 / _SURE.get(name, np.inf) for name in CLASSES])
    passing = np.zeros(len(pixels), bool)
    for probabilities, (lens, camera_from_view) in zip(views, view_lenses(camera), strict=True):
        fleeting = probabilities @ weights > 1
        coarse = lens.resized(*fleeting.shape[::-1])
        at = coarse.project(rays @ camera_from_view.rotation)
        inside = coarse.contains(at, 0.01)
        columns, rows = np.rint(at[inside]).astype(int).T
        passing[inside] |= fleeting[rows, columns]
    return ~passing | (passing.sum() > _MOST_MASKED * len(passing))
