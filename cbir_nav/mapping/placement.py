"""Putting models on the Earth: upright, to scale, tied to each other and drawn to the fixes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.priors import Priors
from cbir_nav.mapping.reconstruction import Model
from cbir_nav.mapping.similarity import Adjustment, Similarity, Tie

_TIE_M, _TIE_RAD = 0.05, math.radians(0.3)
_FEWEST_SHARED = 3
_SHORTEST_BASE_M = 1.0


@dataclass(frozen=True, eq=False)
class Piece:
    """Models that hang together, by their index, each with its way into the map's frame."""

    similarities: dict[int, Similarity]
    earth_sigma_m: float
    scale_sigma: float
    """As a share of lengths."""
    anchored: bool


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that says where models belong."""

    priors: Priors
    anchors: dict[int, Pose]
    """Pictures that were localized in the map that is being added to."""
    control: Callable[[int, Model], list[Tie]]
    """A model's ties to surveyed points."""


def place(models: list[Model], evidence: Evidence) -> list[Piece]:
    """The pieces that have a scale. Models that share pictures become one piece."""
    links = _links(models)
    pieces, left = [], set(range(len(models)))
    while left:
        chained = _chain(max(left, key=lambda m: len(models[m].poses)), links)
        left -= set(chained)
        if piece := _place_piece(models, chained, links, evidence):
            pieces.append(piece)
    return pieces


Links = dict[int, dict[int, tuple[list[int], Similarity]]]


def _links(models: list[Model]) -> Links:
    """For each model, those that agree with it on some pictures, and the way from their frame."""
    holders: dict[int, list[int]] = {}
    for number, model in enumerate(models):
        for index in model.poses:
            holders.setdefault(index, []).append(number)
    links: Links = {number: {} for number in range(len(models))}
    for a, b in sorted(
        {pair for held in holders.values() for pair in itertools.permutations(held, 2)}
    ):
        shared = sorted(models[a].poses.keys() & models[b].poses.keys())
        if a_from_b := _agreeing(
            [models[b].poses[i] for i in shared], [models[a].poses[i] for i in shared]
        ):
            links[a][b] = shared, a_from_b
    return links


def _agreeing(source: list[Pose], target: list[Pose]) -> Similarity | None:
    """The similarity between two sets of the same cameras, if one fits most of them."""
    if len(source) < _FEWEST_SHARED:
        return None
    similarity = Similarity.between(source, target)
    misses = [similarity.move(a).inverse() @ b for a, b in zip(source, target, strict=True)]
    spread = np.linalg.norm(np.std([pose.translation for pose in target], axis=0))
    close = np.median([np.linalg.norm(miss.translation) for miss in misses]) < 0.15 * spread
    return similarity if close and np.median([miss.angle for miss in misses]) < 0.05 else None


def _chain(root: int, links: Links) -> dict[int, Similarity]:
    """Every model that can be reached from the root, with the way into the root's frame."""
    chained, queue = {root: Similarity(Pose())}, [root]
    for a in queue:
        for b, (_, a_from_b) in links[a].items():
            if b not in chained:
                chained[b] = chained[a] @ a_from_b
                queue.append(b)
    return chained


