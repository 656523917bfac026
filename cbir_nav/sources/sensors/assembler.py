"""A camera's messages, and those of the sensors beside it, as frames: in a node or from a bag."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.sources.calibration import camera_from_info, fit_camera
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.sensors.history import JUMP_S, CameraClock, History, PoseHistory
from cbir_nav.sources.sensors.image_messages import decode_depth, decode_message
from cbir_nav.sources.sensors.sensor_messages import fix_of, pose_of, stamp_of
from cbir_nav.sources.sensors.tilt import Tilt

_LOWEST_CAMERA_M = 0.02
_SAME_MOMENT_S = 0.1
_COS_MAX_IMU_TILT = math.cos(math.radians(75))
_SIZES_KEPT = 4


class FrameAssembler:
    """Keeps what the other sensors said, and hands it out with each picture.

    The lens is the localizer's, else a stated `camera`, else `fov_deg`'s, else CameraInfo's. A
    stated `mount` wins over `base_from_camera`. The `add_` methods never raise for a bad message:
    they leave it out and say why in `problems`. They may run in one thread while `frame` runs in
    another. `received` is the time of arrival, which stands in for a stamp that is zero.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        mount: Mount | None = None,
        base_from_camera: Pose | None = None,
        *,
        rectified: bool = False,
        fov_deg: float | None = None,
    ) -> None:
        self.camera, self.mount = camera, mount
        self.base_from_camera = base_from_camera
        """From TF. The base is the frame that odometry moves, and lies on the ground."""
        self.base_from_imu: Pose | None = None
        """From TF. Without it, the IMU is level whenever the camera is as its mount says."""
        self.problems: dict[str, str] = {}
        """What is wrong with each kind of input, until it sends something good."""
        self.time_jumps = 0
        """Rises when time goes back: whatever follows the frames should then start afresh."""
        self._rectified, self._fov_deg = rectified, fov_deg
        self._solved: tuple[str, Camera | None] = "", None
        self._cameras: dict[tuple[int, int], Camera] = {}
        self._imu_frame = ""
        self._clock = CameraClock()
        self._fixes: History[GpsFix] = History(100)
        self._odometry = PoseHistory(1000)
        self._depths: History[np.ndarray] = History(8)
        self._tilt = Tilt()

    def add_camera_info(self, message: Any) -> None:
        with self._noting("camera_info"):
            camera = camera_from_info(message, rectified=self._rectified)
            if camera is None:
                self._cameras = {}
                raise CbirNavError("the camera is not calibrated: k in its CameraInfo is zero")
            # Pictures of the old size may still be on their way when the size changes.
            others = [item for item in self._cameras.items() if item[0] != camera.size]
            self._cameras = dict([*others[1 - _SIZES_KEPT :], (camera.size, camera)])

    def add_solved_camera_info(self, message: Any) -> None:
        """The localizer's lens, for pictures of that frame and size. A zero `k` takes it back."""
        with self._noting("solved_camera_info"):
            self._solved = message.header.frame_id, camera_from_info(message)

    def add_fix(self, message: Any, received: float | None = None) -> None:
        with self._noting("fix"):
            stamp = self._stamp(message, received)
            self._fixes.add(stamp, fix_of(message, stamp or None))

    def add_odometry(self, message: Any, received: float | None = None) -> None:
        with self._noting("odom"):
            pose = message.pose.pose
            odom_from_base = pose_of(pose.position, pose.orientation)
            self._odometry.add(self._stamp(message, received), odom_from_base)

    def add_imu(self, message: Any, received: float | None = None) -> None:
        with self._noting("imu"):
            self._tilt.add(message, self._stamp(message, received))
            self._imu_frame = message.header.frame_id

    def add_depth(self, message: Any, received: float | None = None) -> None:
        with self._noting("depth"):
            self._depths.add(self._stamp(message, received), decode_depth(message))

    def frame(self, message: Any, *, grey: bool = False, received: float | None = None) -> Frame:
        """The frame of an Image or CompressedImage. Raises if the picture has to be dropped."""
        image = decode_message(message, grey=grey)
        stamp = self._advance_clock(stamp_of(message), received)
        moment = stamp or 0.0
        base_from_camera = self._base_from_camera(message.header.frame_id)
        odom_from_base = self._odometry.at(moment) if base_from_camera else None
        odom_from_camera = odom_from_base and base_from_camera and odom_from_base @ base_from_camera
        return Frame(
            image,
            self._camera_for((image.shape[1], image.shape[0]), message.header.frame_id),
            stamp,
            gps=self._fix_at(stamp),
            mount=self._mount_at(moment, base_from_camera, message.header.frame_id),
            odom_from_camera=odom_from_camera,
            depth=self._depths.nearest(moment, _SAME_MOMENT_S),
        )

    def _advance_clock(self, stamp: float | None, received: float | None) -> float | None:
        with self._noting("stamp"):
            if stamp is None:
                raise CbirNavError(
                    "the pictures' stamps are zero; the camera's driver should set them"
                )
            if stamp == self._clock.newest:
                raise CbirNavError("the pictures' stamps do not advance; is the camera frozen?")
        stamp = stamp or received
        if stamp is not None and (back_s := self._clock.advance(stamp)):
            self.time_jumps += 1
            # A sensor that has already started the new lap keeps what it said there.
            for history in (self._fixes, self._odometry, self._depths, self._tilt.history):
                newest = history.newest()
                if newest and newest[0] > stamp + min(back_s / 2, JUMP_S):
                    history.clear()
        return stamp

    def _camera_for(self, size: tuple[int, int], frame_id: str) -> Camera | None:
        (solved_for, solved), cameras = self._solved, self._cameras
        if solved and solved.size == size and frame_id.lstrip("/") in ("", solved_for):
            return solved
        if self._fov_deg and not self.camera:
            return Camera.from_fov(*size, self._fov_deg)
        camera = self.camera or cameras.get(size) or next(reversed(cameras.values()), None)
        return camera and fit_camera(camera, size)

    def _fix_at(self, stamp: float | None) -> GpsFix | None:
        moment = math.inf if stamp is None else stamp
        earlier = [fix for time, fix in self._fixes.around(moment) if time <= moment + 1e-3]
        if earlier:
            return earlier[-1]
        # Only later fixes: the stream has just begun, or the receiver's clock is ahead.
        newest = self._fixes.newest()
        return self._fixes.nearest(moment, JUMP_S) or (newest[1] if newest else None)

    def _base_from_camera(self, frame_id: str) -> Pose | None:
        """Without TF, a stated mount stands above the base and faces the way that it drives."""
        if self.base_from_camera is not None:
            return as_optical(self.base_from_camera, frame_id)
        return self.mount.ground_from_camera if self.mount else None

    def _mount_at(self, stamp: float, base_from_camera: Pose | None, frame_id: str) -> Mount | None:
        if base_from_camera is None:
            return None
        mount = self.mount or mount_of(base_from_camera)
        up = self._tilt.history.nearest(stamp, 2 * _SAME_MOMENT_S)
        if mount is None or up is None:
            return mount
        if not (frame_id and frame_id == self._imu_frame and "optical" in frame_id):
            up = base_from_camera.rotation.T @ (self.base_from_imu or Pose()).rotation @ up
        with self._noting("imu axes"):
            if up @ mount.ground_from_camera.rotation[2] < _COS_MAX_IMU_TILT:
                raise CbirNavError("the IMU says that the camera lies on its side; check its axes")
            return Mount.from_up(mount.height_m, up)
        return mount

    def _stamp(self, message: Any, received: float | None) -> float:
        return stamp_of(message) or received or self._clock.newest or 0.0

    @contextmanager
    def _noting(self, kind: str) -> Iterator[None]:
        # The dict is replaced, never changed, so that another thread can go through it.
        try:
            yield
        except CbirNavError as error:
            self.problems = {**self.problems, kind: str(error)}
        else:
            if kind in self.problems:
                self.problems = {key: text for key, text in self.problems.items() if key != kind}


def mount_of(base_from_camera: Pose) -> Mount | None:
    """None if the camera is no higher than the base, which then cannot be on the ground."""
    height_m = float(base_from_camera.translation[2])
    is_above = height_m >= _LOWEST_CAMERA_M
    return Mount.from_up(height_m, base_from_camera.rotation[2]) if is_above else None


def as_optical(base_from_frame: Pose, frame_id: str) -> Pose:
    """Some drivers stamp pictures with the camera's body frame, whose z axis points up."""
    _, left_up, up_up = base_from_frame.rotation[2]
    is_body = up_up > 0.5 and abs(left_up) < 0.3 and "optical" not in frame_id
    return base_from_frame @ BODY_FROM_OPTICAL if is_body else base_from_frame
