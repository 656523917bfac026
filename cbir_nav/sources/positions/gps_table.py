"""A table of fixes: ours, a spreadsheet's, a phone's or a flight logger's."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.sources.frame import DEFAULT_GPS_SIGMA_M, GpsFix
from cbir_nav.sources.positions.gps_time import utc_from_gps, week_clock
from cbir_nav.sources.positions.loggers import plain_headings, plain_rows
from cbir_nav.sources.text.tables import Row, read_table

_CLOCKS = ("utc", "gpst", "gps_ms", "week", "time", "timestamp", "datetime", "date")
_OPTIONAL = (
    *("image", *_CLOCKS, "week_ms", "week_s", "altitude", "ellipsoidal_height", "elevation"),
    *("accuracy_m", "east_m2", "north_m2", "provider", "fix_type", "ros_status"),
    *("north_south", "east_west", "altitude_ref"),
)
_EARLIEST_DATE_S = 6e8  # 1989. A smaller number counts from when the logger was switched on.
_SAMPLE_ROWS = 2000
_PROVIDERS = {"gps": 0, "gnss": 0, "fused": 1, "flp": 1, "network": 3, "nlp": 3, "0": 0, "1": 1}
"""Best first: a phone's, and the numbers of an autopilot's receivers."""
_BEST_COVARIANCE_SIGMA_M = 1.0
_INTEGER = re.compile(r"-?\d+")


def parse_table(text: str, path: Path) -> tuple[list[str], list[GpsFix]]:
    """Each row's picture, or "", and its fix. Rows with no fix are left out."""
    rows = read_table(path, ("latitude", "longitude"), _OPTIONAL, plain_rows(text), plain_headings)
    placed = ((row, point) for row in rows if _has_fix(row) and (point := _point(row)))
    sample = list(islice(placed, _SAMPLE_ROWS))
    clock = _clock([row for row, _ in sample])
    by_provider: dict[int, tuple[list[str], list[GpsFix]]] = {}
    seen: dict[str, GpsFix] = {}
    for row, point in chain(sample, placed):
        altitude, sea_level = _height(row, point)
        fix = GpsFix(GeoPoint(*point[:2], altitude), _sigma_m(row), _stamp(row, clock), sea_level)
        first = seen.setdefault(image, fix) if (image := row.text("image")) else fix
        if first is fix:
            # A phone's providers disagree by metres, so a track that mixed them would zigzag.
            rank = 0 if image else _PROVIDERS.get(row.text("provider").lower(), 2)
            images, fixes = by_provider.setdefault(rank, ([], []))
            images.append(image)
            fixes.append(fix)
        elif first.point[:2] != point[:2]:
            raise row.error(f"{image} already has another position")
    most = max((len(fixes) for _, fixes in by_provider.values()), default=0)
    ranked = (by_provider[rank] for rank in sorted(by_provider))
    return next((both for both in ranked if 4 * len(both[1]) >= most), ([], []))


def is_sea_level(row: Row) -> bool:
    """Whether the `altitude` column is not known to be above the ellipsoid, as our own is."""
    return row.headings.get("altitude", ("altitude", ""))[0] != "altitude"


def _has_fix(row: Row) -> bool:
    if "ros_status" in row.cells and (row.number("ros_status") or 0) < 0:
        return False
    return row.text("fix_type") not in ("0", "1")


def _point(row: Row) -> GeoPoint | None:
    point = row.point(1e7 if _is_scaled(row) else 1.0)
    if point and row.text("north_south")[:1] == "S":
        point = point._replace(latitude=-abs(point.latitude))
    if point and row.text("east_west")[:1] == "W":
        point = point._replace(longitude=-abs(point.longitude))
    return point


def _is_scaled(row: Row) -> bool:
    """Whether degrees are whole numbers of 1e-7: as the header says, or too large for any other."""
    latitude, longitude = row.text("latitude"), row.text("longitude")
    if not (_INTEGER.fullmatch(latitude) and _INTEGER.fullmatch(longitude)):
        return False
    is_stated = row.headings["latitude"][1] in ("e7", "dege7", "mavlink")
    return max(abs(float(latitude)), abs(float(longitude)) / 2) > (180 if is_stated else 9e7)


def _height(row: Row, point: GeoPoint) -> tuple[float, bool]:
    """The best of the row's heights, and whether it is above sea level."""
    # MAVLink sends 0 for a height above the ellipsoid that the receiver does not give.
    is_unset = row.text("ellipsoidal_height") == "0" and row.cells.keys() & {
        "elevation",
        "altitude",
    }
    stated = ("elevation",) if is_unset else ("ellipsoidal_height", "elevation")
    column = next((c for c in stated if c in row.cells), "altitude")
    height = point.altitude if column == "altitude" else row.metres(column)
    if height is None or math.isnan(height):
        return math.nan, False
    if row.headings[column][1] == "mavlink" and _is_scaled(row):
        height /= 1000
    if (reference := row.text("altitude_ref").lower()).startswith(("1", "below")):
        height = -abs(height)
    if "sea" in reference or "msl" in reference:
        return height, True
    # A logger gives its `altitude` a unit, and counts it from the sea or from the take-off.
    return height, column != "ellipsoidal_height" and row.headings[column] != ("altitude", "")


def _sigma_m(row: Row) -> float:
    known = [column for column in ("east_m2", "north_m2") if row.text(column) != "inf"]
    if (m2 := max((row.number(column) or 0 for column in known), default=0)) > 0:
        return max(math.sqrt(m2), _BEST_COVARIANCE_SIGMA_M)
    accuracy_m = row.metres("accuracy_m") or 0.0
    return accuracy_m if accuracy_m > 0 else DEFAULT_GPS_SIGMA_M


def _clock(sample: Sequence[Row]) -> str:
    """The best column that holds dates and times, for a logger's first is often elapsed time."""
    columns = [column for column in _CLOCKS if any(row.text(column) for row in sample)]
    for column in columns:
        with suppress(CbirNavError):
            if any((_stamp(row, column) or 0) > _EARLIEST_DATE_S for row in sample):
                return column
    # None does: take the likeliest, so that what is wrong with it is said.
    return next(
        (c for c in ("utc", "gpst", "datetime", "time", "timestamp") if c in columns), "time"
    )


def _stamp(row: Row, clock: str) -> float | None:
    if clock == "week":
        week, seconds, ms = (row.number(column) for column in ("week", "week_s", "week_ms"))
        seconds = seconds if ms is None else ms / 1000
        return utc_from_gps(week_clock(week, seconds)) if week and seconds is not None else None
    if clock == "gps_ms":
        return (ms := row.number(clock)) and utc_from_gps(week_clock(0, ms / 1000))
    stamp = row.time(clock)
    if clock == "gpst":
        return stamp and utc_from_gps(stamp)
    return None if clock == "utc" and not stamp else stamp  # 0 until the receiver has the time.
