"""How the camera has moved over the ground, from the pictures themselves.

The camera's height gives the scale, so this needs no odometry; where there is some, it says where
to look, and stands in when the ground shows nothing to follow.
"""

import math

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.segmentation.registration import ViewPair, register
from cbir_nav.segmentation.view import View

_BASELINE_M = 0.33  # Shorter, and a thin pole shows too little parallax until it is very near.
_MAX_BASELINE_PER_HEIGHT = 0.65  # Longer, and the two views share too little of the ground.
_MAX_TURN = math.radians(12)
_COAST_S = 1.0
_WALKING_M_S = 1.2
_MIN_PATH_CORNERS = 25
_RESCALING = (0.6, 2.5)


class GroundMotion:
    """Follows each view from a key view, which is renewed once the camera has moved enough."""

    def __init__(self) -> None:
        self._key: View | None = None
        self._key_from_camera = Pose()  # The last camera, in the key's ground frame.
        self._key_from_ground = Pose()
        self._velocity = np.zeros(3)  # x, y and yaw a second, as the plane in view has it.
        self._speed_m_s = 0.0
        self._odom_from_camera: Pose | None = None
        self._lost_s = math.inf

    def follow(
        self,
        view: View,
        corners: tuple[np.ndarray, np.ndarray],
        on_path: np.ndarray,
        odom_from_camera: Pose | None,
        elapsed_s: float,
    ) -> tuple[Pose, ViewPair | None]:
        """This view's ground frame from the last one's, and a pair of views when one is due.

        `on_path` says which of the ground's corners lie before every known step.
        """
        last, self._odom_from_camera = self._odom_from_camera, odom_from_camera
        odometry = last and odom_from_camera and last.inverse() @ odom_from_camera
        if self._key is None:
            self._renew(view)
            return Pose(), None
        level = int(on_path.sum()) >= min(_MIN_PATH_CORNERS, 0.8 * len(on_path))
        corners = corners[0][on_path | (not level)], corners[1]
        guesses = self._guesses(view.mount, odometry, elapsed_s)
        key_from_earlier = self._key.mount.ground_from_camera
        pairs = (
            register(view, self._key, key_from_earlier.inverse() @ g, *corners) for g in guesses
        )
        pair = next(filter(None, pairs), None)
        self._lost_s = 0.0 if pair else self._lost_s + elapsed_s
        self._key_from_camera = key_from_earlier @ pair.earlier_from_camera if pair else guesses[0]
        x, y, _ = self._key_from_camera.translation
        yaw = (self._key_from_camera @ view.mount.ground_from_camera.inverse()).yaw
        step = self._key_from_ground.inverse() @ Pose.planar(x, y, yaw)
        self._key_from_ground = Pose.planar(x, y, yaw)
        self._velocity = np.append(step.translation[:2], step.yaw) / elapsed_s
        baseline_m = min(_BASELINE_M, _MAX_BASELINE_PER_HEIGHT * view.mount.height_m)
        far_enough = math.hypot(x, y) > baseline_m
        if pair is None or far_enough or abs(yaw) > _MAX_TURN:
            self._renew(view)
        return self._to_scale(
            step, level, odometry, elapsed_s
        ).inverse(), pair if far_enough else None

    def _guesses(self, mount: Mount, odometry: Pose | None, elapsed_s: float) -> list[Pose]:
        """Where the camera may be in the key's ground frame, the likeliest first."""
        if odometry:
            return [self._key_from_camera @ odometry]
        velocities = [self._velocity * (self._lost_s < _COAST_S)]
        # After a sudden stop or start, optical flow would be led too far astray.
        for speed_m_s in 0.0, _WALKING_M_S:
            if elapsed_s * abs(speed_m_s - velocities[0][0]) > 0.1 * mount.height_m:
                velocities.append(np.array([speed_m_s, 0, 0]))
        steps = (Pose.planar(*(velocity * elapsed_s)) for velocity in velocities)
        return [self._key_from_ground @ step @ mount.ground_from_camera for step in steps]

    def _to_scale(self, step: Pose, level: bool, odometry: Pose | None, elapsed_s: float) -> Pose:
        """Ground past a step is not at the camera's height below it, so there the speed is held."""
        length_m = math.hypot(*step.translation) + 1e-9
        if odometry or level:
            true_m = math.hypot(*odometry.translation) if odometry else length_m
            self._speed_m_s = true_m / elapsed_s
        scale = 1 if level else np.clip(self._speed_m_s * elapsed_s / length_m, *_RESCALING)
        return Pose(step.rotation, step.translation * scale)

    def _renew(self, view: View) -> None:
        self._key, self._key_from_camera = view, view.mount.ground_from_camera
        self._key_from_ground = Pose()
