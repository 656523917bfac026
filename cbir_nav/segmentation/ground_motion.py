"""How the camera has moved over the ground, from the ground's own texture.

The camera's height gives the scale, so this needs no odometry; where there is some, it says where
to look and stands in when the ground shows nothing to follow.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.segmentation.network import shrunk

_VIEW_PIXELS = 110_000
_WIDEST_TANGENT = 1.2
_BASELINE_PER_HEIGHT = 0.22
_MAX_TURN = math.radians(12)
_BLOCK_PX = 14
_MIN_CORNER_STRENGTH = 1e-5
_MIN_CORNERS, _MAX_CORNERS = 12, 130
_INLIER_PX, _MAX_MISFIT_PX = 0.5, 2.0
_COAST_FRAMES = 8


@dataclass(frozen=True, eq=False)
class View:
    """A frame through a small ideal lens, in which the ground moves by a homography."""

    grey: np.ndarray
    camera: Camera
    mount: Mount
    ground: np.ndarray
    """How likely each pixel is to be ground."""

    @cached_property
    def pixels_from_ground(self) -> np.ndarray:
        return _homography(self.camera, self.mount.ground_from_camera)

    @cached_property
    def corners(self) -> np.ndarray:
        """The best pixel (n, 2) to follow in each block of near ground, the path ahead first."""
        rows, columns = (side // _BLOCK_PX for side in self.grey.shape)
        origins = np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) * _BLOCK_PX
        origins[..., 1] += len(self.grey) % _BLOCK_PX
        x, y = np.moveaxis(self.mount.ground_points(self.camera, origins + _BLOCK_PX / 2), -1, 0)
        remoteness = np.nan_to_num(np.hypot(x, 2 * y), nan=np.inf)
        near = remoteness < max(4 * self.mount.height_m, 2.5 * remoteness.min())
        first = int(near.any(1).argmax())
        region = np.s_[origins[first, 0, 1] :, : columns * _BLOCK_PX]
        strength = cv2.cornerMinEigenVal(self.grey[region], 7) * (self.ground[region] > 0.5)
        strength[-5:] = 0
        blocks = strength.reshape(-1, _BLOCK_PX, columns, _BLOCK_PX).swapaxes(1, 2)
        blocks = blocks.reshape(-1, columns, _BLOCK_PX**2)
        best = origins[first:] + np.dstack(np.divmod(blocks.argmax(2), _BLOCK_PX)[::-1])
        usable = near[first:] & (blocks.max(2) > _MIN_CORNER_STRENGTH)
        corners = best[usable][np.argsort(remoteness[first:][usable])]
        return np.float32(corners[:: len(corners) // _MAX_CORNERS + 1])


@dataclass(frozen=True, eq=False)
class ViewPair:
    """The newest view, and an earlier one from far enough away to show parallax."""

    view: View
    earlier: View
    view_from_earlier: np.ndarray
    """The homography of the ground's pixels."""
    camera_from_earlier: Pose


class GroundMotion:
    """Follows each view from a key view, which is renewed once the camera has moved enough."""

    def __init__(self) -> None:
        self._key: View | None = None
        self._key_from_camera = Pose()  # The last camera, in the key's ground frame.
        self._last_mount: Mount | None = None
        self._velocity = Pose()
        self._odom_from_camera: Pose | None = None
        self._lost_frames = 0

    def follow(self, view: View, odom_from_camera: Pose | None) -> tuple[Pose, ViewPair | None]:
        """This view's ground frame from the last one's, and a pair of views when one is due."""
        key, before, last_mount = self._key, self._key_from_camera, self._last_mount
        last_odometry, self._odom_from_camera = self._odom_from_camera, odom_from_camera
        self._last_mount = view.mount
        if key is None or last_mount is None:
            self._renew(view)
            return Pose(), None
        last_ground = _ground_under(before, last_mount)
        if odom_from_camera is not None and last_odometry is not None:
            expected = before @ last_odometry.inverse() @ odom_from_camera
        else:
            expected = last_ground @ self._velocity @ view.mount.ground_from_camera
        found = _register(key, view, expected)
        self._lost_frames = 0 if found else self._lost_frames + 1
        homography, self._key_from_camera = found or (None, expected)
        key_from_ground = _ground_under(self._key_from_camera, view.mount)
        step = last_ground.inverse() @ key_from_ground
        self._velocity = step if self._lost_frames < _COAST_FRAMES else Pose()
        far_enough = np.hypot(*key_from_ground.translation[:2]) > (
            _BASELINE_PER_HEIGHT * view.mount.height_m
        )
        pair = None
        if homography is not None and far_enough:
            camera_from_key = self._key_from_camera.inverse() @ key.mount.ground_from_camera
            pair = ViewPair(view, key, homography, camera_from_key)
        if homography is None or far_enough or abs(key_from_ground.yaw) > _MAX_TURN:
            self._renew(view)
        return step.inverse(), pair

    def _renew(self, view: View) -> None:
        self._key, self._key_from_camera = view, view.mount.ground_from_camera


