"""Tune the ORB peer on each set: `python -m benchmarks.localization_sweep [SET...]`.

It takes about five minutes a set, and prints recipes for `localization_speed` to keep. The peer is
tuned on the very frames that it is then measured on, which is to its advantage.
"""

import functools
import itertools
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.localization_peers import OrbRecipe, Recipe
from benchmarks.localization_sets import ours
from benchmarks.localization_speed import NEARLY, PLACED_M, SETS, placed, prepared
from cbir_nav.threads import limit_threads, tune_memory

_PYRAMIDS = (1, 1.2), (3, 1.4), (8, 1.2)
_SEARCHES = (3, 40), (5, math.inf), (12, 40), (12, 120)
_GRID = [
    Recipe(features, levels, scale, candidates, enough, step)
    for scale in (0.5, 0.75, 1.0)
    for features in (250, 500, 1000, 2000, 4000)
    for levels, step in _PYRAMIDS
    for candidates, enough in _SEARCHES
]
_AXES = {
    "features": (150, 250, 350, 500, 700, 1000, 1400, 2000, 3000, 4000),
    "levels": (1, 2, 3, 4, 6, 8),
    "scale": (0.35, 0.5, 0.65, 0.75, 0.85, 1.0),
    "candidates": (1, 2, 3, 5, 8, 12, 20, 30),
    "enough": (15, 25, 40, 70, 120, 200, math.inf),
    "level_step": (1.2, 1.4, 1.7),
    "fast_threshold": (10, 20, 30, 45),
    "harris": (True, False),
    "mapped": (1, 2, 3),
    "inlier_px": (1.5, 2.0, 3.0, 5.0),
}
_FLOW_AXES = {
    "keyframes": (0, 1, 2, 3, 5, 10),
    "window": (9, 15, 21),
    "tracks": (75, 150, 300),
    "kept": (0.25, 0.5, 0.75),
}
_STARTS = 2
_HOPELESS, _GRACE = 1.3, 3  # Times the best mean time; and frames, as the first may be slow.


class Sweep:
    """The fastest recipe that misses no more frames than allowed, or else that misses fewest."""

    def __init__(self, database, queries, frame):
        self._database, self._queries, self._frame = database, queries, frame
        self._truths = frame.to_local([picture.pose.point for picture in queries])
        self._misses = np.zeros(len(queries))
        self._maps = functools.lru_cache(100)(
            lambda recipe: OrbRecipe(database, frame, recipe).database
        )

    def best(self, method, allowed, starts):
        """Try all of `starts`, then change one setting at a time from each of the best few."""
        axes = _AXES | (_FLOW_AXES if method == "follow" else {})
        scores, bound = {}, (math.inf, math.inf)

        def score(recipe, bound):
            known, tried_under = scores.get(recipe, (None, (0, 0)))
            if known is None and tried_under < bound:
                scores[recipe] = self._score(recipe, method, allowed, bound), bound
            return scores[recipe][0] or (math.inf, math.inf)

        leaders = []
        for recipe in starts:
            if recipe not in scores and (found := score(recipe, bound)) < bound:
                leaders = sorted([*leaders, (found, recipe)])[:_STARTS]
                bound = leaders[-1][0] if len(leaders) == _STARTS else bound
        for rank, (least, recipe) in enumerate(leaders):
            before = None
            while recipe != before:
                before = recipe
                for name, values in axes.items():
                    at = values.index(getattr(recipe, name))
                    for value in values[max(at - 1, 0) : at + 2]:
                        other = recipe._replace(**{name: value})
                        least, recipe = min((least, recipe), (score(other, least), other))
            leaders[rank] = least, recipe
        return min(leaders)

    def _score(self, recipe, method, allowed, bound):
        """Misses beyond those allowed, and mean ms. None as soon as it cannot beat `bound`."""
        of_the_map = "levels", "scale", "level_step", "fast_threshold", "harris"
        settings = {name: getattr(recipe, name) for name in of_the_map}
        database = self._maps(Recipe(recipe.features * recipe.mapped, **settings))
        find = getattr(OrbRecipe(self._database, self._frame, recipe, database), method)
        order = range(len(self._queries))
        if method == "locate":  # The hardest first, so that a poor recipe soon shows itself.
            order = np.argsort(-self._misses, kind="stable")
        excess, total_ms = -allowed, 0.0
        for tried, index in enumerate(order, 1):
            start = time.process_time() - database.spent_s
            position = find(self._queries[index])
            total_ms += 1000 * (time.process_time() - database.spent_s - start)
            if position is None or math.dist(position, self._truths[index]) > PLACED_M:
                excess += 1
                self._misses[index] += 1
            is_slow = total_ms > bound[1] * min(len(order), _HOPELESS * (tried + _GRACE))
            if (max(excess, 0), is_slow) > (bound[0], False):
                return None
        return max(excess, 0), total_ms / len(order)


def _variants(recipes, method):
    """With fewer features, and in a sequence with fewer keyframes."""
    features, intervals = _AXES["features"], (5, 3, 1, 0) if method == "follow" else (0,)
    for recipe, steps, keyframes in itertools.product(recipes, (0, 1, 3), intervals):
        fewer = features[max(features.index(recipe.features) - steps, 0)]
        yield recipe._replace(features=fewer, keyframes=keyframes)


def tune(name, database, queries, frame, counts):
    """`counts` holds how many frames we place, by method."""
    sweep, winners = Sweep(database, queries, frame), []
    for method, count in counts.items():
        for share in 1, NEARLY:
            starts = _variants(reversed(winners), method) if winners else _GRID
            allowed = len(queries) - math.ceil(share * count)
            (excess, ms), recipe = sweep.best(method, allowed, starts)
            winners.append(recipe)
            print(f"{name}, {method}, {share:.0%} of our frames less {excess}, {ms:.1f} ms:")
            print(f"    Recipe({recipe}),", flush=True)


def main():
    limit_threads(1)
    tune_memory()
    for name in sys.argv[1:] or SETS:
        with tempfile.TemporaryDirectory() as folder:
            path, database, queries, frame = prepared(name, Path(folder))
            counts = {
                method: placed(list(map(ours(path, method), queries)), queries, frame)
                for method in ("locate", "follow")
            }
            tune(name, database, queries, frame, counts)


if __name__ == "__main__":
    main()
