"""Adding landmarks and paths to a map: from files of positions, or from what was walked."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping.geojson import Feature, read_features
from cbir_nav.sources.gps import read_tracks
from cbir_nav.sources.names import natural_key
from cbir_nav.sources.poses import read_poses
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

_FARTHEST_M = 1000.0
_UNMOVED_M = 0.02
_DRAWN_SIGMA_M = 2.0  # A spot picked on a web map.
_OTHER_DATUM_M = 15.0  # An altitude further than this from the cameras' is on another datum.
_LONGEST_STEP_M = 15.0  # Across a longer gap nobody knows which way was walked.


def import_places(map_path: Path, file: Path) -> list[Landmark | WalkPath]:
    """Store GeoJSON's points and lines, or a GPS log's tracks, in place of any of the same name.

    They count as not aligned with the map, unless they are its own, exported and not moved.
    """
    if file.suffix.lower() in (".json", ".geojson"):
        features = read_features(file)
    else:
        tracks = read_tracks(file)
        features = [Feature(t.name, np.array([fix.point for fix in t.fixes])) for t in tracks]
        features = [feature for feature in features if len(feature.points) > 1]
    if not features:
        raise CbirNavError(f"{file} holds no point or line")
    with edit_map(map_path) as (opened, writer):
        ground = _Ground(opened, file)
        marks = {mark.name: mark for mark in opened.landmarks()}
        paths = {path.name: path for path in opened.paths()}
        stored: list[Landmark | WalkPath] = []
        for feature in _named_apart(features, file):
            points = ground.local(feature)
            if feature.kind is None:
                path = paths.get(feature.name)
                if not (path and _unmoved(path.points, points)):
                    path = WalkPath(feature.name, points, aligned=False)
                writer.set_path(path)
                stored.append(path)
                continue
            mark = marks.get(feature.name)
            if not (mark and _unmoved(mark.position[None], points)):
                sigma_m = float(np.hypot(opened.earth_sigma_m, _DRAWN_SIGMA_M))
                mark = Landmark(feature.name, feature.kind, points[0], "", sigma_m, aligned=False)
            stored.append(mark := replace(mark, kind=feature.kind, note=feature.note))
            writer.set_landmark(mark)
    return stored


def mark_walked(
    map_path: Path,
    name: str,
    *,
    poses: Path | None = None,
    first: str | None = None,
    last: str | None = None,
) -> list[WalkPath]:
    """Store a way that may be followed on foot, cut wherever it has a gap.

    It is a poses file that was localized in this map, or else the map's own pictures in order.
    """
    with edit_map(map_path) as (opened, writer):
        if poses:
            walked = np.array([row.pose.point for row in read_poses(poses)]).reshape(-1, 3)
            points = _Ground(opened, poses).local(Feature(name, walked))
        else:
            points = _between(opened, first, last)
        gaps = np.linalg.norm(np.diff(points, axis=0), axis=1) > _LONGEST_STEP_M
        lines = [line for line in np.split(points, np.flatnonzero(gaps) + 1) if len(line) > 1]
        if not lines:
            raise CbirNavError(f"a path needs two positions within {_LONGEST_STEP_M:g} m in a row")
        paths = [WalkPath(_numbered(name, n), line, True) for n, line in enumerate(lines, 1)]
        for path in paths:
            writer.set_path(path)
    return paths


def _between(opened: Map, first: str | None, last: str | None) -> np.ndarray:
    """The pictures' positions in the order that they were taken. They are stored tile by tile."""
    pictures = sorted(opened.pictures(), key=lambda p: (p.stamp or 0.0, natural_key(p.name)))
    ids = [picture.id for picture in pictures]
    start = ids.index(opened.picture_named(first).id) if first else 0
    end = ids.index(opened.picture_named(last).id) if last else len(ids) - 1
    walked = pictures[min(start, end) : max(start, end) + 1]
    return np.array([picture.map_from_camera.translation for picture in walked])


class _Ground:
    """Brings positions on the Earth into the map's frame, at a height that suits the map."""

    def __init__(self, opened: Map, file: Path) -> None:
        self._frame, self._file = opened.frame, file
        self._cameras = np.array([p.map_from_camera.translation for p in opened.pictures()])
        self._tree = KDTree(self._cameras[:, :2])

    def local(self, feature: Feature) -> np.ndarray:
        if not len(feature.points):
            raise CbirNavError(f"{self._file} holds no position")
        level = self._frame.to_local(feature.points * (1, 1, np.nan))
        nearest = self._cameras[self._tree.query(level[:, :2])[1]]
        distance_m = np.linalg.norm(level - nearest, axis=1).min()
        if distance_m > _FARTHEST_M:
            raise CbirNavError(
                f"{self._file}: {feature.name} is {distance_m / 1000:.1f} km from the map; "
                "are latitude and longitude swapped?"
            )
        heights = self._frame.to_local(feature.points)[:, 2]
        trusted = np.isfinite(feature.points[:, 2])
        trusted &= np.abs(heights - nearest[:, 2]) < _OTHER_DATUM_M
        return np.column_stack([level[:, :2], np.where(trusted, heights, nearest[:, 2])])


def _named_apart(features: list[Feature], file: Path) -> list[Feature]:
    """Each under a name of its own, so that none replaces another."""
    named: dict[tuple[bool, str], Feature] = {}
    counts: dict[str, int] = {}
    for feature in features:
        name = stem = feature.name or file.stem
        while (feature.kind is None, name) in named:
            counts[stem] = counts.get(stem, 1) + 1
            name = _numbered(stem, counts[stem])
        named[feature.kind is None, name] = replace(feature, name=name)
    return list(named.values())


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name} {number}"


def _unmoved(before: np.ndarray, after: np.ndarray) -> bool:
    return before.shape == after.shape and np.abs(before - after)[:, :2].max() < _UNMOVED_M
