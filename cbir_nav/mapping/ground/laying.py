"""From a build's stored pictures to its ground, and to the paths that were walked on it."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.lines import distances_along
from cbir_nav.mapping import walked
from cbir_nav.mapping.ground import footing, votes
from cbir_nav.mapping.ground.crosswalks import with_solid_crosswalks
from cbir_nav.mapping.ground.labels import FLAT, Labels
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.summary import BuildSummary, some_of
from cbir_nav.mapping.survey import Survey
from cbir_nav.mapping.trajectory import Sample, Trajectory
from cbir_nav.store.ground_teaching import Trail
from cbir_nav.store.ground_tiles import Key, areas_m2, keys_between
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture, MapPoints, WalkPath
from cbir_nav.store.map_writer import MapWriter
from cbir_nav.store.surroundings import name_key

_SHARP = 0.1  # A point's error along its line of sight, as a share of its range.
_TRUE_SCALE = 0.1  # With a larger error of the map's lengths, a stated height does not fit them.
_TALLEST_M = 3.0  # Above this, a camera is on a roof or in the air.
_LABELS_KEPT = 400
_AROUND_M = 8.0
_SHORTEST_PATH_M = 3.0


@dataclass(frozen=True, eq=False)
class _Stored:
    index: int
    picture: MapPicture
    ground_points: np.ndarray


class GroundLayer:
    """Is told of each picture that a build stores, and then adds their ground and paths."""

    def __init__(
        self, survey: Survey, settings: MapSettings, writer: MapWriter, summary: BuildSummary
    ) -> None:
        self._survey, self._settings = survey, settings
        self._writer, self._summary = writer, summary
        self._walks: dict[int, dict[int, list[_Stored]]] = defaultdict(lambda: defaultdict(list))
        self._cameras: dict[int, Camera] = {}
        self._labels = functools.lru_cache(_LABELS_KEPT)(self._read_labels)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._stretches: list[walked.Stretch] = []
        self._shared_m = 0.0

    def add(self, index: int, picture: MapPicture, points: MapPoints) -> None:
        if not self._settings.ground:
            return
        self._cameras[index] = picture.camera
        seen = picture.map_from_camera.inverse().apply(points.positions)
        flat = np.isin(self._labels(index).towards(seen), FLAT)
        flat &= points.sigmas[:, 1] < _SHARP * np.linalg.norm(seen, axis=1)
        stored = _Stored(index, picture, points.positions[flat])
        self._walks[picture.submap][picture.walk].append(stored)

    def finish(self, earlier: Map | None) -> None:
        for submap, walks in self._walks.items():
            self._lay(submap, [sorted(walk, key=lambda s: s.index) for walk in walks.values()])
        if self._settings.paths and self._summary.used:
            self._mark_paths(earlier)
        notes = [f"{cause}: {some_of(names)}" for cause, names in self._names.items() if names]
        if self._shared_m:
            notes.append(
                f"{self._shared_m:.0f} m were walked along what looks like a road, and are stored "
                "as footway. If traffic runs there, build without those pictures"
            )
        self._summary.notes += notes

    def _read_labels(self, index: int) -> Labels:
        return Labels(self._survey.surfaces(index), self._cameras[index])

    def _lay(self, submap: int, walks: list[list[_Stored]]) -> None:
        views: list[votes.View] = []
        on_foot: list[walked.Stretch] = []
        for walk in walks:
            pictures = [stored.picture for stored in walk]
            trajectory = Trajectory(
                [Sample(p.name, p.map_from_camera, p.stamp, submap) for p in pictures]
            )
            heights = self._heights(submap, trajectory, walk)
            for part in _split(range(len(walk)), set(trajectory.breaks())):
                looking = np.array([pictures[k].map_from_camera.rotation[:, 2] for k in part])
                slopes = footing.slopes(trajectory.points[part], looking)
                views += [
                    votes.View(walk[k].index, pictures[k].map_from_camera, heights[k], slope)
                    for k, slope in zip(part, slopes, strict=True)
                    if np.isfinite(heights[k])
                ]
            on_foot += self._on_foot(trajectory, heights)
        tiles = dict(votes.fuse(views, self._labels))
        seen = {key: cells > 0 for key, cells in tiles.items()}
        places = (view.map_from_camera.translation for view in views)
        around = {key for at in places for key in keys_between(at - _AROUND_M, at + _AROUND_M)}
        for key in around | tiles.keys():
            known = self._writer.ground_tile(submap, key)
            tiles[key] = votes.merged(known, tiles.get(key, known))
        tiles = {key: with_solid_crosswalks(tiles, key) for key in tiles}
        self._teach(tiles, on_foot)
        for key, cells in tiles.items():
            self._writer.set_ground_tile(submap, key, cells)
        self._summary.count_ground(areas_m2(tiles[key] * mask for key, mask in seen.items()))

    def _teach(self, tiles: dict[Key, np.ndarray], on_foot: list[walked.Stretch]) -> None:
        trails = [Trail(trajectory.points[part], tiles) for trajectory, part in on_foot]
        self._shared_m += sum(trail.teach() for trail in trails)
        for trail, (trajectory, part) in zip(trails, on_foot, strict=True):
            doubtful = {part.start + k for k in trail.doubtful_steps()}
            self._stretches += [(trajectory, safe) for safe in _split(part, doubtful)]
            if self._settings.paths:
                cause = "No path where the walk leaves the footway (`map walked` marks one)"
                self._names[cause] += [trajectory.samples[k].name for k in sorted(doubtful)]

    def _heights(self, submap: int, trajectory: Trajectory, walk: list[_Stored]) -> np.ndarray:
        heights = footing.camera_heights(trajectory.points, [s.ground_points for s in walk])
        stated, cause = self._settings.camera_height, "give --camera-height"
        if stated and self._writer.scale_sigma(submap) <= _TRUE_SCALE:
            heights[np.isnan(heights)] = stated
        elif stated:
            cause = "the map's lengths are too vague for --camera-height"
        cause = f"No ground stored, as too few points on it show the camera's height ({cause})"
        self._names[cause] += [walk[k].picture.name for k in np.flatnonzero(np.isnan(heights))]
        return heights

    def _on_foot(self, trajectory: Trajectory, heights: np.ndarray) -> Iterator[walked.Stretch]:
        """The unbroken parts that are known to have been walked, or driven at a walk."""
        doubts = {
            "they have no times": np.isnan(trajectory.stamps),
            "they were taken from a vehicle": trajectory.vehicle_speeds() > 0,
            f"the camera is over {_TALLEST_M:g} m up": heights > _TALLEST_M,
        }
        left_out = np.isnan(heights)
        for cause, doubted in doubts.items():
            names = [
                trajectory.samples[k].name for k in np.flatnonzero(doubted & ~left_out).tolist()
            ]
            self._names[f"Not taken for a way on foot, as {cause}"] += names
            left_out |= doubted
        breaks = {*trajectory.breaks(), *np.flatnonzero(left_out[:-1] | left_out[1:]).tolist()}
        return ((trajectory, part) for part in _split(range(len(heights)), breaks) if len(part) > 1)

    def _mark_paths(self, earlier: Map | None) -> None:
        others = earlier.paths() if earlier else []
        taken = {*map(name_key, [*(path.name for path in others), *self._summary.paths])}
        # Not "Walk 2", which `map walked` gives to the second part of its own path.
        numbered = (f"Mapped walk {number}" for number in itertools.count(1))
        names = (name for name in numbered if name_key(name) not in taken)
        laid = walked.with_submaps(earlier, others) if earlier else []
        for trajectory, part in self._stretches:
            for line in walked.lay_apart(trajectory, part, laid):
                if distances_along(line)[-1] >= _SHORTEST_PATH_M:
                    self._summary.paths.append(name := next(names))
                    self._writer.set_path(WalkPath(name, line, aligned=True, automatic=True))


def _split(samples: range, broken_steps: set[int]) -> list[range]:
    """The runs of samples that are left when those steps are taken out."""
    cuts = [samples.start, *(k + 1 for k in samples[:-1] if k in broken_steps), samples.stop]
    return list(itertools.starmap(range, itertools.pairwise(cuts)))
