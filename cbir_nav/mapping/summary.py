"""What a build did and what a map holds, in numbers and in words."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.sources.pictures import Skipped
from cbir_nav.store.map import FORMAT, Map

THIN_POINTS = 100
"""With fewer points than this, a picture seldom gives a fix."""

_NAMES_SHOWN = 8


@dataclass
class BuildSummary:
    """`earth_sigma_m` is along each level axis; `scale_sigma` is a share of lengths."""

    path: Path
    used: list[str] = field(default_factory=list)
    left_out: list[Skipped] = field(default_factory=list)
    thin: list[str] = field(default_factory=list)
    points: int = 0
    pieces: int = 0
    earth_sigma_m: float = 0.0
    scale_sigma: float = 0.0
    placed_by: str = "GPS"

    def count(self, name: str, points: int, earth_sigma_m: float, scale_sigma: float) -> None:
        """Take in one picture that went into the map."""
        self.used.append(name)
        self.thin += [name] * (points < THIN_POINTS)
        self.points += points
        self.earth_sigma_m = max(self.earth_sigma_m, earth_sigma_m)
        self.scale_sigma = max(self.scale_sigma, scale_sigma)

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}

    def __str__(self) -> str:
        size_mb = self.path.stat().st_size / 1e6
        lines = [
            f"{self.path}: {len(self.used)} pictures used, {len(self.left_out)} left out, "
            f"{self.points} point descriptors, {size_mb:.1f} MB",
            f"Likely error on the Earth: {self.earth_sigma_m:.2f} m (placed by {self.placed_by})"
            + (
                f"; lengths are good to {self.scale_sigma:.0%}" if self.scale_sigma >= 0.005 else ""
            ),
        ]
        if self.pieces > 1:
            lines.append(f"{self.pieces} pieces share no view, and each is placed on its own")
        if self.thin:
            lines.append(f"Thin coverage, where more pictures would help: {_some(self.thin)}")
        reasons: dict[str, list[str]] = {}
        for skipped in self.left_out:
            reasons.setdefault(skipped.reason, []).append(skipped.name)
        lines += [f"Left out, {reason}: {_some(names)}" for reason, names in reasons.items()]
        return "\n".join(lines)


@dataclass(frozen=True)
class MapInfo:
    """What a map holds."""

    path: Path
    features: str
    origin: GeoPoint
    extent_m: list[float]
    pictures: int
    points: int
    pieces: int
    earth_sigma_m: float
    thin: list[str]
    landmarks: list[str]
    paths: list[str]

    @classmethod
    def of(cls, path: Path) -> MapInfo:
        """Reads every record, so a damaged map raises."""
        with Map(path) as opened:
            opened.check()
            pictures = opened.pictures()
            return cls(
                path,
                opened.features,
                opened.frame.origin,
                (opened.bounds[1] - opened.bounds[0]).round(1).tolist(),
                len(pictures),
                sum(picture.point_count for picture in pictures),
                len(opened.pieces),
                opened.earth_sigma_m,
                [picture.name for picture in pictures if picture.point_count < THIN_POINTS],
                [landmark.name for landmark in opened.landmarks()],
                [walked.name for walked in opened.paths()],
            )

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path), "format": FORMAT.version}

    def __str__(self) -> str:
        size_kb = self.path.stat().st_size / 1000 / self.pictures
        lines = [
            f"{self.path}: map format {FORMAT.version}, {self.features} keypoints",
            f"{self.pictures} pictures in {self.pieces} piece(s), {self.points} point descriptors, "
            f"{size_kb:.0f} kB a picture",
            "Origin {:.7f}, {:.7f}, {:.1f} m; ".format(*self.origin)
            + "{:g} m east to west, {:g} m north to south".format(*self.extent_m),
            f"Likely error on the Earth: {self.earth_sigma_m:.2f} m",
        ]
        listed = {"Thin coverage": self.thin, "Landmarks": self.landmarks, "Paths": self.paths}
        return "\n".join(lines + [f"{title}: {_some(n)}" for title, n in listed.items() if n])


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
