"""KML and KMZ: tracks, lines and placemarks. KML's heights are above sea level."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.positions.logs import MAX_XML_BYTES, GpsTrack
from cbir_nav.sources.text.values import parse_number, parse_time


def kml_in_zip(data: bytes, path: Path) -> bytes:
    """The document of a KMZ, which is its first KML file. Empty for any other archive."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".kml")]
            if not names:
                return b""
            with archive.open(min(names, key=lambda name: name.count("/"))) as file:
                return file.read(MAX_XML_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise CbirNavError(f"{path} is a ZIP archive that cannot be unpacked: {error}") from error


def parse_kml(data: bytes, path: Path) -> list[GpsTrack]:
    """Each track, line and named point. Points with a time and no name make one more track."""
    from defusedxml import ElementTree

    if len(data) > MAX_XML_BYTES:
        raise CbirNavError(f"{path} is larger than KML's limit of {MAX_XML_BYTES / 1e6:g} MB")
    try:
        placemarks = ElementTree.fromstring(data.lstrip()).findall(".//{*}Placemark")
    except (ParseError, ValueError, LookupError) as error:
        raise CbirNavError(f"{path} is not valid KML: {error}") from error
    tracks, trail = [], []
    for number, placemark in enumerate(placemarks, 1):
        try:
            for track in _tracks(placemark):
                if track.is_waypoint and not track.name and all(f.stamp for f in track.fixes):
                    trail += track.fixes
                else:
                    tracks.append(track)
        except ValueError as error:
            raise CbirNavError(f"{path}, placemark {number}: {error}") from error
    return [*tracks, GpsTrack("", trail)]


def _tracks(placemark: Element) -> Iterator[GpsTrack]:
    name, note = (placemark.findtext(f"{{*}}{tag}", "").strip() for tag in ("name", "description"))
    has_heights = "relative" not in placemark.findtext(".//{*}altitudeMode", "")
    shapes = list(placemark)
    for shape in shapes:
        kind = shape.tag.rpartition("}")[2]
        # People and some programs put a space after the commas, which the standard forbids.
        tuples = re.sub(r",\s+", ",", shape.findtext("{*}coordinates", "")).split()
        if kind in ("MultiGeometry", "MultiTrack"):
            shapes += shape
        elif kind == "LineString":
            yield GpsTrack(name, _fixes(tuples, [None] * len(tuples), has_heights))
        elif kind == "Point":
            fixes = _fixes(tuples[:1], [_moment(placemark)], has_heights)
            yield GpsTrack(name, fixes, is_waypoint=True, note=note)
        elif kind == "Track":
            tuples = [element.text or "" for element in shape.findall("{*}coord")]
            stamps = [_stamp(element.text or "") for element in shape.findall("{*}when")]
            if stamps and len(stamps) != len(tuples):
                raise ValueError(f"its track has {len(stamps)} times for {len(tuples)} positions")
            yield GpsTrack(name, _fixes(tuples, stamps or [None] * len(tuples), has_heights))


def _moment(placemark: Element) -> float | None:
    with suppress(ValueError):  # A placemark may be dated by a day alone.
        return _stamp(placemark.findtext("{*}TimeStamp/{*}when", ""))
    return None


def _stamp(text: str) -> float | None:
    try:
        return parse_time(text) if ":" in text else None
    except ValueError as error:
        raise ValueError(f"{text[:60]!r} {error}") from error


def _fixes(tuples: list[str], stamps: list[float | None], has_heights: bool) -> list[GpsFix]:
    fixes = []
    for text, stamp in zip(tuples, stamps, strict=False):
        if not (parts := text.replace(",", " ").split()):
            continue  # A moment of a track at which the position is unknown.
        try:
            longitude, latitude, *heights = map(parse_number, parts)
        except ValueError:
            longitude, latitude, heights = math.nan, math.nan, []
        if is_position(latitude, longitude) and len(heights) < 2:
            # What is drawn on the ground is saved with a height of 0.
            altitude = heights[0] if has_heights and any(heights) else math.nan
            fixes.append(
                GpsFix(GeoPoint(latitude, longitude, altitude), stamp=stamp, sea_level=True)
            )
        elif latitude or longitude:
            raise ValueError(f"{text[:60]!r} is not a longitude and a latitude in degrees")
    return fixes
