"""Following map points from frame to frame by optical flow."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cbir_nav.features.keypoints import spread_order
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.consensus import CONSENSUS_PX, consensus
from cbir_nav.localization.extrapolation import extrapolated
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.localization.resection import Correspondences, Resection
from cbir_nav.localization.self_calibration import SelfCalibration
from cbir_nav.store.map import Map

_POINTS = 160
_FLOW = {
    "winSize": (9, 9),
    "maxLevel": 3,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}
_DRIFT_PX = 0.25  # A frame.
_DRIFT_OF_PATH = 0.02  # Flow errs the same way on all points, which their scatter cannot show.
_REMATCH_FRAMES = 5
_REMATCH_SHARE = 0.55


@dataclass(frozen=True, eq=False)
class TrackingState:
    """The tracker's state: the last frame, its pose, and its age since the last match."""

    grey: np.ndarray
    resection: Resection
    submap: int
    motion: Pose
    """The camera's motion since the frame before, which predicts the next pose."""
    matched: int
    """How many points there were when they were last matched by descriptor."""
    matched_sigma_m: float
    frames: int = 0
    path_m: float = 0.0
    by_keypoints: bool = True
    """If not, chance alone may be what gives a guided match its points."""

    @classmethod
    def start(
        cls, view: QueryImage, resection: Resection, submap: int, motion: Pose
    ) -> TrackingState:
        """Begin with the points that say most about the pose, spread over the picture."""
        seen = resection.inliers
        ranges = np.linalg.norm(
            seen.points.positions - resection.map_from_camera.translation, axis=1
        )
        best = spread_order(seen.pixels, 1 / (seen.sigmas * ranges), view.grey.shape)[:_POINTS]
        kept = replace(resection, inliers=seen[best])
        sigma_m = math.sqrt(max(resection.sigma_m**2 - resection.beyond_m**2, 0))
        return cls(view.grey, kept, submap, motion, len(best), sigma_m)

    @property
    def needs_rematch(self) -> bool:
        """Whether descriptors must be matched again: flow has run long or lost many points."""
        fewer = len(self.resection.inliers) < _REMATCH_SHARE * self.matched
        return fewer or self.frames >= _REMATCH_FRAMES or self.resection.corrected

    @property
    def is_spent(self) -> bool:
        """Whether flow has run for so long without a match that its points cannot be trusted."""
        return self.frames >= 2 * _REMATCH_FRAMES

    @property
    def roll_deg(self) -> float:
        """How far up is turned clockwise in the picture, where that is enough to matter."""
        right, down, _ = self.resection.map_from_camera.rotation[2]
        roll_deg = math.degrees(math.atan2(right, -down))
        return roll_deg if abs(roll_deg) > 10 else 0.0

    def followed(self, view: QueryImage, elapsed_s: float, map_: Map) -> TrackingState | None:
        """Track into the next frame. None if too few points agree on a pose there.

        `elapsed_s` is zero where it is not known.
        """
        if view.grey.shape != self.grey.shape:
            return None
        last = self.resection.map_from_camera

        def turning(lens: Intrinsics, pose: Pose) -> Intrinsics:
            if not elapsed_s:
                return lens
            turn = cv2.Rodrigues(last.rotation.T @ pose.rotation)[0][:, 0]
            return replace(lens, turn_rate=turn / elapsed_s)

        correspondences = self._flow(view, last @ self.motion)
        lens = replace(view.lens, turn_rate=self.resection.lens.turn_rate)
        if (start := consensus(correspondences, lens, CONSENSUS_PX, trials=100)) is None:
            return None
        drift_m = _DRIFT_OF_PATH * (self.path_m + float(np.linalg.norm(self.motion.translation)))
        misfit_m = map_.submaps[self.submap].misfit_m
        solver = SelfCalibration(view.belief, math.hypot(misfit_m, drift_m / 3))
        rough = solver.solve(correspondences, turning(lens, start), start, CONSENSUS_PX)
        if rough is None or len(rough.inliers) < 0.3 * len(self.resection.inliers):
            return None
        motion = last.inverse() @ rough.map_from_camera
        path_m = self.path_m + float(np.linalg.norm(motion.translation))
        drift = np.diag([(_DRIFT_OF_PATH * path_m) ** 2] * 3 + [0.0] * 3)
        # Flow cannot know more than the match that it started from.
        scale = (self.matched_sigma_m / rough.sigma_m) ** 2
        covariance = max(scale, 1) * rough.covariance + drift
        lens = turning(rough.lens, rough.map_from_camera)
        resection = extrapolated(replace(rough, covariance=covariance, lens=lens), map_)
        moved_on = replace(self, frames=self.frames + 1, path_m=path_m)
        return replace(moved_on, grey=view.grey, resection=resection, motion=motion)

    def _flow(self, view: QueryImage, predicted: Pose) -> Correspondences:
        seen, camera = self.resection.inliers, self.resection.camera
        expected = self.resection.lens.project(predicted.inverse().apply(seen.points.positions))
        inside = camera.contains(expected, 4)
        seen, expected = seen[inside], expected[inside].astype(np.float32)
        if not len(seen):
            return seen
        pixels, found, _ = cv2.calcOpticalFlowPyrLK(
            self.grey, view.grey, seen.pixels, expected, **_FLOW
        )
        kept = np.flatnonzero((found[:, 0] == 1) & camera.contains(pixels, 2))
        return Correspondences(pixels, np.hypot(seen.sigmas, _DRIFT_PX), seen.points)[kept]
