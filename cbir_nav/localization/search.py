"""A cold fix: from a frame and some candidate pictures to a confirmed pose, or the reason for none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cbir_nav.features.keypoints import Keypoints
from cbir_nav.localization.candidates import most_alike, seeing_the_same
from cbir_nav.localization.resection import Resection, refine, resect
from cbir_nav.localization.result import NoFix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.verdict import RIVAL_SHARE, apart, doubt, rival
from cbir_nav.localization.view import View, sight_anywhere, sight_predicted
from cbir_nav.store.map import Map

AMBIGUOUS = "the picture fits two places in the map"

_NEAR_PX = 5.0
_FEWEST_UNGUIDED = 10


@dataclass(frozen=True)
class Effort:
    """How hard to look."""

    keypoints: int
    probes: int
    """How many of them choose the pictures."""
    pictures: int
    roll_deg: float = 0.0


QUICK = Effort(700, 100, 4)
THOROUGH = Effort(2500, 400, 8)
ROLLED = [Effort(1200, 200, 4, roll_deg) for roll_deg in (35, -35, 180, 90, -90)]


@dataclass(frozen=True, eq=False)
class Placed:
    """A resection that has passed every check, in one piece of the map."""

    resection: Resection
    piece: int


def search(
    view: View, map_: Map, candidates: Sequence[int], effort: Effort, settings: LocalizationSettings
) -> Placed | NoFix:
    """Match, resect, look for the other points that the pose predicts, and judge the result."""
    keypoints = view.keypoints(effort.keypoints, effort.roll_deg)
    if len(keypoints) < 2 * settings.min_inliers:
        return NoFix("the picture shows too little detail: it is blank, dark or blurred")
    pictures = most_alike(map_, candidates, keypoints[: effort.probes], effort.pictures)
    sightings = sight_anywhere(keypoints, [map_.points(i) for i in pictures])
    rough = resect(sightings, view.camera)
    if rough is None or len(rough.inliers) < _FEWEST_UNGUIDED:
        return NoFix("the picture matches no mapped place")
    piece = map_.picture(pictures[0]).piece
    best = rematch(keypoints, view, map_, rough, piece, effort.pictures) or rough
    if reason := doubt(best, settings):
        return NoFix(reason)
    if other := rival(rough, sightings):
        other = rematch(keypoints, view, map_, other, piece, effort.pictures)
        if other and len(other.inliers) > RIVAL_SHARE * len(best.inliers) and apart(best, other):
            return NoFix(AMBIGUOUS)
    return Placed(best, piece)


def rematch(
    keypoints: Keypoints, view: View, map_: Map, known: Resection, piece: int, pictures: int
) -> Resection | None:
    """Improve a pose with all the points that are found where it predicts them."""
    pose = known.map_from_camera
    points = map_.points_of(seeing_the_same(map_, pose, piece, pictures))
    sightings = sight_predicted(keypoints, points, known.camera, pose, _NEAR_PX)
    return refine(
        sightings, view.camera, pose, _NEAR_PX if view.camera.calibrated else 8 * _NEAR_PX
    )
