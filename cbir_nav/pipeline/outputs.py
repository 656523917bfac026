"""What is published of a moment, the same by a node and into a replay's bag."""

from collections.abc import Container, Sequence

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.guidance.area import Area
from cbir_nav.localization.result import Fix
from cbir_nav.messages import localization, recognition, segmentation
from cbir_nav.messages.fields import Header, Messages
from cbir_nav.messages.sensors import odometry_message
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.settings import FrameSettings


class Outputs:
    """Remembers what is latched, so that it goes out again only when it changes."""

    def __init__(
        self,
        map_frame: str = localization.MAP_FRAME,
        labels: Sequence[str] = (),
        frames: FrameSettings | None = None,
    ) -> None:
        self.labels = labels
        """The recognizer's, which `objects/points` counts in."""
        self._map_frame, self._frames = map_frame, frames or FrameSettings()
        self._area: Area | None = None
        self._points: np.ndarray | None = None
        self._lens: list[Camera | None] = []

    def of_area(self, area: Area | None, header: Header) -> Messages:
        if area is None or area is self._area:
            return {}
        self._area = area
        return localization.map_messages(area, header, self._map_frame)

    def of(self, moment: Moment, header: Header, wanted: Container[str]) -> Messages:
        """Of the pose, all; of the ground and the objects, the `wanted` topics."""
        frame, messages = moment.frame, self._of_pose(moment, header) if moment.location else {}
        if moment.scene:
            messages |= segmentation.scene_messages(frame, moment.scene, header, wanted)
        if seen := moment.recognition:
            messages |= recognition.recognition_messages(frame, seen, header, wanted, self.labels)
        return messages

    def _of_pose(self, moment: Moment, header: Header) -> Messages:
        messages, map_frame = self.of_area(moment.area, header), self._map_frame
        # At the start too, which takes back the lens of a localizer that ran before this one.
        if self._lens != [moment.solved_camera]:
            self._lens = [moment.solved_camera]
            messages |= localization.lens_messages(moment.solved_camera, header)
        if (around := moment.surroundings) and around.points is not self._points:
            self._points = around.points
            messages |= localization.nearby_messages(around, header, map_frame)
        if isinstance(moment.location, Fix) and not moment.location.is_carried:
            messages |= localization.fix_messages(moment.location, header, map_frame)
        if moment.visual_odometry:
            frames = self._frames.odom_frame, self._frames.base_frame
            messages["visual_odom"] = odometry_message(header, *moment.visual_odometry, *frames)
        if moment.base:
            messages |= localization.pose_messages(moment.base, header, map_frame)
        return messages


def mount_used(moment: Moment) -> Mount | None:
    """The mount that links the camera to the ground frame in TF.

    Where TF holds the camera's tilt, only that tilt, right or wrong, makes the ground frame level.
    """
    result = moment.scene or moment.recognition
    if result is None or moment.frame.base_from_camera:
        return moment.frame.mount
    return result.mount or moment.frame.mount
