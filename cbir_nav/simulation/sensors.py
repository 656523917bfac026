"""A simulated robot's camera and GPS receiver."""

from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.scenario import CameraFault
from cbir_nav.simulation.street import CAMERA, STREET_FRAME, Street
from cbir_nav.simulation.street.renderer import Face
from cbir_nav.simulation.street.walk import gps_errors
from cbir_nav.sources.frame import GpsFix

GPS_SIGMA_M = 3.0

_NOISE_LEVELS, _DARK_LEVEL = 1.5, 4
_GPS_REPEATS_AFTER_S = 3600


class StreetCamera:
    """Renders only when the view has changed. Its noise is new in every picture."""

    def __init__(self, street: Street, width: int = CAMERA.width) -> None:
        share = width / CAMERA.width
        self.lens = lens = Camera.pinhole(width, round(CAMERA.height * share), CAMERA.fx * share)
        self._street, self._elsewhere = street, Street(rebuilt=True)
        rng, shape = np.random.default_rng(0), (2 * lens.height, lens.width, 3)
        grain = np.round(rng.normal(0, _NOISE_LEVELS, shape))
        self._brighter, self._darker = ((s * grain).clip(0).astype(np.uint8) for s in (1, -1))
        self._row = 0
        self._view: tuple | None = None
        self._clean = self._dark = np.full((lens.height, lens.width, 3), _DARK_LEVEL, np.uint8)

    def picture(
        self, street_from_camera: Pose, faces: Sequence[Face], fault: CameraFault
    ) -> np.ndarray | None:
        """The street with those faces in it; None while the camera is dead."""
        if fault == "dead":
            return None
        pose = street_from_camera
        view = fault, pose.rotation.tolist(), pose.translation.tolist(), list(faces)
        if view != self._view:
            street = self._elsewhere if fault == "elsewhere" else self._street
            dark = fault == "dark"
            self._clean = self._dark if dark else street.render(self.lens, pose, extra=faces).image
            self._view = view
        self._row = (self._row + 37) % self.lens.height
        rows = slice(self._row, self._row + self.lens.height)
        return cv2.subtract(cv2.add(self._clean, self._brighter[rows]), self._darker[rows])


class Receiver:
    """A GPS whose error wanders from second to second."""

    def __init__(self, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._errors = GPS_SIGMA_M * gps_errors(rng, _GPS_REPEATS_AFTER_S, 1.0)

    def fix(self, position: np.ndarray, stamp: float) -> GpsFix:
        error = self._errors[int(stamp) % len(self._errors)]
        return GpsFix(STREET_FRAME.to_geo(position + error), GPS_SIGMA_M, stamp)
