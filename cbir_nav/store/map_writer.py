"""Writing a map. Every change is made to a scratch file, which then replaces the map whole."""

from __future__ import annotations

import copy
import dataclasses
import fcntl
import functools
import math
import os
import shutil
import sqlite3
import struct
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path, remove_orphans
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import SurfaceGrid
from cbir_nav.outputs import Kind, writing
from cbir_nav.store import ground_tiles
from cbir_nav.store.checksums import camera_from, pack, unpack, with_checksum
from cbir_nav.store.map import FORMAT, Map, is_map
from cbir_nav.store.map_records import MapPicture, MapPoints, Sightings, Submap, WalkPath
from cbir_nav.store.surroundings import Landmark, NameInUseError, checked_name, name_key

_PLACES = ("landmark", "path")
_UPGRADE = f"""
{FORMAT.pragmas}
CREATE TABLE IF NOT EXISTS ground (
    x INTEGER, y INTEGER, piece INTEGER, cells BLOB NOT NULL, PRIMARY KEY (x, y, piece)
);
CREATE TABLE IF NOT EXISTS sightings (id INTEGER PRIMARY KEY, counts BLOB NOT NULL);
"""
_SCHEMA = f"""
PRAGMA page_size = 1024;
{_UPGRADE}
CREATE TABLE header (record BLOB NOT NULL);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, record BLOB NOT NULL);
CREATE TABLE points (id INTEGER PRIMARY KEY, rows BLOB NOT NULL);
CREATE TABLE thumbnails (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE looks (id INTEGER PRIMARY KEY, rows BLOB NOT NULL);
CREATE VIRTUAL TABLE places USING rtree (id, x0, x1, y0, y1);
CREATE TABLE landmarks (name TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE paths (name TEXT PRIMARY KEY, record BLOB NOT NULL);
"""


class MapBusyError(CbirNavError):
    """Another writer has the map. Nothing was changed, and it may be tried again."""


