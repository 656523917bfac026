"""The mapped area as a grid for Nav2's map_server: footway, what is barred, and unknown.

Of a map that holds no ground, it is the walls and the space before them.
"""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial import KDTree

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.surface import Surface
from cbir_nav.mapping.summary import some_of, without_ground
from cbir_nav.outputs import Kind, check_output, writing
from cbir_nav.store.ground_tiles import SURFACE_BITS, blank_tile
from cbir_nav.store.map import Map

OCCUPIED, UNKNOWN, FREE = 0, 205, 254
"""The greys that map_saver writes."""

_FINEST_CELL_M = 0.1
_MOST_CELLS = 50e6
_REACH_M, _GROUND_REACH_M = 15.0, 20.0
# The ground's height is not in the map, but what is level with the camera or a little above it
# is neither the ground nor overhead.
_ABOVE_CAMERA_M = (0.0, 0.7)
_SURE_M = 0.2
_STOOD_M = 0.3
_COMPANY, _COMPANY_M = 3, 0.4

_log = logging.getLogger("cbir_nav")


def export_map_server(opened: Map, out: Path) -> None:
    """Write the YAML file `out`, and beside it the picture that it names, ending in .pgm."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise CbirNavError(f"a map_server map is a YAML file: {out} must end in .yaml")
    picture = out.with_suffix(".pgm")
    text_kind = Kind("map_server export", _is_our_description)
    picture_kind = Kind(text_kind.name, lambda old: _is_our_description(out) and _is_our_grid(old))
    check_output(out, text_kind)
    check_output(picture, picture_kind)
    if bare := without_ground(opened):
        _log.warning("The map has no ground near %s, so the grid is unknown there", some_of(bare))
    grid, origin, cell_m = _occupancy(opened)
    with writing(out, text_kind) as text_path, writing(picture, picture_kind) as picture_path:
        picture_path.write_bytes(cv2.imencode(".pgm", grid[::-1])[1])
        text_path.write_text(_description(picture.name, cell_m, origin.tolist()), encoding="utf-8")


def _description(picture: str, cell_m: float, origin: list[float]) -> str:
    description = {
        "image": picture,
        "mode": "trinary",
        "resolution": cell_m,
        "origin": [*origin, 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,  # map_saver's 0.25 would read its own grey as free.
    }
    return yaml.safe_dump(description, sort_keys=False)


def _is_our_description(path: Path) -> bool:
    """Whether a YAML file is exactly as `_description` writes it. map_saver's layout differs."""
    with path.open("rb") as file, suppress(yaml.YAMLError, LookupError, TypeError, ValueError):
        old = yaml.safe_load(text := file.read(1024).decode())
        picture = path.with_suffix(".pgm").name
        return text == _description(picture, old["resolution"], old["origin"][:2])
    return False


def _is_our_grid(path: Path) -> bool:
    """Whether a PGM has our header and greys. A picture editor adds a comment, or other greys."""
    header = re.match(rb"P5\n\d+ \d+\n255\n", content := path.read_bytes())
    greys = bytes([OCCUPIED, UNKNOWN, FREE])
    return header is not None and not content[header.end() :].translate(None, greys)


def _occupancy(opened: Map) -> tuple[np.ndarray, np.ndarray, float]:
    """The grid with its first row southmost, its south-west corner, and the side of a cell."""
    cameras = {picture.id: picture.map_from_camera.translation for picture in opened.pictures()}
    places = np.array(list(cameras.values()))[:, :2]
    has_ground = bool(opened.ground_keys())
    margin_m = (_GROUND_REACH_M if has_ground else _REACH_M) + 1
    origin = np.floor(places.min(0) - margin_m)
    extent = places.max(0) + margin_m - origin
    cell_m = max(_FINEST_CELL_M, math.ceil(100 * math.sqrt(extent.prod() / _MOST_CELLS)) / 100)
    grid = np.full(np.ceil(extent / cell_m).astype(int)[::-1], UNKNOWN, np.uint8)

    def cells(points: np.ndarray) -> np.ndarray:
        return ((points[..., :2] - origin) / cell_m).astype(np.int32)

    if has_ground:
        for ground, grey in _ground(opened):
            at = cells(ground[((ground >= origin) & (ground < origin + extent)).all(1)])[:, ::-1]
            grid[tuple(at.T)] = np.where(grid[tuple(at.T)] == OCCUPIED, OCCUPIED, grey)
        return grid, origin, cell_m
    views = [_walls_seen(opened, number, camera) for number, camera in cameras.items()]
    walls = [cells(seen) for seen in _without_strays(views)]
    for camera, seen in zip(cameras.values(), walls, strict=True):
        sight_lines = np.stack([np.broadcast_to(cells(camera), seen.shape), seen], 1)
        cv2.polylines(grid, list(sight_lines), False, FREE, thickness=2)
    for seen in walls:
        grid[seen[:, 1], seen[:, 0]] = OCCUPIED
    # Last, since where a camera stood there is no wall, whatever was parked there at other times.
    for camera in cameras.values():
        cv2.circle(grid, cells(camera).tolist(), round(_STOOD_M / cell_m), FREE, cv2.FILLED)
    return grid, origin, cell_m


def _ground(opened: Map) -> Iterator[tuple[np.ndarray, int]]:
    """The centres (n, 2) of cells of ground, with their grey. A crosswalk is barred like a road."""
    for submap, key in opened.ground_keys():
        surfaces = opened.ground_tile(submap, key) & SURFACE_BITS
        free = np.isin(surfaces, (Surface.FOOTWAY, Surface.TERRAIN))
        for mask, grey in (free, FREE), (~free & (surfaces != Surface.UNSEEN), OCCUPIED):
            yield blank_tile(key).centres(np.argwhere(mask)[:, ::-1]), grey


def _walls_seen(opened: Map, picture_id: int, camera: np.ndarray) -> np.ndarray:
    points = opened.points_of([picture_id])
    offsets = points.positions - camera
    level = (offsets[:, 2] >= _ABOVE_CAMERA_M[0]) & (offsets[:, 2] <= _ABOVE_CAMERA_M[1])
    near = np.linalg.norm(offsets[:, :2], axis=1) <= _REACH_M
    return points.positions[level & near & (points.sigmas[:, 1] <= _SURE_M)]


def _without_strays(views: list[np.ndarray]) -> list[np.ndarray]:
    """Drop isolated points, which are mismatches, from each picture's points (n, 3)."""
    tree = KDTree(np.unique(np.concatenate(views), axis=0))
    return [seen[tree.query(seen, [_COMPANY])[0][:, 0] <= _COMPANY_M] for seen in views]
