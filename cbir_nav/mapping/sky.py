"""Whether a pixel shows the sky. Beside a roof, geometry alone would give it the roof's range."""

import functools
import math

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.views import cut_view
from cbir_nav.segmentation.network import NetworkModel

_SKY = 0.4
_VIEW = Camera.pinhole(512, 384, 360)


def is_sky(bgr: np.ndarray, camera: Camera, ray: np.ndarray) -> bool:
    """Whether a unit ray (3,), in the optical frame of `camera`, points at sky in `bgr`."""
    if camera.lens == "equirectangular":
        turn = Pose.from_rotation_vector((0, math.atan2(ray[0], ray[2]), 0))
        # Tilted only most of the way, so that the horizon stays in view where it can.
        view = turn @ Pose.from_rotation_vector((-0.7 * math.asin(ray[1]), 0, 0))
        bgr, camera, ray = cut_view(bgr, camera, _VIEW, view), _VIEW, ray @ view.rotation
    sky = _model().probabilities(bgr)[..., _model().classes.index("sky")]
    pixel = camera.resized(*sky.shape[::-1]).project(ray)
    return bool(cv2.getRectSubPix(np.ascontiguousarray(sky), (1, 1), pixel.tolist())[0, 0] > _SKY)


@functools.cache
def _model() -> NetworkModel:
    return NetworkModel()