class MapWriter:
    """Adds to the map that `create_map` or `edit_map` has opened."""

    def __init__(self, database: sqlite3.Connection, header: dict[str, Any], folder: Path) -> None:
        self._database, self._header, self._folder = database, header, folder
        header.setdefault("ties", [])

    def add_picture(
        self,
        picture: MapPicture,
        points: MapPoints,
        thumbnail: bytes,
        global_descriptors: bytes = b"",
        *,
        replacing: int = 0,
        tie_sigma_m: float = 0.0,
    ) -> None:
        """`replacing` is the id of a stored picture that is to go, with all that belongs to it."""
        run, number = self._database.execute, replacing
        if replacing:
            for table in "pictures", "points", "places", "thumbnails", "looks", "sightings":
                run(f"DELETE FROM {table} WHERE id = ?", (number,))
            self._header["ties"] = [tie for tie in self._header["ties"] if tie[0] != number]
        else:
            number = self._header["picture_count"] = self._header["picture_count"] + 1
        if tie_sigma_m:
            self._header["ties"].append((number, round(tie_sigma_m, 2)))
        self._put(dataclasses.replace(picture, id=number), points, "INSERT")
        run("INSERT INTO thumbnails VALUES (?, ?)", (number, with_checksum(thumbnail)))
        if global_descriptors:
            run("INSERT INTO looks VALUES (?, ?)", (number, with_checksum(global_descriptors)))

    def set_thumbnail(self, picture_id: int, thumbnail: bytes) -> None:
        """Replace a stored picture's JPEG, leaving no trace of the old one in the file."""
        self._database.execute("PRAGMA secure_delete = ON")
        query = "UPDATE thumbnails SET jpeg = ? WHERE id = ?"
        self._database.execute(query, (with_checksum(thumbnail), picture_id))

    def move_picture(self, picture: MapPicture, map_from_camera: Pose, points: MapPoints) -> None:
        """Give a stored picture another pose and points. This changes the map's `frame_id`."""
        self._put(dataclasses.replace(picture, map_from_camera=map_from_camera), points, "REPLACE")
        self._header["frame_id"] = uuid.uuid4().hex

    def set_sightings(self, picture: MapPicture, points: MapPoints, sightings: Sightings) -> None:
        """Keep only those `points` of a stored picture, with what has been found of them."""
        self._put(picture, points, "REPLACE")
        head = struct.pack("<II", sightings.last_walk, sightings.witness)
        counts = with_checksum(head + sightings.misses.tobytes())
        self._database.execute("REPLACE INTO sightings VALUES (?, ?)", (picture.id, counts))

    def _put(self, picture: MapPicture, points: MapPoints, verb: str) -> None:
        header, run, number = self._header, self._database.execute, picture.id
        # Relative, so that a map moves with its pictures and does not name its maker's home.
        path = picture.path and Path(os.path.relpath(picture.path.resolve(), self._folder))
        record = vars(picture) | {"path": path, "point_count": len(points)}
        record["piece"] = record.pop("submap")
        x, y = picture.map_from_camera.translation[:2].tolist()
        run(f"{verb} INTO pictures VALUES (?, ?, ?)", (number, picture.name, pack(record)))
        run(f"{verb} INTO points VALUES (?, ?)", (number, with_checksum(points.to_bytes())))
        run(f"{verb} INTO places VALUES (?, ?, ?, ?, ?)", (number, x, x, y, y))
        corners = np.array([*header["bounds"], (x, y)])
        header["bounds"] = [corners.min(0), corners.max(0)]
        header["descriptor_bytes"] = points.descriptors.shape[1]

    @property
    def on_earth(self) -> bool:
        return self._header["origin"] is not None

    def reserve_walks(self, count: int) -> int:
        """Take that many numbers for walks, and give the first. Format 1's pictures all have 0."""
        first = self._header.get("walk_count", 1)
        self._header["walk_count"] = first + count
        return first

    @property
    def submap_count(self) -> int:
        return len(self._header["pieces"])

    def add_submap(self, submap: Submap) -> int:
        """Begin a submap, and give its number."""
        self._header["pieces"].append(submap)
        return self.submap_count - 1

    def set_submap(self, number: int, submap: Submap) -> None:
        self._header["pieces"][number] = submap

    def scale_sigma(self, submap: int) -> float:
        """The error of its lengths, as a share of them. Infinite if the map did not keep it."""
        sigma = unpack(pack(self._header["pieces"][submap])).get("scale_sigma")
        return math.inf if sigma is None else sigma

    def add_lens(self, stated: Camera, found: Camera) -> None:
        """Remember what a stated lens turned out to be, unless the map knows already."""
        lenses = self._header["lenses"]
        if all(camera_from(known) != stated for known, _ in lenses):
            lenses.append(unpack(pack([stated, found])))

    def set_ground(self, grid: SurfaceGrid, submap: int = 0) -> None:
        """Store the seen cells of a grid in the map's frame, in place of what was there."""
        far_corner = grid.centres(np.array(grid.cells.shape[::-1]))
        for key in ground_tiles.keys_between(np.array(grid.origin), far_corner):
            cells = grid.onto(ground_tiles.blank_tile(key), Pose())
            self.set_ground_tile(submap, key, np.where(cells, cells, self.ground_tile(submap, key)))

    def ground_tile(self, submap: int, key: ground_tiles.Key) -> np.ndarray:
        """A tile's cells as they now stand: all unseen if it is not stored."""
        query = "SELECT cells FROM ground WHERE x = ? AND y = ? AND piece = ?"
        for (stored,) in self._database.execute(query, (*key, submap)):
            try:
                return ground_tiles.tile_from_bytes(submap, key, stored)
            except ValueError as error:
                raise sqlite3.DatabaseError(f"it is damaged ({error})") from error
        return ground_tiles.blank_tile(key).cells

    def set_ground_tile(self, submap: int, key: ground_tiles.Key, cells: np.ndarray) -> None:
        run, place = self._database.execute, (*key, submap)
        run("DELETE FROM ground WHERE x = ? AND y = ? AND piece = ?", place)
        if cells.any():
            stored = ground_tiles.tile_to_bytes(submap, key, cells)
            run("INSERT INTO ground VALUES (?, ?, ?, ?)", (*place, stored))

    def set_landmark(self, landmark: Landmark, *, replace: bool = False) -> None:
        """Add the landmark. One of the same name is an error, unless it is to be replaced."""
        self._set_place("landmark", landmark.name, landmark, replace)

    def set_path(self, path: WalkPath, *, replace: bool = False) -> None:
        """Add the path. One of the same name is an error, unless it is to be replaced."""
        self._set_place("path", path.name, path, replace)

    def remove(self, name: str) -> None:
        """Take out the landmark of that name, or else the path."""
        self._take_place(name)

    def discard(self, place: Landmark | WalkPath) -> None:
        """Take out that very landmark or path, and not its namesake of the other sort."""
        self._delete("landmark" if isinstance(place, Landmark) else "path", place.name)

    def rename(self, name: str, new_name: str, *, replace: bool = False) -> None:
        """Rename the landmark of that name, or else the path."""
        what, record = self._take_place(name)
        new_name = checked_name(new_name, what)
        renamed = unpack(record) | {"name": new_name}
        renamed.pop("automatic", None)
        self._set_place(what, new_name, renamed, replace)

    def _set_place(self, what: str, name: str, place: object, replace: bool) -> None:
        taken = name if self._record(what, name) else self._spellings.get((what, name_key(name)))
        if taken is not None:
            if not replace:
                raise NameInUseError(
                    f"the map already has a {what} named {taken}: "
                    "choose another name, or give --replace"
                )
            self._delete(what, taken)
        self._database.execute(f"INSERT INTO {what}s VALUES (?, ?)", (name, pack(place)))
        self._spellings[what, name_key(name)] = name

    def _take_place(self, name: str) -> tuple[str, bytes]:
        """Delete it, and give what it was and its record. The exact spelling comes first."""
        spelt = [(what, self._spellings.get((what, name_key(name)), name)) for what in _PLACES]
        for what, stored in [*((what, name) for what in _PLACES), *spelt]:
            if record := self._record(what, stored):
                self._delete(what, stored)
                return what, record
        raise CbirNavError(f"the map has no landmark or path named {name}")

    def _record(self, what: str, name: str) -> bytes | None:
        query = f"SELECT record FROM {what}s WHERE name = ?"
        return next((record for (record,) in self._database.execute(query, (name,))), None)

    def _delete(self, what: str, name: str) -> None:
        self._spellings.pop((what, name_key(name)), None)
        self._database.execute(f"DELETE FROM {what}s WHERE name = ?", (name,))

    @functools.cached_property
    def _spellings(self) -> dict[tuple[str, str], str]:
        """The stored names, by "landmark" or "path" and their `name_key`."""
        return {
            (what, name_key(name)): name
            for what in _PLACES
            for (name,) in self._database.execute(f"SELECT name FROM {what}s")
        }


