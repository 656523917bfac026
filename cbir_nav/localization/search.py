"""A cold fix: from a frame and candidate pictures to a confirmed pose, or the reason for none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.localization.candidates import likeness_to, most_alike, seeing_the_same
from cbir_nav.localization.resection import Resection, refine, resect
from cbir_nav.localization.result import NoFix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.verdict import RIVAL_SHARE, apart, doubt, rival
from cbir_nav.localization.view import NEAR_PX, View, sight_anywhere, sight_predicted
from cbir_nav.store.map import Map

AMBIGUOUS = "the picture fits two places in the map"
FEATURELESS = "the picture shows too little detail: it is blank, dark or blurred"

_ROLLS_DEG = (0, 30, -30, 60, -60, 90, -90, 180)
_FEWEST_UNGUIDED = 10
_VAGUE_M = 0.02


@dataclass(frozen=True)
class Effort:
    """How hard to look."""

    keypoints: int
    probes: int
    """How many of them choose the pictures."""
    pictures: int
    roll_deg: float = 0.0


QUICK = Effort(420, 80, 3)
THOROUGH = Effort(2000, 300, 6)


@dataclass(frozen=True, eq=False)
class Placed:
    """A resection that has passed every check, in one piece of the map."""

    resection: Resection
    piece: int

    @property
    def support(self) -> int:
        return len(self.resection.inliers)

    @property
    def position(self) -> np.ndarray:
        return self.resection.map_from_camera.translation


def search(
    view: View, map_: Map, candidates: Sequence[int], effort: Effort, settings: LocalizationSettings
) -> Placed | NoFix:
    """Match, resect, look for the other points that the pose predicts, and judge the result."""
    keypoints = view.keypoints(effort.keypoints, effort.roll_deg)
    if len(view.detection.pixels) < 2 * settings.min_inliers:
        return NoFix(FEATURELESS)
    pictures = most_alike(map_, candidates, keypoints[: effort.probes], effort.pictures)
    sightings = sight_anywhere(keypoints, [map_.points(i) for i in pictures])
    rough = resect(sightings, view.camera)
    if rough is None or len(rough.inliers) < _FEWEST_UNGUIDED:
        return NoFix("the picture matches no mapped place")
    piece = map_.picture(pictures[0]).piece
    best = rematch(view, map_, rough, piece, effort) or rough
    if reason := doubt(best, settings):
        return NoFix(reason)
    if other := rival(rough, sightings):
        other = rematch(view, map_, other, piece, effort)
        if other and len(other.inliers) > RIVAL_SHARE * len(best.inliers) and apart(best, other):
            return NoFix(AMBIGUOUS)
    if best.sigma_m > _VAGUE_M:  # Where all is far away, more points are worth their time.
        more = rematch(view, map_, best, piece, replace(THOROUGH, roll_deg=effort.roll_deg))
        best = more if more and not doubt(more, settings) else best
    return Placed(best, piece)


def rolled(view: View, map_: Map, candidates: Sequence[int]) -> Effort | None:
    """A search for a camera that is not upright, if the frame looks more familiar when turned."""

    def familiarity(roll_deg: float) -> int:
        probes = view.keypoints(QUICK.probes, roll_deg)
        return max((likeness_to(map_, i, probes) for i in candidates), default=0)

    roll_deg = max(_ROLLS_DEG, key=familiarity) if map_.features == "fast" else 0
    return replace(THOROUGH, roll_deg=roll_deg) if roll_deg else None


def rematch(
    view: View, map_: Map, known: Resection, piece: int, effort: Effort
) -> Resection | None:
    """Improve a pose with all the points that are found where it predicts them."""
    pose = known.map_from_camera
    points = map_.points_of(seeing_the_same(map_, pose, piece, effort.pictures + 2))
    sightings = sight_predicted(view, points, known, effort.keypoints, effort.roll_deg)
    return refine(sightings, view.camera, pose, NEAR_PX if view.camera.calibrated else 8 * NEAR_PX)
