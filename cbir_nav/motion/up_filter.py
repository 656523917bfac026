"""A Kalman filter for the up direction, which the camera's rotation carries from frame to frame."""

import math

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.direction import Direction, angle_deg

_GATE_SIGMAS = 3.5
_MAX_SIGMA_DEG = 3.0
_DRIFT_DEG, _DRIFT_PER_TURN = 0.02, 0.03  # A frame, and as a share of its rotation.
_ROUGH_SHARE = 0.5  # Of a nod that is only roughly known.


class UpFilter:
    """One outlier is passed over. Two in a row start the estimate afresh."""

    def __init__(self, drift_deg_per_root_m: float) -> None:
        self.up: Direction | None = None
        """In the newest frame's optical frame. None unless it tells the pitch to 3 degrees."""
        self.count = 0
        """The measurements that agree with it."""
        self.age_s = 0.0
        """Since the last of them."""
        self._drift = drift_deg_per_root_m
        self._missed = False

    def predict(self, last_from_camera: Pose, elapsed_s: float, *, is_rough: bool) -> None:
        """Carry the estimate into the next frame. A still camera keeps it almost for ever."""
        self.age_s += elapsed_s
        if self.up is None:
            return
        turn_deg = math.degrees(last_from_camera.angle)
        slope_deg = self._drift * math.sqrt(math.hypot(*last_from_camera.translation))
        turned = self.up.rotated(last_from_camera.rotation.T)
        doubt_deg = _ROUGH_SHARE * angle_deg(turned.vector, self.up.vector) * is_rough
        drift_deg = math.hypot(_DRIFT_DEG, _DRIFT_PER_TURN * turn_deg, slope_deg, doubt_deg)
        self.up = turned.widened(drift_deg)
        if sigmas_deg(self.up)[0] > _MAX_SIGMA_DEG:
            self.forget()

    def update(self, measured: Direction) -> bool:
        """Take in a measurement. False if it is too vague, or an outlier."""
        if sigmas_deg(measured)[0] > _MAX_SIGMA_DEG:
            return False
        if self.up is not None and self.up.sigmas_from(measured) < _GATE_SIGMAS:
            self.up, self.count = self.up.fused(measured), self.count + 1
        elif self.count > 1 and not self._missed:
            self._missed = True
            return False
        else:
            self.up, self.count = measured, 1
        self.age_s, self._missed = 0.0, False
        return True

    def forget(self) -> None:
        self.up, self.count, self._missed = None, 0, False


def sigmas_deg(up: Direction) -> tuple[float, float]:
    """The standard deviations of the pitch and of the roll."""
    forward, left, _ = Mount.from_up(1, up.vector).ground_from_camera.rotation
    return up.sigma_deg(forward), up.sigma_deg(left)
