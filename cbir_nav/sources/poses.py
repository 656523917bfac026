"""The poses file: each picture's place on the Earth and the way that it looks."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.geometry.geodesy import GeoPose
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.tables import Row, read_table, write_table

_QUATERNION = ("qx", "qy", "qz", "qw")
_HEADER = ("image", "time", "latitude", "longitude", "altitude", *_QUATERNION)


@dataclass(frozen=True)
class PoseRow:
    """`time` is in Unix seconds."""

    image: str
    time: float | None
    pose: GeoPose


def read_poses(path: Path) -> list[PoseRow]:
    """The rows that have a position, in the file's order."""
    required = ("latitude", "longitude", *_QUATERNION)
    poses: list[PoseRow] = []
    seen: dict[str, PoseRow] = {}
    for row in read_table(Path(path), required, ("image", "time", "altitude")):
        if (point := row.point()) is None:
            continue
        pose = PoseRow(row.text("image"), row.time(), GeoPose(point, _rotation(row)))
        if not pose.image and pose.time is None:
            raise row.error("a pose needs an image or a time")
        first = seen.setdefault(pose.image, pose) if pose.image else pose
        if first is pose:
            poses.append(pose)
        elif _cells(first) != _cells(pose):
            raise row.error(f"{pose.image} already has another pose")
    return poses


def write_poses(path: Path, rows: Iterable[PoseRow]) -> None:
    """Write the file whole or not at all, to a tenth of a millimetre."""
    write_table(Path(path), _HEADER, map(_cells, rows))


def _cells(row: PoseRow) -> list[object]:
    latitude, longitude, altitude = map(float, row.pose.point)
    time = None if row.time is None else round(float(row.time), 6)
    height = round(altitude, 4) if np.isfinite(altitude) else None
    quaternion = Pose(row.pose.rotation).quaternion.round(9).tolist()
    return [row.image, time, round(latitude, 10), round(longitude, 10), height, *quaternion]


def _rotation(row: Row) -> np.ndarray:
    quaternion = np.array([row.number(name) for name in _QUATERNION], float)
    # Rounding moves the length a little. More than that, and these are some other numbers.
    if not (np.abs(quaternion).max() < 2 and abs(np.linalg.norm(quaternion) - 1) < 0.02):
        raise row.error(f"qx, qy, qz, qw must be a unit quaternion, not {quaternion.tolist()}")
    return Pose.from_quaternion(quaternion).rotation
