"""From posed pictures to a map's contents: their points, descriptors, submaps and lenses."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping.ground.laying import GroundLayer
from cbir_nav.mapping.growing import Joined
from cbir_nav.mapping.placing.placement import Placed
from cbir_nav.mapping.posing import Posed
from cbir_nav.mapping.sfm.structure import within
from cbir_nav.mapping.summary import BuildSummary
from cbir_nav.mapping.survey import Part, Survey
from cbir_nav.mapping.ties import Ties, drift_m
from cbir_nav.mapping.tiles import cut_tiles
from cbir_nav.store.map_records import MapPicture, MapPoints, Submap
from cbir_nav.store.map_writer import MapWriter

_FEWEST_POINTS = 10


def store(
    survey: Survey,
    posed: Posed,
    walks: np.ndarray,
    writer: MapWriter,
    summary: BuildSummary,
    joined: Joined | None,
    ground: GroundLayer,
    ties: Ties,
) -> None:
    """Write every submap. One that is anchored becomes part of the submap that it has `joined`."""
    parts = {part: submap for submap in posed.submaps for part in _parts(posed, submap)}
    misfits = dict(zip(parts, survey.triangulate(list(parts)), strict=True))
    survey.describe_places(list(parts))
    walks = walks + writer.reserve_walks(int(walks.max()) + 1)
    for submap in posed.submaps:
        own = [part for part in parts if parts[part] is submap]
        if not len(misfits_m := np.concatenate([[], *(misfits[part] for part in own)])):
            continue  # Not one of its pictures has points enough to be resected.
        pictures, upkeep = np.sort(submap.pictures), None
        positions = np.array([posed.poses[i].translation for i in pictures.tolist()])
        if joined and submap.correction:
            number, record, upkeep = joined.anchors.submap, joined.submap, joined.upkeep
            drifts_m = drift_m(pictures, positions, submap.held, joined.anchors)
            sigmas_m = ties.add(positions, record.earth_sigma_m, drifts_m)
        else:
            record = _record(submap, float(np.median(misfits_m)), on_earth=writer.on_earth)
            number = writer.add_submap(record)
            sigmas_m = ties.add(positions, record.earth_sigma_m)
        tie_sigmas_m = dict(zip(pictures.tolist(), sigmas_m.tolist(), strict=True))
        summary.count_submap(record, submap.by)
        for part in own:
            for index, picture, points in _pictures(survey, part, number, walks, writer):
                ground.add(index, picture, points)
                replacing: int | None = 0
                if upkeep:
                    features = replace(survey.features(index), camera=part.cameras[index])
                    replacing = upkeep.place_for(picture, features)
                if replacing is None:
                    summary.known.append(picture.name)
                    continue
                extras = survey.thumbnail(index), survey.global_descriptors(index)
                tie_sigma_m = tie_sigmas_m[index]
                writer.add_picture(
                    picture, points, *extras, replacing=replacing, tie_sigma_m=tie_sigma_m
                )
                summary.count(picture.name, len(points), tie_sigma_m)
                summary.replaced += bool(replacing)
    if joined and joined.upkeep:
        summary.dropped_points += joined.upkeep.finish(writer)
    summary.pieces = writer.submap_count


def _parts(posed: Posed, submap: Placed) -> Iterator[Part]:
    pairs = within(posed.pairs, submap.pictures.tolist())
    positions = {i: posed.poses[i].translation for i in submap.pictures.tolist()}
    for tile in cut_tiles(positions, [(pair.first, pair.second) for pair in pairs]):
        poses = {i: posed.poses[i] for i in tile.members}
        cameras = {i: posed.cameras[i] for i in tile.members}
        yield Part(poses, cameras, tile.own, within(pairs, tile.members))


def _record(submap: Placed, misfit_m: float, *, on_earth: bool) -> Submap:
    accuracy = submap.accuracy
    if not on_earth:
        return Submap(math.inf, misfit_m, accuracy.scale_sigma)
    errors = accuracy.scale_sigma, accuracy.heading_sigma_deg
    return Submap(accuracy.earth_sigma_m, misfit_m, *errors)


def _pictures(
    survey: Survey,
    part: Part,
    submap: int,
    walks: np.ndarray,
    writer: MapWriter,
) -> Iterator[tuple[int, MapPicture, MapPoints]]:
    """Those that are fit to be stored. Their lenses are stored at once."""
    for index, points in survey.points(part):
        picture = survey.pictures[index]
        if len(points) < _FEWEST_POINTS or picture.camera is None:
            continue
        camera = part.cameras[index].resized(*picture.camera.size)
        is_stated = picture.camera != Camera.unknown(*camera.size)
        if is_stated and part.cameras[index] != survey.cameras[index]:
            writer.add_lens(picture.camera, camera)
        path = None if survey.folder in picture.path.parents else picture.path
        where = part.poses[index], picture.stamp, submap
        record = MapPicture(picture.name, path, camera, *where, walk=int(walks[index]))
        yield index, record, points
