"""A lens over a sequence: learnt from keyframes, and handed to other stages once it is sure."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.carrying.history import is_keyframe, usual_range_m
from cbir_nav.localization.intrinsics import ZOOM
from cbir_nav.localization.lens_belief import ROUGH_FOCAL, LensBelief
from cbir_nav.localization.lens_estimate import LensEstimate, differences
from cbir_nav.localization.resection import Resection
from cbir_nav.sources.frame import Frame
from cbir_nav.store.map import Map

# A camera that stands still sees the same errors again, which is no new evidence.
_KEYFRAME_RAD = math.radians(10)
# A map's own errors mimic a small fault of the lens for a few metres, but not for long.
_CONFIRMING_KEYFRAMES = 5
_GROSS = (0.06, math.inf, 1.5)  # As `differences` gives them: zoom, shift and bend.
_NEWS = (0.01, 0.04, 0.4)  # Other stages start afresh with a new lens, so less is not handed on.
_CHANGE, _CHANGE_SIGMAS = 0.03, 4.0
_SAMPLED = 20
# No distortion, but in a form whose corrections follow an action camera's out to its corners.
_RATIONAL_IDEAL = (0.5, 0.0, 0.0, 0.0, 0.0, 0.5)


class LensFilter:
    """For the frames of one camera, for as long as they state the same lens."""

    def __init__(self, frame: Frame, map_: Map, map_sigma: float, *, moving: bool) -> None:
        self._stated, self._size = frame.camera, frame.size
        self.start = map_.lens_for(frame.camera) if frame.camera else Camera.unknown(*frame.size)
        if self.start.focal_error >= ROUGH_FOCAL and self.start.lens == "pinhole":
            self.start = replace(self.start, distortion=self.start.distortion or _RATIONAL_IDEAL)
        self.belief = self._prior = LensBelief.prior(self.start, moving=moving)
        """The prior for the next frame."""
        self.estimate: LensEstimate | None = None
        """The estimate at the last keyframe."""
        self.solved: Camera | None = None
        """A lens to use in place of the stated one, if that is missing or wrong."""
        self.remark = ""
        """What was last confirmed about the lens, in words."""
        self._keyframe: Pose | None = None
        self._map_sigma = map_sigma
        self._faulty_keyframes = self._changes = 0
        self._settled: LensEstimate | None = None

    def serves(self, frame: Frame) -> bool:
        return (frame.camera, frame.size) == (self._stated, self._size)

    def estimate_of(self, resection: Resection) -> LensEstimate | None:
        """The lens that goes with a pose. None for a panorama, which has none to solve for."""
        if resection.belief is None:
            return None
        solved = resection.lens, resection.belief
        return LensEstimate(self._stated, self._size, *solved, self._map_sigma, self._changes)

    def learn(self, resection: Resection) -> None:
        """Update the lens from a pose that was matched by descriptor, if it is a keyframe."""
        if resection.belief is None or not self._is_keyframe(resection):
            return
        self._keyframe, self.belief = resection.map_from_camera, resection.belief.later(self._prior)
        likeliest = replace(resection.lens, corrections=resection.belief.best)
        self.estimate = estimate = self.estimate_of(replace(resection, lens=likeliest))
        assert estimate
        if self._is_confirmed(estimate):
            self.estimate = estimate = self._noting_change(estimate)
            self.remark = estimate.remark
            self._hand_over(estimate)

    def _is_keyframe(self, resection: Resection) -> bool:
        belief = resection.belief
        assert belief
        if not (self._keyframe and self.estimate) or belief.rejects(self.belief.best):
            return True
        # The same view again would only halve the variance. A sharper picture does far more.
        now, before = (b.error_of(b.best)[ZOOM, ZOOM] for b in (belief, self.estimate.belief))
        if now < before / 4 and not self.estimate.determined:
            return True
        pose = resection.map_from_camera
        range_m = usual_range_m(resection.inliers.points.positions, pose)
        return is_keyframe(pose, self._keyframe, range_m, _KEYFRAME_RAD)

    def _is_confirmed(self, estimate: LensEstimate) -> bool:
        self._faulty_keyframes = self._faulty_keyframes + 1 if estimate.faults else 0
        if self._stated is None or not 0 < self._faulty_keyframes < _CONFIRMING_KEYFRAMES:
            return True
        return _differ(estimate.camera, self._stated, _GROSS)

    def _noting_change(self, estimate: LensEstimate) -> LensEstimate:
        before = self._settled = self._settled or estimate
        zoom = abs(math.log(estimate.camera.focal / before.camera.focal))
        sigma = math.hypot(estimate.zoom_sigma, before.zoom_sigma)
        if zoom > max(_CHANGE, _CHANGE_SIGMAS * sigma):
            self._settled, self._changes = estimate, self._changes + 1
            return replace(estimate, changes=self._changes)
        self._settled = min(before, estimate, key=lambda known: known.zoom_sigma)
        return estimate

    def _hand_over(self, estimate: LensEstimate) -> None:
        if self.solved and not _differ(estimate.camera, self.solved, _NEWS):
            return
        if self._stated and not estimate.faults:
            self.solved = None
        elif estimate.determined:
            self.solved = estimate.camera


def _differ(a: Camera, b: Camera, limits: tuple[float, float, float]) -> bool:
    return bool((np.abs(differences(a, b)) > limits).any())


def focal_sigma_of(map_: Map) -> float:
    """The relative error of the focal length that a map was built with."""
    ids = range(1, map_.picture_count + 1, map_.picture_count // _SAMPLED + 1)
    cameras = (map_.picture(picture_id).camera for picture_id in ids)
    sigmas = [c.focal_error for c in cameras if c.focal_sigma or not c.calibrated]
    for stated, found in map_.lenses.items():
        if found.focal_sigma is None:  # Format 1 kept no error for a refined lens.
            sigmas += stated.focal_error, abs(math.log(found.focal / stated.focal))
    return max(sigmas, default=0.0)
