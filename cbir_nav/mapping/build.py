"""The mapping stage: from geo-tagged pictures to a map file, new or added to."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.files import Paths, as_paths
from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.mapping import colmap, posing
from cbir_nav.mapping.gathering import gather, number_walks, odometry_of, tf_height_m
from cbir_nav.mapping.ground.laying import GroundLayer
from cbir_nav.mapping.growing import anchors_in, join, new_pictures, starting_lenses
from cbir_nav.mapping.heights import Heights
from cbir_nav.mapping.notes import notes_on
from cbir_nav.mapping.placing.control import spots_in
from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.placing.placement import NOT_POSED
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.side_files import SideFiles, rough_positions
from cbir_nav.mapping.storing import store
from cbir_nav.mapping.summary import BuildSummary
from cbir_nav.mapping.survey import Survey
from cbir_nav.mapping.ties import Ties
from cbir_nav.mapping.workspace import Workspace
from cbir_nav.outputs import check_output
from cbir_nav.sources.inputs import InputSettings, Skipped, is_recording, nothing_usable
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import NEW_MAP, MapWriter, create_map, edit_map
from cbir_nav.workers import Workers

_INPUTS, _SETTINGS = InputSettings(), MapSettings()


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
    check_output(out, NEW_MAP)
    side = SideFiles(settings, input_settings)
    with _workspace(out, settings, poses) as workspace:
        pictures, skipped = gather(inputs, input_settings, poses, workspace.folder)
        frame = side.frame_for(pictures)
        has_scale = settings.camera_height or (settings.odometry and odometry_of(pictures))
        if frame is None and not has_scale:
            raise CbirNavError(
                f"no picture in {inputs[0]} has a position: give --gps or --poses, or "
                "--camera-height for a map that is not on the Earth"
            )
        with create_map(out, frame, settings.features) as writer:
            summary = BuildSummary(out, left_out=skipped)
            _Job(inputs, settings, side, workspace, frame, writer, summary).run(pictures)
    return summary


def add_to_map(
    path: Path,
    inputs: Paths,
    input_settings: InputSettings = _INPUTS,
    settings: MapSettings = _SETTINGS,
    *,
    poses: Path | None = None,
) -> BuildSummary:
    """Join more pictures to a map, with its kind of features."""
    inputs, path = as_paths(inputs), Path(path)
    side = SideFiles(settings, input_settings)
    with edit_map(path) as (earlier, writer), _workspace(path, settings, poses) as workspace:
        if poses or settings.control:
            earlier.earth_frame("--poses" if poses else "--control")
        pictures, skipped = gather(inputs, input_settings, poses, workspace.folder)
        if not (pictures := new_pictures(earlier, pictures, skipped)):
            raise nothing_usable(inputs, skipped)
        settings = replace(settings, features=earlier.features)
        summary = BuildSummary(path, left_out=skipped)
        job = _Job(inputs, settings, side, workspace, earlier.frame, writer, summary, earlier)
        return job.run(pictures)


@dataclass
class _Job:
    inputs: Sequence[Path]
    settings: MapSettings
    side: SideFiles
    workspace: Workspace
    frame: LocalFrame | None
    writer: MapWriter
    summary: BuildSummary
    earlier: Map | None = None

    def run(self, pictures: list[Picture]) -> BuildSummary:
        self.side.check(pictures)
        return self._join(list(map(self._heights.picture, pictures)), Ties(self.earlier))

    def _join(self, pictures: list[Picture], ties: Ties) -> BuildSummary:
        survey = Survey(pictures, self.settings, self.workspace)
        self.summary.left_out += survey.unreadable
        if not survey.pictures:
            raise nothing_usable(self.inputs, self.summary.left_out)
        survey.choose_pairs(rough_positions(survey.pictures, self.frame))
        evidence = self._evidence(survey)
        posed = self._pose(survey, evidence)
        notes = notes_on(posed, survey, evidence)
        self.summary.notes += [note for note in notes if note not in self.summary.notes]
        joined = None
        if self.earlier and evidence.anchors:
            joined = join(posed, self.earlier, self.writer, evidence.anchors, self.settings.refit)
            self.summary.notes += joined.notes
        ground = GroundLayer(survey, self.settings, self.writer, self.summary)
        store(survey, posed, evidence.walks, self.writer, self.summary, joined, ground, ties)
        ground.finish(self.earlier)
        used = {*self.summary.used, *self.summary.known}
        rest = {i: picture for i, picture in enumerate(survey.pictures) if picture.name not in used}
        elsewhere = evidence.anchors.elsewhere if evidence.anchors else ()
        # Each round joins one submap, and a walk may pass through several.
        if len(rest) < len(survey.pictures) and len(rest.keys() & elsewhere) > 1:
            return self._join(list(rest.values()), ties)
        self._account_for_the_rest(survey, posed)
        return self.summary

    @property
    def _heights(self) -> Heights:
        if self.earlier:
            return Heights(self.earlier.header.get("sea_level"), self.settings.geoid_height)
        return Heights(self.frame.sea_level if self.frame else None, self.settings.geoid_height)

    def _evidence(self, survey: Survey) -> Evidence:
        pictures = survey.pictures
        return Evidence(
            pictures,
            number_walks(pictures),
            survey.edges,
            self.frame,
            self._heights.log(self.side.timed_log(pictures)),
            list(map(self._heights.spot, spots_in(self.side.marks, pictures))),
            self.settings.camera_height,
            anchors_in(self.earlier, survey) if self.earlier else None,
            not (self.side.has_log or any(map(is_recording, self.inputs))),
            odometry_of(pictures) if self.settings.odometry else (),
            tf_height_m(pictures),
        )

    def _pose(self, survey: Survey, evidence: Evidence) -> posing.Posed:
        given = {i: picture.pose for i, picture in enumerate(survey.pictures) if picture.pose}
        if given and self.frame:
            known = {i: self.frame.to_local_pose(pose) for i, pose in given.items()}
            return posing.as_known(survey, known, evidence.anchors, self.settings.poses_sigma_m)
        if self.side.colmap:
            posed = posing.as_imported(survey, self.side.colmap.views_of(survey.pictures), evidence)
        elif self.earlier and evidence.anchors:
            cameras = starting_lenses(self.earlier, survey, evidence.anchors)
            posed = posing.as_recovered(survey, cameras, evidence)
        else:
            posed = posing.as_recovered(survey, survey.cameras, evidence)
        if evidence.anchors:
            posing.add_anchored(posed, survey, evidence.anchors)
        if evidence.spots and posed.submaps and not any(submap.spots for submap in posed.submaps):
            raise CbirNavError(
                f"no point of {self.settings.control} is marked alike in two posed pictures"
            )
        return posed

    def _account_for_the_rest(self, survey: Survey, posed: posing.Posed) -> None:
        used = {*self.summary.used, *self.summary.known}
        for index, picture in enumerate(survey.pictures):
            if picture.name in used:
                continue
            if index not in survey.matched:
                reason = "it shares no view with another picture"
            elif index not in posed.poses:
                reason = posed.refused.get(index, NOT_POSED)
            else:
                reason = "too few of its points are seen again from far enough away"
            reason = f"{picture.no_fix}, and {reason}" if picture.no_fix else reason
            self.summary.left_out.append(Skipped(picture.name, reason))
        if posed.refused and not used:
            cause = statistics.mode(posed.refused.values())
            raise CbirNavError(f"{self.inputs[0]} cannot be mapped, as {cause}")
        if not used:
            raise nothing_usable(self.inputs, self.summary.left_out)


@contextmanager
def _workspace(out: Path, settings: MapSettings, poses: Path | None) -> Iterator[Workspace]:
    if poses is None:
        colmap.library()  # If it is missing, say so now.
    with Workers(settings.scheduler) as workers, Workspace(out, workers) as workspace:
        yield workspace
