"""A learned description of places: a shortlist by embedding, put in order by layout."""

import functools
from collections.abc import Sequence

import numpy as np

from cbir_nav.features.place import EMBEDDING_SIZE, PlaceEmbedder, place_distances
from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.scans import nearest, spread, squared_distances

_BATCH = 256

_embedder = functools.cache(PlaceEmbedder)


class Place(Method):
    max_side = 448

    def describe(self, image: np.ndarray) -> np.ndarray:
        return _embedder().describe(image)

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        heads = (description[:EMBEDDING_SIZE] for description in descriptions)
        embeddings = np.fromiter(heads, (np.int8, EMBEDDING_SIZE), len(descriptions))
        return {"embeddings": embeddings, "descriptions": descriptions}

    def distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        embedding = query[:EMBEDDING_SIZE].astype(np.float32)
        rough = squared_distances(tables["embeddings"], embedding, rows)
        kept = nearest(rough, self.shortlist_size(200))
        fine = [
            place_distances(query, np.stack([tables["descriptions"][row] for row in batch]))
            for batch in np.split(rows[kept], range(_BATCH, len(kept), _BATCH))
        ]
        return spread(np.concatenate(fine), kept, len(rows))
