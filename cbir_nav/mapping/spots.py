"""Where a pixel of a mapped picture lies in the map, or why that is not known. It only reads."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.keypoints import working_side
from cbir_nav.mapping.neighbourhood import Neighbourhood
from cbir_nav.mapping.patches import PosedImage
from cbir_nav.mapping.sky import is_sky
from cbir_nav.mapping.sweep import Peak, sweep
from cbir_nav.sources.images import UnreadablePictureError, decode_image
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture
from cbir_nav.store.originals import best_copy
from cbir_nav.store.surroundings import Landmark

_FARTHEST_M = 60.0
_FAR_M, _FAR_SCORE = 25.0, 0.6  # Beyond this, a post in front is easily taken for what is behind.
_DOOR_M = 0.65  # A patch must reach this far each way to hold a plain door's frame.
_LEAST_SCORE, _LEAST_MARGIN = 0.42, 0.04
_CLEAR_LIKENESS = 0.65
_GAP_COST = 0.19
_BEST_VIEW_WORTH = 0.15
_ELSEWHERE = 0.12  # As a share of the range.
_VAGUEST, _VAGUEST_M = 0.1, (0.75, 1.5)  # A sigma, as a share of the range within those bounds.
_CLICK_PX, _CLICK_M = 1.5, 0.05
_SAME_THING_M = 0.5  # Two clicks on one door may be this far apart.
_BENEFIT_OF_DOUBT = 0.08  # In merit, for a range that two marks give.
_TRIES = 3


@dataclass(frozen=True)
class Mark:
    """A picture's name, and x, y or a box x1, y1, x2, y2 in the upright picture's pixels."""

    picture: str
    where: Sequence[float]

    def __str__(self) -> str:
        return f"--image {self.picture} --at {','.join(f'{value:.0f}' for value in self.where)}"


@dataclass(frozen=True, eq=False)
class Spot:
    """A point (3,) of the map's frame, `range_m` from the first picture that it was marked in."""

    position: np.ndarray
    sigma_m: float
    range_m: float
    confirming: tuple[str, ...]
    """The other pictures that show it there."""
    tie_sigma_m: float = 0.0
    """Of the picture that it was marked in, against other walks."""

    def landmark(self, name: str, kind: str, note: str) -> Landmark:
        return Landmark(name, kind, self.position, note, self.sigma_m).seen_with(self.tie_sigma_m)

    @property
    def error_m(self) -> float:
        """The error within the map, in metres: two sigmas."""
        return 2 * self.sigma_m


class UnconfirmedError(CbirNavError):
    """A spot that cannot be placed. `instead` is where another picture probably shows it."""

    def __init__(self, reason: str, instead: Mark | None = None) -> None:
        advice = f"; if it shows the same thing, try {instead}, alone or as a second picture"
        super().__init__(reason + (advice if instead else ""))
        self.reason, self.instead = reason, instead


def find_spot(opened: Map, mark: Mark, second: Mark | None = None) -> Spot:
    """The spot that is marked in one picture, or in two. Raises `UnconfirmedError` in doubt."""
    images: dict[int, PosedImage] = {}
    sights = [_Sight(opened, each, images) for each in filter(None, (mark, second))]
    for sight in sights:
        if sight.is_sky():
            raise UnconfirmedError(f"that spot of {sight.picture.name} looks like sky or cloud")
    names = " and ".join(dict.fromkeys(sight.picture.name for sight in sights))
    if second and sights[0].picture.id == sights[1].picture.id:
        raise CbirNavError(f"{names} is given twice: the second must be another picture")
    if isinstance(found := _from_two(*sights) if second else sights[0].locate(), Spot):
        return replace(found, tie_sigma_m=opened.ties.get(sights[0].picture.id, 0.0))
    if second:
        raise UnconfirmedError(f"the spots of {names} cannot be placed: {found}")
    reason = f"that spot of {names} cannot be placed: {found}"
    if instead := sights[0].suggestion():
        raise UnconfirmedError(reason, instead)
    raise UnconfirmedError(f"{reason}; photograph it from two more places, and use `map add`")


