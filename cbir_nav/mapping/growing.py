"""Relating new pictures to the map that they are added to."""

from __future__ import annotations

import functools
import math
import statistics
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.mapping.ground.moving import move_ground
from cbir_nav.mapping.placing.anchors import Anchors
from cbir_nav.mapping.placing.placement import VAGUEST_SCALE, Placed
from cbir_nav.mapping.placing.seam import REACH_M, SHARP_M
from cbir_nav.mapping.posing import Posed
from cbir_nav.mapping.similarity import Similarity
from cbir_nav.mapping.survey import Survey
from cbir_nav.mapping.upkeep import Upkeep
from cbir_nav.progress import track
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import Skipped
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture, MapPoints, Submap
from cbir_nav.store.map_writer import MapWriter

_SURE = LocalizationSettings(min_inliers=40, max_sigma_m=0.2)
_CALIBRATING, _SAME_FOCAL = 3, 0.02
_NEAR_M, _NEAREST, _MOST_COMPARED = 30.0, 20, 300
_TILT_RAD = math.radians(1)
_WORTH_MOVING_M, _WORTH_RESIZING = 3.0, 0.1


@dataclass(eq=False)
class Joined:
    """The submap of the earlier map that the new pictures join, with its updated errors."""

    anchors: Anchors
    submap: Submap
    upkeep: Upkeep | None
    """None if the earlier pictures have just been moved."""
    notes: list[str] = field(default_factory=list)


def new_pictures(earlier: Map, pictures: list[Picture], skipped: list[Skipped]) -> list[Picture]:
    """The pictures that the map lacks, renamed where another walk's has the same name."""
    stored = earlier.pictures()
    names = {picture.name for picture in stored}
    held = {(picture.path or picture.name, picture.stamp) for picture in stored}
    fresh = []
    for picture in pictures:
        if {(picture.path.resolve(), picture.stamp), (picture.name, picture.stamp)} & held:
            skipped.append(Skipped(picture.name, "it is already in the map"))
            continue
        name, walk = picture.name, 1
        while name in names:
            walk += 1
            name = f"walk-{walk}/{picture.name}"
        names.add(name)
        fresh.append(replace(picture, name=name))
    return fresh


def anchors_in(earlier: Map, survey: Survey) -> Anchors:
    """The poses of the new pictures in the submap that places most of them."""
    fixes, seen = {}, {}
    with Localizer(earlier.path, _SURE) as localizer:
        for index, picture in enumerate(track(survey.pictures, "Finding the pictures in the map")):
            frame = picture.load(grey=True, max_side=max(survey.cameras[index].size))
            fix = localizer.follow(frame, coarse=False)
            if fix.status not in ("fix", "tracked"):
                fix = localizer.locate(frame, everywhere=False)
            if isinstance(fix, Fix):
                fixes[index], seen[index] = (
                    fix,
                    _seen_by(fix, earlier, frame, survey.cameras[index]),
                )
    number = statistics.mode([fix.submap for fix in fixes.values()] or [0])
    poses = {i: fix.map_from_camera for i, fix in fixes.items() if fix.submap == number}
    cameras = {i: lens.camera if (lens := fixes[i].lens) else survey.cameras[i] for i in poses}
    cameras = {i: camera.resized(*survey.cameras[i].size) for i, camera in cameras.items()}
    centres = np.array([p.map_from_camera.translation for p in _of_submap(earlier, number)])
    radius_m = float(np.linalg.norm(np.std(centres, axis=0))) + 1
    submap = earlier.submaps[number]
    shift = submap.earth_sigma_m if earlier.frame else 0.0
    usual = min(shift / radius_m, VAGUEST_SCALE)  # For format 1, which kept no more than the shift.
    scale = usual if submap.scale_sigma is None else submap.scale_sigma
    turn = usual if submap.heading_sigma_deg is None else math.radians(submap.heading_sigma_deg)
    tilt = min(turn, _TILT_RAD)
    sigmas = np.array([shift, shift, 2 * shift, tilt, tilt, turn, scale]) + 1e-4
    return Anchors(
        poses,
        cameras,
        number,
        centres.mean(0),
        sigmas,
        frozenset(fixes.keys() - poses),
        {i: seen[i] for i in poses},
        {i: math.hypot(fixes[i].tie_sigma_m, 2 * fixes[i].sigma_m) for i in poses},
        functools.partial(_sharp_points_near, earlier, number),
    )


def _sharp_points_near(earlier: Map, submap: int, position: np.ndarray) -> np.ndarray:
    near = earlier.ids_near(position, 1.5 * REACH_M, _MOST_COMPARED)
    points = earlier.points_of(i for i in near if earlier.picture(i).submap == submap)
    return points.positions[points.sigmas[:, 1] < SHARP_M]


def _seen_by(fix: Fix, earlier: Map, frame: Frame, camera: Camera) -> Correspondences:
    """A pose's inliers, with their pixels at the size of `camera`."""
    near = earlier.points_of(earlier.ids_near(fix.map_from_camera.translation, _NEAR_M, _NEAREST))
    gaps_m, rows = KDTree(near.positions).query(fix.points)
    pixels = (fix.pixels[gaps_m == 0] + 0.5) * np.divide(camera.size, frame.size) - 0.5
    sigmas = np.ones(len(pixels), np.float32)
    return Correspondences(pixels.astype(np.float32), sigmas, near[rows[gaps_m == 0]])


