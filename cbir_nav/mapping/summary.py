"""What a build did and what a map holds, in numbers and in words."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.store.ground_tiles import areas_m2, keys_between
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import Submap
from cbir_nav.store.surroundings import LOOSE_M

THIN_POINTS = 100
"""With fewer points than this, a picture seldom gives a fix."""

_NAMES_SHOWN = 8
_VAGUE_SCALE = 0.1
_NEAR_GROUND_M = 6.0
_LOOSE = "Only loosely tied to the walks beside them, so guidance is rough there"


@dataclass
class BuildSummary:
    """The errors are the worst submap's: see `Submap`. `notes` say what the build found out."""

    path: Path
    used: list[str] = field(default_factory=list)
    left_out: list[Skipped] = field(default_factory=list)
    thin: list[str] = field(default_factory=list)
    points: int = 0
    pieces: int = 0
    """The number of submaps, under its name in the JSON."""
    earth_sigma_m: float = 0.0
    scale_sigma: float = 0.0
    heading_sigma_deg: float = 0.0
    placed_by: str = ""
    ground_m2: dict[str, float] = field(default_factory=dict)
    """The area of each surface that these pictures saw."""
    paths: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)
    """The pictures that are tied to the walks beside them too loosely for fine corrections."""
    known: list[str] = field(default_factory=list)
    """Those that were placed but not stored, as the map has enough like them."""
    replaced: int = 0
    """How many earlier pictures gave way to new ones."""
    dropped_points: int = 0

    def count_submap(self, submap: Submap, placed_by: list[str]) -> None:
        """Take in a submap that pictures went into. The largest comes first."""
        self.earth_sigma_m = max(self.earth_sigma_m, submap.earth_sigma_m)
        self.scale_sigma = max(self.scale_sigma, submap.scale_sigma or 0)
        self.heading_sigma_deg = max(self.heading_sigma_deg, submap.heading_sigma_deg or 0)
        self.placed_by = self.placed_by or " and ".join(placed_by)

    def count(self, name: str, points: int, tie_sigma_m: float) -> None:
        """Take in one picture that went into the map."""
        self.used.append(name)
        self.thin += [name] * (points < THIN_POINTS)
        self.loose += [name] * (tie_sigma_m > LOOSE_M)
        self.points += points

    def count_ground(self, areas_m2: dict[str, float]) -> None:
        for surface, area in areas_m2.items():
            self.ground_m2[surface] = self.ground_m2.get(surface, 0) + area

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}

    def __str__(self) -> str:
        size_mb = self.path.stat().st_size / 1e6
        lines = [
            f"{self.path}: {len(self.used)} pictures used, {len(self.left_out)} left out, "
            f"{self.points} point descriptors, {size_mb:.1f} MB",
            _errors(self, f" (placed by {self.placed_by})"),
            *([f"Ground seen: {_areas(self.ground_m2)}"] if self.ground_m2 else []),
            *([f"Paths marked: {some_of(self.paths)}"] if self.paths else []),
            *self.notes,
        ]
        if self.scale_sigma > _VAGUE_SCALE and "height" not in self.placed_by:
            lines.append("For truer lengths, give --camera-height or map a longer walk")
        if self.pieces > 1:
            lines.append(
                f"{self.pieces} submaps could not be joined by sight: each is placed on its own"
            )
        if self.loose:
            lines.append(
                f"{_LOOSE}: {some_of(self.loose)}. To tie a walk, turn round at each of its "
                "ends, and take in some of the way that is mapped"
            )
        if self.known:
            lines.append(f"Not stored, as the map has enough like them: {some_of(self.known)}")
        if self.replaced:
            lines.append(f"{self.replaced} pictures that had long not been found gave way to these")
        if self.dropped_points:
            lines.append(f"{self.dropped_points} points that were never found again were dropped")
        if self.thin:
            lines.append(f"Thin coverage, where more pictures would help: {some_of(self.thin)}")
        reasons: dict[str, list[str]] = {}
        for skipped in self.left_out:
            reasons.setdefault(skipped.reason, []).append(skipped.name)
        lines += [f"Left out, {reason}: {some_of(names)}" for reason, names in reasons.items()]
        return "\n".join(lines)


