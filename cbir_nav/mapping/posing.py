"""Giving every picture a pose in the map's frame: the known one, or one recovered and placed."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.placing.accuracy import Accuracy
from cbir_nav.mapping.placing.anchors import Anchors
from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.placing.placement import Placed, place
from cbir_nav.mapping.sfm.incremental import Link, Model
from cbir_nav.mapping.sfm.structure import Structure, recover
from cbir_nav.mapping.similarity import Similarity
from cbir_nav.mapping.survey import Survey
from cbir_nav.progress import track

_SAME_FRAME_M = 0.1


@dataclass(eq=False)
class Posed:
    """Poses in the map's frame and lenses at the working size, for the pictures of the submaps."""

    submaps: list[Placed]
    poses: dict[int, Pose]
    cameras: dict[int, Camera]
    pairs: list[Pair]
    """The matched pairs that agree with the poses."""
    refused: dict[int, str] = field(default_factory=dict)
    loops: list[Pair] = field(default_factory=list)


def as_known(
    survey: Survey, poses: dict[int, Pose], anchors: Anchors | None, sigma_m: float
) -> Posed:
    """One submap, with the poses exactly as given. It joins a map only if that agrees with them."""
    pairs = survey.match(survey.cameras, poses)
    pictures = np.unique([(pair.first, pair.second) for pair in pairs]).astype(int)
    submap = Placed(pictures, Accuracy(sigma_m), ["the given poses"])
    found = anchors.poses.items() if anchors else ()
    offsets = [math.dist(pose.translation, poses[i].translation) for i, pose in found]
    if offsets and np.median(offsets) < _SAME_FRAME_M:
        submap.correction = Similarity(Pose())
    return Posed([submap], poses, dict(enumerate(survey.cameras)), pairs)


def as_recovered(survey: Survey, cameras: Sequence[Camera], evidence: Evidence) -> Posed:
    """Structure from motion, starting from those lenses, and then its placement."""
    bundle = survey.bundle(cameras)
    plausible = functools.partial(evidence.plausible, bundle)
    return _placed(recover(bundle, survey.match, evidence.walks, plausible), evidence, rigid=False)


def as_imported(survey: Survey, model: dict[int, tuple[Pose, Camera]], evidence: Evidence) -> Posed:
    """Another program's poses and lenses, which are only shifted, turned and scaled."""
    cameras = list(survey.cameras)
    for index, (_, camera) in model.items():
        cameras[index] = camera.resized(*cameras[index].size)
    poses = {index: pose for index, (pose, _) in model.items()}
    bundle, pairs, order = survey.bundle(cameras), survey.match(cameras, poses), sorted(model)
    for index, pose in poses.items():
        bundle.set_pose(index, pose)
    bundle.observe(pairs, [])
    links = [Link(b, a, len(bundle.rows), True) for a, b in itertools.pairwise(order)]
    return _placed(Structure(bundle, [Model(order[0], links)], pairs), evidence, rigid=True)


def add_anchored(posed: Posed, survey: Survey, anchors: Anchors) -> None:
    """Add the pictures that were too few to be posed among themselves, where the map finds them."""
    if left := sorted(anchors.poses.keys() - posed.poses.keys()):
        posed.poses |= {i: anchors.poses[i] for i in left}
        posed.cameras |= {i: anchors.cameras[i] for i in left}
        cameras = [posed.cameras.get(i, stated) for i, stated in enumerate(survey.cameras)]
        posed.pairs += survey.match(cameras, {i: posed.poses[i] for i in left})
        unmoved = Similarity(Pose())
        posed.submaps.append(
            Placed(np.array(left), Accuracy(0), ["the earlier map"], unmoved, held=left)
        )


def _placed(structure: Structure, evidence: Evidence, *, rigid: bool) -> Posed:
    bundle = structure.bundle
    models = list(track(structure.models, "Placing the poses"))
    placement = place(bundle, models, evidence, rigid=rigid)
    lenses = [lens.camera if rigid else lens.measured() for lens in bundle.lenses]
    pictures = [i for submap in placement.placed for i in submap.pictures.tolist()]
    poses = {i: bundle.pose(i) for i in pictures}
    cameras = {i: lenses[bundle.lens_of[i]] for i in pictures}
    found = structure.pairs, placement.refused, structure.loops
    return Posed(placement.placed, poses, cameras, *found)
