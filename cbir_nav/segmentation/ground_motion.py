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

_BASELINE_PER_HEIGHT = 0.22
_MAX_TURN = math.radians(12)
_COAST_FRAMES = 10


class GroundMotion:
    """Follows each view from a key view, which is renewed once the camera has moved enough."""

    def __init__(self) -> None:
        self._key: View | None = None
        self._key_from_camera = Pose()  # The last camera, in the key's ground frame.
        self._key_from_ground = Pose()
        self._velocity = Pose()
        self._odom_from_camera: Pose | None = None
        self._lost_frames = 0

    def follow(
        self, view: View, corners: tuple[np.ndarray, np.ndarray], odom_from_camera: Pose | None
    ) -> tuple[Pose, ViewPair | None]:
        """This view's ground frame from the last one's, and a pair of views when one is due."""
        key, expected = self._key, self._expected(view.mount, odom_from_camera)
        if key is None:
            self._renew(view)
            return Pose(), None
        key_from_earlier = key.mount.ground_from_camera
        pair = register(view, key, key_from_earlier.inverse() @ expected, *corners)
        self._lost_frames = 0 if pair else self._lost_frames + 1
        self._key_from_camera = key_from_earlier @ pair.earlier_from_camera if pair else expected
        x, y, _ = self._key_from_camera.translation
        yaw = (self._key_from_camera @ view.mount.ground_from_camera.inverse()).yaw
        step = self._key_from_ground.inverse() @ Pose.planar(x, y, yaw)
        self._key_from_ground = Pose.planar(x, y, yaw)
        self._velocity = step if self._lost_frames < _COAST_FRAMES else Pose()
        far_enough = math.hypot(x, y) > _BASELINE_PER_HEIGHT * view.mount.height_m
        if pair is None or far_enough or abs(yaw) > _MAX_TURN:
            self._renew(view)
        return step.inverse(), pair if far_enough else None

    def _expected(self, mount: Mount, odom_from_camera: Pose | None) -> Pose:
        last, self._odom_from_camera = self._odom_from_camera, odom_from_camera
        if odom_from_camera is None or last is None:
            return self._key_from_ground @ self._velocity @ mount.ground_from_camera
        return self._key_from_camera @ last.inverse() @ odom_from_camera

    def _renew(self, view: View) -> None:
        self._key, self._key_from_camera = view, view.mount.ground_from_camera
        self._key_from_ground = Pose()
