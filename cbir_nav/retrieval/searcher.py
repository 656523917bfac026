"""Searching an index, or a map as it is."""

from __future__ import annotations

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, distances_m
from cbir_nav.retrieval.collection import landmark_ranges
from cbir_nav.retrieval.describing import DECODED_SIDE, THUMBNAIL_SIDE, digest_of, make_thumbnail
from cbir_nav.retrieval.indexing import index_of_map
from cbir_nav.retrieval.methods import Method, make_method
from cbir_nav.retrieval.query import Answer, Hit, Query
from cbir_nav.retrieval.scans import best
from cbir_nav.retrieval.settings import DEFAULT_METHOD, METHODS, SearchSettings
from cbir_nav.retrieval.sketching.painting import is_drawn
from cbir_nav.sources.images import MAX_PICTURE_BYTES, decode_image, shrink
from cbir_nav.sources.text.documents import read_bytes
from cbir_nav.store.index import Index
from cbir_nav.store.map import Map, is_map
from cbir_nav.store.originals import best_copy

_DEFAULTS = SearchSettings()
_LEAST_METRES_A_DEGREE = 110_500


class Searcher:
    """Answers queries from one file, and follows it when it is replaced. One thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_map = path, is_map(path)
        if self.is_map:
            Map(path).close()  # A damaged one is refused now.
        else:
            self._index = Index(path)

    @functools.cached_property
    def _index(self) -> Index:
        """A map's is made when it is first needed: that takes long, and editing does without."""
        return Index(index_of_map(self.path, None))

    def __enter__(self) -> Searcher:
        return self

    def __exit__(self, *error: object) -> None:
        if "_index" in vars(self):
            self._index.close()

    @property
    def count(self) -> int:
        return self._index.count

    @property
    def methods(self) -> list[str]:
        """Those that can be asked for, the default first."""
        held = METHODS if self.is_map else self._index.versions
        return sorted(held, key=lambda name: name != DEFAULT_METHOD)

    def search(self, query: Query, settings: SearchSettings = _DEFAULTS) -> Answer:
        """The best pictures that pass the filters; with no picture to compare, the first ones."""
        compares = query.image is not None or bool(query.liked)
        name = settings.method or self._method_for(query)
        self.refresh(name if compares else None)
        rows, metres = self._filter(query)
        if not compares:
            order = np.argsort(self._remoteness(query, rows, metres), kind="stable")[: settings.top]
            return Answer([self._hit(row, None, metres) for row in rows[order]])
        method = self._method(name, settings)
        if not len(rows):
            return Answer([], method.identifies, method=name)
        tables = self._index.tables(name)
        liked, disliked = self._examples(name, method, query)
        if len(liked) + len(disliked) > 1:
            distances = method.refine(tables, liked, disliked, rows)
        else:
            distances = method.distances(tables, liked[0], rows)
        ranked = best(distances, settings.top)
        hits = [self._hit(rows[i], float(distances[i]), metres) for i in ranked]
        shown = method.identify(tables, liked[0], rows)
        building = None if shown is None else self._index.entry(shown)
        return Answer(hits, method.identifies, building, name)

    def refresh(self, method: str | None = None) -> None:
        """Take in what has been written since. A map's pictures are described for `method`."""
        if self.is_map:
            index_of_map(self.path, method)
        if self._index.was_replaced():
            earlier, self._index = self._index, Index(self._index.path)
            earlier.close()

    def thumbnail(self, name: str) -> bytes:
        """The small JPEG that the index holds of a picture."""
        self.refresh()
        return self._index.thumbnail(self._index.row_of(name))

    def preview(self, name: str) -> bytes:
        """A small JPEG with nothing blanked while the original is at hand; else the thumbnail."""
        if self.is_map or self._index.header.get("anonymized"):
            with suppress(CbirNavError):
                image = decode_image(self.original(name), max_side=THUMBNAIL_SIDE)
                return make_thumbnail(image, anonymize=False)
        return self.thumbnail(name)

    def original(self, name: str) -> bytes:
        """The very file that was indexed, or if it is gone or changed, the small copy."""
        if self.is_map:  # Not through its index, which would first describe any new pictures.
            with Map(self.path) as opened:
                picture = opened.picture_named(name)
                if picture.name != name:
                    raise CbirNavError(f"{self.path} has no pictures named {name}")
                return best_copy(opened, picture)
        self.refresh()
        row = self._index.row_of(name)
        try:
            content = read_bytes(self._folder() / name, MAX_PICTURE_BYTES)
        except CbirNavError:
            return self._index.thumbnail(row)
        return content if digest_of(content) == self._index.digest(row) else self.thumbnail(name)

    def name_of(self, given: str) -> str:
        """The name of an indexed picture, given that or the path of its file."""
        if not Path(given).is_file():
            return given
        if self.is_map:
            with Map(self.path) as opened:
                return opened.picture_named(given).name
        file, folder = Path(given).resolve(), self._folder().resolve()
        return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else given

    def _folder(self) -> Path:
        return self.path.resolve().parent / self._index.header["folder"]

    def _method_for(self, query: Query) -> str:
        """The default, unless that is made for photographs and the picture is drawn."""
        if not self.is_map:
            self.refresh()
        has_choice = DEFAULT_METHOD in self.methods and "sketch" in self.methods
        if has_choice and query.image is not None and is_drawn(query.image):
            return "sketch"
        return self.methods[0]

    def _method(self, name: str, settings: SearchSettings) -> Method:
        method = make_method(name, settings)
        if name not in self._index.versions:
            raise CbirNavError(
                f"{self.path} has no {name}, only {', '.join(self.methods)}: "
                f"run cbir-nav index again with --method {name}"
            )
        if self._index.versions[name] != method.version:
            raise CbirNavError(
                f"{self.path} has another version of {name}: run cbir-nav index again"
            )
        return method

    def _examples(self, name: str, method: Method, query: Query) -> tuple[list[Any], list[Any]]:
        """What is liked, with the query's own picture first, and what is disliked."""
        descriptions = self._index.descriptions(name)
        liked, disliked = (
            [method.query_from(descriptions[self._index.row_of(x)]) for x in dict.fromkeys(marked)]
            for marked in (query.liked, query.disliked)
        )
        if query.image is not None:
            image = shrink(query.image, DECODED_SIDE)  # In the same steps as an indexed picture.
            liked.insert(0, method.query(shrink(image, method.max_side)))
        return liked, disliked

    def _filter(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """The rows that may be given, and how far each picture is from the query's position."""
        allowed, metres = np.ones(self.count, bool), np.full(self.count, np.nan)
        allowed[[self._index.row_of(name) for name in query.disliked]] = False
        if query.keywords.strip():
            allowed &= np.isin(np.arange(self.count), self._index.rows_with(query.keywords))
        if query.near:
            if self.is_map:
                with Map(self.path) as opened:
                    opened.earth_frame("a search by position")
            metres = self._ranges(query.near, query.radius_m)
            allowed &= metres <= query.radius_m
        return np.flatnonzero(allowed), metres

    def _remoteness(self, query: Query, rows: np.ndarray, metres: np.ndarray) -> np.ndarray:
        """Metres from the query's position, or else from a landmark that it names; or NaN."""
        if query.near or not (self.is_map and query.keywords.strip()):
            return metres[rows]
        with Map(self.path) as opened:
            return landmark_ranges(opened, query.keywords, map(self._index.entry, rows))

    def _ranges(self, near: GeoPoint, radius_m: float) -> np.ndarray:
        """Metres to each picture; NaN for one with no position, or too far north or south."""
        known, metres = self._index.rows, np.full(self.count, np.nan)
        reach_deg = radius_m / _LEAST_METRES_A_DEGREE
        rows = np.flatnonzero(np.abs(known["latitude"] - near.latitude) <= reach_deg)
        metres[rows] = distances_m(near, known["latitude"][rows], known["longitude"][rows])
        return metres

    def _hit(self, row: int, distance: float | None, metres: np.ndarray) -> Hit:
        return Hit(
            self._index.entry(row), distance, None if np.isnan(metres[row]) else float(metres[row])
        )
