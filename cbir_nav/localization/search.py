"""A cold fix: from a frame and candidate pictures to a confirmed pose, or the reason for none."""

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
from cbir_nav.localization.resection import Resection, refine, resect
from cbir_nav.localization.result import NoFix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.verdict import RIVAL_SHARE, apart, doubt, rival
from cbir_nav.localization.view import View, sight_anywhere, sight_predicted
from cbir_nav.store.map import Map

AMBIGUOUS = "the picture fits two places in the map"
MIRRORED = "the picture fits the map better as its mirror image: is the camera flipped?"
FEATURELESS = "the picture shows too little detail: it is blank, dark or blurred"
FINAL = (AMBIGUOUS, MIRRORED, FEATURELESS)
"""Reasons that looking harder would not take away."""

_ROLLS_DEG = (0, 30, -30, 60, -60, 90, -90, 180)
_FEWEST_UNGUIDED = 10
_USUAL_SMEAR = 1.7
_VAGUE_M = 0.03
_LENS_PX = 35.0  # How far off a focal length from EXIF may put a point.
_MIRROR_LIKENESS = 0.6


@dataclass(frozen=True)
class Effort:
    """How hard to look."""

    keypoints: int
    probes: int
    """How many of them choose the pictures."""
    pictures: int
    guided: int
    """How many keypoints are matched again, once a pose says where to look."""
    roll_deg: float = 0.0


QUICK = Effort(320, 56, 3, 280)
THOROUGH = Effort(2000, 300, 6, 2000)


@dataclass(frozen=True, eq=False)
class Placed:
    """A resection in one piece of the map, and how well the frame bears it out."""

    resection: Resection
    piece: int
    agreement: Agreement

    @property
    def support(self) -> int:
        return len(self.resection.inliers)

    @property
    def position(self) -> np.ndarray:
        return self.resection.map_from_camera.translation


def search(
    view: View, map_: Map, candidates: Sequence[int], effort: Effort, settings: LocalizationSettings
) -> Placed | NoFix:
    """Find the likeliest pose, and give it only if no doubt, twin or mirror stands against it."""
    if len(view.detection.pixels) < 2 * settings.min_inliers:
        return NoFix(FEATURELESS)
    scores = likenesses(map_, candidates, view.keypoints(effort.probes, effort.roll_deg))
    if not (poses := _poses(view, map_, scores, effort)):
        return NoFix("the picture matches no mapped place")
    best, *others = poses
    if reason := doubt(best.resection, settings):
        return NoFix(reason)
    if not best.agreement.confirms:
        return NoFix("only part of the picture fits the map")
    for other in others:
        if other.support > RIVAL_SHARE * best.support and apart(best.resection, other.resection):
            return NoFix(AMBIGUOUS)
    if _fits_better_mirrored(view, map_, scores, best, effort):
        return NoFix(MIRRORED)
    return sharpened(view, map_, best, effort, _VAGUE_M)


def sharpened(view: View, map_: Map, placed: Placed, effort: Effort, vague_m: float) -> Placed:
    """Where all is far away, or little is found, many more points are worth their time."""
    if placed.resection.sigma_m <= vague_m:
        return placed
    effort = replace(THOROUGH, roll_deg=effort.roll_deg)
    more = rematch(view, map_, placed.resection, placed.piece, effort)
    return more if more and more.resection.sigma_m < placed.resection.sigma_m else placed


def rolled(view: View, map_: Map, candidates: Sequence[int]) -> Effort | None:
    """A search for a camera that is not upright, if the frame looks more familiar when turned."""

    def familiarity(roll_deg: float) -> int:
        return max(likenesses(map_, candidates, view.keypoints(QUICK.probes, roll_deg)).values())

    roll_deg = max(_ROLLS_DEG, key=familiarity) if map_.features == "fast" else 0
    return replace(THOROUGH, roll_deg=roll_deg) if roll_deg else None


def rematch(view: View, map_: Map, known: Resection, piece: int, effort: Effort) -> Placed | None:
    """Improve a pose with all the points that are found where it predicts them."""
    pose, camera = known.map_from_camera, view.camera
    pictures = seeing_the_same(map_, pose, piece, effort.pictures)
    points = map_.points_of(pictures)
    sightings, slack_px = sight_predicted(view, points, known, effort.guided, effort.roll_deg)
    found = refine(sightings, camera, pose, slack_px if camera.calibrated else slack_px + _LENS_PX)
    if found is None:
        return None
    agreement = Agreement.of(found, expected_points(map_, pictures, points))
    # Motion blur shifts keypoints along its streaks, all the same way.
    widening = agreement.widening * max(1.0, view.smear / _USUAL_SMEAR)
    found = replace(found, covariance=found.covariance * widening**2)
    return Placed(found, piece, agreement)


def _poses(view: View, map_: Map, scores: dict[int, int], effort: Effort) -> list[Placed]:
    """Match, resect and rematch: the pose that most points agree on first, then any other."""
    pictures = most_alike(map_, scores, effort.pictures)
    keypoints = view.keypoints(effort.keypoints, effort.roll_deg)
    sightings = sight_anywhere(keypoints, [map_.points(i) for i in pictures])
    rough = resect(sightings, view.camera, trials=effort.keypoints)
    if rough is None or len(rough.inliers) < _FEWEST_UNGUIDED:
        return []
    piece, guesses = map_.picture(pictures[0]).piece, filter(None, (rough, rival(rough, sightings)))
    placed = filter(None, (rematch(view, map_, guess, piece, effort) for guess in guesses))
    return sorted(placed, key=lambda found: -found.support)


def _fits_better_mirrored(
    view: View, map_: Map, scores: dict[int, int], best: Placed, effort: Effort
) -> bool:
    """A selfie camera, or a shop window, shows a symmetric facade as if from its other side."""
    mirror, effort = view.mirrored(), replace(effort, roll_deg=-effort.roll_deg)
    mirrored = likenesses(map_, list(scores), mirror.keypoints(effort.probes, effort.roll_deg))
    if max(mirrored.values()) < _MIRROR_LIKENESS * max(scores.values()):
        return False
    return any(found.support > best.support for found in _poses(mirror, map_, mirrored, effort))
