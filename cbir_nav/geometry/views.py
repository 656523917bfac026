"""Ordinary views cut from a panorama, for networks that have only ever seen those."""

import math

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

_VIEWS = 6
_VIEW = Camera.pinhole(400, 350, 240)  # 80 degrees across.


def cut_view(image: np.ndarray, camera: Camera, view: Camera, camera_from_view: Pose) -> np.ndarray:
    """What the lens `view` would show from the same spot, turned that way."""
    pixels = np.stack(np.meshgrid(np.arange(view.width), np.arange(view.height)), -1)
    sources = camera.project(view.rays(pixels) @ camera_from_view.rotation.T).astype(np.float32)
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def ordinary_views(image: np.ndarray, camera: Camera) -> list[tuple[np.ndarray, Camera, Pose]]:
    """The picture itself, or views round a panorama's horizon, each with `camera_from_view`."""
    if camera.lens != "equirectangular":
        return [(image, camera, Pose())]
    shrink = min(1.0, _VIEW.focal / camera.focal)
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    camera = camera.resized(small.shape[1], small.shape[0])
    return [(cut_view(small, camera, *view), *view) for view in view_lenses(camera)]


def view_lenses(camera: Camera) -> list[tuple[Camera, Pose]]:
    """The lens and `camera_from_view` of each of the `ordinary_views`."""
    if camera.lens != "equirectangular":
        return [(camera, Pose())]
    turns = (Pose.from_rotation_vector((0, math.tau * k / _VIEWS, 0)) for k in range(_VIEWS))
    return [(_VIEW, turn) for turn in turns]