def ideal_view(grey: np.ndarray, camera: Camera, mount: Mount, ground: np.ndarray) -> View:
    """The view of a frame. `ground` covers the whole frame, at any size."""
    ideal, source, pixels = _ideal_lens(camera)
    grey, ground = shrunk(grey, source.size), cv2.resize(ground, source.size)
    if pixels is not None:
        grey, ground = (cv2.remap(part, pixels, None, cv2.INTER_LINEAR) for part in (grey, ground))
    return View(grey, ideal, mount, ground)


@lru_cache(4)
def _ideal_lens(camera: Camera) -> tuple[Camera, Camera, np.ndarray | None]:
    """The ideal lens, the real one at a like scale, and where the one's pixels are in the other."""
    limits = 2 * _WIDEST_TANGENT * camera.fx, 2 * _WIDEST_TANGENT * camera.fy
    width, height = np.minimum(camera.size, limits)
    scale = min(math.sqrt(_VIEW_PIXELS / (width * height)), 1)
    source = camera.resized(*(max(round(side * scale), 16) for side in camera.size))
    if camera.lens == "pinhole" and not any(camera.distortion) and (width, height) == camera.size:
        return source, source, None
    size = max(round(width * scale), 16), max(round(height * scale), 16)
    ideal = Camera.pinhole(*size, source.focal)
    pixels = source.project(ideal.rays(np.dstack(np.meshgrid(*map(np.arange, size)))))
    return ideal, source, np.nan_to_num(pixels, nan=-1).astype(np.float32)


def _register(key: View, view: View, expected: Pose) -> tuple[np.ndarray, Pose] | None:
    """The ground's homography from the key to the view, and the view's camera in its frame."""
    if len(key.corners) < _MIN_CORNERS:
        return None
    homography = _homography(view.camera, expected) @ np.linalg.inv(key.pixels_from_ground)
    for _ in range(3):
        corners, seen, shift_px = _follow_corners(key, view, homography)
        if len(corners) < _MIN_CORNERS:
            return None
        homography, inliers = _nearest_plane(corners, seen)
        if homography is None:
            return None
        if shift_px < 2:  # Else the guess was poor, and the patches were compared out of shape.
            break
    corners, seen = corners[inliers], seen[inliers]
    # A wall moves by a homography too, but not by one that a camera over this ground could cause.
    points = np.pad(key.mount.ground_points(key.camera, corners), ((0, 0), (0, 1)))
    guess = expected.inverse()
    start = (part.reshape(3, 1).copy() for part in (guess.rotation_vector, guess.translation))
    _, rotation, translation = cv2.solvePnP(points, seen, view.camera.matrix, None, *start, True)
    camera_from_key = Pose.from_rotation_vector(rotation, translation)
    misfit = np.linalg.norm(view.camera.project(camera_from_key.apply(points)) - seen, axis=1)
    key_from_camera = camera_from_key.inverse()
    plausible = abs(key_from_camera.translation[2] / view.mount.height_m - 1) < 0.2
    return (homography, key_from_camera) if plausible and misfit.mean() < _MAX_MISFIT_PX else None


def _nearest_plane(corners: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Grown outwards from the nearest corners: one fit to all would tilt to take in a kerb."""
    count = max(len(corners) // 3, _MIN_CORNERS)
    homography, _ = cv2.findHomography(
        corners[:count], seen[:count], cv2.RANSAC, _INLIER_PX, maxIters=200
    )
    inliers = np.zeros(len(corners), bool)
    for _ in range(3):
        if homography is None:
            break
        fitted = cv2.perspectiveTransform(corners[:, None], homography)[:, 0]
        inliers = np.linalg.norm(fitted - seen, axis=1) < _INLIER_PX
        enough = inliers.sum() >= _MIN_CORNERS
        homography = cv2.findHomography(corners[inliers], seen[inliers])[0] if enough else None
    return homography, inliers


def _follow_corners(
    key: View, view: View, homography: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The key's corners, where the view shows them, and how far that was from `homography`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    as_key = cv2.warpPerspective(
        view.grey, homography, key.camera.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        key.grey, as_key, key.corners, None, winSize=(16, 12), maxLevel=2, criteria=until
    )
    seen = cv2.perspectiveTransform(moved.reshape(-1, 1, 2), homography).reshape(-1, 2)
    kept = (found.ravel() > 0) & view.camera.contains(seen, 4)
    shifts = np.linalg.norm(moved.reshape(-1, 2) - key.corners, axis=1)[kept]
    return key.corners[kept], seen[kept], float(np.median(shifts)) if kept.any() else 0.0


def _homography(camera: Camera, ground_from_camera: Pose) -> np.ndarray:
    """From x, y on the ground to pixels."""
    pose = ground_from_camera.inverse()
    return camera.matrix @ np.column_stack([pose.rotation[:, :2], pose.translation])


def _ground_under(frame_from_camera: Pose, mount: Mount) -> Pose:
    """The level pose, in that frame, of the camera's own ground frame."""
    yaw = (frame_from_camera @ mount.ground_from_camera.inverse()).yaw
    return Pose.planar(*frame_from_camera.translation[:2], yaw)
