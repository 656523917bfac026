"""GPX and NMEA logs, as lines of fixes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.sources.frame import DEFAULT_GPS_SIGMA_M, GpsFix
from cbir_nav.sources.text.documents import read_text

MAX_XML_BYTES = 64_000_000

# Anywhere in a line: loggers put their own stamps, or binary messages, round the sentences.
NMEA_SENTENCE = re.compile(rb"\$[A-Z]{2}(?:GGA|RMC|ZDA),[ -#%-)+-~]{0,200}\*[0-9A-Fa-f]{2}")

_METRES_PER_DOP = 4.0
BEST_PLAIN_SIGMA_M = 3.0  # Phones report a dilution of 0.3 while they are metres out.
_RTK_SIGMA_M = {4: 0.05, 5: 1.0}  # By GGA's quality: fixed and float.
_DAY_S = 86400


@dataclass(frozen=True)
class GpsTrack:
    """One unbroken line of a log, or a waypoint alone. Its fixes may have no stamps."""

    name: str
    fixes: list[GpsFix]
    is_waypoint: bool = False
    note: str = ""
    kind: str = ""
    """What a waypoint marks, in the file's own word."""


def parse_gpx(data: bytes, path: Path) -> list[GpsTrack]:
    """The segments of the tracks, the routes and the waypoints."""
    import gpxpy

    if len(data) > MAX_XML_BYTES:
        raise CbirNavError(f"{path} is larger than GPX's limit of {MAX_XML_BYTES / 1e6:g} MB")
    text = read_text(path, data=data).strip()
    if "<!ENTITY" in text:
        raise CbirNavError(f"{path} declares XML entities, which GPX does not use")
    try:
        gpx = gpxpy.parse(text)
    except (gpxpy.gpx.GPXException, ValueError, RecursionError) as error:
        raise CbirNavError(f"{path} is not valid GPX: {' '.join(str(error).split())}") from error
    lines: list[tuple[str | None, Any]] = [(route.name, route.points) for route in gpx.routes]
    lines += [(track.name, segment.points) for track in gpx.tracks for segment in track.segments]
    tracks = [GpsTrack(name or "", list(_gpx_fixes(points))) for name, points in lines]
    for mark in gpx.waypoints:
        note, kind = mark.description or mark.comment or "", mark.type or mark.symbol or ""
        tracks.append(GpsTrack(mark.name or "", list(_gpx_fixes([mark])), True, note, kind))
    return tracks


def parse_nmea(data: bytes) -> list[GpsTrack]:
    """One fix an epoch, from GGA where there is one and else from RMC. Bad checksums are left."""
    epochs: list[tuple[float, GpsFix | None]] = []  # By seconds from the log's first midnight.
    midnights: list[tuple[int, float]] = []  # From which epoch on that midnight is which Unix time.
    for sentence in _sentences(data):
        seconds = _unix(date(1970, 1, 1), sentence.time)
        if epochs:
            seconds += _DAY_S * round((epochs[-1][0] - seconds) / _DAY_S)
        if not epochs or seconds != epochs[-1][0]:
            epochs.append((seconds, None))
        fix = _nmea_fix(sentence)
        if fix and (sentence.msgID == "GGA" or epochs[-1][1] is None):
            epochs[-1] = seconds, fix
        if day := _nmea_date(sentence):
            midnights.append((len(epochs) - 1, _unix(day, sentence.time) - seconds))
    dated, midnight = dict(midnights), midnights[0][1] if midnights else None
    fixes = []
    for index, (seconds, fix) in enumerate(epochs):
        midnight = dated.get(index, midnight)
        if fix:
            fixes.append(replace(fix, stamp=None if midnight is None else midnight + seconds))
    return [GpsTrack("", fixes)]


def _gpx_fixes(points: Any) -> Iterator[GpsFix]:
    for point in points:
        if is_position(point.latitude, point.longitude) and point.type_of_gpx_fix != "none":
            altitude = _finite(point.elevation, math.nan) + _finite(point.geoid_height, 0.0)
            moment = point.time and point.time.replace(tzinfo=point.time.tzinfo or UTC)
            yield GpsFix(
                GeoPoint(point.latitude, point.longitude, altitude),
                _sigma_m(point.horizontal_dilution),
                moment.timestamp() if moment else None,
                sea_level=not _finite(point.geoid_height, 0.0),
            )


def _sentences(data: bytes) -> Iterator[Any]:
    from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

    for found in NMEA_SENTENCE.finditer(data):
        try:
            sentence = NMEAReader.parse(found[0].upper())
        except (NMEAMessageError, NMEAParseError, NMEATypeError):
            continue
        if isinstance(getattr(sentence, "time", None), time):
            yield sentence


def _nmea_fix(sentence: Any) -> GpsFix | None:
    field = vars(sentence).get
    # Quality 6 is dead reckoning; some receivers send it, or status V, with the last position.
    is_valid = field("status") == "A" or field("quality") in (1, 2, 3, 4, 5, 7, 8, 9)
    latitude, longitude = _finite(field("lat"), math.nan), _finite(field("lon"), math.nan)
    is_signed = field("NS") in ("N", "S") and field("EW") in ("E", "W")
    if not (is_valid and is_signed and is_position(latitude, longitude)):
        return None
    altitude = _finite(field("alt"), math.nan) + _finite(field("sep"), 0.0)
    sigma_m = _RTK_SIGMA_M.get(field("quality", 0)) or _sigma_m(field("HDOP"))
    # A receiver that has no geoid writes a separation of 0, or none.
    sea_level = not _finite(field("sep"), 0.0)
    return GpsFix(GeoPoint(latitude, longitude, altitude), sigma_m, sea_level=sea_level)


def _nmea_date(sentence: Any) -> date | None:
    field = vars(sentence).get
    if sentence.msgID == "RMC":  # Until it has a fix, a receiver may count from 1980.
        return field("date") if field("status") == "A" and field("date") else None
    try:
        return date(sentence.year, sentence.month, sentence.day)
    except (AttributeError, TypeError, ValueError, OverflowError):
        return None


def _unix(day: date, clock: time) -> float:
    return datetime.combine(day, clock, UTC).timestamp()


def _sigma_m(dop: Any) -> float:
    metres = _METRES_PER_DOP * _finite(dop, 0.0)
    return max(metres, BEST_PLAIN_SIGMA_M) if metres > 0 else DEFAULT_GPS_SIGMA_M


def _finite(value: Any, otherwise: float) -> float:
    return float(value) if isinstance(value, (int, float)) and math.isfinite(value) else otherwise
