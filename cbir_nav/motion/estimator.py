"""The camera's own motion and tilt, frame by frame.

The same frames always give the same numbers: nothing here is random or reads a clock.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.motion import recovery
from cbir_nav.motion.corners import Corners, select_corners
from cbir_nav.motion.course import UNTIMED_GAP_S, Course, Motion
from cbir_nav.motion.cover import CoverDetector
from cbir_nav.motion.depth_plane import up_from_depth
from cbir_nav.motion.direction import angle_deg
from cbir_nav.motion.odometry import VisualOdometry
from cbir_nav.motion.rectified import RectifiedFrame, rectify, rectify_map
from cbir_nav.motion.registration import FramePair
from cbir_nav.motion.tilt import TiltEstimator
from cbir_nav.sources.frame import Frame

_MAX_GAP_S = 3.0
_SAME_LENS = 0.05  # Of the focal length. The localizer refines a lens by less as it goes.
_MEASURED_SIGMA_DEG, _STATED_SIGMA_DEG = 1.5, 15.0
_MIN_PATH_CORNERS = 25
_DEPTH_EVERY_S = 0.19
_SAME_PLANE_DEG = 4.0

OnPath = Callable[[np.ndarray], np.ndarray]
"""Which ground points (n, 2) have no known step between them and the camera."""


@dataclass(frozen=True, eq=False)
class CameraMotion(Motion):
    """The motion since the last frame, and what else the two pictures show."""

    pair: FramePair | None
    """This frame and an earlier one, when they are far enough apart to show parallax."""
    camera: Camera
    """The lens of the rectified picture."""
    covered: np.ndarray
    """A coarse boolean map over that picture of what is stuck before the lens."""

    def is_covered(self, points: np.ndarray) -> np.ndarray:
        """Which points (..., 3) of the optical frame lie behind that."""
        shares = (np.nan_to_num(self.camera.project(points)) + 0.5) / self.camera.size
        size = np.array(self.covered.shape[::-1])
        column, row = np.moveaxis((shares * size).clip(0, size - 1).astype(int), -1, 0)
        return self.covered[row, column]


class MotionEstimator:
    """Follows one stream. A jump in time, or another lens or size, starts it afresh."""

    def __init__(self) -> None:
        recovery.prepare()
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._odometry, self._tilt, self._cover = VisualOdometry(), TiltEstimator(), CoverDetector()
        self.course: Course | None = None
        """Up to the frame of the last `update`, if that gave a motion."""
        self._last: Frame | None = None
        self._map_from_last: Pose | None = None
        self._since_depth_s = math.inf

    def update(
        self,
        frame: Frame,
        moving: np.ndarray,
        *,
        ground: np.ndarray | None = None,
        on_path: OnPath | None = None,
        map_from_camera: Pose | None = None,
    ) -> CameraMotion | None:
        """The motion up to the next frame, or None if that has no camera or no mount.

        Args:
            frame: its `mount` gives the height, and a prior for the tilt.
            moving: float32 probabilities of people and vehicles over the picture, at any size.
            ground: the same for the ground, if the picture has been segmented.
            on_path: keeps the corners to the ground underfoot, where steps are known.
            map_from_camera: the frame's pose, if it has one.
        """
        camera, stated = frame.camera, frame.mount
        if camera is None or stated is None:
            self.course = None
            return None
        is_first = self._last is None or not _can_follow(self._last, frame)
        if is_first:
            self.reset()
        elapsed_s, odometry = self._since_last(frame)
        rectified = rectify(frame.grey, camera, self._tilt.expected(stated))
        ground = None if ground is None else rectify_map(ground, camera)
        corners, covered = self._corners(rectified, ground, rectify_map(moving, camera), elapsed_s)
        corners, on_level = _underfoot(rectified, corners, on_path)

        sigma_deg = _MEASURED_SIGMA_DEG if self._tilt.is_measured else _STATED_SIGMA_DEG
        before, self._map_from_last = self._map_from_last, map_from_camera
        hint = before and map_from_camera and before.inverse() @ map_from_camera
        tracking = self._odometry.track(rectified, corners, sigma_deg, odometry, elapsed_s, hint)
        turned = tracking.last_from_camera if tracking.rotation_known else None
        self._tilt.predict(turned, elapsed_s, is_rough=tracking.is_rough)
        pair = tracking.pair
        if (
            not self._add_depth(frame.depth, camera, rectified.mount, elapsed_s)
            and pair
            and on_level
        ):
            self._tilt.add_plane(pair.measured_up)
        tilt = self._tilt.decide(rectified, stated, ground, map_from_camera)

        rectified = replace(rectified, mount=tilt.mount)
        step = self._odometry.advance(rectified, tracking, odometry, on_level, elapsed_s)
        if pair and not tilt.known and angle_deg(-pair.fit.down, tilt.mount.up) > _SAME_PLANE_DEG:
            pair = None  # Its parallax would be laid on the wrong ground.
        motion = CameraMotion(is_first, tilt, step, elapsed_s, pair, rectified.camera, covered)
        self.course = Course.after(self.course, motion, frame.stamp)
        return motion

    def _since_last(self, frame: Frame) -> tuple[float, Pose | None]:
        """The seconds since the last frame, and `last_from_camera` by the frames' odometry."""
        last, self._last = self._last, frame
        if last is None:
            return UNTIMED_GAP_S, None
        before, now = last.odom_from_camera, frame.odom_from_camera
        return _gap_s(last, frame) or UNTIMED_GAP_S, before and now and before.inverse() @ now

    def _corners(
        self, frame: RectifiedFrame, ground: np.ndarray | None, moving: np.ndarray, elapsed_s: float
    ) -> tuple[Corners, np.ndarray]:
        half, unusable = cv2.pyrDown(frame.grey), moving >= 0.3
        covered = self._cover.update(frame, half, unusable, elapsed_s)
        if covered.any():
            size = unusable.shape[::-1]
            unusable |= cv2.resize(np.float32(covered), size, interpolation=cv2.INTER_NEAREST) > 0
        return select_corners(frame, half, ground, unusable), covered

    def _add_depth(
        self, depth: np.ndarray | None, camera: Camera, expected: Mount, elapsed_s: float
    ) -> bool:
        """Whether depth has measured the ground plane just now."""
        self._since_depth_s += elapsed_s
        if depth is None or self._since_depth_s < _DEPTH_EVERY_S:
            return False
        self._since_depth_s = 0.0
        if up := up_from_depth(depth, camera, expected):
            self._tilt.add_plane(up)
        return up is not None


def _gap_s(last: Frame, frame: Frame) -> float:
    """Seconds from one frame to the next, or 0 if either has no stamp."""
    return 0.0 if last.stamp is None or frame.stamp is None else frame.stamp - last.stamp


def _can_follow(last: Frame, frame: Frame) -> bool:
    old, new = last.camera, frame.camera
    if old is None or new is None or (old.size, old.lens) != (new.size, new.lens):
        return False
    return abs(new.focal / old.focal - 1) < _SAME_LENS and 0 <= _gap_s(last, frame) <= _MAX_GAP_S


def _underfoot(
    frame: RectifiedFrame, corners: Corners, on_path: OnPath | None
) -> tuple[Corners, bool]:
    """Without the ground's corners that lie past a step, and whether enough were left for that."""
    if on_path is None:
        return corners, True
    before = on_path(frame.mount.ground_points(frame.camera, corners.ground))
    if before.sum() < min(_MIN_PATH_CORNERS, 0.8 * len(before)):
        return corners, False
    return replace(corners, ground=corners.ground[before]), True
