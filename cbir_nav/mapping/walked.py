"""Paths from what was walked: only those steps of a trajectory that are known to be on foot."""

from __future__ import annotations

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.trajectory import Sample, Trajectory
from cbir_nav.sources.names import natural_key
from cbir_nav.sources.positions.poses import read_poses
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture, PictureOutline, WalkPath

Stretch = tuple[Trajectory, range]
"""A trajectory, and which of its samples are wanted."""

Laid = tuple[int | None, np.ndarray]
"""A path's submap, where that is known, and its points."""

_CLEAR_M, _SPACING_M = 1.5, 0.5  # Guidance joins paths that come within 0.8 m of each other.
_NEAR_MAP_M = 100.0
_LOOKUP_M = 0.1  # The index of places is in single precision.

_log = logging.getLogger("cbir_nav")


def in_walks[P: (MapPicture, PictureOutline)](pictures: Sequence[P]) -> list[list[P]]:
    """Walk by walk, in the order that they were taken."""
    walks = defaultdict(list)
    for picture in sorted(pictures, key=lambda p: (p.stamp or 0.0, natural_key(p.name))):
        walks[picture.walk, _source(picture)].append(picture)
    return list(walks.values())


def of_pictures(opened: Map, first: str | None, last: str | None) -> list[Stretch]:
    """The map's pictures from `first` to `last`, which must be of one walk if both are given."""
    walks = [
        [Sample(p.name, p.map_from_camera, p.stamp, p.submap) for p in walk]
        for walk in in_walks(opened.pictures())
    ]
    names = [sample.name for samples in walks for sample in samples]
    start = names.index(opened.picture_named(first).name) if first else 0
    end = names.index(opened.picture_named(last).name) if last else len(names) - 1
    start, end = min(start, end), max(start, end) + 1
    stretches = []
    for samples in walks:
        if wanted := range(max(start, 0), min(end, len(samples))):
            stretches.append((Trajectory(samples), wanted))
        start, end = start - len(samples), end - len(samples)
    if first and last and len(stretches) > 1:
        raise CbirNavError(
            f"{first} and {last} are of different walks, so nobody is known to have walked from "
            "one to the other: mark a path along each walk"
        )
    return stretches


def of_poses(opened: Map, file: Path) -> list[Stretch]:
    """The rows of a poses file that was localized in this map, in the file's order."""
    sources = defaultdict(list)
    for row in read_poses(file, local=True):
        pose = row.pose
        if not isinstance(pose, Pose):
            pose = opened.earth_frame(str(file)).to_local_pose(pose)
        elif opened.frame is not None:
            raise CbirNavError(f"{file} has x, y, z but no latitudes, so it is of another map")
        sample = Sample(row.image or f"time {row.time:.1f}", pose, row.time)
        sources[_label(row.image)].append(sample)
    places = [sample.map_from_camera.translation for part in sources.values() for sample in part]
    if not any(opened.ids_near(place, _NEAR_MAP_M, 1) for place in places):
        raise CbirNavError(f"{file} holds no position within {_NEAR_MAP_M:g} m of the map")
    return [(Trajectory(samples), range(len(samples))) for samples in sources.values()]


def walked_lines(
    opened: Map, stretches: Sequence[Stretch], others: Sequence[WalkPath]
) -> list[np.ndarray]:
    """The unbroken lines (n, 3), kept apart from those of `others` that are in another submap.

    Each break is logged. Raises if any sample was taken from a vehicle.
    """
    for stretch in stretches:
        _refuse_vehicle(*stretch)
    if any(np.isnan(trajectory.stamps[wanted]).any() for trajectory, wanted in stretches):
        _log.warning(
            "With no times, it cannot be checked that this way was taken on foot. "
            "Where it runs along a road, that will count as footway"
        )
    laid = with_submaps(opened, others)
    for number, (trajectory, wanted) in enumerate(stretches):
        if number:
            _log.warning("A new path at %s: it is another walk", trajectory.samples[wanted[0]].name)
        for part in _parts(trajectory, wanted, trajectory.breaks()):
            lay_apart(trajectory, part, laid)
    return [line for _, line in laid[len(others) :]]


def with_submaps(opened: Map, paths: Sequence[WalkPath]) -> list[Laid]:
    return [(_submap_of(opened, path), path.points) for path in paths]


def lay_apart(trajectory: Trajectory, part: range, laid: list[Laid]) -> list[np.ndarray]:
    """The lines of an unbroken part that keep clear of other submaps'. They are added to `laid`."""
    submap = trajectory.samples[part[0]].submap
    foreign = [line for own, line in laid if own != submap and None not in (own, submap)]
    clear = _parts(trajectory, part, _touching(trajectory, part, foreign))
    lines = [trajectory.points[samples] for samples in clear]
    laid.extend((submap, line) for line in lines)
    return lines


def _submap_of(opened: Map, path: WalkPath) -> int | None:
    """That of the pictures that it was marked from. A path that was cut begins between two."""
    for point in path.points[:2]:
        for picture in map(opened.picture, opened.ids_near(point, _LOOKUP_M)):
            if np.array_equal(picture.map_from_camera.translation, point):
                return picture.submap
    return None


def _source(picture: MapPicture | PictureOutline) -> str:
    """Its folder, or its recording. Maps of format 1 do not say which walk a picture is of."""
    return str(picture.path).rpartition("/")[0] if picture.path else _label(picture.name)


def _label(name: str) -> str:
    """The folder in a picture's name, or the recording in a frame's, which has no suffix."""
    frame = re.fullmatch(r"(.+)-\d{6,}", name)
    return frame[1] if frame else name.rpartition("/")[0]


def _refuse_vehicle(trajectory: Trajectory, wanted: range) -> None:
    speeds = trajectory.vehicle_speeds()
    if driven := [trajectory.samples[k].name for k in wanted if speeds[k]]:
        raise CbirNavError(
            f"{driven[0]} to {driven[-1]} were taken from a vehicle, at up to "
            f"{3.6 * speeds[wanted].max():.0f} km/h, so a path along them would run in the road: "
            "mark only what was walked, with --first and --last or with --poses"
        )


def _parts(trajectory: Trajectory, wanted: range, breaks: dict[int, str]) -> Iterator[range]:
    """The runs of two samples or more that are left between the broken steps."""
    start = wanted.start
    for k in wanted:
        if k == wanted[-1] or k in breaks:
            if k > start:
                yield range(start, k + 1)
            if k != wanted[-1] and (k > start or breaks.get(k - 1) != breaks[k]):
                names = (trajectory.samples[n].name for n in (k, k + 1))
                _log.warning("No path from %s to %s: %s", *names, breaks[k])
            start = k + 1


def _touching(trajectory: Trajectory, part: range, lines: list[np.ndarray]) -> dict[int, str]:
    """The steps that come near those lines of other submaps.

    Only GPS relates two submaps, so where their paths meet in the map, a road may lie between.
    """
    if not lines:
        return {}
    tree = KDTree(np.concatenate([_filled(line) for line in lines]))
    steps = {k: _filled(trajectory.points[k : k + 2]) for k in part[:-1]}
    near = (k for k, points in steps.items() if tree.query(points)[0].min() < _CLEAR_M)
    return dict.fromkeys(near, "it would meet a path in another submap")


def _filled(line: np.ndarray) -> np.ndarray:
    """Level points (n, 2) all along a line."""
    ends = zip(line[:-1, :2], line[1:, :2], strict=True)
    return np.concatenate(
        [np.linspace(a, b, math.ceil(math.dist(a, b) / _SPACING_M) + 2) for a, b in ends]
    )