@dataclass(frozen=True)
class MapInfo:
    """What a map holds."""

    path: Path
    format: int
    features: str
    origin: GeoPoint | None
    extent_m: list[float]
    pictures: int
    points: int
    pieces: int
    earth_sigma_m: float
    scale_sigma: float | None
    heading_sigma_deg: float | None
    thin: list[str]
    landmarks: list[str]
    paths: list[str]
    sea_level: bool = False
    """Whether the origin's height is above sea level, or unstated, and not the ellipsoid."""
    ground_m2: dict[str, float] = field(default_factory=dict)
    """The area of each surface that it knows."""
    no_ground: list[str] = field(default_factory=list)
    """The pictures that have none near them, in a map that has some."""
    loose: list[str] = field(default_factory=list)
    """As in `BuildSummary`."""

    @classmethod
    def of(cls, path: Path) -> MapInfo:
        """Reads every record, so a damaged map raises."""
        with Map(path) as opened:
            opened.check()
            pictures = opened.pictures()
            return cls(
                path,
                opened.version,
                opened.features,
                opened.frame.origin if opened.frame else None,
                (opened.bounds[1] - opened.bounds[0]).round(1).tolist(),
                len(pictures),
                sum(picture.point_count for picture in pictures),
                len(opened.submaps),
                opened.earth_sigma_m,
                _worst([submap.scale_sigma for submap in opened.submaps]),
                _worst([submap.heading_sigma_deg for submap in opened.submaps]),
                [picture.name for picture in pictures if picture.point_count < THIN_POINTS],
                [landmark.name for landmark in opened.landmarks()],
                [walked.name for walked in opened.paths()],
                bool(opened.frame and opened.frame.sea_level),
                areas_m2(opened.ground_tile(*place) for place in opened.ground_keys()),
                without_ground(opened),
                [picture.name for picture in opened.loose_pictures()],
            )

    def record(self) -> dict[str, Any]:
        origin = self.origin and LocalFrame(self.origin, sea_level=self.sea_level).datum
        return asdict(self) | {"path": str(self.path), "origin": origin}

    def __str__(self) -> str:
        size_kb = self.path.stat().st_size / 1000 / self.pictures
        lines = [
            f"{self.path}: map format {self.format}, {self.features} keypoints",
            f"{self.pictures} pictures in {self.pieces} submap(s), "
            f"{self.points} point descriptors, {size_kb:.0f} kB a picture",
            "Origin {:.7f}, {:.7f}, {:.1f} m".format(*self.origin)
            + (" (not above the ellipsoid); " if self.sea_level else "; ")
            + "{:g} m east to west, {:g} m north to south".format(*self.extent_m)
            if self.origin
            else "{:g} m along x, {:g} m along y".format(*self.extent_m),
            _errors(self),
            f"Ground: {_areas(self.ground_m2) or 'none is stored'}",
        ]
        listed = {"No ground near": self.no_ground, "Thin coverage": self.thin, _LOOSE: self.loose}
        listed |= {"Landmarks": self.landmarks, "Paths": self.paths}
        return "\n".join(lines + [f"{title}: {some_of(n)}" for title, n in listed.items() if n])


def without_ground(opened: Map) -> list[str]:
    """The names of the pictures with no tile of ground nearby, if the map has any tiles at all."""
    stored, names = set(opened.ground_keys()), []
    for picture in opened.outlines() if stored else ():
        place = np.array(picture.map_from_camera[1])
        near = keys_between(place - _NEAR_GROUND_M, place + _NEAR_GROUND_M)
        if not any((picture.submap, key) in stored for key in near):
            names.append(picture.name)
    return names


def _areas(ground_m2: dict[str, float]) -> str:
    return ", ".join(f"{math.ceil(area):,} m² of {name}" for name, area in ground_m2.items())


def _worst(errors: list[float | None]) -> float | None:
    """The largest error, or None if any is not known."""
    return None if None in errors else max(error or 0.0 for error in errors)


def _errors(of: BuildSummary | MapInfo, placed_by: str = "") -> str:
    text = f"Likely error on the Earth: {of.earth_sigma_m:.2f} m{placed_by}"
    if math.isinf(of.earth_sigma_m):
        text = f"Not on the Earth{placed_by}: results have x, y and z, and no latitude"
    if (of.scale_sigma or 0) >= 0.005:
        text += f"; lengths are good to {of.scale_sigma:.0%}"
    if (of.heading_sigma_deg or 0) >= 0.5 and math.isfinite(of.earth_sigma_m):
        text += f"; north is good to {of.heading_sigma_deg:.0f}°"
    return text


def some_of(names: list[str]) -> str:
    """The first few, and how many more there are."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
