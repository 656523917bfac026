"""The subtitles (.srt) in which a drone logs its position beside a video."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.text.documents import read_text
from cbir_nav.sources.text.values import parse_time

_NUMBER = r"([+-]?\d{1,6}(?:\.\d+)?)"
_COUNTER = re.compile(r"^\d+[ \r]*$", re.MULTILINE)
_CUE = re.compile(r"^(\d\d?):(\d\d?):(\d\d?)[,.](\d{1,3}) *-->", re.MULTILINE)
_DATE = re.compile(r"\d{4}[-./]\d\d?[-./]\d\d?[ T]\d\d?:\d\d:\d\d(?:[.,]\d+)?")
# The closing bracket shows that a number was not cut off. "longtitude" is DJI's spelling.
_NAMED = re.compile(rf"latitude ?: ?{_NUMBER}[\], \[]+longt?itude ?: ?{_NUMBER}[\], ]", re.I)
_ALTITUDE = re.compile(rf"(?:abs_alt|\[altitude) ?: ?{_NUMBER}[\], ]", re.I)
_PAIR = re.compile(rf"(?:GPS|RTK) ?\( ?{_NUMBER}, ?{_NUMBER}(?:,[^()]{{0,20}}?(M?))?\)")


def read_subtitles(path: Path) -> list[GpsFix]:
    """The fixes, stamped with their seconds into the video. Raises if there are none."""
    fixes = [fix for fix, _ in _entries(read_text(Path(path))) if fix.stamp is not None]
    if not fixes:
        raise CbirNavError(f"{path} has no subtitle with a latitude and a longitude")
    return fixes


def parse_dated_subtitles(text: str, path: Path) -> list[GpsFix]:
    """The fixes, stamped by the drone's clock. It names no zone, so it is read as UTC."""
    fixes, found = [], False
    for fix, entry in _entries(text):
        found = True
        if date := _DATE.search(entry):
            with suppress(ValueError):
                fixes.append(replace(fix, stamp=parse_time(date[0])))
    if not fixes:
        lack = "dates, so they go only with their own video" if found else "positions"
        raise CbirNavError(f"{path} holds subtitles with no {lack}")
    return fixes


def _entries(text: str) -> Iterator[tuple[GpsFix, str]]:
    for entry in _COUNTER.split(text):
        if (point := _point(entry)) and is_position(*point[:2]):
            stamp = None
            if cue := _CUE.search(entry):
                hours, minutes, seconds, milliseconds = map(int, cue.groups())
                stamp = 3600 * hours + 60 * minutes + seconds + milliseconds / 1000
            yield GpsFix(point, stamp=stamp, sea_level=True), entry


def _point(entry: str) -> GeoPoint | None:
    if named := _NAMED.search(entry):
        altitude = _ALTITUDE.search(entry)
        return GeoPoint(
            float(named[1]), float(named[2]), float(altitude[1]) if altitude else math.nan
        )
    if not (pair := _PAIR.search(entry)):
        return None
    # Phantoms and Mavics write longitude, latitude and a count of satellites. A Matrice writes
    # latitude, longitude and a figure in metres.
    first, second = float(pair[1]), float(pair[2])
    latitude_first = abs(second) > 90 or (pair[3] and abs(first) <= 90)
    return GeoPoint(first, second) if latitude_first else GeoPoint(second, first)
