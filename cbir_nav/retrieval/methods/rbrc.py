"""Silhouette search: a shortlist by RBRC's descriptor, outline alignment, then diffusion.

Each figure is seen twice, as it is and with its cracks closed, and the two distances multiply.
No labels are used.
"""

from collections.abc import Sequence

import numpy as np

from cbir_nav.features.alignment import align
from cbir_nav.features.silhouettes import with_cracks_closed
from cbir_nav.retrieval.methods import diffusion
from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.methods.outlines import VIEW, figure_in, records, signals_of, view_of
from cbir_nav.retrieval.scans import nearest, spread, squared_distances

MAX_LINKED = 20_000
"""Linking compares every pair's descriptors, so a larger collection is not re-ranked."""
_SHORTLIST, _LINK_SHORTLIST = 200, 64
_NAMES = ("plain", "closed")
_VIEWS = np.dtype([(name, VIEW) for name in _NAMES])


class Rbrc(Method):
    max_side = 1024

    def describe(self, image: np.ndarray) -> np.ndarray:
        figure = figure_in(image)
        views = view_of(figure), view_of(with_cracks_closed(figure))
        return np.array([views], _VIEWS).view(np.int8)

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        both = ([d.view(_VIEWS)[0][v]["descriptor"] for v in _NAMES] for d in descriptions)
        vectors = np.fromiter(both, (np.int8, (2, *VIEW["descriptor"].shape)), len(descriptions))
        tables = {v: np.ascontiguousarray(vectors[:, i]) for i, v in enumerate(_NAMES)}
        if diffusion.MIN_PICTURES <= len(descriptions) <= MAX_LINKED:
            tables |= _links({**tables, "descriptions": list(descriptions)})
        return {**tables, "descriptions": descriptions}

    def distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        distances = self.direct_distances(tables, query, rows)
        if "links" not in tables:
            return distances
        closest = nearest(distances, diffusion.SEEDS)
        support = diffusion.diffuse(tables, rows[closest])[rows]
        # The links lead to figures that the shortlist missed.
        led_to = nearest(-support, _LINK_SHORTLIST)
        if len(missed := led_to[np.isinf(distances[led_to])]):
            distances[missed] = _aligned(tables, query, rows[missed])
        return distances / (support + diffusion.FLOOR)

    def direct_distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The distances before re-ranking, each of which depends on its two figures alone."""
        kept = nearest(_rough(tables, query, rows), self.shortlist_size(_SHORTLIST))
        return spread(_aligned(tables, query, rows[kept]), kept, len(rows))


def _rough(tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    own = query.view(_VIEWS)[0]
    plain, closed = (
        squared_distances(tables[v], own[v]["descriptor"].astype(np.float32), rows) for v in _NAMES
    )
    return plain * closed


def _aligned(tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    own, costs = query.view(_VIEWS)[0], []
    for batch in np.split(rows, range(_SHORTLIST, len(rows), _SHORTLIST)):
        others = records(tables, batch, _VIEWS)
        plain, closed = (align(signals_of(own[v]), signals_of(others[v]))[0] for v in _NAMES)
        costs.append(np.sqrt(plain * closed))
    return np.concatenate(costs)


def _links(tables: Tables) -> dict[str, np.ndarray]:
    rows = np.arange(len(tables["descriptions"]))
    near, gaps = [], []
    for row, description in enumerate(tables["descriptions"]):
        kept = nearest(_rough(tables, description, rows), _LINK_SHORTLIST)
        near.append(kept)
        gaps.append(np.where(kept == row, np.inf, _aligned(tables, description, kept)))
    return diffusion.link(np.array(near), np.array(gaps))
