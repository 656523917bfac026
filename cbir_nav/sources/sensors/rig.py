"""Where the camera is on its carrier and how that moves, from TF, odometry and what is stated."""

from contextlib import suppress
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose, footing
from cbir_nav.sources.sensors.history import PoseHistory
from cbir_nav.sources.sensors.odometer import Odometer
from cbir_nav.sources.sensors.sensor_messages import frame_of, pose_of, stamp_of
from cbir_nav.sources.sensors.transforms import TransformTree

_LOWEST_CAMERA_M = 0.02


class Rig:
    """A stated `mount` wins over TF's, and TF's odometry over a topic's.

    The second is so since map→odom must fit TF, and the topic may be another odometry.
    Poses of the camera are of its optical frame. One thread may add while another looks up.
    """

    def __init__(
        self, mount: Mount | None = None, base_frame: str = "base_link", odom_frame: str = "odom"
    ) -> None:
        self.tree = TransformTree()
        self.odometer = Odometer()
        """Of the base."""
        self.poses = PoseHistory(1000)
        """Of the frame that odometry moves."""
        self.base_frame, self.camera_frame = base_frame, ""
        self.odom_frame = odom_frame
        """As the odometry in use names it."""
        self._stated, self._tf_odom_frame = mount, odom_frame
        self._moved_frame, self._odometry_in_tf = base_frame, False

    def add_transforms(self, message: Any, *, static: bool, received: float = 0.0) -> None:
        """Take a TFMessage. A transform that is no pose is left out, as tf2 leaves it."""
        odometry = []
        for item in message.transforms:
            parent, child = frame_of(item), item.child_frame_id.lstrip("/")
            stamp = stamp_of(item) or received
            with suppress(CbirNavError):
                pose = pose_of(item.transform.translation, item.transform.rotation)
                self.tree.add(parent, child, pose, None if static else stamp)
                if parent == self._tf_odom_frame and not static:
                    odometry.append((child, pose, stamp))
        for child, pose, stamp in odometry:
            if any(child in self.tree.lineage(f) for f in (self.base_frame, self.camera_frame)):
                if not self._odometry_in_tf:
                    self.forget_odometry()
                self._odometry_in_tf = True
                self._move(self._tf_odom_frame, child, pose, stamp)

    def add_odometry(self, message: Any, stamp: float) -> None:
        if not self._odometry_in_tf:
            pose, moved = message.pose.pose, message.child_frame_id.lstrip("/") or self.base_frame
            odom = frame_of(message) or self._tf_odom_frame
            self._move(odom, moved, pose_of(pose.position, pose.orientation), stamp)

    def forget_odometry(self) -> None:
        self.poses.clear()
        self.odometer.clear()

    def camera_in(self, frame: str, stamp: float) -> Pose | None:
        """`frame_from_camera` by TF, for an upright frame."""
        found = self.tree.lookup(frame, self.camera_frame, stamp)
        return found and as_optical(found, self.camera_frame)

    def mount(self, stamp: float) -> Mount | None:
        """None if TF has the camera no higher than the base, which then is not on the ground."""
        if self._stated:
            return self._stated
        found = self.camera_in("base_footprint", stamp) or self.camera_in(self.base_frame, stamp)
        if found is None or found.translation[2] < _LOWEST_CAMERA_M:
            return None
        return Mount.from_up(float(found.translation[2]), found.rotation[2])

    def camera_from_imu(
        self, up: np.ndarray, imu_frame: str, mount: Mount, stamp: float
    ) -> np.ndarray:
        """The rotation (3, 3) into the optical frame from an IMU's, in which `up` (3,) is up.

        An IMU that TF does not place is taken to be inside the camera, unless there is a base for
        it to be on. Its axes are then body or optical ones, whichever fit `mount` better.
        """
        base_from_camera, turn = self.camera_in(self.base_frame, stamp), np.eye(3)
        base_from_imu = self.tree.lookup(self.base_frame, imu_frame, stamp)
        if base_from_camera and base_from_imu:
            return base_from_camera.rotation.T @ base_from_imu.rotation
        if camera_from_imu := self.tree.lookup(self.camera_frame, imu_frame, stamp):
            turn, imu_frame = camera_from_imu.rotation, self.camera_frame
        elif base_from_imu or (base_from_camera and not _names_a_camera(imu_frame)):
            base_from_camera = base_from_camera or mount.ground_from_camera
            return base_from_camera.rotation.T @ (base_from_imu or Pose()).rotation
        if "optical" in imu_frame:
            return turn
        return max(turn, BODY_FROM_OPTICAL.rotation.T @ turn, key=lambda axes: axes @ up @ mount.up)

    def odom_from_camera(self, stamp: float) -> Pose | None:
        """Without TF, a stated mount stands above the base and faces the way that it drives."""
        moved = self.poses.at(stamp)
        if moved is None:
            return None
        if moved_from_camera := self.tree.lookup(self._moved_frame, self.camera_frame, stamp):
            return as_optical(moved @ moved_from_camera, self.camera_frame)
        mount = self.mount(stamp)
        return moved @ mount.ground_from_camera if mount else None

    def _move(self, odom_frame: str, moved_frame: str, odom_from_moved: Pose, stamp: float) -> None:
        self.odom_frame, self._moved_frame = odom_frame, moved_frame
        self.poses.add(stamp, odom_from_moved)
        moved_from_base = self.tree.lookup(moved_frame, self.base_frame, stamp) or Pose()
        # Visual odometry moves an optical frame, whose x axis is not the way forward.
        self.odometer.add(stamp, footing(as_optical(odom_from_moved @ moved_from_base, "")))


def _names_a_camera(frame_id: str) -> bool:
    return "cam" in frame_id or "optical" in frame_id


def as_optical(base_from_frame: Pose, frame_id: str) -> Pose:
    """Some drivers stamp pictures with the camera's body frame, whose z axis points up."""
    _, left_up, up_up = base_from_frame.rotation[2]
    is_body = up_up > 0.5 and abs(left_up) < 0.3 and "optical" not in frame_id
    return base_from_frame @ BODY_FROM_OPTICAL if is_body else base_from_frame
