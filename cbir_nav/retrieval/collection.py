"""What can be indexed: a folder of pictures, or a map."""

import os
from collections.abc import Mapping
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
from cbir_nav.store.index import Entry
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture
from cbir_nav.store.originals import best_copy

ANNOTATIONS = "annotations.csv"
LANDMARK_RANGE_M = 40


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
        return [self._entry(self._pictures[name]) for name in points]

    def _entry(self, picture: MapPicture) -> Entry:
        """Its landmarks are those near and within its view, nearest first."""
        ahead = picture.map_from_camera.inverse().apply(self._positions)
        ranges = np.linalg.norm(ahead, axis=1)
        seen = picture.camera.contains(picture.camera.project(ahead)) & (ranges < LANDMARK_RANGE_M)
        marks = [self._landmarks[number] for number in np.argsort(ranges) if seen[number]]
        frame = self._map.frame
        point = frame.to_geo(picture.map_from_camera.translation) if frame else None
        return Entry(
            picture.name,
            keywords=" ".join(dict.fromkeys(mark.kind for mark in marks)),
            notes=" ".join(mark.note for mark in marks if mark.note),
            latitude=point.latitude if point else None,
            longitude=point.longitude if point else None,
            landmarks=[mark.name for mark in marks],
        )


def stamp_of(path: Path) -> str:
    """A file's size and times, as text. It includes ctime, which copying cannot preserve."""
    try:
        status = path.stat()
    except OSError:  # Reading it will fail too, and say why.
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
