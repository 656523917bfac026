"""Place recognition by global descriptors: candidates without GPS, and coarse results."""

from __future__ import annotations

import functools
import logging
import threading

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features import place
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.views import ordinary_views
from cbir_nav.localization.candidates import VIEW_RANGE_M, Area
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.store.map import Map

DESCRIPTOR_BYTES = place.EMBEDDING_SIZE + place.ROWS * place.COLUMNS * place.CELL_SIZE // 8

_SHORTLIST = 40
_CHUNK = 2048
# Two streets of one suburb can look as alike as one street by day and by night, so a place must
# also stand well out from the rest of the map.
_SAME_PLACE, _AS_ALIKE, _UNMISTAKABLE = 0.47, 0.12, 0.3
_WIDEST_M = 40.0

_loading = threading.Lock()


def _embedder() -> place.PlaceEmbedder | None:
    """The network, or None where it cannot be had: geometry works without it."""
    with _loading:  # Or each of a build's threads would download it.
        return _load()


@functools.cache
def _load() -> place.PlaceEmbedder | None:
    try:
        return place.PlaceEmbedder(threads=1)
    except CbirNavError as error:
        logging.getLogger("cbir_nav").warning(
            "Places are not recognised by their appearance: %s", error
        )
        return None


def global_descriptors_of(grey: np.ndarray, camera: Camera) -> np.ndarray:
    """Global descriptors (views, `DESCRIPTOR_BYTES`) uint8: an embedding, then the grid's signs."""
    if (network := _embedder()) is None:
        return np.empty((0, DESCRIPTOR_BYTES), np.uint8)
    described = np.array([network.describe(view) for view, _, _ in ordinary_views(grey, camera)])
    embeddings, grids = np.hsplit(described, [place.EMBEDDING_SIZE])
    return np.hstack([embeddings.view(np.uint8), np.packbits(grids > 0, axis=1)])


class PlaceRecognizer:
    """Ranks the pictures of one map by their global descriptors' distance from a frame's."""

    def __init__(self, map_: Map) -> None:
        self._map = map_
        self.ranking = functools.lru_cache(1)(self._rank)

    def candidates(self, view: QueryImage) -> list[int]:
        """Ids of pictures round the best-ranked places. Empty with no descriptors or network."""
        spots = [self._position(picture) for picture in self.ranking(view)[0][: _SHORTLIST // 2]]
        return list({near for at in spots for near in self._map.ids_near(at, VIEW_RANGE_M, 4)})

    def place(self, view: QueryImage) -> Area | None:
        """A circle that holds every mapped place that the frame could be, if that is small."""
        pictures, distances = self.ranking(view)
        stands_out = len(pictures) and np.ptp(distances) >= _AS_ALIKE
        if not len(pictures) or distances[0] > (_SAME_PLACE if stands_out else _UNMISTAKABLE):
            return None
        spots = np.array(list(map(self._position, pictures[distances < distances[0] + _AS_ALIKE])))
        radius_m = float(np.linalg.norm(spots - spots[0], axis=1).max()) + VIEW_RANGE_M
        return Area(spots[0], radius_m) if radius_m <= _WIDEST_M else None

    def _position(self, picture_id: int) -> np.ndarray:
        return self._map.picture(int(picture_id)).map_from_camera.translation

    @functools.cached_property
    def _embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        """Picture ids (n,) and int8 embeddings (n, `EMBEDDING_SIZE`), read at first use."""
        owners, rows = [], bytearray()
        for picture_id, descriptors in self._map.all_global_descriptors():
            for start in range(0, len(descriptors), DESCRIPTOR_BYTES):
                owners.append(picture_id)
                rows += descriptors[start : start + place.EMBEDDING_SIZE]
        return np.array(owners), np.frombuffer(rows, np.int8).reshape(-1, place.EMBEDDING_SIZE)

    def _rank(self, view: QueryImage) -> tuple[np.ndarray, np.ndarray]:
        """The shortlist's picture ids (k,) and descriptor distances (k,), nearest first."""
        owners, embeddings = self._embeddings
        if not len(owners) or (network := _embedder()) is None:
            return np.empty(0, int), np.empty(0)
        seen = network.describe(ordinary_views(view.grey, view.camera)[0][0])
        chunks = np.split(embeddings, range(_CHUNK, len(owners), _CHUNK))
        scores = np.concatenate([chunk @ place.embedding_of(seen) for chunk in chunks])
        pictures = np.unique(owners[np.argsort(-scores)[:_SHORTLIST]])
        distances = np.array([place.place_distances(seen, self._known(p)).min() for p in pictures])
        order = np.argsort(distances)
        return pictures[order], distances[order]

    def _known(self, picture_id: int) -> np.ndarray:
        descriptors = np.frombuffer(
            self._map.global_descriptors(int(picture_id)), np.uint8
        ).reshape(-1, DESCRIPTOR_BYTES)
        embeddings, signs = np.hsplit(descriptors, [place.EMBEDDING_SIZE])
        return np.hstack([embeddings.view(np.int8), 2 * np.unpackbits(signs, 1).view(np.int8) - 1])
