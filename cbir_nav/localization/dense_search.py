"""The search of last resort, for other light or another side of the path: by dense descriptors.

They forgive so much that a like street fits too. So a pose must fit far better than other places
of the map do, unless the camera is already known to be about there.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.features.spreading import first_in_each_cell
from cbir_nav.localization.agreement import Agreement
from cbir_nav.localization.candidates import Area
from cbir_nav.localization.consensus import consensus
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.localization.dense_matching import DenseField, DenseMatcher
from cbir_nav.localization.extrapolation import extrapolated
from cbir_nav.localization.place_recognition import PlaceRecognizer
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.localization.resection import Resection, refine
from cbir_nav.localization.search import Placed
from cbir_nav.localization.self_calibration import SelfCalibration
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.validation import rejection
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPoints

Matched = tuple[Correspondences, np.ndarray]

_PICTURES, _RIVALS = 3, 2
_NO_LIKENESS, _SAME_LIGHT = 0.6, 0.33
"""Distances between the looks of two places."""
_FOUND_IN_THE_SAME_LIGHT = 0.6
"""Keypoints should have placed such a picture. That they did not speaks of another place."""
_OTHER_PLACE_M, _SAME_POSE_M = 6.0, 2.5
_FITS_CELLS, _SPOT_CELLS, _PATCH_CELLS = 1.2, 1.5, 8
_BY_CHANCE = 2.5
"""The weight of what fits in any picture."""
_MIRROR_LEAD = 1.5
_WIDENING, _USUALLY_FOUND = 1.5, 0.35
"""Neighbouring cells err alike, and more so when few of them fit."""


@dataclass(frozen=True)
class _Proof:
    patches: int
    """How many patches of the frame hold an inlier: neighbouring cells are no separate proof."""
    found: float
    """The share of the best picture's points in view that fit."""
    lead: float
    """Its weight over that of the best other place."""


_FROM_COLD, _WHERE_EXPECTED = _Proof(20, 0.3, 4.5), _Proof(13, 0.17, 1.0)


class DenseSearch:
    def __init__(self, map_: Map, places: PlaceRecognizer, settings: LocalizationSettings) -> None:
        self._map, self._places, self._settings = map_, places, settings
        self._matcher = DenseMatcher(map_)

    def search(self, view: QueryImage, area: Area | None, expected: Area | None) -> Placed | None:
        """`area` is by GPS. `expected` holds the camera, by where it was just now."""
        if view.camera.lens == "equirectangular":
            return None
        ranked, distances = self._places.ranking(view)
        looks = {
            int(picture): distance
            for picture, distance in zip(ranked, distances, strict=True)
            if self._map.picture(int(picture)).camera.lens != "equirectangular"
        }
        likely = [i for i in looks if not area or area.reaches(self._position(i))]
        if not likely or looks[likely[0]] > _NO_LIKENESS:
            return None
        submap, field = self._map.picture(likely[0]).submap, DenseField(view.grey, view.camera)
        pictures = [i for i in likely if self._map.picture(i).submap == submap][:_PICTURES]
        matched = [self._matcher.match(field, picture) for picture in pictures]
        if (rough := _resected(matched, view, field, 1000)) is None:
            return None
        position = rough.map_from_camera.translation
        is_expected = expected and expected.holds(position, 3 * rough.sigma_m)
        proof = _WHERE_EXPECTED if is_expected else _FROM_COLD
        weight, found = np.max([_support(each, rough, field) for each in matched], 0)
        in_the_same_light = looks[likely[0]] < _SAME_LIGHT
        others = [picture for picture in looks if picture not in pictures]
        if (
            len(first_in_each_cell(rough.inliers.pixels, _PATCH_CELLS * field.cell_px))
            < proof.patches
            or found < (_FOUND_IN_THE_SAME_LIGHT if in_the_same_light else proof.found)
            or weight < proof.lead * self._rival_weight(view, field, position, others)
            or (
                not is_expected and weight < _MIRROR_LEAD * self._mirrored_weight(view, pictures[0])
            )
        ):
            return None
        solver = SelfCalibration(view.belief, self._map.submaps[submap].misfit_m)
        start = rough.map_from_camera
        solved = solver.solve(_joined(matched, field), view.lens, start, field.cell_px[0])
        widening = _WIDENING * view.smear * max(_USUALLY_FOUND / found, 1)
        solved = solved and extrapolated(solver.widened(solved, widening), self._map, pictures)
        if solved is None or rejection(solved, self._settings):
            return None
        return Placed(solved, submap, Agreement(found, 0.0), by_keypoints=False)

    def _rival_weight(
        self, view: QueryImage, field: DenseField, position: np.ndarray, others: Sequence[int]
    ) -> float:
        """Of the likeliest other places. With none, it is not known how alike the street is."""
        tried, weights = [position], [_BY_CHANCE]
        for picture in others:
            at = self._position(picture)
            if len(tried) <= _RIVALS and min(math.dist(at, old) for old in tried) > _OTHER_PLACE_M:
                tried.append(at)
                matched = self._matcher.match(field, picture)
                rival = _resected([matched], view, field, 300)
                if rival and math.dist(rival.map_from_camera.translation, position) > _SAME_POSE_M:
                    weights.append(_support(matched, rival, field)[0])
        return max(weights) * (1 + (len(tried) == 1))

    def _mirrored_weight(self, view: QueryImage, picture: int) -> float:
        mirror = view.mirrored()
        field = DenseField(view.grey[:, ::-1], mirror.camera)
        matched = self._matcher.match(field, picture)
        rival = _resected([matched], mirror, field, 300)
        return _support(matched, rival, field)[0] if rival else 0.0

    def _position(self, picture: int) -> np.ndarray:
        return self._map.picture(picture).map_from_camera.translation


def _resected(
    matched: Sequence[Matched], view: QueryImage, field: DenseField, trials: int
) -> Resection | None:
    joined, cell_px = _joined(matched, field), field.cell_px[0]
    start = consensus(joined[:300], view.lens, cell_px, trials)
    return refine(joined, view.lens, start, cell_px) if start else None


def _joined(matched: Sequence[Matched], field: DenseField) -> Correspondences:
    """Surest first, and one to a spot of the frame."""
    parts, margins = zip(*matched, strict=True)
    joined = Correspondences(
        np.concatenate([part.pixels for part in parts]),
        np.concatenate([part.sigmas for part in parts]),
        MapPoints.join([part.points for part in parts]),
    )[np.argsort(-np.concatenate(margins))]
    return joined[first_in_each_cell(joined.pixels, _SPOT_CELLS * field.cell_px)]


def _support(matched: Matched, pose: Resection, field: DenseField) -> tuple[float, float]:
    """Of one picture's matches that fit: the sum of their margins, and their share."""
    seen, margins = matched
    pixels = pose.lens.project(pose.map_from_camera.inverse().apply(seen.points.positions))
    fit = np.linalg.norm(pixels - seen.pixels, axis=1) < _FITS_CELLS * field.cell_px[0]
    return float(margins[fit].sum()), fit.sum() / max(pose.camera.contains(pixels).sum(), 30)
