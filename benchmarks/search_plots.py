"""The search benchmark's plots."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from cbir_nav.files import atomic_path


def draw(folder, corel, queries, walks, curves):
    figure = Figure((12, 3.8), layout="constrained")
    classes, places, buildings = figure.subplots(1, 3)
    for name, collection in corel.items():
        precision = np.mean([precision_by_recall(collection, query) for query in queries], axis=0)
        classes.plot(np.arange(1, len(precision) + 1) / len(precision), precision, label=name)
    classes.set(title="Corel", xlabel="Recall", ylabel="Precision")
    for name, (distances, right) in walks.items():
        found = np.cumsum(right[np.argsort(distances)])
        places.plot(found / len(found), found / np.arange(1, len(found) + 1), label=name)
    places.set(title="Campus walk, by a threshold on distance", xlabel="Recall", ylabel="Precision")
    for name, curve in curves.items():
        sizes = [str(size or "all") for size in reversed(curve)]
        buildings.plot(sizes, list(reversed(curve.values())), "o-", label=name)
    buildings.set(title="Buildings", xlabel="Keypoints of the query", ylabel="First result right")
    for axes in figure.axes:
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
    with (
        atomic_path(folder / "search.svg") as scratch,
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
    ):
        figure.savefig(scratch, metadata={"Date": None, "Creator": None})


def precision_by_recall(collection, query):
    """The precision at each picture of the query's class, down the whole ranking."""
    order = collection.best(collection.from_own(query, accuracy="exact"), {query}, None)
    ranks = 1 + np.flatnonzero(collection.labels[order] == collection.labels[query])
    return np.arange(1, len(ranks) + 1) / ranks
