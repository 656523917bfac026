"""Where in the map a pixel of a mapped picture lies, or why that is not known. Nothing is written."""

from __future__ import annotations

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

_FARTHEST_M = 60.0
_FAR_M, _FAR_SCORE = 25.0, 0.6  # Beyond this, a post in front is easily taken for what is behind.
_DOOR_M = 0.65  # A patch must reach this far each way to hold a plain door's frame.
_LEAST_SCORE, _LEAST_MARGIN = 0.42, 0.04
_CLEAR_LIKENESS = 0.65
_GAP_COST, _WIDEST_GAP = 0.15, 1.3
_ELSEWHERE = 0.12  # As a share of the range.
_VAGUEST, _VAGUEST_NEAR_M = 0.1, 0.75  # As a share of the range, or for what is near.
_CLICK_PX, _CLICK_M = 1.5, 0.05
_SAME_THING_M = 0.5  # Two clicks on one door may be this far apart.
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

    @property
    def error_m(self) -> float:
        """The distance that it is right to, within the map: two sigmas."""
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
    if second:
        return _from_two(*sights)
    if isinstance(found := sights[0].locate(), Spot):
        return found
    reason = f"that spot of {sights[0].picture.name} cannot be placed: {found}"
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
        self._likeliest_m = around.guess_m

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
        misfit_m = self._map.pieces[self.picture.piece].misfit_m
        sigma_m = math.hypot(peak.sigma_m, miss_m / 2, misfit_m)
        confirming = tuple(view.name for view in peak.confirming)
        return _unless_vague(Spot(position, sigma_m, peak.range_m, confirming))

    def suggestion(self) -> Mark | None:
        """After `locate`: a mark in another picture, if possible one that lands on this line."""
        others = self.around.better_pictures(self._likeliest_m)[:_TRIES]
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

    def _clear_peak(self) -> Peak | str:
        """The one range that pictures and points favour together, or why there is none."""
        around = self.around
        views = [self._image(view) for view in around.views]
        peaks = sweep(self.image, around.ray, views, self._least_radius)
        merits = {
            peak: peak.score - _GAP_COST * min(around.gaps(peak.range_m).mean(), _WIDEST_GAP)
            for peak in peaks
        }
        supported = [peak for peak in peaks if around.supports(peak.range_m)]
        if not supported:
            return "no other picture shows it where the map has points"
        best = max(supported, key=merits.__getitem__)
        if around.contradicts(best.range_m):
            return "the other pictures and the map's points disagree about its range"
        if best.score < _LEAST_SCORE or max(best.confirming.values(), default=0) < _CLEAR_LIKENESS:
            return "no other picture shows it clearly"
        self._likeliest_m = best.range_m
        if best.range_m > _FAR_M and (
            best.range_m > _FARTHEST_M
            or best.score < _FAR_SCORE
            or around.nearest_view_m(best.range_m) < best.range_m / 2
        ):
            return "it seems to be too far away"
        rivals = [peak for peak in peaks if abs(math.log(peak.range_m / best.range_m)) > _ELSEWHERE]
        if any(merits[rival] > merits[best] - _LEAST_MARGIN for rival in rivals):
            return "the other pictures fit it at more than one range"
        return best

    def _round_trip_m(self, peak: Peak) -> float | str:
        """The left-right check: how far from the peak a sweep from a confirming view lands.

        A view that finds nothing either way is no objection, where the evidence is ample without it.
        """
        position = self.around.at(peak.range_m)
        back = self._other_sight(next(iter(peak.confirming)).name, position)
        if isinstance(returned := back._clear_peak(), str):
            ample = len(peak.confirming) > 1 and peak.range_m < _FAR_M
            return 0.0 if ample else "too few other pictures confirm it"
        miss_m = math.dist(back.around.at(returned.range_m), position)
        if miss_m > 2 * math.hypot(peak.sigma_m, returned.sigma_m):
            return f"what looks like it in {back.picture.name} is something else"
        return miss_m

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


def _from_two(first: _Sight, second: _Sight) -> Spot:
    """What either picture finds alone must lie on the other's line; or else the lines must meet."""
    names = f"{first.picture.name} and {second.picture.name}"
    if first.picture.id == second.picture.id:
        raise CbirNavError(
            f"{first.picture.name} is given twice: the second must be another picture"
        )
    if first.picture.piece != second.picture.piece:
        raise UnconfirmedError(f"{names} are in different pieces of the map, which share no view")
    found = [spot for spot in (first.locate(), second.locate()) if isinstance(spot, Spot)]
    if not found:
        if isinstance(crossing := _crossing(first, second), str):
            raise UnconfirmedError(f"the spots of {names} cannot be placed: {crossing}")
        return crossing
    best = min(found, key=lambda spot: spot.sigma_m)
    apart_m = math.dist(found[0].position, found[-1].position)
    agreed = apart_m < math.hypot(found[0].error_m, found[-1].error_m, _SAME_THING_M)
    if not agreed or max(first.miss_m(best.position), second.miss_m(best.position)) > _SAME_THING_M:
        raise UnconfirmedError(f"the spots of {names} are not the same thing")
    confirming = [second.picture.name, *(name for spot in found for name in spot.confirming)]
    return replace(
        best,
        sigma_m=max(best.sigma_m, apart_m / 2),
        range_m=math.dist(best.position, first.around.origin),
        confirming=tuple(name for name in dict.fromkeys(confirming) if name != first.picture.name),
    )


def _crossing(*sights: _Sight) -> Spot | str:
    """Where two lines of sight meet, on the word of whoever marked them and of the map's points."""
    first, second = (sight.around for sight in sights)
    rays = np.column_stack([first.ray, -second.ray])
    ranges_m = np.linalg.lstsq(rays, second.origin - first.origin, rcond=None)[0]
    position = first.at(ranges_m[0])
    miss_m = sights[1].miss_m(position)
    if ranges_m.min() <= 0 or miss_m > _SAME_THING_M:
        return "their lines of sight do not meet"
    if not (first.supports(ranges_m[0]) or second.supports(ranges_m[1])):
        return "the map has no points where their lines of sight meet"
    clicks_m = _CLICK_PX * ranges_m / [sight.image.camera.focal for sight in sights]
    # The marks may be as far off along the epipolar line as they are across it.
    across_m = math.hypot(*clicks_m, _CLICK_M, _CLICK_M, miss_m / 2)
    sigma_m = across_m / max(float(np.linalg.norm(np.cross(first.ray, second.ray))), 1e-6)
    return _unless_vague(Spot(position, sigma_m, float(ranges_m[0]), (sights[1].picture.name,)))


def _unless_vague(spot: Spot) -> Spot | str:
    if spot.sigma_m > max(_VAGUEST * spot.range_m, _VAGUEST_NEAR_M):
        return f"the pictures give its range only to {spot.error_m:.1f} m"
    return spot
