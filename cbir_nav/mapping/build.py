"""The mapping stage: from geo-tagged pictures to a map file, new or added to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.files import Paths, as_paths
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import posing
from cbir_nav.mapping.control import Control
from cbir_nav.mapping.gathering import gather
from cbir_nav.mapping.growing import anchors_in, new_pictures
from cbir_nav.mapping.imported import imported_models
from cbir_nav.mapping.placement import Evidence
from cbir_nav.mapping.priors import Priors, frame_for, point_of
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.summary import BuildSummary
from cbir_nav.mapping.survey import Part, Survey
from cbir_nav.mapping.tiles import Tile, cut_tiles
from cbir_nav.mapping.workspace import Workspace
from cbir_nav.sources.inputs import InputSettings, Skipped, nothing_usable
from cbir_nav.sources.pictures import Picture
from cbir_nav.store.map import Map, is_map
from cbir_nav.store.map_records import MapPicture, MapPiece
from cbir_nav.store.map_writer import MapWriter, create_map, edit_map
from cbir_nav.workers import Workers

_INPUTS, _SETTINGS = InputSettings(), MapSettings()
_FEWEST_POINTS = 10


def build_map(
    inputs: Paths,
    out: Path,
    input_settings: InputSettings = _INPUTS,
    settings: MapSettings = _SETTINGS,
    *,
    poses: Path | None = None,
) -> BuildSummary:
    """Write a new map at `out`, whole or not at all."""
    inputs, out = as_paths(inputs), Path(out)
    _refuse_to_destroy(out)
    with _workspace(out, settings) as workspace:
        pictures, skipped = gather(inputs, input_settings, poses, workspace.folder)
        frame = frame_for(pictures)
        with create_map(out, frame, settings.features) as writer:
            summary = BuildSummary(out, left_out=skipped)
            _Job(inputs, settings, workspace, frame, writer, summary).run(pictures)
            _refuse_to_destroy(out)  # It may have been tagged meanwhile.
    return summary


def add_to_map(
    path: Path,
    inputs: Paths,
    input_settings: InputSettings = _INPUTS,
    settings: MapSettings = _SETTINGS,
    *,
    poses: Path | None = None,
) -> BuildSummary:
    """Join more pictures to a map. Nothing in it moves, and its kind of features is kept."""
    inputs, path = as_paths(inputs), Path(path)
    with edit_map(path) as (earlier, writer), _workspace(path, settings) as workspace:
        pictures, skipped = gather(inputs, input_settings, poses, workspace.folder)
        if not (pictures := new_pictures(earlier, pictures, skipped)):
            raise nothing_usable(inputs, skipped)
        settings = replace(settings, features=earlier.features)
        summary = BuildSummary(path, left_out=skipped)
        job = _Job(inputs, settings, workspace, earlier.frame, writer, summary, earlier)
        return job.run(pictures)


@dataclass
class _Job:
    inputs: Sequence[Path]
    settings: MapSettings
    workspace: Workspace
    frame: LocalFrame
    writer: MapWriter
    summary: BuildSummary
    earlier: Map | None = None

    def run(self, pictures: list[Picture]) -> BuildSummary:
        survey = Survey(pictures, self.settings, self.workspace)
        self.summary.left_out += survey.unreadable
        if not any(map(point_of, survey.pictures)):
            raise nothing_usable(self.inputs, self.summary.left_out)
        priors = Priors.of(survey.pictures, self.frame)
        known = {
            i: self.frame.to_local_pose(p.pose) for i, p in enumerate(survey.pictures) if p.pose
        }
        tiles = cut_tiles(priors.positions, survey.match(priors.positions, known))
        anchors, piece = anchors_in(self.earlier, survey) if self.earlier else ({}, 0)
        if known:
            posed = posing.as_known(survey, tiles, known, anchors, self.settings.poses_sigma_m)
            self.summary.placed_by = "the given poses"
        else:
            posed = self._recover(survey, tiles, priors, anchors)
            if self.earlier:
                posed = posing.with_anchored(posed, survey, tiles, anchors, self.earlier.lens_for)
        self._write(survey, posed, piece)
        self._account_for_the_rest(survey, posed, {i for tile in tiles for i in tile.own})
        return self.summary

    def _recover(
        self, survey: Survey, tiles: list[Tile], priors: Priors, anchors: dict[int, Pose]
    ) -> posing.Posed:
        settings = self.settings
        control = Control(
            Path(settings.control) if settings.control else None, survey.pictures, self.frame
        )
        if settings.colmap:
            models = imported_models(Path(settings.colmap), survey, tiles)
        else:
            models = survey.reconstruct(tiles)
        posed = posing.as_placed(models, Evidence(priors, anchors, control.ties))
        control.check()
        if control.used:
            self.summary.placed_by = f"{len(control.used)} control points and GPS"
        return posed

    def _write(self, survey: Survey, posed: posing.Posed, anchor_piece: int) -> None:
        misfits = survey.triangulate(posed.parts)
        if self.settings.looks:
            survey.describe_places(posed.parts)
        lenses: dict[Camera, Counter[Camera]] = {}
        for number, error in enumerate(posed.pieces):
            own = {p: m for p, m in zip(posed.parts, misfits, strict=True) if p.piece == number}
            if not len(misfits_m := np.concatenate([[], *own.values()])):
                continue  # Not one of its pictures has points enough to be resected.
            if error.anchored and self.earlier:
                stored, self.summary.placed_by = anchor_piece, "the earlier map"
                error = replace(error, earth_sigma_m=self.earlier.pieces[stored].earth_sigma_m)
            else:
                piece = MapPiece(error.earth_sigma_m, float(np.median(misfits_m)))
                stored = self.writer.add_piece(piece)
            for part in own:
                for name, count in self._write_part(survey, part, stored, lenses):
                    self.summary.count(name, count, error.earth_sigma_m, error.scale_sigma)
        for stated, found in lenses.items():
            self.writer.add_lens(stated, found.most_common(1)[0][0])
        self.summary.pieces = self.writer.piece_count

    def _write_part(
        self, survey: Survey, part: Part, piece: int, lenses: dict[Camera, Counter[Camera]]
    ) -> Iterator[tuple[str, int]]:
        """Gives each stored picture's name and its number of points."""
        for index, points in survey.points(part):
            picture = survey.pictures[index]
            if len(points) < _FEWEST_POINTS or picture.camera is None:
                continue
            camera = part.cameras[index].resized(*picture.camera.size)
            if camera.calibrated and not picture.camera.calibrated:
                lenses.setdefault(picture.camera, Counter())[camera] += 1
            path = None if self.workspace.folder in picture.path.parents else picture.path
            record = MapPicture(picture.name, path, camera, part.poses[index], picture.stamp, piece)
            self.writer.add_picture(record, points, survey.thumbnail(index), survey.looks(index))
            yield picture.name, len(points)

    def _account_for_the_rest(self, survey: Survey, posed: posing.Posed, matched: set[int]) -> None:
        used, with_pose = set(self.summary.used), {i for part in posed.parts for i in part.wanted}
        for index, picture in enumerate(survey.pictures):
            if picture.name in used:
                continue
            if index not in matched:
                reason = "it shares no view with another picture"
            elif index in posed.unscaled:
                reason = "its GPS fix and its neighbours' are in one place, which gives no scale"
            elif index not in with_pose:
                reason = "its pose could not be recovered from its matches"
            else:
                reason = "too few of its points are seen again from far enough away"
            self.summary.left_out.append(Skipped(picture.name, reason))
        if not used:
            raise nothing_usable(self.inputs, self.summary.left_out)


@contextmanager
def _workspace(out: Path, settings: MapSettings) -> Iterator[Workspace]:
    with Workers(settings.scheduler) as workers, Workspace(out, workers) as workspace:
        yield workspace


def _refuse_to_destroy(out: Path) -> None:
    """A map can be built again. Another file cannot, nor can the landmarks tagged in a map."""
    if out.is_file() and out.stat().st_size and not is_map(out):
        raise CbirNavError(f"{out} exists and is not a map: choose another name, or delete it")
    if is_map(out):
        with Map(out) as earlier:
            if earlier.landmarks() or earlier.paths():
                raise CbirNavError(
                    f"{out} holds tagged landmarks or paths, which a new build would lose: "
                    "use `map add`, choose another name, or delete it"
                )
