"""The base of the nodes that place what they see on the ground."""

import collections
import dataclasses
import functools
import threading
from collections.abc import Mapping
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import CameraInfo, PointCloud2
from std_msgs.msg import String

from cbir_nav.geometry.ground import Mount
from cbir_nav.messages.fields import NANOSECONDS, Header, Messages, Topic, read_time
from cbir_nav.messages.localization import read_surroundings
from cbir_nav.messages.segmentation import GROUND_FROM_SCAN
from cbir_nav.ros.camera_node import CameraNode
from cbir_nav.ros.health import WARN
from cbir_nav.ros.settings import GroundNodeSettings
from cbir_nav.store.surroundings import Surroundings

_OF_MAP = {"map_points": PointCloud2, "landmarks": PointCloud2, "landmarks/names": String}
_POSE_WAIT_S = 0.02
_POSE_LASTS_S = 0.25
_DRIFT_M_PER_S = 2.0


class GroundNode(CameraNode):
    """Adds the ground frame to TF, and the localizer's word on the place to each frame."""

    settings_class = GroundNodeSettings

    def __init__(self, name: str, topics: Mapping[str, Topic]) -> None:
        super().__init__(name)
        self.advertise(topics)
        self.follow_odometry()
        self.follow_imu()
        self._attached: tuple[str, Mount] | None = None
        self._poses: collections.deque[Any] = collections.deque(maxlen=30)
        self._pose_arrived = threading.Condition()
        self._of_map: dict[str, Any] = dict.fromkeys(_OF_MAP)
        for topic, kind in _OF_MAP.items():
            keep = functools.partial(self._of_map.__setitem__, topic)
            self.listen(topic, kind, keep, depth=1, polled=True)
        solved = self.assembler.add_solved_camera_info
        self.listen("solved_camera_info", CameraInfo, solved, depth=1, polled=True)
        self.listen("camera_pose", PoseWithCovarianceStamped, self._on_pose)

    def reset(self) -> None:
        with self._pose_arrived:
            self._poses.clear()

    def wanted(self) -> set[str]:
        """The topics worth making: those with a subscriber, and those kept for a later one."""
        return self.subscribed() | self.latched

    def send_results(self, messages: Messages, header: Header, mount: Mount | None) -> None:
        """Send a frame's messages after the transforms that they need."""
        self._attach_ground(header, mount)
        self.send(messages)

    def surroundings(self, header: Header) -> Surroundings | None:
        """From the pose of this very frame if it comes in time, else from one just before."""

        def age_s(message: Any) -> float:
            return (header.stamp_ns - read_time(message.header.stamp)) / NANOSECONDS

        with self._pose_arrived:
            self._pose_arrived.wait_for(
                lambda: not (self._poses and 0 < age_s(self._poses[-1]) < _POSE_LASTS_S),
                _POSE_WAIT_S,
            )
            pose = min(self._poses, key=lambda message: abs(age_s(message)), default=None)
        if pose is not None and abs(age_s(pose)) < _POSE_LASTS_S:
            with self.surviving("the localizer's topics", WARN):
                found = read_surroundings(pose, *self._of_map.values())
                drift_m = _DRIFT_M_PER_S * abs(age_s(pose))
                return dataclasses.replace(found, sigma_m=found.sigma_m + drift_m)
        return None

    def _on_pose(self, message: Any) -> None:
        with self._pose_arrived:
            self._poses.append(message)
            self._pose_arrived.notify()

    def _attach_ground(self, header: Header, mount: Mount | None) -> None:
        if mount is None:
            base = self.camera_settings.base_frame
            self.health.report(
                "mount",
                "the camera's height is not known: set the parameter camera_height, "
                f"or have TF put {header.camera_frame} above {base}",
            )
            return
        self.health.clear("mount")
        # Static, since Nav2's message filter would hold a scan back until a later transform came.
        if self._attached != (header.camera_frame, mount):
            self._attached = header.camera_frame, mount
            camera_from_ground = mount.ground_from_camera.inverse()
            self.tf.send_static(header.camera_frame, header.ground_frame, camera_from_ground)
            self.tf.send_static(header.ground_frame, header.scan_frame, GROUND_FROM_SCAN)
