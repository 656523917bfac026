"""Following map points from frame to frame by optical flow."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.features.spreading import spread_order
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import lengths
from cbir_nav.localization.consensus import CONSENSUS_PX, consensus
from cbir_nav.localization.extrapolation import extrapolated
from cbir_nav.localization.flow import Pyramid, flow
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.localization.resection import Correspondences, Resection
from cbir_nav.localization.self_calibration import SelfCalibration
from cbir_nav.store.map import Map

_POINTS = 160
_DRIFT_PX = 0.25  # A frame.
_DRIFT_OF_PATH = 0.02  # Flow errs the same way on all points, which their scatter cannot show.
_LONGEST_SKIP = 5.0  # Intervals. Frames that came in a burst say little of the speed.
_REMATCH_FRAMES = 5
_REMATCH_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class TrackingState:
    """The tracker's state: the last frame, its pose, and its age since the last match."""

    pyramid: Pyramid
    resection: Resection
    submap: int
    motion: Pose
    """The camera's motion since the frame before, which predicts the next pose."""
    matched: int
    """How many points there were when they were last matched by descriptor."""
    matched_sigma_m: float
    frames: int = 0
    path_m: float = 0.0
    interval_s: float = 0.0
    """The time that `motion` took, or zero if that is not known."""
    by_keypoints: bool = True
    """If not, chance alone may be what gives a guided match its points."""

    @classmethod
    def start(
        cls, view: QueryImage, resection: Resection, submap: int, motion: Pose
    ) -> TrackingState:
        """Begin with the points that say most about the pose, spread over the picture."""
        seen = resection.inliers
        ranges = lengths(seen.points.positions - resection.map_from_camera.translation)
        best = spread_order(seen.pixels, 1 / (seen.sigmas * ranges), view.grey.shape)[:_POINTS]
        kept = replace(resection, inliers=seen[best])
        sigma_m = math.sqrt(max(resection.sigma_m**2 - resection.beyond_m**2, 0))
        return cls(view.pyramid, kept, submap, motion, len(best), sigma_m)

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

    def motion_to(self, found: Resection, submap: int) -> Pose:
        """To the next frame, where that had to be searched for. None is known across submaps."""
        last = self.resection.map_from_camera
        return last.inverse() @ found.map_from_camera if submap == self.submap else Pose()

    def followed(self, view: QueryImage, elapsed_s: float, map_: Map) -> TrackingState | None:
        """Track into the next frame. None if too few points agree on a pose there.

        `elapsed_s` is zero where it is not known.
        """
        if view.pyramid[0].shape != self.pyramid[0].shape:
            return None
        last = self.resection.map_from_camera

        def turning(lens: Intrinsics, pose: Pose) -> Intrinsics:
            if not elapsed_s:
                return lens
            turn = Pose(last.rotation.T @ pose.rotation, pose.translation).rotation_vector
            return replace(lens, turn_rate=turn / elapsed_s)

        share = elapsed_s / self.interval_s if elapsed_s and self.interval_s else 1.0
        is_steady = abs(share - 1) < 0.05
        expected = self.motion if is_steady else self.motion.scaled(min(share, _LONGEST_SKIP))
        correspondences = self._flow(view.pyramid, last @ expected)
        lens = replace(view.lens, turn_rate=self.resection.lens.turn_rate)
        if (start := consensus(correspondences, lens, CONSENSUS_PX, trials=100)) is None:
            return None
        drift_m = _DRIFT_OF_PATH * (self.path_m + math.hypot(*expected.translation))
        misfit_m = map_.submaps[self.submap].misfit_m
        solver = SelfCalibration(view.belief, math.hypot(misfit_m, drift_m / 3))
        rough = solver.solve(correspondences, turning(lens, start), start, CONSENSUS_PX)
        if rough is None or len(rough.inliers) < 0.3 * len(self.resection.inliers):
            return None
        motion = last.inverse() @ rough.map_from_camera
        path_m = self.path_m + math.hypot(*motion.translation)
        drift = np.diag([(_DRIFT_OF_PATH * path_m) ** 2] * 3 + [0.0] * 3)
        # Flow cannot know more than the match that it started from.
        scale = (self.matched_sigma_m / rough.sigma_m) ** 2
        covariance = max(scale, 1) * rough.covariance + drift
        lens = turning(rough.lens, rough.map_from_camera)
        resection = extrapolated(replace(rough, covariance=covariance, lens=lens), map_)
        moved_on = replace(self, frames=self.frames + 1, path_m=path_m, interval_s=elapsed_s)
        return replace(moved_on, pyramid=view.pyramid, resection=resection, motion=motion)

    def _flow(self, pyramid: Pyramid, predicted: Pose) -> Correspondences:
        known, camera = self.resection, self.resection.camera
        seen, poses = known.inliers, (known.map_from_camera, predicted)
        before, after = (pose.inverse().apply(seen.points.positions) for pose in poses)
        expected = known.lens.project(after)
        inside = camera.contains(expected, 4).nonzero()[0]
        if camera.lens == "pinhole":
            growths = before[inside, 2] / after[inside, 2]
        else:
            growths = lengths(before[inside]) / lengths(after[inside])
        pixels = flow(self.pyramid, pyramid, seen.pixels[inside], expected[inside], growths)
        kept = camera.contains(pixels, 2)
        sigmas = np.hypot(seen.sigmas[inside[kept]], _DRIFT_PX)
        return Correspondences(pixels[kept].astype(np.float32), sigmas, seen.points[inside[kept]])