def _is_untagged_map(path: Path) -> bool:
    """Whether it is a map. Raises for one with landmarks or paths, which a build would lose."""
    if not is_map(path):
        return False
    with Map(path) as earlier:
        if earlier.landmarks() or not all(path.automatic for path in earlier.paths()):
            raise CbirNavError(
                f"{path} holds tagged landmarks or paths, which a new build would lose: "
                "use `map add`, choose another name, or delete it"
            )
    return True


NEW_MAP = Kind("map", _is_untagged_map, editable=False)


@contextmanager
def create_map(path: Path, frame: LocalFrame | None, features: str) -> Iterator[MapWriter]:
    """Write a new map, which appears at `path` when the block ends. No frame: not on the Earth."""
    header: dict[str, Any] = {"origin": frame and frame.origin, "frame_id": uuid.uuid4().hex}
    header["sea_level"] = bool(frame and frame.sea_level)
    header |= {"features": features, "picture_count": 0, "pieces": [], "bounds": [], "lenses": []}
    with writing(path, NEW_MAP) as scratch, _writing(scratch, header, path, _SCHEMA) as writer:
        yield writer


@contextmanager
def edit_map(path: Path) -> Iterator[tuple[Map, MapWriter]]:
    """The map as it is, and a writer whose changes take effect together when the block ends."""
    with Map(path) as current, current.path.open("rb") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            busy = current.was_replaced()
        except BlockingIOError:
            busy = True
        if busy:
            raise MapBusyError(f"another command is changing {path}: try again when it has ended")
        with atomic_path(current.path) as scratch:
            shutil.copyfile(path, scratch)
            header = copy.deepcopy(current.header)
            with _writing(scratch, header, current.path, _UPGRADE) as writer:
                yield current, writer
            shutil.copymode(path, scratch)


@contextmanager
def _writing(scratch: Path, header: dict[str, Any], path: Path, schema: str) -> Iterator[MapWriter]:
    remove_orphans(path)
    try:
        with closing(sqlite3.connect(scratch)) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {schema}")
            yield MapWriter(database, header, scratch.parent)
            database.execute("DELETE FROM header")
            database.execute("INSERT INTO header VALUES (?)", (pack(header),))
            database.commit()
    except sqlite3.Error as error:
        raise CbirNavError(f"cannot write {path}: {error}") from error
