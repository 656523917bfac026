"""Relocalization: from a frame and candidate pictures to a validated pose, or a refusal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.localization.agreement import Agreement
from cbir_nav.localization.candidates import (
    expected_points,
    likenesses,
    most_alike,
    seeing_the_same,
)
from cbir_nav.localization.consensus import resect
from cbir_nav.localization.extrapolation import extrapolated
from cbir_nav.localization.intrinsics import ZOOM
from cbir_nav.localization.lens_belief import ROUGH_FOCAL
from cbir_nav.localization.query_image import QueryImage, match_guided, match_unguided
from cbir_nav.localization.resection import Resection
from cbir_nav.localization.result import NoFix
from cbir_nav.localization.self_calibration import SelfCalibration
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.validation import RIVAL_SHARE, apart, rejection, rival
from cbir_nav.store.map import Map

AMBIGUOUS = "the picture fits two places in the map"
MIRRORED = "the picture fits the map better as its mirror image: is the camera flipped?"
FEATURELESS = "the picture shows too little detail: it is blank, dark or blurred"
FINAL = (AMBIGUOUS, MIRRORED, FEATURELESS)
"""Refusals that a more thorough search cannot change."""

_ROLLS_DEG = (0, 30, -30, 60, -60, 90, -90, 180)
_FEWEST_UNGUIDED = 10
_VAGUE_M = 0.03
_MIRROR_LIKENESS = 0.6
_DOUBTFUL_LENS_M = 0.11
_ZOOMS = (0.0, 0.4, -0.4, 0.8, -0.8, 1.2)  # Focal lengths to start from, as logarithms of a factor.
_MOST_REMATCHES = 3


@dataclass(frozen=True)
class Effort:
    """The budget of one search, in keypoints and pictures."""

    keypoints: int
    probes: int
    """How many keypoints are used to rank the candidate pictures."""
    pictures: int
    guided: int
    """How many keypoints are used in guided matching, once there is a pose."""
    roll_deg: float = 0.0


QUICK = Effort(320, 56, 3, 280)
THOROUGH = Effort(2000, 300, 6, 2000)


@dataclass(frozen=True, eq=False)
class Placed:
    """A resection in one submap, with its share of the expected points."""

    resection: Resection
    submap: int
    agreement: Agreement
    by_keypoints: bool = True

    @property
    def support(self) -> int:
        return len(self.resection.inliers)

    @property
    def position(self) -> np.ndarray:
        return self.resection.map_from_camera.translation


def search(
    view: QueryImage,
    map_: Map,
    candidates: Sequence[int],
    effort: Effort,
    settings: LocalizationSettings,
) -> Placed | NoFix:
    """Find the likeliest pose. Refuse it if it is invalid, ambiguous or better when mirrored."""
    if len(view.detection.pixels) < 2 * settings.min_inliers:
        return NoFix(FEATURELESS)
    view.keypoints(effort.keypoints, effort.roll_deg)  # With the probes: each call has a set cost.
    scores = likenesses(map_, candidates, view.keypoints(effort.probes, effort.roll_deg))
    if not (poses := _poses(view, map_, scores, effort)):
        return NoFix("the picture matches no mapped place")
    best, *others = poses
    if reason := rejection(best.resection, settings, of_lens=False):
        return NoFix(reason)
    if not best.agreement.confirms:
        return NoFix("only part of the picture fits the map")
    for other in others:
        if other.support > RIVAL_SHARE * best.support and apart(best.resection, other.resection):
            return NoFix(AMBIGUOUS)
    if _fits_better_mirrored(view, map_, scores, best, effort):
        return NoFix(MIRRORED)
    best = sharpened(view, map_, best, effort, _VAGUE_M)
    return NoFix(reason) if (reason := rejection(best.resection, settings)) else best


def sharpened(
    view: QueryImage, map_: Map, placed: Placed, effort: Effort, vague_m: float
) -> Placed:
    """Repeat guided matching with more keypoints, if the pose or the lens is uncertain."""
    known = placed.resection
    # A few points that were found where a guessed lens put them will bear that guess out.
    doubtful = known.corrected or known.lens_sigma_m > _DOUBTFUL_LENS_M or _is_rough(view)
    if known.scatter_m <= vague_m and not doubtful:
        return placed
    effort = replace(THOROUGH, roll_deg=effort.roll_deg)
    for _ in range(_MOST_REMATCHES):
        known, more = placed.resection, rematch(view, map_, placed.resection, placed.submap, effort)
        if more is None:
            break
        found = more.resection
        if doubtful or found.corrected or found.fit_sigma_m < known.fit_sigma_m:
            placed = more
        # A lens that has moved may now find points that were too far from where it put them.
        if not (found.belief and found.belief.rejects(known.lens.corrections)):
            break
    return placed


def rolled(view: QueryImage, map_: Map, candidates: Sequence[int]) -> Effort | None:
    """The effort for a search with the camera rolled, if the frame matches better that way."""

    def familiarity(roll_deg: float) -> int:
        return max(likenesses(map_, candidates, view.keypoints(QUICK.probes, roll_deg)).values())

    roll_deg = max(_ROLLS_DEG, key=familiarity) if map_.features != "sift" else 0
    return replace(THOROUGH, roll_deg=roll_deg) if roll_deg else None


def rematch(
    view: QueryImage, map_: Map, known: Resection, submap: int, effort: Effort
) -> Placed | None:
    """Guided matching: refine a pose with the points found near their predicted pixels."""
    pose = known.map_from_camera
    pictures = seeing_the_same(map_, pose, submap, effort.pictures)
    points = map_.points_of(pictures)
    correspondences, slack_px = match_guided(view, points, known, effort.guided, effort.roll_deg)
    solver = SelfCalibration(view.belief, map_.submaps[submap].misfit_m)
    found = solver.solve(correspondences, known.lens, pose, slack_px)
    if found is None:
        return None
    agreement = Agreement.of(found, expected_points(map_, pictures, points))
    widening = agreement.widening * view.smear
    return Placed(extrapolated(solver.widened(found, widening), map_, pictures), submap, agreement)


def _poses(view: QueryImage, map_: Map, scores: dict[int, int], effort: Effort) -> list[Placed]:
    """Match, resect and rematch: the pose that most points agree on first, then any other.

    A wrong lens fits some of the matches, and rematching then finds more like those. So when it
    fails its test, the search starts again from the first matches, with the lens free. So it does
    for a guessed lens, which can pass on the points at one distance, with the camera metres off.
    """
    pictures = most_alike(map_, scores, effort.pictures)
    keypoints = view.keypoints(effort.keypoints, effort.roll_deg)
    correspondences = match_unguided(keypoints, [map_.points(i) for i in pictures])
    submap = map_.picture(pictures[0]).submap

    def grown(rough: Resection | None) -> list[Placed]:
        if rough is None or len(rough.inliers) < _FEWEST_UNGUIDED:
            return []
        guesses = filter(None, (rough, rival(rough, correspondences)))
        placed = filter(None, (rematch(view, map_, guess, submap, effort) for guess in guesses))
        return sorted(placed, key=lambda found: -found.support)

    rough = resect(correspondences, view.lens, effort.keypoints)
    held = grown(rough)
    rough_lens = _is_rough(view)
    passed = held and not (rough_lens or held[0].resection.corrected)
    if passed or view.camera.lens == "equirectangular":
        return held
    if effort is QUICK and not (held or rough_lens):
        return []
    zooms = _ZOOMS if rough_lens or (held and effort is not QUICK) else _ZOOMS[:1]
    solver = SelfCalibration(view.belief, map_.submaps[submap].misfit_m)
    freed = grown(solver.resect(correspondences, view.lens, rough, zooms))
    return max(freed, held, key=lambda poses: poses[0].support if poses else 0)


def _is_rough(view: QueryImage) -> bool:
    """Whether the focal length is little more than a guess."""
    return bool(view.belief.error_of(view.lens.corrections)[ZOOM, ZOOM] > ROUGH_FOCAL**2)


def _fits_better_mirrored(
    view: QueryImage, map_: Map, scores: dict[int, int], best: Placed, effort: Effort
) -> bool:
    """Whether the mirrored frame fits better, as from a selfie camera or in a shop window."""
    mirror, effort = view.mirrored(), replace(effort, roll_deg=-effort.roll_deg)
    mirrored = likenesses(map_, list(scores), mirror.keypoints(effort.probes, effort.roll_deg))
    if max(mirrored.values()) < _MIRROR_LIKENESS * max(scores.values()):
        return False
    return any(found.support > best.support for found in _poses(mirror, map_, mirrored, effort))
