"""Calibrations: the YAML that ROS's camera_calibration saves, and CameraInfo messages."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera, Lens
from cbir_nav.outputs import Kind, writing
from cbir_nav.sources.images import check_size
from cbir_nav.sources.text.documents import read_document

CALIBRATION = Kind("calibration")

_LENSES: dict[str, Lens] = {
    "plumb_bob": "pinhole",
    "rational_polynomial": "pinhole",
    "radtan": "pinhole",
    "": "pinhole",
    "equidistant": "fisheye",
    "fisheye": "fisheye",
    "equirectangular": "equirectangular",
}


class SizeMismatchError(CbirNavError):
    """A calibration for pictures of another size. Scaling it would be wrong for a cropped mode."""


def read_camera(path: Path) -> Camera:
    """The calibration of a camera's raw pictures."""
    document = read_document(Path(path))
    try:
        if not isinstance(document, dict):
            raise CbirNavError("not a calibration as ROS's camera_calibration saves it")
        width, height = (_numbers(document, key, 1)[0] for key in ("image_width", "image_height"))
        model = str(document.get("distortion_model") or "")
        is_ideal = model in ("", "equirectangular") and "distortion_coefficients" not in document
        distortion = [] if is_ideal else _numbers(document, "distortion_coefficients")
        # In YAML a decimal comma makes two whole numbers of one, and no fit gives a whole number.
        if len(distortion) > 5 and any(abs(k) > 1 and k.is_integer() for k in distortion):
            raise CbirNavError("distortion_coefficients must be written with decimal points")
        matrix = _numbers(document, "camera_matrix", 9)
        camera = _camera(int(width), int(height), matrix, model, distortion)
        if "focal_sigma" not in document:
            return camera
        if not 0 < (sigma := _numbers(document, "focal_sigma", 1)[0]) < 1:
            raise CbirNavError("focal_sigma must be a share of the focal length, such as 0.01")
        return replace(camera, focal_sigma=sigma)
    except CbirNavError as error:
        raise CbirNavError(f"{path}: {error}") from error


def write_camera(path: Path, camera: Camera) -> None:
    """Write a calibration that ROS's camera drivers, and `read_camera`, can read."""
    distortion = camera.coefficients
    model = "equidistant" if camera.lens == "fisheye" else "equirectangular"
    if camera.lens == "pinhole":
        model = "rational_polynomial" if distortion[5:].any() else "plumb_bob"
        distortion = distortion if distortion[5:].any() else distortion[:5]
    document = {
        "image_width": int(camera.width),
        "image_height": int(camera.height),
        "camera_name": "camera",
        "camera_matrix": _matrix(camera.matrix),
        "distortion_model": model,
        "distortion_coefficients": _matrix(distortion[None]),
        "rectification_matrix": _matrix(np.eye(3)),
        "projection_matrix": _matrix(camera.matrix @ np.eye(3, 4)),
    }
    if camera.focal_sigma:  # ROS passes over a key that it does not know.
        document["focal_sigma"] = float(camera.focal_sigma)
    with writing(Path(path), CALIBRATION) as scratch:
        text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None)
        scratch.write_text(text, "utf-8")


def camera_from_info(message: Any, *, rectified: bool = False) -> Camera | None:
    """The lens of the pictures that a CameraInfo goes with. None if it is not calibrated."""
    ros1 = hasattr(message, "K")
    matrix, distortion, projection = (
        list(map(float, getattr(message, name))) for name in ("KDP" if ros1 else "kdp")
    )
    if matrix[0] == 0:
        return None
    model = message.distortion_model
    if rectified and projection[0] != 0:
        matrix, model, distortion = projection[0:3] + projection[4:7] + projection[8:11], "", []
    whole = _camera(message.width, message.height, matrix, model, distortion)
    roi = message.roi
    width, height = roi.width or whole.width, roi.height or whole.height
    across, down = message.binning_x or 1, message.binning_y or 1
    # Pixels left over by binning are dropped, not squeezed in.
    cut = replace(
        whole,
        width=width - width % across,
        height=height - height % down,
        cx=whole.cx - roi.x_offset,
        cy=whole.cy - roi.y_offset,
    )
    return cut.resized(width // across, height // down)


def fit_camera(
    camera: Camera, size: tuple[int, int], quarters: int = 0, mirrored: bool = False
) -> Camera:
    """The calibration for an upright picture that was turned so from the sensor's."""
    turned = camera.turned(quarters)
    if not mirrored:
        for candidate in (turned, camera):  # It was made on the sensor's pictures, or upright ones.
            if candidate.size == size:
                return candidate
    if size not in (camera.size, camera.size[::-1]):
        raise SizeMismatchError(
            f"the calibration is for {camera.width}x{camera.height} "
            f"but the picture is {size[0]}x{size[1]}"
        )
    # Nothing says which way these pixels were turned: keep only what is the same either way.
    either = camera if camera.size == size else camera.turned(1)
    radial = either.coefficients.tolist()
    if either.lens == "pinhole":
        radial[2:4] = 0.0, 0.0
    centre = (size[0] - 1) / 2, (size[1] - 1) / 2
    return replace(either, cx=centre[0], cy=centre[1], distortion=tuple(radial), calibrated=False)


def _camera(
    width: int, height: int, matrix: Sequence[float], model: str, distortion: Sequence[float]
) -> Camera:
    lens = _LENSES.get(model.strip().lower(), None if any(distortion) else "pinhole")
    if lens is None:
        known = ", ".join(name for name in _LENSES if name)
        raise CbirNavError(f"the distortion model {model!r} is not one of {known}")
    if matrix[6] or matrix[7]:
        raise CbirNavError("the camera matrix must be fx, 0, cx, 0, fy, cy, 0, 0, 1, row by row")
    check_size(width, height)
    fx, _, cx, _, fy, cy = matrix[:6]
    return Camera(width, height, fx, fy, cx, cy, tuple(distortion) if any(distortion) else (), lens)


def _numbers(document: dict[str, Any], key: str, count: int | None = None) -> list[float]:
    value = document.get(key)
    value = value.get("data") if isinstance(value, dict) else value
    if value is None:
        raise CbirNavError(f"the calibration has no {key}")
    try:
        numbers = np.array(value, float).ravel()  # Also of strings: YAML 1.1 takes 1e-05 for one.
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all() or count not in (None, len(numbers)):
        wanted = "a number" if count == 1 else f"a list of {count or 'finite'} numbers"
        raise CbirNavError(f"{key} must be {wanted}, with decimal points")
    return numbers.tolist()


def _matrix(values: np.ndarray) -> dict[str, Any]:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}
