"""A robust similarity fit of a model to its fixes: for a start, and to find wrong links."""

from __future__ import annotations

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.placing.control import ControlPrior
from cbir_nav.mapping.placing.fixes import FAR_SIGMAS, Fixes, level
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.incremental import Link, Model
from cbir_nav.mapping.similarity import Similarity

_TRIALS, _MOST_SCORED = 200, 500
_SHORTEST_BASE_M = 0.3
_WORTH_A_CUT = 0.6  # The share of the misfit that may be left.


def start(
    bundle: Bundle, fixes: Fixes, control: ControlPrior | None, scale: float | None
) -> Similarity | None:
    """The turn about the vertical, the shift and the scale that most positions agree on.

    A `scale` from elsewhere is kept. Without one, None if the positions are all in one place.
    """
    found, wanted, sigmas = bundle.centres[fixes.pictures], fixes.positions, fixes.sigmas[:, 0]
    if control:
        found = np.vstack([found, control.positions(bundle)])
        wanted = np.vstack([wanted, control.targets])
        sigmas = np.append(sigmas, np.ones(len(control.spots)))
    gain = _fit(level(found), level(wanted), sigmas)[0]
    if not (gain or scale):
        return None
    turn = Pose.from_rotation_vector((0, 0, np.angle(gain)))
    turned = Similarity(turn, scale or abs(gain))
    shift = np.median(wanted - turned.apply(found), axis=0) if len(found) else np.zeros(3)
    return Similarity(Pose(translation=shift)) @ turned


def best_cut(bundle: Bundle, model: Model, fixes: Fixes) -> Link | None:
    """The weak link to blame for fixes that are far from an adjusted model, if there is one.

    Most of the fixes beyond it are far, or its two sides fit their fixes much better apart.
    """
    votes = np.zeros(len(bundle))
    votes[fixes.pictures] = np.where(fixes.misses(bundle) > FAR_SIGMAS, 1, -1)
    if votes.max() <= 0:
        return None
    sides = {link: model.split([link]) for link in model.links if not link.firm}
    blame = {link: votes[min(parts, key=len).pictures].sum() for link, parts in sides.items()}
    if (worst := max(blame, key=blame.__getitem__, default=None)) and blame[worst] > 0:
        return worst

    def misfit(pictures: np.ndarray) -> float:
        own = fixes[np.isin(fixes.pictures, pictures)]
        return _fit(level(bundle.centres[own.pictures]), level(own.positions), own.sigmas[:, 0])[1]

    apart = {link: sum(misfit(part.pictures) for part in parts) for link, parts in sides.items()}
    best = min(apart, key=apart.__getitem__, default=None)
    return best if best and apart[best] < _WORTH_A_CUT * misfit(model.pictures) else None


def _fit(found: np.ndarray, wanted: np.ndarray, sigmas: np.ndarray) -> tuple[complex, float]:
    """RANSAC for the complex factor (turn and scale) from `found` to `wanted`, and its cost."""
    if len(found) < 2:
        return 0j, 0.0
    a, b = np.random.default_rng(0).integers(len(found), size=(2, _TRIALS))
    usable = (np.abs(wanted[a] - wanted[b]) > _SHORTEST_BASE_M) & (found[a] != found[b])
    if not usable.any():
        return 0j, 0.0
    a, b, stride = a[usable, None], b[usable, None], len(found) // _MOST_SCORED + 1
    gains = (wanted[a] - wanted[b]) / (found[a] - found[b])
    misses = gains * (found[::stride] - found[a]) + wanted[a] - wanted[::stride]
    costs = stride * np.log1p(np.abs(misses / sigmas[::stride]) ** 2 / 2).sum(1)
    return complex(gains[costs.argmin(), 0]), float(costs.min())
