"""Pose validation: whether a pose is well enough supported for someone to act on it."""

import math

import numpy as np

from cbir_nav.localization.consensus import resect
from cbir_nav.localization.resection import Correspondences, Resection
from cbir_nav.localization.settings import LocalizationSettings

RIVAL_SHARE = 0.6
"""A second pose with this share of the support makes a picture ambiguous."""

_SMALLEST_SHARE = 0.08  # A poster or a screen that shows the place fills less.
_SAME_PLACE_M = 1.0
_RIVAL_MATCHED = 0.3  # The ratio test hides most of a twin's points.


def rejection(
    resection: Resection, settings: LocalizationSettings, *, of_lens: bool = True
) -> str | None:
    """The reason to reject a pose, or None. Without `of_lens`, the lens's error is left out."""
    inliers = resection.inliers
    if len(inliers) < settings.min_inliers:
        return f"only {len(inliers)} map points agree on a pose; {settings.min_inliers} are needed"
    # The share of the picture that an even scatter with the same spread would fill.
    spread = np.linalg.det(np.cov((inliers.pixels / resection.camera.size).T))
    if 12 * math.sqrt(abs(spread)) < _SMALLEST_SHARE:
        return "the map points that agree lie in too small a part of the picture"
    if not (resection.sigma_m if of_lens else resection.fit_sigma_m) <= settings.max_sigma_m:
        only_lens = resection.fit_sigma_m <= settings.max_sigma_m / 2
        cause = ", as this view cannot tell zoom from distance" * only_lens
        return f"the pose is uncertain by {resection.sigma_m:.2g} m, above max_sigma_m{cause}"
    return None


def rival(best: Resection, correspondences: Correspondences) -> Resection | None:
    """A pose in another place with nearly as many inliers, which makes the picture ambiguous."""
    others = correspondences[~np.isin(correspondences.points.keys, best.inliers.points.keys)]
    fewest = _RIVAL_MATCHED * len(best.inliers)
    if len(others) < fewest:
        return None
    # Enough to draw, 99 times in 100, three correspondences of a rival that has just the fewest.
    trials = min(100, math.ceil(4.6 * (len(others) / fewest) ** 3))
    second = resect(others, best.lens, trials, fewest, likely=False)
    return second if second and apart(best, second) else None


def apart(a: Resection, b: Resection) -> bool:
    """Whether two poses are over a metre apart."""
    between = a.map_from_camera.inverse() @ b.map_from_camera
    return bool(np.linalg.norm(between.translation) > _SAME_PLACE_M)
