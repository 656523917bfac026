"""Reading a map: one SQLite file, of which only what is near is ever in memory."""

from __future__ import annotations

import functools
import math
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.geometry.lines import parts_near
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import SurfaceGrid
from cbir_nav.store import ground_tiles
from cbir_nav.store.checksums import camera_from, checked, unpack
from cbir_nav.store.database import Database, Format
from cbir_nav.store.ground_tiles import CELL_M, SURFACE_BITS, TILE_CELLS, Key
from cbir_nav.store.map_records import (
    MapPicture,
    MapPoints,
    PictureOutline,
    Sightings,
    Submap,
    WalkPath,
)
from cbir_nav.store.surroundings import LOOSE_M, Landmark

FORMAT = Format("map", b"CBNM", version=5)

_KEPT_PICTURES = 400
_AHEAD_M, _AHEAD_PICTURES = 30.0, 40
_WIDEST_GROUND_M = 2000.0
_MARKED_STEP_M = 0.5
_CELL_M, _FARTHEST_M = 20.0, 2e7  # The pictures round the last few cells are remembered.


def is_map(path: Path) -> bool:
    return FORMAT.fits(Path(path))


class Map(Database):
    """An open map. Its frame is east-north-up from `frame.origin`, in metres.

    A map that was built with no GPS is upright and to scale, but not on the Earth: its `frame` is
    None. `frame_id` is the same for as long as a position in the map means the same place.
    """

    def __init__(self, path: Path | str) -> None:
        super().__init__(path, FORMAT)
        self._folder = self.path.resolve().parent
        self.picture = functools.lru_cache(4 * _KEPT_PICTURES)(self._picture)
        self.points = functools.lru_cache(_KEPT_PICTURES)(self._points)
        self._places = functools.lru_cache(16)(self._places_round)

    def _read_header(self) -> None:
        self.header: dict[str, Any] = self._one("SELECT record FROM header", (), unpack)
        origin = self.header["origin"]
        sea_level = bool(self.header.get("sea_level"))  # Format 1 does not say.
        self.frame = LocalFrame(GeoPoint(*origin), sea_level=sea_level) if origin else None
        self.frame_id: str = self.header.get("frame_id", str(origin))  # Format 1 has none.
        if self.version < 5 and self.header["features"] == "fast":
            self.header["features"] = "teblid"  # Which that name meant then.
        self.features: str = self.header["features"]
        self.picture_count: int = self.header["picture_count"]
        self.submaps = [Submap(**submap) for submap in self.header["pieces"]]
        self.earth_sigma_m = max(submap.earth_sigma_m for submap in self.submaps)
        self.bounds = np.array(self.header["bounds"])
        self.lenses: dict[Camera, Camera] = {
            camera_from(stated): camera_from(found) for stated, found in self.header["lenses"]
        }
        self.ties: dict[int, float] = dict(self.header.get("ties", ()))  # From format 4.
        """By id: how far, in metres, pictures may be off against other walks beside them."""

    def earth_frame(self, purpose: str) -> LocalFrame:
        """`frame`, for a `purpose` that needs latitudes and longitudes, such as "GeoJSON"."""
        if self.frame is None:
            raise CbirNavError(
                f"{self.path} was built with no GPS, so it has no latitude and longitude, "
                f"which {purpose} needs"
            )
        return self.frame

    def check(self) -> None:
        """Raise unless every record is whole. Otherwise damage is found when it is read."""
        if (verdict := self._one("PRAGMA integrity_check(1)", (), str)) != "ok":
            raise self._damaged(verdict)
        for picture_id in range(1, self.picture_count + 1):
            self.picture(picture_id), self.points(picture_id), self.thumbnail(picture_id)
            self.sightings(picture_id)
        self.landmarks(), self.paths(), sum(1 for _ in self.all_global_descriptors())
        for submap, key in self.ground_keys():
            self.ground_tile(submap, key)

    def ids_near(self, xy: ArrayLike, radius_m: float, limit: int = -1) -> list[int]:
        """The pictures taken within a radius, nearest first. Ids run from 1 to `picture_count`."""
        x, y = np.asarray(xy, float)[:2].tolist()
        if not (math.isfinite(x + y) and radius_m >= 0):
            return []
        cells = math.ceil(min(radius_m, _FARTHEST_M) / _CELL_M)
        ids, places = self._places(x // _CELL_M, y // _CELL_M, cells)
        ranges_m = np.abs(places - complex(x, y))
        near = (ranges_m <= radius_m).nonzero()[0]
        order = ranges_m[near].argsort(kind="stable")
        return list(ids[near[order if limit < 0 else order[:limit]]].tolist())

    def pictures(self) -> list[MapPicture]:
        return self._all("SELECT id, record FROM pictures ORDER BY id", (), self._to_picture)

    def outlines(self) -> list[PictureOutline]:
        """Of every picture, in a fraction of the time that `pictures` takes."""
        decode = msgspec.json.Decoder(PictureOutline).decode
        query = "SELECT record FROM pictures ORDER BY id"
        return self._all(query, (), lambda stored: decode(checked(stored)))

    def picture_named(self, name: str) -> MapPicture:
        """The picture of that name, or the only one whose name ends so, or that was that file."""
        query = """
            SELECT id FROM pictures WHERE name = :n OR substr(name, -length(:n) - 1) = '/' || :n"""
        last_part = {"n": Path(name).name or name}
        like = [self.picture(number) for number in self._all(query, last_part, int)]
        found = (
            [picture for picture in like if picture.name == name]
            or [picture for picture in like if picture.name.endswith(f"/{name}")]
            or [p for p in like if p.path and p.path.resolve() == Path(name).resolve()]
        )
        if len(found) != 1:
            raise CbirNavError(f"{self.path} has {len(found) or 'no'} pictures named {name}")
        return found[0]

    def lens_for(self, camera: Camera) -> Camera:
        """The lens that the map solved for this stated one, or else the camera unchanged."""
        for stated, found in self.lenses.items():
            same = np.allclose(stated.resized(*camera.size).matrix, camera.matrix, rtol=2e-3)
            if same and np.array_equal(stated.coefficients, camera.coefficients):
                return found.resized(*camera.size)
        return camera

    def thumbnail(self, picture_id: int) -> bytes:
        """A small JPEG of the picture."""
        return self._one("SELECT jpeg FROM thumbnails WHERE id = ?", (picture_id,), checked)

    def global_descriptors(self, picture_id: int) -> bytes:
        """The global descriptors of a picture that `all_global_descriptors` lists."""
        return self._one("SELECT rows FROM looks WHERE id = ?", (picture_id,), checked)

    def all_global_descriptors(self) -> Iterator[tuple[int, bytes]]:
        """The id and the global descriptors of each picture that has any."""
        query = "SELECT id, rows FROM looks WHERE id > ? AND id <= ?"
        for start in range(0, self.picture_count, 1000):
            yield from self._all(query, (start, start + 1000), lambda n, rows: (n, checked(rows)))

    def sightings(self, picture_id: int) -> Sightings:
        def decode(stored: bytes) -> Sightings:
            walk, witness = struct.unpack("<II", (data := checked(stored))[:8])
            return Sightings(walk, witness, np.frombuffer(data[8:], np.uint8))

        query, picture = "SELECT counts FROM sightings WHERE id = ?", self.picture(picture_id)
        found = self._all(query, (picture_id,), decode) if self.version >= 4 else []
        return (
            found[0] if found else Sightings(picture.walk, 0, np.zeros(picture.point_count, "u1"))
        )

    def tie_sigma_m(self, map_from_camera: Pose, submap: int) -> float:
        """Of the nearest picture that faces the way of a camera, and so will have placed it."""
        near = (
            self.ids_near(map_from_camera.translation, _AHEAD_M, _AHEAD_PICTURES)
            if self.ties
            else ()
        )
        for picture in map(self.picture, near):
            faces_so = picture.map_from_camera.rotation[:, 2] @ map_from_camera.rotation[:, 2] > 0.5
            if picture.submap == submap and (faces_so or picture.camera.lens == "equirectangular"):
                return self.ties.get(picture.id, 0.0)
        return 0.0

    def loose_pictures(self) -> list[MapPicture]:
        """Those that are tied to the walks beside them too loosely for fine corrections."""
        return [self.picture(number) for number, sigma_m in self.ties.items() if sigma_m > LOOSE_M]

    def load_near(self, xy: ArrayLike) -> None:
        """Read what a camera there will soon need. What was used longest ago is forgotten."""
        for picture_id in self.ids_near(xy, _AHEAD_M, _AHEAD_PICTURES):
            self.picture(picture_id), self.points(picture_id)

    def points_of(self, picture_ids: Iterable[int]) -> MapPoints:
        """What those pictures see, each point once, with the first one's descriptor."""
        if parts := list(map(self.points, picture_ids)):
            return MapPoints.join(parts).distinct()
        return MapPoints.from_bytes(b"", self.header["descriptor_bytes"])

    def points_near(self, xy: ArrayLike, radius_m: float) -> np.ndarray:
        """The positions (n, 3) of the points within a radius that nearby pictures see."""
        positions = self.points_of(self.ids_near(xy, radius_m + 20, _KEPT_PICTURES // 2)).positions
        return positions[np.linalg.norm(positions[:, :2] - np.asarray(xy)[:2], axis=1) <= radius_m]

    def landmarks(self) -> list[Landmark]:
        records = self._all("SELECT record FROM landmarks ORDER BY name", (), unpack)
        return [Landmark(**{**r, "position": np.array(r["position"])}) for r in records]

    def paths(self) -> list[WalkPath]:
        records = self._all("SELECT record FROM paths ORDER BY name", (), unpack)
        return [WalkPath(**{**r, "points": np.array(r["points"])}) for r in records]

    def ground(self, centre: np.ndarray, half_m: float) -> SurfaceGrid:
        """The ground in a square about `centre[:2]`, which is moved to the nearest cell's corner.

        It is unseen where the map has none. Where submaps disagree, the more cautious one holds.
        A path that someone marked as walked along a road is a lane of footway, until removed.
        """
        if not (np.isfinite(centre[:2]).all() and 0 < 2 * half_m <= _WIDEST_GROUND_M):
            raise CbirNavError(
                f"ground is read in squares of up to {_WIDEST_GROUND_M:g} m about a finite point"
            )
        from cbir_nav.store.ground_teaching import WIDEST_ROAD_M, Trail  # SciPy is slow to load.

        half = math.ceil(round(half_m / CELL_M, 6))
        corner = round(centre[0] / CELL_M) - half, round(centre[1] / CELL_M) - half
        # Whether a path goes along a road or across it shows only some way further on.
        marked = self._marked_near(centre, math.sqrt(2) * half_m + WIDEST_ROAD_M + 1)
        reach = half + round((WIDEST_ROAD_M + 10) / CELL_M) * bool(marked)
        box = [
            (start + half + step) // TILE_CELLS for start in corner for step in (-reach, reach - 1)
        ]
        tiles: dict[Key, np.ndarray] = {}
        for submap, key in self._ground_keys("WHERE x BETWEEN ? AND ? AND y BETWEEN ? AND ?", box):
            cells = self.ground_tile(submap, key) & SURFACE_BITS
            tiles[key] = ground_tiles.more_cautious(tiles[key], cells) if key in tiles else cells
        for line in marked if tiles else ():
            Trail(line, tiles).teach_lane()
        ground = ground_tiles.mosaic(tiles, corner, (2 * half, 2 * half))
        return replace(ground, cells=ground.cells & SURFACE_BITS)

    def ground_keys(self) -> list[tuple[int, Key]]:
        """The submap and the key of every tile of ground."""
        return self._ground_keys("", [])

    def ground_tile(self, submap: int, key: Key) -> np.ndarray:
        """The cells of a tile that `ground_keys` lists, as `ground_tiles` describes them."""
        query = "SELECT cells FROM ground WHERE x = ? AND y = ? AND piece = ?"
        decode = functools.partial(ground_tiles.tile_from_bytes, submap, key)
        return self._one(query, (*key, submap), decode)

    def _marked_near(self, centre: np.ndarray, reach_m: float) -> list[np.ndarray]:
        marked = (path.points for path in self.paths() if path.aligned and not path.automatic)
        return [
            part for line in marked for part in parts_near(line, centre, reach_m, _MARKED_STEP_M)
        ]

    def _ground_keys(self, where: str, arguments: list[int]) -> list[tuple[int, Key]]:
        if self.version < 3:
            return []
        query = f"SELECT piece, x, y FROM ground {where}"
        return self._all(query, arguments, lambda submap, x, y: (submap, (x, y)))

    def _places_round(self, column: float, row: float, cells: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the pictures within so many cells of one, and their x + iy."""
        box = [_CELL_M * (at + step) for at in (column, row) for step in (-cells, cells + 1)]
        query = "SELECT id, x0, y0 FROM places WHERE x1 >= ? AND x0 <= ? AND y1 >= ? AND y0 <= ?"
        ids, x, y = np.array(self._all(query, box, lambda *row: row), float).reshape(-1, 3).T
        return ids.astype(int), x + 1j * y

    def _picture(self, picture_id: int) -> MapPicture:
        query = "SELECT id, record FROM pictures WHERE id = ?"
        return self._one(query, (picture_id,), self._to_picture)

    def _points(self, picture_id: int) -> MapPoints:
        def decode(stored: bytes) -> MapPoints:
            return MapPoints.from_bytes(checked(stored), self.header["descriptor_bytes"])

        return self._one("SELECT rows FROM points WHERE id = ?", (picture_id,), decode)

    def _to_picture(self, picture_id: int, stored: bytes) -> MapPicture:
        fields = unpack(stored)
        fields["path"] = fields["path"] and Path(os.path.normpath(self._folder / fields["path"]))
        fields["camera"] = camera_from(fields["camera"])
        fields["map_from_camera"] = Pose.from_quaternion(*fields["map_from_camera"])
        fields["submap"] = fields.pop("piece")
        return MapPicture(**{**fields, "id": picture_id})

    def _all[T](self, query: str, arguments: Any, decode: Callable[..., T]) -> list[T]:
        with self._reading() as connection:
            return [decode(*row) for row in connection.execute(query, arguments).fetchall()]

    def _one[T](self, query: str, arguments: tuple[Any, ...], decode: Callable[..., T]) -> T:
        found = self._all(query, arguments, decode)
        if not found:
            raise self._damaged("a record is missing")
        return found[0]
