"""What a search asks, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.sources.text.values import parse_degrees
from cbir_nav.store.index import Entry

DEFAULT_RADIUS_M = 100.0
MAX_MARKS = 200
MAX_KEYWORD_CHARACTERS = 1000


@dataclass(frozen=True, eq=False)
class Query:
    """Every part is optional. `liked` and `disliked` are names of indexed pictures."""

    image: np.ndarray | None = None
    liked: Sequence[str] = ()
    disliked: Sequence[str] = ()
    keywords: str = ""
    near: GeoPoint | None = None
    radius_m: float = DEFAULT_RADIUS_M

    def __post_init__(self) -> None:
        if len(self.liked) + len(self.disliked) > MAX_MARKS:
            raise CbirNavError(f"at most {MAX_MARKS} pictures can be marked")
        if both := set(self.liked) & set(self.disliked):
            raise CbirNavError(f"{min(both)} is both liked and disliked")
        if len(self.keywords) > MAX_KEYWORD_CHARACTERS:
            raise CbirNavError(f"keywords can have at most {MAX_KEYWORD_CHARACTERS} characters")
        if not self.radius_m > 0:
            raise CbirNavError(f"the radius must be more than 0 m, not {self.radius_m}")


@dataclass(frozen=True)
class Hit:
    """`distance` is the method's, if pictures were compared; `distance_m` is from `near`."""

    entry: Entry
    distance: float | None = None
    distance_m: float | None = None

    def record(self) -> dict[str, Any]:
        """The name and distance, and whatever else is known, for JSON."""
        known = {**vars(self.entry), "distance_m": self.distance_m}
        name = known.pop("name")
        extra = {key: value for key, value in known.items() if value not in (None, "", [], ())}
        return {"image": name, "distance": self.distance, **extra}


@dataclass(frozen=True)
class Answer:
    """The hits, best first. If `asked_which`, `building` is the one shown, or None if not known."""

    hits: list[Hit]
    asked_which: bool = False
    building: Entry | None = None
    method: str | None = None
    """The one that compared the pictures, if any did."""

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"results": [hit.record() for hit in self.hits]}
        if self.method:
            record["method"] = self.method
        if self.asked_which:
            found = self.building
            record["building"] = found and (found.label or ", ".join(found.landmarks) or found.name)
            record["notes"] = found and found.notes
        return record


def parse_position(text: str) -> GeoPoint:
    """Latitude and longitude, as a map site gives them to copy."""
    parts = next((p for mark in (";", ", ", ",", None) if len(p := text.split(mark)) == 2), None)
    try:
        if parts:
            point = GeoPoint(parse_degrees(parts[0], "NS"), parse_degrees(parts[1], "EW"))
            if abs(point.latitude) <= 90 and abs(point.longitude) <= 180:
                return point
    except ValueError:
        pass
    raise CbirNavError(f"{text[:60]!r} is not a latitude and a longitude, such as 55.70, 13.19")
