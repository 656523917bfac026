"""Giving every picture a pose in the map's frame: the known one, or one recovered and placed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.placement import Evidence, place
from cbir_nav.mapping.reconstruction import Model
from cbir_nav.mapping.survey import Part, Survey
from cbir_nav.mapping.tiles import Tile

_SAME_FRAME_M = 0.1


@dataclass(frozen=True)
class PieceError:
    """How well a piece lies on the Earth. An anchored one is part of the map being added to."""

    earth_sigma_m: float
    scale_sigma: float = 0.0
    anchored: bool = False


@dataclass(frozen=True, eq=False)
class Posed:
    """A part's `piece` is an index into `pieces`."""

    parts: list[Part]
    pieces: list[PieceError]
    unscaled: set[int]


def as_known(
    survey: Survey,
    tiles: list[Tile],
    poses: dict[int, Pose],
    anchors: dict[int, Pose],
    sigma_m: float,
) -> Posed:
    """One piece, with the poses exactly as given. It joins a map only if that agrees with them."""
    parts = [
        Part(
            {i: poses[i] for i in tile.members},
            {i: survey.shot(i).camera for i in tile.members},
            tile.own,
            piece=0,
        )
        for tile in tiles
    ]
    offsets = [
        np.linalg.norm(pose.translation - poses[i].translation) for i, pose in anchors.items()
    ]
    anchored = bool(offsets and np.median(offsets) < _SAME_FRAME_M)
    return Posed(parts, [PieceError(sigma_m, anchored=anchored)], set())


def as_placed(models: list[tuple[Tile, Model]], evidence: Evidence) -> Posed:
    """Place the models. A picture goes into the map from its own tile, if that could pose it."""
    pieces = place([model for _, model in models], evidence)
    placed = [(m, n, s) for n, piece in enumerate(pieces) for m, s in piece.similarities.items()]
    source = {i: m for m, _, _ in reversed(placed) for i in models[m][1].poses}
    source |= {i: m for m, _, _ in placed for i in models[m][0].own if i in models[m][1].poses}
    parts = []
    for number, piece, similarity in placed:
        model = models[number][1]
        poses = {i: similarity.move(pose) for i, pose in model.poses.items()}
        parts.append(
            Part(poses, model.cameras, sorted(i for i in poses if source[i] == number), piece)
        )
    errors = [PieceError(p.earth_sigma_m, p.scale_sigma, p.anchored) for p in pieces]
    return Posed(parts, errors, {i for _, model in models for i in model.poses} - source.keys())


def with_anchored(
    posed: Posed,
    survey: Survey,
    tiles: list[Tile],
    anchors: dict[int, Pose],
    lens_for: Callable[[Camera], Camera],
) -> Posed:
    """Add the pictures that were too few to be posed among themselves, where the map finds them."""
    left = anchors.keys() - {i for part in posed.parts for i in part.wanted}
    parts = []
    for tile in tiles:
        if wanted := sorted(left.intersection(tile.own)):
            poses = {i: anchors[i] for i in tile.members if i in anchors}
            cameras = {i: lens_for(survey.shot(i).camera) for i in poses}
            parts.append(Part(poses, cameras, wanted, len(posed.pieces)))
    # An anchored piece takes its error from the map, and one with no parts is not stored.
    pieces = [*posed.pieces, PieceError(0.0, anchored=True)]
    return Posed(posed.parts + parts, pieces, posed.unscaled - left)
