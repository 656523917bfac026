"""New pictures that were localized in an earlier map, as evidence of where their model belongs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.mapping.placing.fixes import FAR_SIGMAS, Fixes, level
from cbir_nav.mapping.sfm.adjustment import (
    Prior,
    Terms,
    cauchy,
    similarity_basis,
    similarity_step,
)
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.similarity import Similarity

_FEWEST = 3
_SIGMAS = np.array([0.1] * 3 + [math.radians(0.6)] * 3)  # Wide, so their noise bends no model.


@dataclass(frozen=True, eq=False)
class Anchors:
    """Poses in one submap, and how well that submap itself is placed."""

    poses: dict[int, Pose]
    cameras: dict[int, Camera]
    """The lens that goes with each pose, at the working size."""
    submap: int
    centre: np.ndarray
    sigmas: np.ndarray
    """Of the submap's shift, turn and logarithm of scale (7,) about its centre."""
    elsewhere: frozenset[int]
    """The pictures that were localized in other submaps."""
    seen: dict[int, Correspondences]
    """The map's points that confirm each pose that the localizer gave."""
    errors_m: dict[int, float]
    """How far each of those may be off, with the ties of the pictures that gave it."""
    points_near: Callable[[np.ndarray], np.ndarray]
    """The submap's sharp points (n, 3) round a position."""

    def map_from_model(
        self,
        bundle: Bundle,
        pictures: np.ndarray,
        fixes: Fixes,
        rough_scale: Callable[[], float | None],
    ) -> Similarity | None:
        """The similarity onto the anchors. None unless they fit the model and its fixes.

        One or two give no scale, so `rough_scale` must.
        """
        shared = sorted(self.poses.keys() & set(pictures.tolist()))
        scale = rough_scale() if 0 < len(shared) < _FEWEST else None
        if len(shared) < _FEWEST and scale is None:
            return None
        if len(fixes := fixes[np.isin(fixes.pictures, shared)]):
            found = np.array([self.poses[i].translation for i in fixes.pictures.tolist()])
            misses_m = np.abs(level(found - fixes.positions))
            if np.median(misses_m / np.hypot(fixes.sigmas[:, 0], self.sigmas[0])) > 2 * FAR_SIGMAS:
                return None
        source, target = [bundle.pose(i) for i in shared], [self.poses[i] for i in shared]
        similarity = Similarity.between(source, target, scale)
        misses = [similarity.move(a).inverse() @ b for a, b in zip(source, target, strict=True)]
        spread = np.linalg.norm(np.std([pose.translation for pose in target], axis=0))
        within_m = 0.15 * spread + (_SIGMAS[0] if scale else 0)
        close = np.median([np.linalg.norm(miss.translation) for miss in misses]) < within_m
        return similarity if close and np.median([miss.angle for miss in misses]) < 0.05 else None


class AnchorPrior(Prior):
    """A prior that holds pictures at their poses in the earlier map, whose own error is free."""

    def __init__(self, anchors: Anchors, pictures: np.ndarray) -> None:
        self._anchors = anchors
        self.pictures = np.intersect1d(pictures, list(anchors.poses))
        self.offsets, self.sigmas = np.zeros(7), anchors.sigmas

    @property
    def correction(self) -> Similarity:
        """From the earlier submap's frame to where all the evidence now puts it."""
        return similarity_step(self.offsets, self._anchors.centre)

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        correction, own = self.correction, self.pictures
        poses = [correction.move(self._anchors.poses[i]) for i in own.tolist()]
        centres = np.array([pose.translation for pose in poses])
        turns = bundle.rotations[own] @ np.array([pose.rotation.T for pose in poses])
        errors = np.hstack([bundle.centres[own] - centres, Rotation.from_matrix(turns).as_rotvec()])
        weights = cauchy(errors / _SIGMAS, 2 * lenience) / _SIGMAS
        # At the cameras, not at the anchors, or shrinking both would seem to mend their misfit.
        by_own = -similarity_basis(bundle.centres[own], correction.apply(self._anchors.centre))
        gains = weights[..., None]
        return Terms(weights * errors, [(own, gains * np.eye(6))], gains * by_own)
