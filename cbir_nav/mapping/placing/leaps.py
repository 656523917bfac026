"""Testing a model against the order of its pictures: nobody leaps from one picture to the next.

Where a quick turn breaks the chain of matches, the rest of a walk may attach itself to a facade
that only looks the same, or hang on with a baseline that is many times too long.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.placing.fixes import Fixes
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.incremental import Link, Model

_LEAP = 3.5  # Times a long, but ordinary, step.
_LONG_PERCENTILE = 80
_FEWEST_STEPS = 5
_PLAIN_SUPPORT = 120
"""With this many points, a link out of order shows that the walk did start again elsewhere."""


def link_behind_leap(bundle: Bundle, model: Model, evidence: Evidence) -> Link | None:
    """The weak link to blame for a leap that neither time nor GPS explains, in a placed model."""
    for first, second in _leaps(bundle, model, evidence):
        path = model.path(first, second)
        if any(not link.in_order and link.support >= _PLAIN_SUPPORT for link in path):
            continue
        if weak := [link for link in path if not link.firm]:
            return min(weak, key=lambda link: (link.in_order, link.support))
    return None


def _leaps(bundle: Bundle, model: Model, evidence: Evidence) -> Iterator[tuple[int, int]]:
    """Pairs of pictures that follow each other in a walk, and lie far apart."""
    pictures = model.pictures
    for walk in np.unique(evidence.walks[pictures]):
        own = pictures[evidence.walks[pictures] == walk]
        if len(own) <= _FEWEST_STEPS:
            continue
        steps = np.linalg.norm(np.diff(bundle.centres[own], axis=0), axis=1)
        gaps_s = np.diff(evidence.times[own])
        intervals = np.maximum(np.diff(own), gaps_s / (np.median(gaps_s) or np.inf))
        longest = _LEAP * np.percentile(steps, _LONG_PERCENTILE) * intervals
        for k in np.flatnonzero(steps > longest).tolist():
            if _apart_m(evidence.stated_fixes, own[k : k + 2]) < steps[k] / 2:
                yield own[k], own[k + 1]


def _apart_m(fixes: Fixes, pictures: np.ndarray) -> float:
    """The level distance between two pictures' fixes, or 0 if either has none."""
    positions = fixes.positions[np.isin(fixes.pictures, pictures), :2]
    return float(np.linalg.norm(np.diff(positions, axis=0)))
