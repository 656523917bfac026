"""What a map holds, and its points' form as bytes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

_SIGMA_STEP, _SIGMA_LEAST_M = 1.06, 1e-4  # One byte then spans 0.1 mm to 280 m.
_SIGMAS_M = _SIGMA_LEAST_M * _SIGMA_STEP ** np.arange(256)

LONGEST_LEG_M = 5000.0
"""Two points of a path that are further apart are a stray point or a gap, and no way to walk."""
FOUND_AGAIN = 255


@dataclass(frozen=True, eq=False)
class MapPicture:
    """A database picture. `camera` is for the original's size; `id` is 0 until it is stored."""

    name: str
    path: Path | None
    camera: Camera
    map_from_camera: Pose
    stamp: float | None = None
    submap: int = 0
    """Its submap. Matches relate the pictures within one; only GPS relates two."""
    point_count: int = 0
    id: int = 0
    walk: int = 0
    """Pictures of one walk were taken one after another, with one camera and no long pause."""


class PictureOutline(msgspec.Struct, gc=False):
    """As much of a `MapPicture` as a plan shows."""

    name: str
    map_from_camera: tuple[tuple[float, ...], tuple[float, ...]]
    """A quaternion x, y, z, w, and a translation."""
    point_count: int
    submap: int = msgspec.field(name="piece")
    path: str | None = None
    """As it is stored: relative to the map's folder."""
    stamp: float | None = None
    walk: int = 0


@dataclass(frozen=True)
class Submap:
    """A set of pictures that matches connect, and the errors of its placement."""

    earth_sigma_m: float
    """Its position error along each level axis. Infinite in a map that is not on the Earth."""
    misfit_m: float = 0.0
    """How far its pictures' poses are from where their own points put them, along each axis."""
    scale_sigma: float | None = None
    """The error of its lengths, as a share of them. Format 1 did not keep it."""
    heading_sigma_deg: float | None = None
    """The error of its north. Format 1 did not keep it, and a map off the Earth has none."""


@dataclass(frozen=True, eq=False)
class Sightings:
    """What later walks have found of a picture."""

    last_walk: int
    """The last that found it; or its own."""
    witness: int
    """A checksum of a picture by which that did, so that one recording does not count twice."""
    misses: np.ndarray
    """For each point (n,) uint8: how many walks found the picture without it, or `FOUND_AGAIN`."""


@dataclass(frozen=True, eq=False)
class WalkPath:
    """A line that someone walked or drew: points (n, 3) in the map's frame."""

    name: str
    points: np.ndarray
    aligned: bool
    """Whether it came from poses in this map rather than from latitudes and longitudes."""
    automatic: bool = False
    """Whether a build marked it and nobody has changed it, so that building anew loses nothing."""


@dataclass(frozen=True, eq=False)
class MapPoints:
    """Geo-tagged points, each with a descriptor from one picture.

    A point's confidence is its error ellipsoid: long along `axes`, the mean line of sight, and
    narrow across it. `sigmas` holds across and along, in metres.
    """

    positions: np.ndarray
    axes: np.ndarray
    sigmas: np.ndarray
    descriptors: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, which: Any) -> MapPoints:
        if isinstance(which, np.ndarray):  # `take` is several times as fast on rows.
            which = which.nonzero()[0] if which.dtype == bool else which
            return MapPoints(*(column.take(which, 0) for column in vars(self).values()))
        return MapPoints(*(column[which] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: list[MapPoints]) -> MapPoints:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def keys(self) -> np.ndarray:
        """A key (n,) that identifies a point across pictures: the bits of its x and y."""
        return self.positions[:, :2].astype(np.float32).view(np.uint64)[:, 0]

    def distinct(self) -> MapPoints:
        """The first entry of each point."""
        keys = self.keys
        order = keys.argsort()  # `np.unique` would sort stably, which is several times as slow.
        is_new = np.ones(len(keys), bool)
        is_new[1:] = keys[order[1:]] != keys[order[:-1]]
        return self[np.minimum.reduceat(order, is_new.nonzero()[0])]

    def to_bytes(self) -> bytes:
        rows = np.empty(len(self), _row_type(self.descriptors.shape[1]))
        rows["position"], rows["descriptor"] = self.positions, self.descriptors
        rows["axis"] = np.rint(127 * self.axes)
        steps = np.log(self.sigmas / _SIGMA_LEAST_M) / np.log(_SIGMA_STEP)
        rows["sigma"] = np.clip(np.rint(steps), 0, 255)
        return rows.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes, descriptor_bytes: int) -> MapPoints:
        rows = np.frombuffer(data, _row_type(descriptor_bytes))
        columns = rows["axis"] / 127, _SIGMAS_M[rows["sigma"]], rows["descriptor"].copy()
        return cls(rows["position"].astype(float), *columns)


def _row_type(descriptor_bytes: int) -> np.dtype:
    fixed = [("position", "<f4", 3), ("axis", "i1", 3), ("sigma", "u1", 2)]
    return np.dtype([*fixed, ("descriptor", "u1", descriptor_bytes)])
