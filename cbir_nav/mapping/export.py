"""A map in the forms that other programs read."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping import colmap
from cbir_nav.mapping.geojson import write_geojson
from cbir_nav.mapping.occupancy import export_map_server
from cbir_nav.outputs import Kind, writing, writing_folder
from cbir_nav.sources.positions.poses import PoseRow, write_poses
from cbir_nav.store.map import Map

_COLMAP_TABLES = "cameras", "images", "points3D", "rigs", "frames"
_PLY_HEADER = re.compile(
    rb"ply\n.*\ncomment metres .*\n(.*\n){4}property float sigma_m\nend_header\n"
)


def export_map(map_path: Path, form: str, out: Path) -> None:
    """Write the map at `out` in one of `FORMATS`."""
    if form.lower() not in FORMATS:
        raise CbirNavError(f"the format must be one of {', '.join(FORMATS)}: {form!r}")
    with Map(map_path) as opened:
        FORMATS[form.lower()](opened, out)


def _poses(opened: Map, out: Path) -> None:
    frame = opened.frame
    rows = [
        PoseRow(
            p.name, p.stamp, frame.to_geo_pose(p.map_from_camera) if frame else p.map_from_camera
        )
        for p in opened.pictures()
    ]
    write_poses(out, rows)


def _ply(opened: Map, out: Path) -> None:
    points = opened.points_of(range(1, opened.picture_count + 1))
    axes = "in the map's frame, with z up"
    if opened.frame:
        axes = "east, north and up from {} {} {}".format(*opened.frame.origin)
        axes += " above sea level" * opened.frame.sea_level
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment metres {axes}",
        f"element vertex {len(points)}",
        *(f"property float {name}" for name in ("x", "y", "z", "sigma_m")),
        "end_header\n",
    ]
    rows = np.column_stack([points.positions, points.sigmas[:, 1]]).astype("<f4")
    with writing(out, Kind("point cloud", _is_our_ply)) as scratch:
        scratch.write_bytes("\n".join(header).encode() + rows.tobytes())


def _is_our_ply(path: Path) -> bool:
    with path.open("rb") as file:
        return _PLY_HEADER.match(file.read(512)) is not None


def _colmap(opened: Map, out: Path) -> None:
    # A model in text counts too: a binary one beside it would hide it from COLMAP.
    names = [f"{table}.{form}" for table in _COLMAP_TABLES for form in ("bin", "txt")]
    with writing_folder(out, names, Kind("COLMAP export")) as scratch:
        _reconstruction(opened).write(scratch)


def _reconstruction(opened: Map) -> Any:
    """A pycolmap model. The map keeps no keypoints, so each observation is a projection."""
    pycolmap = colmap.library()
    model, lenses = pycolmap.Reconstruction(), dict[Camera, int]()
    tracks: dict[int, tuple[np.ndarray, list[Any]]] = {}
    for picture in opened.pictures():
        if picture.camera not in lenses:
            lenses[picture.camera] = len(lenses) + 1
            model.add_camera_with_trivial_rig(colmap.to_colmap(picture.camera, len(lenses)))
        points, camera_from_map = opened.points(picture.id), picture.map_from_camera.inverse()
        pixels = picture.camera.project(camera_from_map.apply(points.positions)) + 0.5
        image = pycolmap.Image(picture.name, pixels, lenses[picture.camera], picture.id)
        model.add_image_with_trivial_frame(image, colmap.to_rigid(camera_from_map))
        for index, (key, position) in enumerate(zip(points.keys, points.positions, strict=True)):
            element = pycolmap.TrackElement(picture.id, index)
            tracks.setdefault(key, (position, []))[1].append(element)
    for position, elements in tracks.values():
        model.add_point3D(position, pycolmap.Track(elements))
    return model


FORMATS: dict[str, Callable[[Map, Path], None]] = {
    "poses": _poses,
    "geojson": write_geojson,
    "ply": _ply,
    "colmap": _colmap,
    "map_server": export_map_server,
}
