"""Ways in which a stated lens is wrong. Each takes a `Frame` with a right one, and spoils it."""

from dataclasses import replace

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera


def misstated(factor):
    """A calibration whose focal length is that many times the true one."""

    def fault(frame):
        camera = frame.camera
        return replace(frame, camera=replace(camera, fx=factor * camera.fx, fy=factor * camera.fy))

    return fault


def zoomed(factor, shift=(0, 0)):
    """A digital zoom or a stabiliser's crop, off centre by those shares of the picture."""
    return _warped(lambda x, camera: x / factor + np.multiply(shift, camera.size) / camera.focal)


def cropped(left, top):
    """A photo cut down by those shares, whose lens is still taken from EXIF."""

    def fault(frame):
        (width, height), focal = frame.size, frame.camera.focal
        image = frame.image[round(top * height) :, round(left * width) :].copy()
        focal *= np.hypot(*image.shape[:2]) / np.hypot(width, height)
        camera = Camera.pinhole(*image.shape[1::-1], focal, calibrated=False)
        return replace(frame, image=image, camera=camera)

    return fault


def barrel(strength):
    """Distortion of which the calibration says nothing. It is not of the form that is solved."""
    return _warped(lambda x, _: x * (1 + strength * (x * x).sum(-1, keepdims=True)))


def rolling(turn_deg):
    """A camera that turns to the right by that angle while its rows are read out."""

    def source(x, camera):
        angle = np.radians(turn_deg) * x[..., 1] * camera.fy / camera.height
        depth = np.cos(angle) - x[..., 0] * np.sin(angle)
        return np.dstack([x[..., 0] * np.cos(angle) + np.sin(angle), x[..., 1]]) / depth[..., None]

    return _warped(source)


def unstated(fault=lambda frame: frame):
    """No calibration at all, for a lens that may have that fault."""
    return lambda frame: replace(fault(frame), camera=None)


def _warped(source):
    """`source` says, in normalized coordinates, where each pixel takes its value from."""
    tables = {}

    def fault(frame):
        camera = frame.camera
        if camera not in tables:
            centre, focal = (camera.cx, camera.cy), (camera.fx, camera.fy)
            pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))
            tables[camera] = np.float32(source((pixels - centre) / focal, camera) * focal + centre)
        return replace(frame, image=cv2.remap(frame.image, tables[camera], None, cv2.INTER_LINEAR))

    return fault


FAULTS = {
    **{f"Focal length {p:+}%": misstated(1 + p / 100) for p in (2, -2, 5, -5, 10, -10, 30, -30)},
    "Digital zoom of 1.2": zoomed(1.2),
    "A stabiliser's crop of 10%, off centre": zoomed(1.1, (0.03, -0.03)),
    "A photo cropped by 25% at one side": cropped(0.25, 0.1),
    "Barrel distortion of 0.08": barrel(0.08),
    "Barrel distortion of 0.25": barrel(0.25),
    "Rolling shutter, 1.8° a frame": rolling(1.8),
    "No calibration": unstated(),
    "No calibration, and a zoom of 1.5": unstated(zoomed(1.5)),
    "No calibration, and barrel distortion": unstated(barrel(0.2)),
}
