"""Wording: phrases from one translatable file, with distances and bearings as people say them."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.body import bearing_deg
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.sources.text.documents import read_document
from cbir_nav.store.surroundings import Landmark

ENGLISH = Path(__file__).parent / "data" / "en.yaml"

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_FOOT_M = 0.3048
_VERY_CLOSE_M = 0.7


class Phrases:
    def __init__(self, settings: GuidanceSettings) -> None:
        book = read_document(ENGLISH)
        if settings.phrases is not None:
            book = _translation(Path(settings.phrases).expanduser(), book["phrases"])
        self.language: str = book["language"]
        self._phrases: dict[str, str] = book["phrases"]
        self._names: dict[str, str] = book["names"]
        self._units = settings.units
        self._unit_m = {"metres": 1.0, "feet": _FOOT_M, "steps": settings.step_m}[settings.units]

    def say(self, key: str, **parts: object) -> str:
        return _PLACEHOLDER.sub(lambda match: str(parts[match[1]]), self._phrases[key])

    def join(self, *sentences: str) -> str:
        first, *rest = map(capitalized, sentences)
        return self.say("sentences", first=first, second=self.join(*rest)) if rest else first

    def distance(self, range_m: float) -> str:
        """Whole units, in fives from 20 and in tens from 100: no finer than anyone can use."""
        if range_m < _VERY_CLOSE_M:
            return self.say("very_close")
        units = range_m / self._unit_m
        step = 1 if units < 20 else 5 if units < 100 else 10
        count = max(step * round(units / step), 1)
        return self.say(f"{self._units}_one" if count == 1 else self._units, count=count)

    def clock(self, point: np.ndarray) -> str:
        """Of a point in the body frame: 12 is ahead and 3 to the right."""
        return self.say("clock", hour=round(-bearing_deg(point) / 30) % 12 or 12)

    def side(self, point: np.ndarray) -> str:
        bearing = bearing_deg(point)
        if not 15 < abs(bearing) < 150:
            return self.say("in_front" if abs(bearing) < 90 else "behind")
        return self.say("on_left" if bearing > 0 else "on_right")

    def compass(self, yaw: float) -> str:
        """Of a direction in the map, whose yaw is counter-clockwise from east."""
        return self.say("compass").split(",")[round((90 - math.degrees(yaw)) / 45) % 8].strip()

    def name(self, label: str) -> str:
        return self._names.get(label, label.replace("_", " "))

    def landmark(self, landmark: Landmark) -> str:
        """Its name, with "entrance" added unless the name has it."""
        kind = self.name(landmark.kind)
        if landmark.kind != "entrance" or kind.casefold() in landmark.name.casefold():
            return landmark.name
        return self.say("named_kind", name=landmark.name, kind=kind)

    def thing(self, name: str, point: np.ndarray, range_m: float, detail: str = "") -> str:
        text = self.say(
            "thing", name=name, clock=self.clock(point), distance=self.distance(range_m)
        )
        return self.say("with_detail", phrase=text, detail=detail) if detail else text

    def whereabouts(self, landmark: Landmark, point: np.ndarray, detail: str = "") -> str:
        """With no bearing where the landmark's own error could put it on either side."""
        name, range_m = self.landmark(landmark), math.hypot(*point)
        if not landmark.aligned and range_m < 3 * landmark.sigma_m:
            return self.say("thing_roughly", name=name, distance=self.distance(max(range_m, 1)))
        return self.thing(name, point, range_m, detail)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _translation(path: Path, english: dict[str, str]) -> dict[str, Any]:
    """Checked whole at the start: a phrase must not fail at the moment that it is needed."""
    book = read_document(path)
    for section, kind in {"language": str, "phrases": dict, "names": dict}.items():
        if not (isinstance(book, dict) and isinstance(book.get(section), kind)):
            raise CbirNavError(f"{path} has no section '{section}': start from a copy of {ENGLISH}")
    if missing := [key for key in english if key not in book["phrases"]]:
        raise CbirNavError(f"{path} lacks these phrases of {ENGLISH}: {', '.join(missing)}")
    for key, original in english.items():
        text = book["phrases"][key]
        if not (isinstance(text, str) and text.strip()):
            raise CbirNavError(f"{path}: the phrase {key} is empty, or needs quotation marks")
        if set(_PLACEHOLDER.findall(text)) != set(_PLACEHOLDER.findall(original)):
            raise CbirNavError(f"{path}: {key} must have the same placeholders as {original!r}")
    if book["phrases"]["compass"].count(",") != 7:
        raise CbirNavError(f"{path}: compass must name eight directions, with commas between")
    return {**book, "names": {str(label): str(name) for label, name in book["names"].items()}}
