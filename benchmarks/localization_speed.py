"""Our speed against OpenCV's ORB recipe, tuned on each set to place as many frames as we do."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import print_table, side_by_side
from benchmarks.localization_peers import OrbRecipe, Recipe
from benchmarks.localization_sets import lengths, load, offsets
from cbir_nav.localization.localizer import Localizer
from cbir_nav.store.map import Map

PLACED_M = 0.25
NEARLY = 0.95
"""A second peer need place only this share of our frames, as the last few can cost it dearly."""

SETS = {
    "street-drive": lambda folder: (sets.FOURTHS, sets.BETWEEN),
    "street-corners": lambda folder: sets.halves("street-corners/images"),
    "castle": lambda folder: (sets.CASTLE, sets.CASTLE_QUERIES),
    "walks/oxford": lambda folder: sets.halves(sets.surveyed_oxford(folder)),
}
_CLOSE_M, _WRONG_M = 0.05, 1.0
_METHODS = {"locate": "From cold", "follow": "In sequence"}
_FEWEST_TIMED = 100  # Frames. A short set is gone through again.

# From `localization_sweep`: features, levels, scale, candidates, enough, level step, FAST's
# threshold, Harris's score, factor on the map's features and inlier threshold; then the flow's.
_WINNERS = {
    "street-drive": [
        Recipe(1400, 3, 0.5, 2, 40, 1.4, 45),
        Recipe(3000, 3, 0.5, 3, 40, 1.4, 30, False, 1, 5.0),
        Recipe(2000, 2, 0.5, 5, 15, 1.4, 45, True, 2, 5.0),
        Recipe(3000, 2, 0.5, 3, 25, 1.4, 45, False, 3, 5.0, keyframes=2, tracks=75),
        Recipe(1000, 1, 0.5, 8, 15, 1.4, 45, False, 2, 5.0, keyframes=3, window=9),
    ],
    "street-corners": [
        Recipe(4000, 2, 0.65, 5, 25, 1.4, 30, True, 3, 5.0),
        Recipe(3000, 2, 0.65, 5, 15, 1.4, 30, True, 3, 5.0),
        Recipe(4000, 3, 0.65, 8, 15, 1.4, 30, False, 2, 5.0, keyframes=1, tracks=75),
    ],
    "castle": [
        Recipe(1400, 1, 0.75, 8, 25, 1.2, 30),
        Recipe(1000, 1, 1.0, 8, 25, inlier_px=5.0),
        Recipe(1400, 1, 0.75, 8, 25, 1.2, 30, False, keyframes=10),
    ],
    "walks/oxford": [
        Recipe(3000, 3, 0.75, 12, 120, 1.4),
        Recipe(700, 3, 0.75, 30, 70, 1.4),
        Recipe(1000, 3, 0.75, 8, 70, 1.4, keyframes=1, window=9, kept=0.75),
    ],
}


def prepared(name, folder):
    """Our map's path, the mapped pictures, those to be placed, and the map's frame."""
    database, queries = SETS[name](folder)
    database.build(path := folder / "map", ground=False, paths=False)
    with Map(path) as built:
        return path, database.pictures, queries.pictures, built.frame


def placed(results, queries, frame):
    return int((lengths(offsets(results, queries, frame)) <= PLACED_M).sum())


def timed(method, path, peers, queries):
    """Results and times, by recipe and under None for us. A frame's time is a median of rounds."""
    rounds = []
    with Localizer(path) as localizer:
        for _ in range(max(3, _FEWEST_TIMED // len(queries)) | 1):
            localizer.reset()
            contenders = {None: lambda picture: getattr(localizer, method)(load(picture))}
            contenders |= {recipe: getattr(peer.anew(), method) for recipe, peer in peers.items()}
            results, times_ms = side_by_side(contenders, queries)
            rounds.append(times_ms)
    return results, {key: np.median([each[key] for each in rounds], axis=0) for key in results}


def compared(name, results, times_ms, queries, frame):
    """Rows for us, the fastest peer that places as many or else the most, and nearly as many."""
    counts = {key: placed(found, queries, frame) for key, found in results.items()}

    def fastest(wanted):
        peers = (recipe for recipe in results if recipe)
        return min(peers, key=lambda peer: (max(wanted - counts[peer], 0), times_ms[peer].mean()))

    for recipe in dict.fromkeys([None, fastest(counts[None]), fastest(NEARLY * counts[None])]):
        errors, ms = lengths(offsets(results[recipe], queries, frame)), times_ms[recipe]
        yield [
            "" if recipe else f"`{name}`",
            f"ORB: {recipe}" if recipe else "cbir_nav",
            f"{counts[recipe]} of {len(queries)}",
            int((errors <= _CLOSE_M).sum()),
            int((np.isfinite(errors) & (errors > _WRONG_M)).sum()),
            f"{100 * np.median(errors):.1f} cm",
            f"{np.median(ms):.1f} ({ms.mean():.1f})",
            f"{ms.mean() / times_ms[None].mean():.2f}" if recipe else "",
        ]


def main():
    tables = {method: [] for method in _METHODS}
    for name in SETS:
        with tempfile.TemporaryDirectory() as folder:
            path, database, queries, frame = prepared(name, Path(folder))
            peers = {recipe: OrbRecipe(database, frame, recipe) for recipe in _WINNERS[name]}
            for peer in peers.values():
                peer.database.complete()
            for method, rows in tables.items():
                fitting = {r: p for r, p in peers.items() if method == "follow" or not r.keyframes}
                rows += compared(name, *timed(method, path, fitting, queries), queries, frame)
    within = (f"Within {limit_m} m" for limit_m in (PLACED_M, _CLOSE_M))
    header = ["Set", "Method", *within, f"Over {_WRONG_M:g} m off", "Median"]
    for method, rows in tables.items():
        title = f"{_METHODS[method]}: processor time on one thread, decoding included"
        print_table(title, [*header, "ms, median (mean)", "Its mean over ours"], rows)