class _Sight:
    """The line of sight through a mark, and what lies along it."""

    def __init__(self, opened: Map, mark: Mark, images: dict[int, PosedImage]) -> None:
        """`images` keeps what has been decoded, by the pictures' ids."""
        self._map, self._images = opened, images
        self.picture = picture = opened.picture_named(mark.picture)
        corners = np.reshape(mark.where, (-1, 2)) if len(mark.where) in (2, 4) else None
        if corners is None or not picture.camera.contains(corners, -0.5).all():
            raise CbirNavError(
                f"{list(mark.where)} is not a point or a box within {picture.name}, which is "
                f"{picture.camera.width}x{picture.camera.height}"
            )
        self.image = self._image(picture)
        self.around = around = Neighbourhood(opened, picture, corners.mean(0))
        box_radius = float(np.ptp(corners, axis=0).min()) / 2 / picture.camera.focal
        self._least_radius = max(box_radius, _DOOR_M / around.guess_m)

    def is_sky(self) -> bool:
        ray = self.around.ray @ self.picture.map_from_camera.rotation
        return is_sky(self.image.bgr, self.image.camera, ray)

    def locate(self) -> Spot | str:
        """The spot, if other pictures and the map's points agree on it; or else the reason."""
        if isinstance(peak := self._clear_peak(), str):
            return peak
        position = self.around.at(peak.range_m)
        if isinstance(miss_m := self._round_trip_m(peak), str):
            return miss_m
        misfit_m = self._map.submaps[self.picture.submap].misfit_m
        sigma_m = math.hypot(peak.sigma_m, miss_m / 2, misfit_m)
        confirming = tuple(view.name for view in peak.confirming)
        return _unless_vague(Spot(position, sigma_m, peak.range_m, confirming))

    def suggestion(self) -> Mark | None:
        """A mark in another picture, if possible one that is accepted and lands on this line."""
        likeliest_m = self._best.range_m if self._best else self.around.guess_m
        others = self.around.better_pictures(likeliest_m)[:_TRIES]
        marks = [Mark(other.name, pixel.round().tolist()) for other, pixel in others]
        for mark in marks:
            sight = _Sight(self._map, mark, self._images)
            found = "sky" if sight.is_sky() else sight.locate()
            if isinstance(found, Spot) and self.miss_m(found.position) < _SAME_THING_M:
                return mark
        return next(iter(marks), None)

    def miss_m(self, position: np.ndarray) -> float:
        """How far the line of sight passes from a point."""
        along_m = max(float((position - self.around.origin) @ self.around.ray), 0)
        return math.dist(self.around.at(along_m), position)

    def allows(self, range_m: float, error_m: float) -> bool:
        """Whether map points are about that range, and no other fits the pictures far better."""
        near = [
            merit for peak, merit in self._merits.items() if abs(peak.range_m - range_m) < error_m
        ]
        rivalled = (
            self._best and max(near, default=-1) < self._merits[self._best] - _BENEFIT_OF_DOUBT
        )
        return self.around.gap(range_m) < 1 and not rivalled

    @functools.cached_property
    def _merits(self) -> dict[Peak, float]:
        """The sweep's peaks, each judged by the pictures and by the map's points together."""
        views = [self._image(view) for view in self.around.views]
        return {
            peak: peak.score
            + _BEST_VIEW_WORTH * peak.likeness
            - _GAP_COST * min(self.around.gap(peak.range_m), 1)
            for peak in sweep(self.image, self.around.ray, views, self._least_radius)
        }

    @functools.cached_property
    def _best(self) -> Peak | None:
        """The best peak among those that have map points near them."""
        supported = (peak for peak in self._merits if self.around.gap(peak.range_m) < 1)
        return max(supported, key=self._merits.__getitem__, default=None)

    def _clear_peak(self) -> Peak | str:
        """The one range that pictures and points favour together, or why there is none."""
        if (best := self._best) is None:
            return "no other picture shows it where the map has points"
        if self.around.contradicts(best.range_m):
            return "the other pictures and the map's points disagree about its range"
        if best.score < _LEAST_SCORE or best.likeness < _CLEAR_LIKENESS:
            return "no other picture shows it clearly"
        if best.range_m > _FAR_M and (
            best.range_m > _FARTHEST_M
            or best.score < _FAR_SCORE
            or self.around.nearest_view_m(best.range_m) < best.range_m / 2
        ):
            return "it seems to be too far away"
        for peak, merit in self._merits.items():
            elsewhere = abs(math.log(peak.range_m / best.range_m)) > _ELSEWHERE
            if elsewhere and merit > self._merits[best] - _LEAST_MARGIN:
                return "the other pictures fit it at more than one range"
        return best

    def _round_trip_m(self, peak: Peak) -> float | str:
        """The left-right check: how far from the peak a sweep from a confirming view lands."""
        position = self.around.at(peak.range_m)
        back = self._other_sight(next(iter(peak.confirming)).name, position)
        if back._best:
            miss_m = math.dist(back.around.at(back._best.range_m), position)
            if miss_m < 2 * math.hypot(peak.sigma_m, min(back._best.sigma_m, peak.sigma_m)):
                return miss_m
        if isinstance(back._clear_peak(), Peak):
            return f"what looks like it in {back.picture.name} is something else"
        # That view cannot tell, which is no objection if there are others.
        ample = len(peak.confirming) > 1 and peak.range_m < _FAR_M
        return 0.0 if ample else "too few other pictures confirm it"

    def _other_sight(self, name: str, position: np.ndarray) -> _Sight:
        picture = self._map.picture_named(name)
        pixel = picture.camera.project(picture.map_from_camera.inverse().apply(position))
        inside = np.clip(np.nan_to_num(pixel), 0, np.subtract(picture.camera.size, 1))
        return _Sight(self._map, Mark(name, inside), self._images)

    def _image(self, picture: MapPicture) -> PosedImage:
        """From the original, or else from the map's thumbnail."""
        if picture.id not in self._images:
            try:
                content = best_copy(self._map, picture)
                bgr = decode_image(content, max_side=working_side(picture.camera))
            except UnreadablePictureError:  # An original whose header alone is whole.
                bgr = decode_image(self._map.thumbnail(picture.id))
            camera = picture.camera.resized(bgr.shape[1], bgr.shape[0])
            self._images[picture.id] = PosedImage(
                picture.name, bgr, camera, picture.map_from_camera
            )
        return self._images[picture.id]


