"""Adding landmarks and paths to a map: from files of positions, or from what was walked."""

from __future__ import annotations

import dataclasses
import logging
import re
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping import walked
from cbir_nav.mapping.geojson import Feature, read_features
from cbir_nav.sources.positions.gps import read_tracks
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import LONGEST_LEG_M, WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import (
    LANDMARK_KINDS,
    Landmark,
    checked_label,
    checked_name,
    name_key,
)

_FARTHEST_M = 1000.0
_UNMOVED_M = 0.02
_DRAWN_SIGMA_M = 2.0  # A spot picked on a web map.
_OTHER_DATUM_M = 15.0  # An altitude further than this from the cameras' is on another datum.

_log = logging.getLogger("cbir_nav")


def import_places(
    map_path: Path, file: Path, *, replace: bool = False
) -> list[Landmark | WalkPath]:
    """Store GeoJSON's points and lines, or a GPS log's waypoints and tracks: all of them, or none.

    What the map already holds just so is left alone; to change anything else needs `replace`.
    Places count as not aligned with the map, unless they are its own, exported and not moved.
    """
    if file.suffix.lower() in (".json", ".geojson"):
        features = read_features(file)
    else:
        features = _logged_features(file)
    if not features:
        raise CbirNavError(f"{file} holds no point or line")
    with edit_map(map_path) as (opened, writer):
        ground = _Ground(opened, file)
        marks = {mark.name: mark for mark in opened.landmarks()}
        paths = {path.name: path for path in opened.paths()}
        stored: list[Landmark | WalkPath] = []
        for feature in _named_apart(features, file, {*marks, *paths}):
            points = ground.local(feature)
            if feature.kind is None:
                path = paths.get(feature.name)
                if not (path and _unmoved(path.points, points)):
                    path = WalkPath(feature.name, points, aligned=False)
                    writer.set_path(path, replace=replace)
                stored.append(path)
                continue
            mark = before = marks.get(feature.name)
            if not (mark and _unmoved(mark.position[None], points)):
                sigma_m = drawn_sigma_m(opened)
                mark = Landmark(feature.name, feature.kind, points[0], "", sigma_m, aligned=False)
            if mark is not before or (mark.kind, mark.note.strip()) != (feature.kind, feature.note):
                mark = dataclasses.replace(mark, kind=feature.kind, note=feature.note)
                writer.set_landmark(mark, replace=replace)
            stored.append(mark)
    return stored


def mark_walked(
    map_path: Path,
    name: str,
    *,
    poses: Path | None = None,
    first: str | None = None,
    last: str | None = None,
    replace: bool = False,
) -> list[WalkPath]:
    """Store a way that may be followed on foot, as `name`, `name 2` and so on where it breaks.

    It is a poses file that was localized in this map, or else the map's own pictures in order.
    """
    with edit_map(map_path) as (opened, writer):
        paths = walked_paths(opened, name, poses=poses, first=first, last=last, replace=replace)
        for path in paths:
            writer.set_path(path, replace=replace)
    return paths


def walked_paths(
    opened: Map,
    name: str,
    *,
    poses: Path | None = None,
    first: str | None = None,
    last: str | None = None,
    replace: bool = False,
) -> list[WalkPath]:
    """The paths that `mark_walked` would store. It only reads."""
    name = checked_name(name, "path")
    found = walked.of_poses(opened, poses) if poses else walked.of_pictures(opened, first, last)
    series = re.compile(rf"{re.escape(name_key(name))}( \d+)?")
    earlier = [p.name for p in opened.paths() if replace and series.fullmatch(name_key(p.name))]
    others = [path for path in opened.paths() if path.name not in earlier]
    if not (lines := walked.walked_lines(opened, found, others)):
        raise CbirNavError("a path needs two positions in a row with no break between them")
    paths = [WalkPath(_numbered(name, n), line, True) for n, line in enumerate(lines, 1)]
    written = {name_key(path.name) for path in paths}
    if kept := [other for other in earlier if name_key(other) not in written]:
        _log.warning("Kept %s: use `map remove` if it is of the same way", ", ".join(kept))
    return paths


def drawn_sigma_m(opened: Map) -> float:
    """The error of a place that was picked on a plan, and not found in the map's pictures."""
    return float(np.hypot(opened.earth_sigma_m if opened.frame else 0, _DRAWN_SIGMA_M))


def _logged_features(file: Path) -> list[Feature]:
    features, nameless = [], 0
    for track in read_tracks(file):
        points = np.array([fix.point for fix in track.fixes])
        if not track.is_waypoint:
            features += [Feature(track.name, points)] if len(points) > 1 else []
        elif not track.name.strip():
            nameless += 1
        else:
            kind = "_".join(track.kind.lower().split())
            name, kind = checked_label(track.name, kind if kind in LANDMARK_KINDS else "other")
            features.append(Feature(name, points, kind, track.note.strip()))
    if nameless:
        _log.warning("%s: %d waypoint(s) with no name left out", file, nameless)
    return features


class _Ground:
    """Brings positions on the Earth into the map's frame, at a height that suits the map."""

    def __init__(self, opened: Map, file: Path) -> None:
        self._frame, self._file = opened.earth_frame("an import"), file
        self._cameras = np.array([p.map_from_camera.translation for p in opened.pictures()])
        self._tree = KDTree(self._cameras[:, :2])

    def local(self, feature: Feature) -> np.ndarray:
        level = self._frame.to_local(feature.points * (1, 1, np.nan))
        nearest = self._cameras[self._tree.query(level[:, :2])[1]]
        distance_m = np.linalg.norm(level - nearest, axis=1).min()
        if distance_m > _FARTHEST_M:
            raise CbirNavError(
                f"{self._file}: {feature.name} is {distance_m / 1000:.1f} km from the map; "
                "are latitude and longitude swapped?"
            )
        legs_m = np.linalg.norm(np.diff(level, axis=0), axis=1)
        for leg in np.flatnonzero(legs_m > LONGEST_LEG_M)[:1]:
            ends = (
                f"{n + 1} ({feature.points[n, 0]:g}, {feature.points[n, 1]:g})"
                for n in (leg, leg + 1)
            )
            raise CbirNavError(
                f"{self._file}: {feature.name} jumps {legs_m[leg] / 1000:,.0f} km between its "
                f"points {' and '.join(ends)}: remove the stray point, or split the line there"
            )
        heights = self._frame.to_local(feature.points)[:, 2]
        trusted = np.isfinite(feature.points[:, 2])
        trusted &= np.abs(heights - nearest[:, 2]) < _OTHER_DATUM_M
        return np.column_stack([level[:, :2], np.where(trusted, heights, nearest[:, 2])])


def _named_apart(features: list[Feature], file: Path, stored: set[str]) -> list[Feature]:
    """Number the features whose names repeat, so that none replaces another.

    Names that the map holds keep their spelling, even where two differ only in case.
    """
    named: dict[tuple[bool, str], Feature] = {}
    counts: dict[str, int] = {}

    def key(name: str) -> str:
        return name if name in stored else name_key(name)

    for feature in features:
        name = stem = feature.name or file.stem
        while (feature.kind is None, key(name)) in named:
            counts[stem] = counts.get(stem, 1) + 1
            name = _numbered(stem, counts[stem])
        named[feature.kind is None, key(name)] = dataclasses.replace(feature, name=name)
    return list(named.values())


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name} {number}"


def _unmoved(before: np.ndarray, after: np.ndarray) -> bool:
    return before.shape == after.shape and np.abs(before - after)[:, :2].max() < _UNMOVED_M
