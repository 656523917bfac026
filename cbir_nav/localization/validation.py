"""Pose validation: whether a pose is well enough supported for someone to act on it."""

import math

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.consensus import CONSENSUS_PX, consensus
from cbir_nav.localization.correspondences import among
from cbir_nav.localization.resection import Correspondences, Resection, refine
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
    centred = inliers.pixels - inliers.pixels.sum(0) / len(inliers)
    (xx, xy), (_, yy) = (centred.T @ centred).tolist()
    area = 12 * math.sqrt(abs(xx * yy - xy * xy)) / (len(inliers) - 1)
    if area < _SMALLEST_SHARE * math.prod(resection.camera.size):
        return "the map points that agree lie in too small a part of the picture"
    if not (resection.sigma_m if of_lens else resection.fit_sigma_m) <= settings.max_sigma_m:
        only_lens = resection.fit_sigma_m <= settings.max_sigma_m / 2
        cause = ", as this view cannot tell zoom from distance" * only_lens
        return f"the pose is uncertain by {resection.sigma_m:.2g} m, above max_sigma_m{cause}"
    return None


def rival(best: Resection, correspondences: Correspondences) -> Resection | None:
    """A pose in another place with nearly as many inliers, which makes the picture ambiguous."""
    others = correspondences[~among(correspondences.points, best.inliers.points)]
    fewest = _RIVAL_MATCHED * len(best.inliers)
    if len(others) < fewest:
        return None
    # Enough to draw, 99 times in 100, three correspondences of a rival that has just the fewest.
    trials = min(100, math.ceil(4.6 * (len(others) / fewest) ** 3))
    start = consensus(others, best.lens, CONSENSUS_PX, trials, fewest)
    if not (start and _far(best.map_from_camera, start)):
        return None
    second = refine(others, best.lens, start, CONSENSUS_PX)
    return second if second and apart(best, second) else None


def apart(a: Resection, b: Resection) -> bool:
    """Whether two poses are over a metre apart."""
    return _far(a.map_from_camera, b.map_from_camera)


def _far(a: Pose, b: Pose) -> bool:
    return math.dist(a.translation, b.translation) > _SAME_PLACE_M
