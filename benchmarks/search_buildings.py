"""Which building is this? The search benchmark's part on uSee's signatures."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.search_sets import indexed, read_set
from cbir_nav.features.signature import signature_order
from cbir_nav.retrieval.methods.building import Signature
from cbir_nav.sources.images import shrink

SIZES = (None, 200, 100, 50, 20)


def report():
    """Returns the collection, and each selection's share of right answers by size."""
    (known,) = indexed("buildings/database", "building")
    images, labels = read_set("buildings/queries")
    method, rng, stranger = known.method(), np.random.default_rng(0), labels == "none"
    queries = [method.query(shrink(image, method.max_side)) for image in images]
    strongest = [query.keypoints for query in queries]
    for query in queries:
        known.distances(query)  # Matched once: a keypoint's matches are the same in any selection.
    orders = {
        "uSee": [signature_order(keypoints[:, :128]) for keypoints in strongest],
        "Random": [rng.permutation(len(keypoints)) for keypoints in strongest],
        "Strongest first": [np.arange(len(keypoints)) for keypoints in strongest],
    }

    def answers(ordered, size):
        """The first result's building, and the one that is named, for each query."""
        for whole, order in zip(queries, ordered, strict=True):
            kept = order[:size]
            query = Signature(whole.keypoints[kept], [(a[kept], b[kept]) for a, b in whole.matches])
            shown = method.identify(known.tables, query, known.rows)
            first = known.labels[known.distances(query).argmin()]
            yield first, "none" if shown is None else known.labels[shown]

    rows, curves = [], {name: {} for name in orders}
    for size in SIZES:
        found = {name: np.array([*answers(ordered, size)]) for name, ordered in orders.items()}
        for name in orders:
            curves[name][size] = np.mean((found[name][:, 0] == labels)[~stranger])
        # With no size stated, a search leaves the keypoints in their own order.
        named = found["uSee" if size else "Strongest first"][:, 1]
        rows.append(
            [
                size or f"All (median {np.median([len(k) for k in strongest]):.0f})",
                *(f"{curve[size]:.0%}" for curve in curves.values()),
                f"{np.sum((named == labels)[~stranger])} of {np.sum(~stranger)}",
                np.sum(((named != labels) & (named != "none"))[~stranger]),
                f"{np.sum(named[stranger] == 'none')} of {np.sum(stranger)}",
            ]
        )
    header = ["Query's keypoints", *orders, "Named", "Misnamed", "Other places refused"]
    print_table("Buildings: the first result is right, and what uSee names", header, rows)
    print("\nThe thresholds for naming were chosen with these same queries in view.")
    return known, curves
