"""A camera's messages, and those of the sensors beside it, as frames: in a node or from a bag."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.calibration import camera_from_info, fit_camera
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.images import SampleRange
from cbir_nav.sources.sensors.gyroscope import Gyroscope
from cbir_nav.sources.sensors.history import JUMP_S, CameraClock, History
from cbir_nav.sources.sensors.image_messages import decode_depth, decode_message
from cbir_nav.sources.sensors.odometer import OdometryReading
from cbir_nav.sources.sensors.rig import Rig
from cbir_nav.sources.sensors.sensor_messages import fix_of, frame_of, stamp_of
from cbir_nav.sources.sensors.tilt import Tilt

_SAME_MOMENT_S = 0.1
_COS_MAX_IMU_TILT = math.cos(math.radians(75))
_SIZES_KEPT = 4
_LEVEL = Mount(1.0)


class FrameAssembler:
    """Keeps what the other sensors said, and hands it out with each picture.

    The lens is a stated `camera`, else `fov_deg`'s, else CameraInfo's. The `add_` methods never
    raise for a bad message: they leave it out and say why in `problems`. They may run in one
    thread while `frame` runs in another. `received` is the time of arrival, which stands in for a
    stamp that is zero.
    """

    def __init__(
        self,
        rig: Rig,
        camera: Camera | None = None,
        *,
        rectified: bool = False,
        fov_deg: float | None = None,
    ) -> None:
        self.rig, self.camera = rig, camera
        self.problems: dict[str, str] = {}
        """What is wrong with each kind of input, until it sends something good."""
        self._rectified, self._fov_deg = rectified, fov_deg
        self._cameras: dict[tuple[int, int], Camera] = {}
        self._imu_frame = ""
        self._clock, self._samples = CameraClock(), SampleRange()
        self._fixes: History[GpsFix] = History(100)
        self._depths: History[np.ndarray] = History(8)
        self._tilt, self._gyroscope = Tilt(), Gyroscope()

    def add_camera_info(self, message: Any) -> None:
        with self._noting("camera_info"):
            camera = camera_from_info(message, rectified=self._rectified)
            if camera is None:
                self._cameras = {}
                raise CbirNavError("the camera is not calibrated: k in its CameraInfo is zero")
            # Pictures of the old size may still be on their way when the size changes.
            others = [item for item in self._cameras.items() if item[0] != camera.size]
            self._cameras = dict([*others[1 - _SIZES_KEPT :], (camera.size, camera)])

    def add_fix(self, message: Any, received: float | None = None) -> None:
        with self._noting("fix"):
            stamp = self._stamp(message, received)
            self._fixes.add(stamp, fix_of(message, stamp or None))

    def add_odometry(self, message: Any, received: float | None = None) -> None:
        with self._noting("odom"):
            self.rig.add_odometry(message, self._stamp(message, received))

    def add_transforms(
        self, message: Any, received: float | None = None, *, static: bool = False
    ) -> None:
        with self._noting("tf"):
            self.rig.add_transforms(message, static=static, received=received or 0.0)

    def add_imu(self, message: Any, received: float | None = None) -> None:
        with self._noting("imu"):
            self._tilt.add(message, self._stamp(message, received))
            self._gyroscope.add(message, self._stamp(message, received))
            self._imu_frame = frame_of(message)

    def add_depth(self, message: Any, received: float | None = None) -> None:
        with self._noting("depth"):
            self._depths.add(self._stamp(message, received), decode_depth(message))

    def frame(self, message: Any, *, grey: bool = False, received: float | None = None) -> Frame:
        """The frame of an image message or a `VideoPicture`. Raises if it has to be dropped."""
        image = decode_message(message, grey=grey, samples=self._samples)
        stamp = self._advance_clock(stamp_of(message), received)
        rig, moment = self.rig, stamp or 0.0
        rig.camera_frame = frame_of(message) or "camera"
        return Frame(
            image,
            self._camera_for((image.shape[1], image.shape[0])),
            stamp,
            gps=self._fix_at(stamp),
            mount=self._mount_at(moment),
            odom_from_camera=rig.odom_from_camera(moment),
            depth=self._depths.nearest(moment, _SAME_MOMENT_S),
            base_from_camera=rig.camera_in(rig.base_frame, moment),
            odometry=self._odometry_at(moment),
            attitude=self._attitude_at(moment),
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
            # A sensor that has already started the new lap keeps what it said there.
            lap_s = stamp + min(back_s / 2, JUMP_S)
            for history in (self._fixes, self._depths, self._tilt.history):
                if (newest := history.newest()) and newest[0] > lap_s:
                    history.clear()
            if (reading := self.rig.odometer.newest) and reading.stamp > lap_s:
                self.rig.forget_odometry()
        return stamp

    def _camera_for(self, size: tuple[int, int]) -> Camera | None:
        cameras = self._cameras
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

    def _odometry_at(self, stamp: float) -> OdometryReading | None:
        with self._noting("odometry time"):
            if (reading := self.rig.odometer.at(stamp)) or not self.rig.odometer.newest:
                return reading
            raise CbirNavError(
                "no odometry has the image's time: has it stopped, or do their clocks differ?"
            )
        return None

    def _mount_at(self, stamp: float) -> Mount | None:
        rig = self.rig
        mount = rig.mount(stamp)
        up = self._tilt.history.nearest(stamp, 2 * _SAME_MOMENT_S)
        if mount is None or up is None:
            return mount
        up = rig.camera_from_imu(up, self._imu_frame, mount, stamp) @ up
        with self._noting("imu axes"):
            if up @ mount.up < _COS_MAX_IMU_TILT:
                raise CbirNavError("the IMU says that the camera lies on its side; check its axes")
            return Mount.from_up(mount.height_m, up)
        return mount

    def _attitude_at(self, stamp: float) -> Pose | None:
        up = self._tilt.history.nearest(stamp, 2 * _SAME_MOMENT_S)
        if up is None or (turned := self._gyroscope.history.at(stamp)) is None:
            return None
        mount = self.rig.mount(stamp) or _LEVEL
        return turned @ Pose(self.rig.camera_from_imu(up, self._imu_frame, mount, stamp).T)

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