def _from_two(first: _Sight, second: _Sight) -> Spot | str:
    """Where two lines of sight meet, which must agree with what each picture finds alone."""
    if first.picture.submap != second.picture.submap:
        return "they are in different submaps"
    if (crossing := _crossing(first, second)) is None:
        return "their lines of sight do not meet"
    alone = [spot for spot in (first.locate(), second.locate()) if isinstance(spot, Spot)]
    spots = [crossing, *alone]
    for one, other in itertools.combinations(spots, 2):
        if math.dist(one.position, other.position) > math.hypot(
            one.error_m, other.error_m, _SAME_THING_M
        ):
            return "they are not the same thing"
    if not alone and not any(
        sight.allows(math.dist(sight.around.origin, crossing.position), crossing.error_m)
        for sight in (first, second)
    ):
        return "the other pictures and the map's points are not where their lines of sight meet"
    places, weights = np.array([spot.position for spot in spots]), [s.sigma_m**-2 for s in spots]
    position = np.average(places, 0, weights)
    scatter_m = math.sqrt(np.average(((places - position) ** 2).sum(1), weights=weights))
    # They share their pictures, so together they are no surer than the best of them.
    sigma_m = math.hypot(min(spot.sigma_m for spot in spots), scatter_m)
    names = dict.fromkeys(name for spot in spots for name in spot.confirming)
    confirming = tuple(name for name in names if name != first.picture.name)
    range_m = math.dist(position, first.around.origin)
    return _unless_vague(Spot(position, sigma_m, range_m, confirming))


def _crossing(first: _Sight, second: _Sight) -> Spot | None:
    """Where the first line of sight passes the second, by the two marks alone."""
    one, other = first.around, second.around
    rays = np.column_stack([one.ray, -other.ray])
    ranges_m = np.linalg.lstsq(rays, other.origin - one.origin, rcond=None)[0]
    position = one.at(ranges_m[0])
    if ranges_m.min() <= 0 or (miss_m := second.miss_m(position)) > _SAME_THING_M:
        return None
    clicks_m = _CLICK_PX * ranges_m / (first.image.camera.focal, second.image.camera.focal)
    # The marks may be as far off along the epipolar line as they are across it.
    across_m = math.hypot(*clicks_m, _CLICK_M, _CLICK_M, miss_m / 2)
    sigma_m = across_m / max(float(np.linalg.norm(np.cross(one.ray, other.ray))), 1e-6)
    return Spot(position, sigma_m, float(ranges_m[0]), (second.picture.name,))


def _unless_vague(spot: Spot) -> Spot | str:
    if spot.sigma_m > np.clip(_VAGUEST * spot.range_m, *_VAGUEST_M):
        return f"the pictures give its range only to {spot.error_m:.1f} m"
    return spot
