"""Naming a spot in one mapped picture, which other views turn into a landmark in space."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.keypoints import working_side
from cbir_nav.mapping.sweep import PosedImage, sweep
from cbir_nav.mapping.triangulation import Lines, intersect
from cbir_nav.sources.images import UnreadablePictureError, decode_image
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.originals import best_copy
from cbir_nav.store.surroundings import Landmark, checked_label

_VIEWS = 6
_NEARBY_M, _NEARBY = 60.0, 200
_BEST_PARALLAX = math.radians(12)  # Less fixes the range poorly; more changes the look.
_PATCH_DEG = (0.7, 1.6, 3.5, 7.0)  # Radii. The middle of a plain door needs its frame.
_MATCH_PX = 1.0
_VAGUEST = 0.1  # As a share of the range.


def tag_landmark(
    map_path: Path,
    picture_name: str,
    where: Sequence[float],
    name: str,
    kind: str = "other",
    note: str = "",
) -> Landmark:
    """Store a landmark at x, y or in the box x1, y1, x2, y2, in the upright picture's pixels."""
    name, kind = checked_label(name, kind)
    with edit_map(Path(map_path)) as (opened, writer):
        picture = opened.picture_named(picture_name)
        corners = np.reshape(where, (-1, 2)) if len(where) in (2, 4) else None
        if corners is None or not picture.camera.contains(corners, -0.5).all():
            raise CbirNavError(
                f"{list(where)} is not a point or a box within {picture.name}, which is "
                f"{picture.camera.width}x{picture.camera.height}"
            )
        position, sigma_m = _intersected(opened, picture, corners)
        landmark = Landmark(name, kind, position, note, sigma_m)
        writer.set_landmark(landmark)
    return landmark


def _intersected(opened: Map, picture: MapPicture, corners: np.ndarray) -> tuple[np.ndarray, float]:
    source = _image_of(opened, picture)
    shrink = source.camera.width / picture.camera.width
    pixel = (corners.mean(0) + 0.5) * shrink - 0.5
    others = [_image_of(opened, other) for other in _views(opened, picture, corners.mean(0))]
    radii = [source.camera.focal * math.radians(angle) for angle in _PATCH_DEG]
    box_px = shrink * float(np.ptp(corners, axis=0).min()) / 2
    for radius_px in [box_px] * (box_px > radii[0]) + radii:
        if found := sweep(source, pixel, max(radius_px, 4), others):
            position, confirming = found
            sigma_m = _sigma_m(position, [source, *confirming])
            if sigma_m < _VAGUEST * np.linalg.norm(position - source.map_from_camera.translation):
                return position, sigma_m
    raise CbirNavError(
        f"no second view confirms that spot of {picture.name}: tag it where it is near, "
        "off to the side and has some detail"
    )


def _views(opened: Map, picture: MapPicture, pixel: np.ndarray) -> list[MapPicture]:
    """The pictures that should see the spot best, going by the map points round it."""
    pose, points = picture.map_from_camera, opened.points(picture.id).positions
    ray = pose.rotation @ picture.camera.rays(pixel)
    ranges = np.linalg.norm(points - pose.translation, axis=1)
    beside = np.argsort(-(points - pose.translation) @ ray / ranges)[:7]
    range_m = float(np.median(ranges[beside]))
    guess, costs = pose.translation + range_m * ray, {}
    for other in map(opened.picture, opened.ids_near(pose.translation, _NEARBY_M, _NEARBY)):
        seen = other.map_from_camera.inverse().apply(guess)
        if other.piece == picture.piece and other.camera.contains(other.camera.project(seen)):
            other_m = float(np.linalg.norm(seen))
            cosine = ray @ (guess - other.map_from_camera.translation) / other_m
            parallax = max(math.acos(min(cosine, 1)), 1e-4)
            costs[other] = abs(math.log(parallax / _BEST_PARALLAX))
            costs[other] += 2 * abs(math.log(other_m / range_m))
    others = (other for other in costs if other.id != picture.id)
    return sorted(others, key=costs.__getitem__)[:_VIEWS]


def _image_of(opened: Map, picture: MapPicture) -> PosedImage:
    try:
        content = best_copy(opened, picture)
        grey = decode_image(content, grey=True, max_side=working_side(picture.camera))
    except UnreadablePictureError:  # An original whose header alone is whole.
        grey = decode_image(opened.thumbnail(picture.id), grey=True)
    return PosedImage(grey, picture.camera.resized(*grey.shape[::-1]), picture.map_from_camera)


def _sigma_m(position: np.ndarray, views: list[PosedImage]) -> float:
    origins = np.array([view.map_from_camera.translation for view in views])
    directions = (position - origins) / np.linalg.norm(position - origins, axis=1, keepdims=True)
    sigmas = np.array([_MATCH_PX / view.camera.focal for view in views])
    covariance = intersect(Lines(origins, directions, sigmas, np.zeros(len(views), int)))[1][0]
    return math.sqrt(np.trace(covariance))
