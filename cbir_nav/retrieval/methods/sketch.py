"""Search by a painted sketch, a distorted copy or a line drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.scans import nearest, spread, squared_distances
from cbir_nav.retrieval.sketching import edges, layout, painting, whassupp

_COLOURS = [
    ("haar", "<i2", (3, 1 + whassupp.COEFFICIENTS)),
    ("palette", "<i2", (len(whassupp.PALETTE),)),
    ("layout", "i1", (3 * layout.GRID**2,)),
]
_PARTS = np.dtype([*_COLOURS, ("edges", "u1", (edges.GRID, edges.GRID, edges.CHANNELS))])
_BRIEF = np.dtype([*_COLOURS, ("edges", "u1", (edges.GRID**2 // 16 * edges.CHANNELS,))])
_COPY_FACTOR = 2  # Only a layout that fits closely then beats the pictures of a painting's subject.
_BATCH = 256


@dataclass(frozen=True)
class Drawn:
    """A query: its signatures, how to score it, and its pixels unless it is from the index."""

    parts: np.void
    scoring: str
    image: np.ndarray | None = None


class Sketch(Method):
    """A description is the bytes of the four signatures."""

    max_side = 384

    def describe(self, image: np.ndarray) -> np.ndarray:
        yiq = _square_yiq(image)
        parts = (
            whassupp.haar_signature(yiq),
            whassupp.palette_histogram(yiq),
            layout.colour_layout(yiq),
            edges.edge_signature(image),
        )
        return np.array([parts], _PARTS).view(np.uint8)

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        records = (description.view(_PARTS)[0] for description in descriptions)
        brief = ((r["haar"], r["palette"], r["layout"], edges.coarse(r["edges"])) for r in records)
        table = np.fromiter(brief, _BRIEF, len(descriptions))
        columns = {name: np.ascontiguousarray(table[name]) for name, *_ in _BRIEF.descr}
        return {**columns, "descriptions": descriptions}

    def query(self, image: np.ndarray) -> Drawn:
        scoring = self.settings.scoring
        if scoring == "auto":
            scoring = _scoring_for(image)
        return Drawn(self.describe(image).view(_PARTS)[0], scoring, image)

    def query_from(self, description: np.ndarray) -> Drawn:
        return Drawn(description.view(_PARTS)[0], self.settings.scoring)

    def refine(
        self, tables: Tables, liked: Sequence[Drawn], disliked: Sequence[Drawn], rows: np.ndarray
    ) -> np.ndarray:
        """Marked pictures are scored as the drawing is, so that their distances can be mixed."""
        liked, disliked = (
            [replace(query, scoring=liked[0].scoring) for query in group]
            for group in (liked, disliked)
        )
        return super().refine(tables, liked, disliked, rows)

    def distances(self, tables: Tables, query: Drawn, rows: np.ndarray) -> np.ndarray:
        if query.scoring == "edges":
            return self._by_edges(tables, query.parts["edges"], rows)
        palette = whassupp.palette_distances(tables["palette"], query.parts["palette"], rows)
        if query.scoring == "palette":
            return palette
        if query.scoring == "painting":
            found = self._as_painting(tables, query.parts, rows)
            if self.settings.scoring != "auto" or query.image is None:
                return found
            # Flat colours may also be a distorted copy of an indexed logo or cartoon.
            return np.minimum(found, _COPY_FACTOR * self._by_layout(tables, query, rows, palette))
        if query.scoring in ("layout", "auto"):
            return self._by_layout(tables, query, rows, palette)
        haar = whassupp.haar_distances(tables["haar"], query.parts["haar"], rows)
        if query.scoring == "wavelet":
            return haar
        return whassupp.combine(query.scoring, haar, palette, query.parts["palette"])

    def _by_edges(self, tables: Tables, drawn: np.ndarray, rows: np.ndarray) -> np.ndarray:
        rough = squared_distances(tables["edges"], edges.coarse(drawn).astype(np.float32), rows)
        kept = nearest(rough, self.shortlist_size(300))
        errors = [edges.elastic_distance(drawn, _stored_edges(tables, row)) for row in rows[kept]]
        return spread(np.array(errors), kept, len(rows))

    def _as_painting(self, tables: Tables, painted: np.void, rows: np.ndarray) -> np.ndarray:
        colours = painting.colour_distances(tables["layout"], painted["layout"], rows)
        kept = nearest(colours, self.shortlist_size(300))
        outlines = [
            painting.outline_distances(
                np.stack([_stored_edges(tables, row) for row in batch]), painted["edges"]
            )
            for batch in np.split(rows[kept], range(_BATCH, len(kept), _BATCH))
        ]
        return spread(colours[kept] + np.concatenate(outlines), kept, len(rows))

    def _by_layout(
        self, tables: Tables, query: Drawn, rows: np.ndarray, palette: np.ndarray
    ) -> np.ndarray:
        """Distortions are tried on pictures with the query's colours or its plain layout."""
        cells = query.parts["layout"].astype(np.float32)
        plain = squared_distances(tables["layout"], cells, rows)
        if query.image is None:
            return plain / (layout.GRID**2 * layout.variety(cells))
        size, kept = self.shortlist_size(550), np.arange(len(rows))
        if len(rows) > 2 * size:
            kept = np.union1d(nearest(palette, size), nearest(plain, size))
        errors = layout.LayoutQuery(query.image).distances(tables["layout"], rows[kept])
        return spread(errors, kept, len(rows))


def _scoring_for(image: np.ndarray) -> str:
    if edges.is_line_drawing(image):
        return "edges"
    return "painting" if painting.is_drawn(image) else "layout"


def _stored_edges(tables: Tables, row: int) -> np.ndarray:
    return tables["descriptions"][row].view(_PARTS)[0]["edges"]


def _square_yiq(image: np.ndarray) -> np.ndarray:
    size = (whassupp.SIDE, whassupp.SIDE)
    return whassupp.to_yiq(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
