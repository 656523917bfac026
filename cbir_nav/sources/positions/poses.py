"""The poses file: each picture's place, on the Earth or in a map, and the way that it looks."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, overload

import numpy as np

from cbir_nav.geometry.geodesy import GeoPose
from cbir_nav.geometry.pose import Pose
from cbir_nav.outputs import Kind
from cbir_nav.sources.positions.gps_table import is_sea_level
from cbir_nav.sources.text.tables import Row, read_table, write_table

POSES_FILE = Kind("poses file")

_QUATERNION = ("qx", "qy", "qz", "qw")
_ON_EARTH, _IN_MAP = ("latitude", "longitude", "altitude"), ("x", "y", "z")


@dataclass(frozen=True)
class PoseRow[AnyPose: GeoPose | Pose]:
    """`time` is in Unix seconds. A `Pose` is `map_from_camera`, in a map that has no GPS."""

    image: str
    time: float | None
    pose: AnyPose


@overload
def read_poses(path: Path, *, local: Literal[False] = False) -> Sequence[PoseRow[GeoPose]]: ...
@overload
def read_poses(path: Path, *, local: bool) -> Sequence[PoseRow[GeoPose | Pose]]: ...
def read_poses(path: Path, *, local: bool = False) -> Sequence[PoseRow[GeoPose | Pose]]:
    """The rows that have a position, in the file's order.

    With `local`, a file that has x, y, z in metres in place of latitudes is read too, as `Pose`s.
    """
    poses: list[PoseRow[GeoPose | Pose]] = []
    seen: dict[str, PoseRow[GeoPose | Pose]] = {}
    required = _QUATERNION if local else (*_ON_EARTH[:2], *_QUATERNION)
    optional = ("image", "time", *_ON_EARTH, *(_IN_MAP if local else ()))
    for row in read_table(Path(path), required, optional):
        if (placed := _pose(row)) is None:
            continue
        if poses and type(placed) is not type(poses[0].pose):
            raise row.error("some rows have a latitude and others only x, y, z")
        pose = PoseRow(row.text("image"), row.time(), placed)
        if not pose.image and pose.time is None:
            raise row.error("a pose needs an image or a time")
        first = seen.setdefault(pose.image, pose) if pose.image else pose
        if first is pose:
            poses.append(pose)
        elif _cells(first) != _cells(pose):
            raise row.error(f"{pose.image} already has another pose")
    return poses


def write_poses(path: Path, rows: Iterable[PoseRow[GeoPose | Pose]]) -> None:
    """Write the file whole or not at all, to a tenth of a millimetre. All rows are of one kind."""
    rest = iter(rows)
    first = list(itertools.islice(rest, 1))
    position, pose = _ON_EARTH, first[0].pose if first else None
    if isinstance(pose, Pose):
        position = _IN_MAP
    elif pose and pose.sea_level:
        position = *_ON_EARTH[:2], "elevation"
    header = "image", "time", *position, *_QUATERNION
    write_table(Path(path), header, map(_cells, itertools.chain(first, rest)), POSES_FILE)


def _pose(row: Row) -> GeoPose | Pose | None:
    if (point := row.point()) is not None:
        return GeoPose.at(point, _rotation(row), is_sea_level(row))
    position = [row.metres(axis) for axis in _IN_MAP]
    if position == [None] * 3:
        return None
    if None in position:
        raise row.error("a position needs all of x, y and z")
    return Pose(_rotation(row), np.array(position, float))


def _cells(row: PoseRow[GeoPose | Pose]) -> list[object]:
    time = None if row.time is None else round(float(row.time), 6)
    if isinstance(row.pose, Pose):
        position = row.pose.translation.round(4).tolist()
    else:
        latitude, longitude, altitude = map(float, row.pose.place)
        height = round(altitude, 4) if np.isfinite(altitude) else None
        position = [round(latitude, 10), round(longitude, 10), height]
    return [row.image, time, *position, *Pose(row.pose.rotation).quaternion.round(9).tolist()]


def _rotation(row: Row) -> np.ndarray:
    quaternion = np.array([row.number(name) for name in _QUATERNION], float)
    # Rounding moves the length a little. More than that, and these are some other numbers.
    if not (np.abs(quaternion).max() < 2 and abs(np.linalg.norm(quaternion) - 1) < 0.02):
        raise row.error(f"qx, qy, qz, qw must be a unit quaternion, not {quaternion.tolist()}")
    return Pose.from_quaternion(quaternion).rotation
