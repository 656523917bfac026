"""Ground control points: surveyed spots, marked in pictures, that fix a map on the Earth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.mapping.placing.fixes import NO_ALTITUDE_M
from cbir_nav.mapping.sfm.adjustment import Prior, Terms, carried
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.triangulation import Lines, intersect
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.sources.positions.gps_table import is_sea_level
from cbir_nav.sources.text.tables import Row, read_table

_SIGMA_M = 0.05
_MARK_PX = 2.0
_WRONG_SIGMAS = 5.0


@dataclass(eq=False)
class Spot:
    """A surveyed point, and where pictures show it, as shares of their width and height."""

    point: GeoPoint
    sigma_m: float
    marks: dict[int, np.ndarray] = field(default_factory=dict)
    sea_level: bool = False


def read_marks(path: Path) -> list[Row]:
    """A CSV of `image, x, y, latitude, longitude, altitude, accuracy_m`: one row a mark."""
    required = ("image", "x", "y", "latitude", "longitude")
    return list(read_table(path, required, ("altitude", "accuracy_m")))


def spots_in(rows: Sequence[Row], pictures: Sequence[Picture]) -> list[Spot]:
    names = list({row.text("image") for row in rows})
    matched = RowNames(names).match([(picture.name, picture.path) for picture in pictures])
    named = {names[number]: i for i, number in enumerate(matched) if number is not None}
    spots: dict[tuple[float, float], Spot] = {}
    for row in rows:
        index, point = named.get(row.text("image")), row.point()
        camera = None if index is None else pictures[index].camera
        if index is None or camera is None:
            raise row.error(f"{row.text('image')} is not the name of just one usable picture")
        pixel = np.array([row.number("x"), row.number("y")], float)
        if point is None or not camera.contains(pixel):
            raise row.error("a mark needs a position, and an x and y inside the picture")
        spot = spots.setdefault(point[:2], Spot(point, abs(row.metres("accuracy_m") or _SIGMA_M)))
        spot.sea_level = is_sea_level(row)
        spot.marks[index] = (pixel + 0.5) / camera.size
    return list(spots.values())


class ControlPrior(Prior):
    """A prior that the lines of sight to each control point meet at its surveyed position."""

    def __init__(
        self, spots: Sequence[Spot], frame: LocalFrame, bundle: Bundle, pictures: np.ndarray
    ) -> None:
        """Keep the control points that at least two of the pictures mark consistently."""
        self.spots, members = [], set(pictures.tolist())
        for spot in spots:
            marks = {i: at for i, at in spot.marks.items() if i in members}
            own = Spot(spot.point, spot.sigma_m, marks)
            if len(marks) > 1 and (fits := intersect(_lines(own, bundle))[2]).sum() > 1:
                own.marks = {i: marks[i] for i, fit in zip(marks, fits, strict=True) if fit}
                self.spots.append(own)
        self.targets = frame.to_local(np.reshape([spot.point for spot in self.spots], (-1, 3)))
        self.target_sigmas = np.outer([spot.sigma_m for spot in self.spots], np.ones(3))
        self.target_sigmas[[np.isnan(s.point.altitude) for s in self.spots], 2] += NO_ALTITUDE_M

    def positions(self, bundle: Bundle) -> np.ndarray:
        """Where the model has the spots, (n, 3)."""
        return np.reshape([_meeting(_lines(spot, bundle))[0] for spot in self.spots], (-1, 3))

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        count, most = len(self.spots), max(len(spot.marks) for spot in self.spots)
        errors, slopes = np.empty((count, 3)), np.zeros((most, count, 3, 6))
        pictures = np.array([np.resize(list(spot.marks), most) for spot in self.spots]).T
        for k, spot in enumerate(self.spots):
            lines = _lines(spot, bundle)
            position, covariance, pulls = _meeting(lines)
            spread = np.linalg.cholesky(covariance + np.diag(self.target_sigmas[k] ** 2))
            errors[k] = np.linalg.solve(spread, position - self.targets[k])
            by_pose = covariance @ pulls @ carried(position - lines.origins)
            slopes[: len(by_pose), k] = np.linalg.inv(spread) @ by_pose
        return Terms(errors, list(zip(pictures, slopes, strict=True)))

    def check(self, bundle: Bundle, *, tilted: bool, far_from_gps: bool) -> None:
        """Raise if the spots do not fit the model, or fit it only against all other evidence."""
        misses = np.linalg.norm(self.terms(bundle, 1).errors, axis=1)
        if far_from_gps:
            raise CbirNavError("the control points and the GPS fixes put the walk in two places")
        if tilted or misses.max() > _WRONG_SIGMAS:
            worst = self.spots[misses.argmax()].point
            raise CbirNavError(
                f"the control points do not fit the pictures{', unless they lean' * tilted}: check "
                f"their positions and marks, first at {worst.latitude:.7f}, {worst.longitude:.7f}"
            )


def _lines(spot: Spot, bundle: Bundle) -> Lines:
    pictures = list(spot.marks)
    cameras = [bundle.camera(picture) for picture in pictures]
    rays = [c.rays(at * c.size - 0.5) for c, at in zip(cameras, spot.marks.values(), strict=True)]
    directions = np.einsum("nab,nb->na", bundle.rotations[pictures], rays)
    sigmas = np.array([_MARK_PX / camera.focal for camera in cameras])
    return Lines(bundle.centres[pictures], directions, sigmas, np.zeros(len(pictures), int))


def _meeting(lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where lines come nearest, its covariance, and the information (n, 3, 3) from each line."""
    across = np.eye(3) - lines.directions[:, :, None] * lines.directions[:, None]
    pulls = across
    for _ in range(2):  # The second time, with each line's error at the range that was found.
        covariance = np.linalg.pinv(pulls.sum(0), hermitian=True)
        position = covariance @ np.einsum("nab,nb->a", pulls, lines.origins)
        found = position, covariance, pulls
        misses = lines.sigmas * np.linalg.norm(position - lines.origins, axis=1) + 1e-9
        pulls = across / misses[:, None, None] ** 2
    return found
