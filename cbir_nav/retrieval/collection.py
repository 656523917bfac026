"""What can be indexed: a folder of pictures, or a map."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.retrieval.annotations import Annotations
from cbir_nav.retrieval.describing import digest_of
from cbir_nav.sources.images import MAX_PICTURE_BYTES
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.sources.text.documents import read_bytes
from cbir_nav.store.index import Entry, folded
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture
from cbir_nav.store.originals import best_copy

ANNOTATIONS = "annotations.csv"
LANDMARK_RANGE_M = 40
_FAR_MARGIN = 1.25


class Collection(Protocol):
    stamps: dict[str, str]
    """By name, in order: a text that changes whenever the picture may have."""
    header: dict[str, str]
    """What the index remembers of the collection."""

    def read(self, name: str) -> bytes:
        """The picture's file."""

    def entries(self, points: Mapping[str, GeoPoint | None]) -> list[Entry]:
        """What is known of these pictures, given the positions in their own tags."""


class Folder:
    """The pictures below a folder. Paths are remembered relative to `home`, the index's folder."""

    def __init__(self, folder: Path, home: Path, annotations: Path | None) -> None:
        if folder.is_file():
            raise CbirNavError(f"{folder} is not a folder")
        self._folder = folder
        self.stamps = {name: stamp_of(path) for name, path in find_pictures([folder])}
        self.header = {"folder": os.path.relpath(folder.resolve(), home)}
        if annotations:
            self.header["annotations"] = os.path.relpath(annotations.resolve(), home)
        elif (folder / ANNOTATIONS).exists():
            annotations = folder / ANNOTATIONS
        self._annotations = Annotations(annotations) if annotations else None

    def read(self, name: str) -> bytes:
        if name.encode(errors="replace").decode() != name:
            raise CbirNavError("its name is not valid UTF-8")
        return read_bytes(self._folder / name, MAX_PICTURE_BYTES)

    def entries(self, points: Mapping[str, GeoPoint | None]) -> list[Entry]:
        entries = [
            Entry(name, name.rpartition("/")[0], "", "", *(point[:2] if point else (None, None)))
            for name, point in points.items()
        ]
        return self._annotations.apply(entries, self._folder) if self._annotations else entries


class MapPictures:
    """A map's pictures, with the positions and landmarks that it knows."""

    def __init__(self, opened: Map, stamp: str) -> None:
        self._map = opened
        self._pictures = {picture.name: picture for picture in opened.pictures()}
        self._landmarks = opened.landmarks()
        self._positions = np.reshape([mark.position for mark in self._landmarks], (-1, 3))
        self.stamps = {n: digest_of(opened.thumbnail(p.id)) for n, p in self._pictures.items()}
        self.header = {"map": stamp, "path": str(opened.path.resolve())}

    def read(self, name: str) -> bytes:
        return best_copy(self._map, self._pictures[name])

    def entries(self, points: Mapping[str, GeoPoint | None]) -> list[Entry]:
        """A picture has the landmarks in its view that are near, or about as near as they come."""
        pictures = [self._pictures[name] for name in points]
        least = np.full(len(self._landmarks), np.inf)
        for picture in pictures:
            least = np.minimum(least, self._ranges_in_view(picture))
        reach = np.maximum(LANDMARK_RANGE_M, _FAR_MARGIN * least)
        return [self._entry(picture, reach) for picture in pictures]

    def _ranges_in_view(self, picture: MapPicture) -> np.ndarray:
        """Metres to each landmark; infinity for one that is out of view."""
        ahead = picture.map_from_camera.inverse().apply(self._positions)
        in_view = picture.camera.contains(picture.camera.project(ahead))
        return np.where(in_view, np.linalg.norm(ahead, axis=1), np.inf)

    def _entry(self, picture: MapPicture, reach_m: np.ndarray) -> Entry:
        ranges = self._ranges_in_view(picture)
        seen = ranges < reach_m
        marks = [self._landmarks[number] for number in np.argsort(ranges) if seen[number]]
        frame = self._map.frame
        point = frame.to_geo(picture.map_from_camera.translation) if frame else None
        return Entry(
            picture.name,
            keywords=" ".join(dict.fromkeys(mark.kind for mark in marks)),
            notes="; ".join(f"{mark.name}: {mark.note}" for mark in marks if mark.note),
            latitude=point.latitude if point else None,
            longitude=point.longitude if point else None,
            landmarks=[mark.name for mark in marks],
        )


def landmark_ranges(opened: Map, keywords: str, entries: Iterable[Entry]) -> np.ndarray:
    """Metres from each picture to the nearest of its landmarks that best fit the keywords."""
    words = re.findall(r"\w+", folded(keywords))
    marks = opened.landmarks()
    texts = [folded(f"{mark.name} {mark.kind} {mark.note}") for mark in marks]
    fits = [sum(word in text for word in words) for text in texts]
    most = max(fits, default=0)
    named = {m.name: m.position for m, fit in zip(marks, fits, strict=True) if fit == most > 0}
    positions = {p.name: p.map_from_camera.translation for p in opened.pictures()} if named else {}

    def range_m(entry: Entry) -> float:
        seen = named.keys() & entry.landmarks if entry.name in positions else ()
        return min((math.dist(named[n], positions[entry.name]) for n in seen), default=math.inf)

    return np.array([range_m(entry) for entry in entries])


def stamp_of(path: Path) -> str:
    """A file's size and times, as text. It includes ctime, which copying cannot preserve."""
    try:
        status = path.stat()
    except OSError:  # Reading it will fail too, and say why.
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
