"""The motion between two frames, from corners followed between them by optical flow."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.corners import Corners
from cbir_nav.motion.direction import Direction
from cbir_nav.motion.plane_fit import PlaneFit, fit_plane
from cbir_nav.motion.rectified import RectifiedFrame

_MIN_INLIERS, _MIN_INLIER_SHARE = 10, 0.35
_INLIER_PX, _LENS_ERROR = 0.8, 0.02
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


@dataclass(frozen=True, eq=False)
class FramePair:
    """Two frames that are registered on the ground plane."""

    frame: RectifiedFrame
    earlier: RectifiedFrame
    earlier_from_camera: Pose
    """Between their optical frames, in metres."""
    fit: PlaneFit
    sigma_px: float
    """How closely the ground's corners keep to the plane."""
    inlier_share: float
    """Of those corners."""

    def ground_in_earlier(self, pixels: np.ndarray) -> np.ndarray:
        """Where the earlier frame shows the ground that is under pixels (..., 2) of this one."""
        camera, fit = self.frame.camera, self.fit
        rays = np.insert(pixels, 2, 1, -1) @ cv2.invert(camera.matrix)[1].T
        turned = rays @ fit.rotation.T
        turned += rays[..., 1:2] * np.cross(fit.skew, turned)
        seen = (turned + (rays @ fit.down)[..., None] * fit.travel) @ camera.matrix.T
        return seen[..., :2] / np.maximum(seen[..., 2:], 1e-6)

    @property
    def measured_up(self) -> Direction:
        """The ground's upward normal in the optical frame of `frame`, whatever its mount says."""
        return self.fit.measured_up()


def register(
    frame: RectifiedFrame,
    earlier: RectifiedFrame,
    guess: Pose,
    corners: Corners,
    tilt_sigma_deg: float,
    matched: tuple[np.ndarray, np.ndarray] | None = None,
) -> FramePair | None:
    """The two frames as a pair, or None if too few of the ground's corners fit one plane.

    `guess` is of `earlier_from_camera`. The earlier frame's tilt is good to `tilt_sigma_deg`.
    Pixels (n, 2) that are `matched` between the two take the place of the other corners.
    """
    if len(corners.ground) < _MIN_INLIERS:
        return None
    pose, down = guess, -earlier.mount.up @ guess.rotation
    turn = ground_homography(frame, pose, np.zeros(3))
    other, other_then = matched or _follow(frame, earlier, corners.other, turn, levels=3)[:2]
    for _ in range(3):
        plane = ground_homography(frame, pose, down)
        ground, then, shift_px = _follow(frame, earlier, corners.ground, plane, levels=2)
        if len(ground) < _MIN_INLIERS:
            return None
        remoteness = frame.remoteness(ground)
        weights = np.append((remoteness.min() / remoteness) ** 2, np.zeros(len(other)))
        matches = np.vstack([ground, other]), np.vstack([then, other_then])
        fit = _fit(frame, earlier, matches, weights, pose, tilt_sigma_deg)
        pose, down = Pose(fit.rotation, fit.travel * frame.mount.height_m), fit.down
        if shift_px < 1.5:  # Else the guess was poor, and patches were compared out of shape.
            break
    errors = np.hypot(*fit.misfits_px[: len(ground)].T)
    inliers = np.count_nonzero(errors < _inlier_px(frame, fit))
    if inliers < max(_MIN_INLIERS, _MIN_INLIER_SHARE * len(ground)):
        return None
    sigma_px = 1.5 * float(np.median(errors[remoteness <= np.median(remoteness)]))
    return FramePair(frame, earlier, pose, fit, sigma_px, inliers / len(ground))


def _inlier_px(frame: RectifiedFrame, fit: PlaneFit) -> float:
    """A lens that is only roughly known misplaces corners by a share of how far the view turns."""
    return _INLIER_PX + _LENS_ERROR * frame.camera.focal * Pose(fit.rotation).angle


def _fit(
    frame: RectifiedFrame,
    earlier: RectifiedFrame,
    matches: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    guess: Pose,
    tilt_sigma_deg: float,
) -> PlaneFit:
    camera, height_m = frame.camera, frame.mount.height_m
    return fit_plane(
        camera.rays(matches[0]),
        earlier.camera.rays(matches[1]),
        weights,
        (guess.rotation, guess.translation / height_m),
        -earlier.mount.up,
        math.radians(tilt_sigma_deg),
        earlier.mount.height_m / height_m - 1,
        camera.focal,
    )


def ground_homography(
    frame: RectifiedFrame, earlier_from_camera: Pose, down: np.ndarray
) -> np.ndarray:
    """Of the plane with the normal `down` (3,); if that is zero, of what is infinitely far."""
    pose, matrix = earlier_from_camera, frame.camera.matrix
    motion = pose.rotation + np.outer(pose.translation, down) / frame.mount.height_m
    return matrix @ motion @ cv2.invert(matrix)[1]


def _follow(
    frame: RectifiedFrame,
    earlier: RectifiedFrame,
    corners: np.ndarray,
    homography: np.ndarray,
    levels: int,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Lucas-Kanade flow of corners (n, 2) into the earlier frame, warped by a guessed homography.

    Returns those that were found, their pixels there, and the guess's median error in pixels.
    """
    if len(corners) == 0:
        return corners, corners, 0.0
    top = max(int(corners[:, 1].min()) - 16, 0)
    homography = homography @ np.array([[1, 0, 0], [0, 1, top], [0, 0, 1]])
    now, start = frame.grey[top:], corners - np.array([0, top], np.float32)
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    then = cv2.warpPerspective(earlier.grey, homography, now.shape[::-1], None, flags, border)
    # Optical flow takes a change of exposure for motion.
    then = cv2.convertScaleAbs(then, alpha=(cv2.mean(now)[0] + 1) / (cv2.mean(then)[0] + 1))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        now, then, start, None, winSize=(16, 10), maxLevel=levels, criteria=_UNTIL
    )
    pixels = cv2.perspectiveTransform(moved.reshape(-1, 1, 2), homography).reshape(-1, 2)
    kept = (found.ravel() > 0) & earlier.camera.contains(pixels, 4)
    shifts = np.linalg.norm(moved.reshape(-1, 2) - start, axis=1)[kept]
    return corners[kept], pixels[kept], float(np.median(shifts)) if kept.any() else 0.0
