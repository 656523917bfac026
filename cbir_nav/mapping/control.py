"""Ground control points: surveyed spots, marked in pictures, that fix a map on the Earth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.mapping.priors import NO_ALTITUDE_M
from cbir_nav.mapping.reconstruction import Model
from cbir_nav.mapping.similarity import Tie
from cbir_nav.mapping.triangulation import Lines, intersect
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.pictures import Picture
from cbir_nav.sources.tables import read_table

_SIGMA_M = 0.05
_MARK_PX = 2.0


@dataclass
class _Spot:
    position: np.ndarray
    sigmas: np.ndarray
    marks: dict[int, np.ndarray] = field(default_factory=dict)
    """By picture, as shares of its width and height."""


class Control:
    """A CSV of `image, x, y, latitude, longitude, altitude, accuracy_m`: one row a mark."""

    def __init__(self, path: Path | None, pictures: Sequence[Picture], frame: LocalFrame) -> None:
        self._path, self._spots = path, dict[tuple[float, float], _Spot]()
        self.used: set[tuple[float, float]] = set()
        if path is None:
            return
        required = ("image", "x", "y", "latitude", "longitude")
        rows = list(read_table(path, required, ("altitude", "accuracy_m")))
        names = list({row.text("image") for row in rows})
        matched = RowNames(names).match([(picture.name, picture.path) for picture in pictures])
        named = {names[number]: i for i, number in enumerate(matched) if number is not None}
        for row in rows:
            index, point = named.get(row.text("image")), row.point()
            camera = None if index is None else pictures[index].camera
            if index is None or camera is None:
                raise row.error(f"{row.text('image')} is not the name of just one usable picture")
            pixel = np.array([row.number("x"), row.number("y")], float)
            if point is None or not camera.contains(pixel):
                raise row.error("a mark needs a position, and an x and y inside the picture")
            sigmas = np.full(3, abs(row.metres("accuracy_m") or _SIGMA_M))
            sigmas[2] += NO_ALTITUDE_M * np.isnan(point.altitude)
            spot = self._spots.setdefault(point[:2], _Spot(frame.to_local(point), sigmas))
            spot.marks[index] = (pixel + 0.5) / camera.size

    def ties(self, slot: int, model: Model) -> list[Tie]:
        """Tie each spot that two of the model's pictures mark to its surveyed position."""
        ties = []
        for key, spot in self._spots.items():
            if (position := _intersection(spot, model)) is not None:
                self.used.add(key)
                ties.append(
                    Tie(slot, position[None], spot.position[None], spot.sigmas[None], np.inf)
                )
        return ties

    def check(self) -> None:
        """Raise if the file was of no use, rather than pass a GPS map off as a surveyed one."""
        if self._path and not self.used:
            raise CbirNavError(f"no point of {self._path} is marked alike in two posed pictures")


def _intersection(spot: _Spot, model: Model) -> np.ndarray | None:
    seen = [
        (model.poses[i], model.cameras[i], at) for i, at in spot.marks.items() if i in model.poses
    ]
    if len(seen) < 2:
        return None
    lines = Lines(
        np.array([pose.translation for pose, _, _ in seen]),
        np.array(
            [pose.rotation @ camera.rays(at * camera.size - 0.5) for pose, camera, at in seen]
        ),
        np.array([_MARK_PX / camera.focal for _, camera, _ in seen]),
        np.zeros(len(seen), int),
    )
    positions, _, fits = intersect(lines)
    return positions[0] if fits.sum() > 1 else None
