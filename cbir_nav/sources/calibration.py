"""Calibrations: a user's file, and CameraInfo messages."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera, Lens
from cbir_nav.geometry.tilted_sensor import with_prism_and_tilt
from cbir_nav.outputs import Kind, writing
from cbir_nav.sources.calibration_files import Entry, entries_in, read_plain
from cbir_nav.sources.images import check_size

CALIBRATION = Kind("calibration")

_LENSES: dict[str, Lens] = {
    "plumb_bob": "pinhole",
    "rational_polynomial": "pinhole",
    "radtan": "pinhole",
    "radial-tangential": "pinhole",
    "": "pinhole",
    # The RealSense Viewer's names. Its ROS driver sends the same coefficients as plumb_bob.
    "brown conrady": "pinhole",
    "modified brown conrady": "pinhole",
    "inverse brown conrady": "pinhole",
    "kannala brandt4": "fisheye",
    "equidistant": "fisheye",
    "fisheye": "fisheye",
    "equirectangular": "equirectangular",
}
_OFF_CENTRE = 0.06  # The most that a principal point lies from the middle, as a share of the side.
_STRAIGHT_RAD = 0.01


class SizeMismatchError(CbirNavError):
    """A calibration for pictures of another size. Scaling it would be wrong for a cropped mode."""


def read_camera(
    path: Path, *, rectified: bool = False, topic: str = "", size: tuple[int, int] | None = None
) -> Camera:
    """The calibration of a camera's raw pictures, or with `rectified` of its rectified ones.

    The pictures' `topic` and `size` choose among a file's cameras. `size` also serves a file
    that states none, if the lens is centred on it.
    """
    document = read_plain(Path(path))
    try:
        entry = _chosen(entries_in(document), topic, size)
        camera = _camera_of(entry, size, rectified=rectified and not _is_for(entry, topic))
        if "focal_sigma" not in entry:
            return camera
        if not 0 < (sigma := _numbers(entry, "focal_sigma", 1)[0]) < 1:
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
        matrix, model, distortion = _left_part(projection), "", []
    whole = _camera(message.width, message.height, matrix, model, distortion)
    roi = message.roi
    region = roi.x_offset, roi.y_offset, roi.width, roi.height
    return _binned(whole, region, (message.binning_x, message.binning_y))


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


def _chosen(entries: dict[str, Entry], topic: str, size: tuple[int, int] | None) -> Entry:
    def fits(entry: Entry) -> bool:
        return (entry.get("image_width"), entry.get("image_height")) in (size, size and size[::-1])

    named = [e for e in entries.values() if _is_for(e, topic) or (e["side"] or "\0") in topic]
    for found in (list(entries.values()), named, list(filter(fits, entries.values()))):
        if len(found) == 1:
            return found[0]
    listed = (f"{name} {entry['rostopic'] or ''}".strip() for name, entry in entries.items())
    raise CbirNavError(
        f"it holds several cameras ({', '.join(listed)}), and neither the pictures' topic nor "
        "their size picks one: keep only theirs in a copy of the file"
    )


def _is_for(entry: Entry, topic: str) -> bool:
    """Whether it was made from that topic, or from the one that it is a transport of."""
    own = str(entry["rostopic"] or "").strip("/")
    return bool(own) and f"{topic.strip('/')}/".startswith(f"{own}/")


def _camera_of(entry: Entry, size: tuple[int, int] | None, *, rectified: bool) -> Camera:
    if entry["camera_model"].lower() != "pinhole":
        raise CbirNavError(
            f"the camera model {entry['camera_model']!r} is not supported: calibrate as a pinhole "
            "with radial-tangential or equidistant distortion (Kalibr's pinhole-equi)"
        )
    model = str(entry.get("distortion_model") or "")
    if model == "equirectangular" and "camera_matrix" not in entry:
        return Camera.panorama(*_size(entry, [], None))
    is_ideal = model in ("", "none", "equirectangular") and "distortion_coefficients" not in entry
    distortion = [] if is_ideal else _numbers(entry, "distortion_coefficients")
    # In YAML a decimal comma makes two whole numbers of one, and no fit gives a whole number.
    if len(distortion) > 5 and any(abs(k) > 1 and k.is_integer() for k in distortion):
        raise CbirNavError("distortion_coefficients must be written with decimal points")
    matrix = _numbers(entry, "camera_matrix", 9)
    width, height = _size(entry, matrix, size)
    if rectified and "projection_matrix" in entry and model != "equirectangular":
        projection = _numbers(entry, "projection_matrix", 12)
        if projection[0]:
            matrix, model, distortion = _left_part(projection), "", []
    camera = _camera(width, height, matrix, model, distortion)
    if rectified and not _is_straight(camera):
        raise CbirNavError(
            "it is for distorted pictures, and has no projection_matrix for these rectified "
            "ones: use the raw topic, or the rectified one's own CameraInfo"
        )
    if "roi" not in entry:
        return camera
    region, binning = (list(map(int, _numbers(entry, *n))) for n in (("roi", 4), ("binning", 2)))
    return _binned(camera, region, binning)


def _size(entry: Entry, matrix: Sequence[float], size: tuple[int, int] | None) -> tuple[int, int]:
    if "image_width" in entry or "image_height" in entry:
        width, height = (int(_numbers(entry, key, 1)[0]) for key in ("image_width", "image_height"))
        return width, height
    for width, height in (size, size[::-1]) if size else ():
        if max(abs(matrix[2] / width - 0.5), abs(matrix[5] / height - 0.5)) < _OFF_CENTRE:
            return width, height
    raise CbirNavError(
        "the calibration does not say what size its pictures were: add image_width and "
        "image_height (for ORB-SLAM, Camera.width and Camera.height)"
    )


def _is_straight(camera: Camera) -> bool:
    """Whether it has as little distortion as a calibration of rectified pictures finds."""
    ideal = replace(camera, distortion=(), lens="pinhole")
    bend = np.abs(ideal.rays(camera.near_corners) - camera.rays(camera.near_corners)).max()
    return camera.lens == "equirectangular" or bool(bend < _STRAIGHT_RAD)


def _left_part(projection: list[float]) -> list[float]:
    return projection[0:3] + projection[4:7] + projection[8:11]


def _binned(whole: Camera, region: Sequence[int], binning: Sequence[int]) -> Camera:
    """CameraInfo's region of interest (left, top, width, height) and binning. 0 means none."""
    left, top, width, height = region
    width, height = width or whole.width, height or whole.height
    across, down = binning[0] or 1, binning[1] or 1
    # Pixels left over by binning are dropped, not squeezed in.
    cut = replace(
        whole,
        width=width - width % across,
        height=height - height % down,
        cx=whole.cx - left,
        cy=whole.cy - top,
    )
    return cut.resized(width // across, height // down)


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
    count = 8 if lens == "pinhole" else len(distortion)
    own, further = tuple(distortion[:count]), tuple(distortion[count:])
    camera = Camera(width, height, fx, fy, cx, cy, own if any(own) else (), lens)
    return with_prism_and_tilt(camera, further) if any(further) else camera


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
