"""Structure from motion, from beginning to end."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.sfm import loops
from cbir_nav.mapping.sfm.adjustment import Adjustment
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.incremental import Model, reconstruct
from cbir_nav.mapping.sfm.view_graph import ViewGraph
from cbir_nav.progress import track

_LENS_ROUNDS = 3
_SAME_LENS = 0.04  # A lens that moves further was too wrong to choose matches by.
_DISTRUSTED = 0.15  # The prior error of a focal length that was refuted.


@dataclass(eq=False)
class Structure:
    """Models, largest first, whose poses and lenses are in the bundle; and the pairs that fit."""

    bundle: Bundle
    models: list[Model]
    pairs: list[Pair]
    loops: list[Pair] = field(default_factory=list)
    """Those of the pairs that closed a loop."""


def recover(
    bundle: Bundle,
    match: Callable[[Sequence[Camera]], list[Pair]],
    walks: np.ndarray,
    plausible: Callable[[Model], loops.Plausible],
) -> Structure:
    """Pose the bundle's pictures. `match` gives their pairs, under a lens for each picture."""
    for _ in range(_LENS_ROUNDS):
        before = np.array([lens.offsets for lens in bundle.lenses])
        graph = ViewGraph.of(match([bundle.camera(i) for i in range(len(bundle))]), walks)
        bundle.observe(graph.near, graph.tree)
        models = reconstruct(bundle, graph)
        _measure_lenses(bundle, models)
        if np.abs([lens.offsets for lens in bundle.lenses] - before).max() < _SAME_LENS:
            break
    return _with_distant_pairs(bundle, graph, models, plausible)


def _measure_lenses(bundle: Bundle, models: list[Model]) -> None:
    """Each lens is found from the largest model that has it, and held in the others."""
    measured: set[int] = set()
    for model in track(models, "Adjusting poses"):
        whole = Adjustment(bundle, model, held_lenses=measured).solve(4, (2,))
        if len(whole.lenses):
            poses = bundle.rotations.copy(), bundle.centres.copy()
            turns = Adjustment(bundle, model, held_lenses=measured, turning=True)
            turns.solve(12).measure_lenses()
            if wrong := [number for number in turns.lenses if bundle.lenses[number].refuted]:
                for number in wrong:
                    bundle.lenses[number] = replace(bundle.lenses[number], distrust=_DISTRUSTED)
                turns.solve(12, (2,)).measure_lenses()
            bundle.rotations, bundle.centres = poses  # Those between the turns were let go.
            whole.solve(6, (2,))
        measured.update(whole.lenses.tolist())


def _with_distant_pairs(
    bundle: Bundle,
    graph: ViewGraph,
    models: list[Model],
    plausible: Callable[[Model], loops.Plausible],
) -> Structure:
    found, doubtful = Structure(bundle, models, []), {}
    for model in models:
        distant = loops.turning_alike(bundle, model, within(graph.distant, model.pictures))
        fitting = set(loops.fitting(bundle, model, distant))
        found.pairs += [pair for pair in distant if pair in fitting]
        found.pairs += within(graph.near, model.pictures)
        doubtful[model] = [pair for pair in distant if pair not in fitting]
    if vital := [pair for pairs in doubtful.values() for pair in pairs]:
        bundle.observe(found.pairs, graph.tree + vital)
        for model, pairs in doubtful.items():
            found.loops += loops.close_loops(bundle, model, pairs, plausible(model))
    found.pairs += found.loops
    if vital or set(found.pairs) != set(graph.near):
        bundle.observe(found.pairs, graph.tree + found.loops)
    return found


def within(pairs: Sequence[Pair], pictures: Collection[int]) -> list[Pair]:
    """The pairs of which both pictures are among those."""
    members = set(pictures)
    return [pair for pair in pairs if pair.first in members and pair.second in members]