def starting_lenses(earlier: Map, survey: Survey, anchors: Anchors) -> list[Camera]:
    """Each picture's initial lens: as solved in the earlier map, if enough were localized there."""
    lenses = {}
    for stated in set(survey.cameras):
        lenses[stated] = known = earlier.lens_for(stated)
        found = [camera for i, camera in anchors.cameras.items() if survey.cameras[i] == stated]
        if len(found) >= _CALIBRATING:
            middle = sorted(found, key=lambda camera: camera.focal)[len(found) // 2]
            if abs(middle.focal / known.focal - 1) > _SAME_FOCAL or known.focal_error > 0.1:
                lenses[stated] = middle
    return [lenses[stated] for stated in survey.cameras]


def join(posed: Posed, earlier: Map, writer: MapWriter, anchors: Anchors, refit: bool) -> Joined:
    """Update the errors of the submap that the new pictures join, and refit it if need be.

    A long walk would otherwise inherit the wrong size and heading of a short one.
    """
    joined = Joined(anchors, earlier.submaps[anchors.submap], Upkeep(earlier, anchors.submap))
    anchored = [submap for submap in posed.submaps if submap.correction]
    moved = Similarity(Pose())
    if refit and anchored and _is_far_better(anchored[0], posed, anchors):
        moved = anchored[0].correction or moved
        _move_submap(earlier, writer, anchors.submap, moved)
        for index in (i for submap in anchored for i in submap.pictures.tolist()):
            posed.poses[index] = moved.move(posed.poses[index])
        joined.submap, joined.upkeep = Submap(0.0, joined.submap.misfit_m * moved.scale), None
        shift_m = np.linalg.norm((moved.apply(anchors.centre) - anchors.centre)[:2])
        joined.notes.append(
            f"The earlier pictures, with their landmarks and paths, were resized by "
            f"{moved.scale - 1:+.0%}, turned by {math.degrees(moved.rigid.angle):.0f}° and shifted "
            f"by {shift_m:.1f} m to fit this walk (--no-refit holds them still)"
        )
    for submap in anchored:
        denied = (submap.correction or moved) @ moved.inverse()
        found, stated = submap.accuracy.without(denied, _centres(submap, posed)), joined.submap
        joined.submap = replace(
            stated,
            earth_sigma_m=max(stated.earth_sigma_m, found.earth_sigma_m),
            scale_sigma=max(stated.scale_sigma or 0, found.scale_sigma),
            heading_sigma_deg=max(stated.heading_sigma_deg or 0, found.heading_sigma_deg),
        )
    writer.set_submap(anchors.submap, joined.submap)
    return joined


def _centres(submap: Placed, posed: Posed) -> np.ndarray:
    return np.array([posed.poses[i].translation for i in submap.pictures.tolist()])


def _is_far_better(submap: Placed, posed: Posed, anchors: Anchors) -> bool:
    """Whether the new walk's scale is far surer than the map's, and differs enough to matter."""
    moved = submap.accuracy
    held = moved.without(submap.correction or Similarity(Pose()), _centres(submap, posed))
    misplaced = held.earth_sigma_m > max(2 * moved.earth_sigma_m, _WORTH_MOVING_M)
    missized = held.scale_sigma > max(2 * moved.scale_sigma, _WORTH_RESIZING)
    return moved.scale_sigma < anchors.sigmas[6] / 2 and (misplaced or missized)


def _of_submap(opened: Map, number: int) -> list[MapPicture]:
    return [picture for picture in opened.pictures() if picture.submap == number]


def _move_submap(earlier: Map, writer: MapWriter, number: int, moved: Similarity) -> None:
    """Transform a submap with its ground, landmarks and paths. Imported ones stay put."""
    pictures = earlier.pictures()
    own = _of_submap(earlier, number)
    cameras = np.array([picture.map_from_camera.translation for picture in own])
    move_ground(earlier, writer, number, moved, cameras)
    for picture in own:
        points = earlier.points(picture.id)
        axes, sigmas = points.axes @ moved.rigid.rotation.T, points.sigmas * moved.scale
        points = MapPoints(
            moved.apply(points.positions), axes.clip(-1, 1), sigmas, points.descriptors
        )
        writer.move_picture(picture, moved.move(picture.map_from_camera), points)
    tree = KDTree([picture.map_from_camera.translation for picture in pictures])

    def belongs(position: np.ndarray) -> bool:
        return pictures[tree.query(position)[1]].submap == number

    for mark in earlier.landmarks():
        if mark.aligned and belongs(mark.position):
            position, sigma_m = moved.apply(mark.position), mark.sigma_m * moved.scale
            writer.set_landmark(replace(mark, position=position, sigma_m=sigma_m), replace=True)
    for path in earlier.paths():
        if path.aligned and belongs(path.points[len(path.points) // 2]):
            writer.set_path(replace(path, points=moved.apply(path.points)), replace=True)
