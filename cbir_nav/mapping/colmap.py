"""Cameras and poses to and from pycolmap, whose first pixel's centre is (0.5, 0.5)."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError, import_extra
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

_RESECTION_PX = 5.0
_MOST_TRIALS = 300
_COEFFICIENTS = {"pinhole": "k1 k2 p1 p2 k3 k4 k5 k6", "fisheye": "k1 k2 k3 k4"}
_UNSUPPORTED = ("FOV", "PRISM", "DIVISION", "EUCM")


@functools.cache
def library() -> Any:
    """pycolmap, with its log silenced."""
    pycolmap = import_extra("pycolmap", "map")
    pycolmap.logging.minloglevel = 3
    pycolmap.logging.logtostderr = True
    return pycolmap


def to_colmap(camera: Camera, camera_id: int = 1) -> Any:
    centre = camera.cx + 0.5, camera.cy + 0.5
    params = [camera.fx, camera.fy, *centre, *camera.coefficients]
    if camera.lens == "equirectangular":
        model, params = "EQUIRECTANGULAR", list(camera.size)
    elif camera.lens == "fisheye":
        model = "OPENCV_FISHEYE"
    elif any(camera.distortion):
        model = "FULL_OPENCV"
    else:
        model, params = "PINHOLE", params[:4]
    size = {"width": camera.width, "height": camera.height}
    return library().Camera(
        camera_id=camera_id, model=model, params=params, has_prior_focal_length=True, **size
    )


def from_colmap(camera: Any) -> Camera:
    model = camera.model.name
    if model == "EQUIRECTANGULAR":
        return Camera.panorama(camera.width, camera.height)
    if any(word in model for word in _UNSUPPORTED):
        raise CbirNavError(f"COLMAP's {model} lens is not supported: undistort the pictures first")
    values = dict(zip(camera.params_info.split(", "), camera.params.tolist(), strict=True))
    values.setdefault("k1", values.get("k", 0.0))
    lens: Any = "fisheye" if "FISHEYE" in model else "pinhole"
    distortion = tuple(values.get(name, 0.0) for name in _COEFFICIENTS[lens].split())
    focal = camera.focal_length_x, camera.focal_length_y
    centre = values["cx"] - 0.5, values["cy"] - 0.5
    return Camera(camera.width, camera.height, *focal, *centre, distortion, lens)


def to_rigid(pose: Pose) -> Any:
    return library().Rigid3d(np.column_stack([pose.rotation, pose.translation]))


def from_rigid(rigid: Any) -> Pose:
    return Pose(rigid.rotation.matrix(), np.array(rigid.translation))


def relative_pose(first: np.ndarray, second: np.ndarray, tolerance_rad: float) -> Pose | None:
    """`second_from_first`, a unit apart, that most pairs of lines of sight (n, 3) agree on."""
    options = library().RANSACOptions(
        max_error=tolerance_rad, confidence=0.99, max_num_trials=_MOST_TRIALS, random_seed=0
    )
    options.min_num_trials, options.dyn_num_trials_multiplier = 20, 2.0
    found = library().estimate_relative_pose(first, second, options)
    return found and from_rigid(found["cam2_from_cam1"])


def refined_relative_pose(start: Pose, first: np.ndarray, second: np.ndarray) -> Pose:
    """The `relative_pose` near `start` that fits all the pairs best."""
    rigid = library().Rigid3d(np.c_[start.rotation, start.translation])
    found = library().refine_relative_pose(rigid, first, second, np.ones(len(first), bool))
    return from_rigid(found["cam2_from_cam1"]) if found else start


def absolute_pose(
    camera: Camera, pixels: np.ndarray, points: np.ndarray
) -> tuple[Pose | None, np.ndarray]:
    """`world_from_camera` from pixels (n, 2) of known points (n, 3), and which of them agree."""
    options = library().AbsolutePoseEstimationOptions()
    options.ransac.max_error, options.ransac.random_seed = _RESECTION_PX, 0
    options.ransac.min_num_trials, options.ransac.max_num_trials = 30, _MOST_TRIALS
    found = library().estimate_absolute_pose(pixels + 0.5, points, to_colmap(camera), options)
    if found is None:
        return None, np.zeros(len(pixels), bool)
    return from_rigid(found["cam_from_world"]).inverse(), np.array(found["inlier_mask"], bool)