def _place_piece(
    models: list[Model], chained: dict[int, Similarity], links: Links, evidence: Evidence
) -> Piece | None:
    members = [models[number] for number in chained]
    poses = {i: chained[m].move(pose) for m in chained for i, pose in models[m].poses.items()}
    held = sorted(poses.keys() & evidence.anchors.keys())
    by_anchors = _agreeing([poses[i] for i in held], [evidence.anchors[i] for i in held])
    control = [tie for slot, model in enumerate(members) for tie in evidence.control(slot, model)]
    start = by_anchors or _by_fixes(poses, members[0].up, evidence.priors)
    if start is None:
        return None
    ties, slots, counted = control, {m: slot for slot, m in enumerate(chained)}, set[int]()
    for number, slot in slots.items():
        model = models[number]
        up_sigmas = np.full((1, 3), model.up_sigma)
        ties.append(Tie(slot, model.up[None], np.eye(3)[2:], up_sigmas, math.inf, directions=True))
        ties += _fix_ties(slot, model, sorted(model.poses.keys() - counted), evidence.priors)
        counted |= model.poses.keys()
        if by_anchors:
            ties += _pose_ties(slot, model, evidence.anchors, None)
        for other in (other for other in links[number] if other > number and other in slots):
            ties += _pose_ties(slot, model, models[other].poses, slots[other])
    centres = [_positions(model, list(model.poses)) for model in members]
    solved = Adjustment([start @ s for s in chained.values()], [c.mean(0) for c in centres], ties)
    variances = np.concatenate([solved.level_variances(s, c) for s, c in enumerate(centres)])
    return Piece(
        dict(zip(chained, solved.similarities, strict=True)),
        float(np.sqrt(variances.mean())),
        float(np.sqrt(solved.covariance(0)[6, 6])),
        by_anchors is not None,
    )


def _by_fixes(poses: dict[int, Pose], up: np.ndarray, priors: Priors) -> Similarity | None:
    """Stand the piece upright, then find the turn and scale that the most fixes agree on."""
    fresh = [i for i in poses if np.isfinite(priors.sigmas[i, 0])]
    if len(fresh) < 2:
        return None
    side = np.cross(np.eye(3)[np.argmin(np.abs(up))], up)
    side /= np.linalg.norm(side)
    upright = Pose(np.array([side, np.cross(up, side), up]))
    level, fixes = upright.apply([poses[i].translation for i in fresh]), priors.positions[fresh]
    source, target = level[:, 0] + 1j * level[:, 1], fixes[:, 0] + 1j * fixes[:, 1]
    a, b = np.random.default_rng(0).integers(len(fresh), size=(2, 300))
    usable = (np.abs(target[a] - target[b]) > _SHORTEST_BASE_M) & (source[a] != source[b])
    if not usable.any():
        return None
    a, b = a[usable], b[usable]
    gains = (target[a] - target[b]) / (source[a] - source[b])
    shifts = target[a] - gains * source[a]
    misses = [np.abs(g * source + s - target) for g, s in zip(gains, shifts, strict=True)]
    best = np.argmin(np.log1p((misses / priors.sigmas[fresh, 0]) ** 2).sum(1))
    scale, shift = float(np.abs(gains[best])), shifts[best]
    height = np.median(fixes[:, 2] - scale * level[:, 2])
    turn = Pose.from_rotation_vector(
        (0, 0, np.angle(gains[best])), (shift.real, shift.imag, height)
    )
    return Similarity(turn @ upright, scale)


def _fix_ties(slot: int, model: Model, indices: list[int], priors: Priors) -> list[Tie]:
    fresh = [i for i in indices if np.isfinite(priors.sigmas[i, 0])]
    if not fresh:
        return []
    widening = np.sqrt(priors.shared_by[fresh])
    sigmas = priors.sigmas[fresh] * widening[:, None]
    return [Tie(slot, _positions(model, fresh), priors.positions[fresh], sigmas, 3 / widening)]


def _pose_ties(slot: int, model: Model, targets: dict[int, Pose], other: int | None) -> list[Tie]:
    shared = sorted(model.poses.keys() & targets.keys())
    if not shared:
        return []
    there = np.array([targets[i].translation for i in shared])
    ties = [Tie(slot, _positions(model, shared), there, np.full(there.shape, _TIE_M), other=other)]
    axes = [
        np.concatenate([poses[i].rotation.T for i in shared]) for poses in (model.poses, targets)
    ]
    sigmas = np.full(axes[0].shape, _TIE_RAD)
    return [*ties, Tie(slot, axes[0], axes[1], sigmas, other=other, directions=True)]


def _positions(model: Model, indices: list[int]) -> np.ndarray:
    return np.array([model.poses[i].translation for i in indices])
