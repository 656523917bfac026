"""Which surface each pixel of a picture shows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.surface import Surface
from cbir_nav.geometry.views import view_lenses
from cbir_nav.scenes.classes import CARRIAGEWAY, CLASSES, MOVERS

FLAT = Surface.FOOTWAY, Surface.TERRAIN, Surface.ROAD, Surface.CROSSWALK

_SURFACES = {
    "sky": Surface.UNSEEN,
    "sidewalk": Surface.FOOTWAY,
    "terrain": Surface.TERRAIN,
    **dict.fromkeys(CARRIAGEWAY, Surface.ROAD),
    **dict.fromkeys(MOVERS, Surface.MOVER),
}
_FINER = 4  # Than the network's output, whose probabilities place an edge within a pixel.
_FOOT_ROWS, _MOVER_MARGIN = 5, 9  # In those finer pixels.
_CARRIER = math.radians(30)  # Further below a panorama's horizon is whoever carries it.


def encode_labels(views: Sequence[np.ndarray]) -> np.ndarray:
    """The class probabilities of a picture's `ordinary_views` as one PNG of surfaces."""
    return cv2.imencode(".png", np.vstack([_surfaces(view) for view in views]))[1].ravel()


def _surfaces(probabilities: np.ndarray) -> np.ndarray:
    """Of what stands, only the foot says where it is. The rest, and all movers, are unseen."""
    surfaces = [_SURFACES.get(name, Surface.OBSTACLE) for name in CLASSES]
    grouping = np.equal.outer(surfaces, range(len(Surface))).astype(np.float32)
    shares = cv2.resize(probabilities @ grouping, None, fx=_FINER, fy=_FINER)
    labels = shares.argmax(2).astype(np.uint8)
    striped = cv2.resize(probabilities[..., CLASSES.index("crosswalk")], labels.shape[::-1])
    labels[(labels == Surface.ROAD) & (2 * striped > shares[..., Surface.ROAD])] = Surface.CROSSWALK
    movers = (labels == Surface.MOVER).astype(np.uint8)
    labels[cv2.dilate(movers, np.ones((_MOVER_MARGIN,) * 2, np.uint8)) > 0] = Surface.UNSEEN
    on_ground = np.zeros(labels.shape, bool)
    on_ground[:-_FOOT_ROWS] = np.isin(labels[_FOOT_ROWS:], FLAT)
    labels[(labels == Surface.OBSTACLE) & ~on_ground] = Surface.UNSEEN
    return labels


class Labels:
    """What `encode_labels` made of a picture, looked up through its lens."""

    def __init__(self, png: np.ndarray, camera: Camera) -> None:
        lenses, self._is_sphere = view_lenses(camera), camera.lens == "equirectangular"
        self.is_narrow = camera.lens == "pinhole"
        """Whether it sees nothing that is behind it."""
        images = np.split(np.asarray(cv2.imdecode(png, cv2.IMREAD_GRAYSCALE)), len(lenses))
        self._views = [
            (image, lens.resized(*image.shape[::-1]), turn.rotation)
            for image, (lens, turn) in zip(images, lenses, strict=True)
        ]

    def towards(self, points: np.ndarray) -> np.ndarray:
        """The surfaces (n,) that are seen towards points (n, 3) in the camera's frame."""
        found = np.zeros(len(points), np.uint8)
        for image, lens, camera_from_view in self._views:
            pixels = lens.project(points @ camera_from_view)
            inside = np.flatnonzero(lens.contains(pixels, 0.01))
            columns, rows = np.rint(pixels[inside]).astype(int).T
            found[inside] = image[rows, columns]
        if self._is_sphere:
            found[points[:, 1] > math.sin(_CARRIER) * np.linalg.norm(points, axis=1)] = 0
        return found
