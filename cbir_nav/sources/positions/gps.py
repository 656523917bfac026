"""A GPS file of any format, and where it puts a picture."""

import bisect
import math
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, distance_m
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.positions.foreign import foreign_format
from cbir_nav.sources.positions.gps_table import parse_table
from cbir_nav.sources.positions.kml import kml_in_zip, parse_kml
from cbir_nav.sources.positions.logs import NMEA_SENTENCE, GpsTrack, parse_gpx, parse_nmea
from cbir_nav.sources.positions.rtklib import RTKLIB_HEADER, RTKLIB_ROW, parse_rtklib
from cbir_nav.sources.positions.subtitles import parse_dated_subtitles
from cbir_nav.sources.text.documents import MAX_TEXT_BYTES, open_file, read_bytes, read_text
from cbir_nav.sources.text.values import format_time

MAX_GAP_S = 60.0
"""Across a longer gap in a log, nobody knows where the camera went."""
MAX_OVERHANG_S = 1.0


class GpsLog:
    """Fixes, found by a picture's name or else by its time."""

    def __init__(self, fixes: Iterable[GpsFix], images: Iterable[str] = ()) -> None:
        self.fixes = list(fixes)
        self._names = RowNames(images)
        # Of fixes with one time, the surest is kept, or else the first.
        worst_first = sorted(self.fixes, key=lambda fix: fix.sigma_m)[::-1]
        self._by_time = {fix.stamp: fix for fix in worst_first if fix.stamp is not None}
        self.stamps = sorted(self._by_time)

    def fix_for(self, name: str, stamp: float | None) -> GpsFix | None:
        """The row that names the picture, or else the track at that time."""
        return self.named([(name, Path(name))])[0] or self.at(stamp)

    def named(self, pictures: Sequence[tuple[str, Path]]) -> list[GpsFix | None]:
        """For each (name, path), the fix of the row that names it and no other."""
        return [None if row is None else self.fixes[row] for row in self._names.match(pictures)]

    def at(self, stamp: float | None) -> GpsFix | None:
        """The position between the fixes on either side. None outside the track."""
        if stamp is None or not self.stamps:
            return None
        index = bisect.bisect_left(self.stamps, stamp)
        times = self.stamps[max(index - 1, 0) : index + 1]
        nearest = min(times, key=lambda time: abs(time - stamp))
        gap_s = times[-1] - times[0]
        if nearest == stamp or not 0 < gap_s <= MAX_GAP_S:
            return self._by_time[nearest] if abs(nearest - stamp) <= MAX_OVERHANG_S else None
        before, after = (self._by_time[time] for time in times)
        return _between(before, after, (stamp - times[0]) / gap_s, gap_s, stamp)

    def between(self, start: float, end: float) -> list[GpsFix]:
        """The fixes within that span of time, in order."""
        times = self.stamps[bisect.bisect(self.stamps, start) : bisect.bisect(self.stamps, end)]
        return [self._by_time[time] for time in times]

    def check_clock(self, stamps: Sequence[float], *, zone_known: bool) -> None:
        """Raise if the camera's clock misses the log, or if its zone is all that places it."""
        if not stamps or not self.stamps:
            return
        sample = stamps[:: len(stamps) // 200 + 1]
        hits = {
            offset: sum(self.at(stamp + offset) is not None for stamp in sample)
            for offset in sorted(range(-14 * 3600, 14 * 3600 + 1, 900), key=_oddness)
        }
        best = max(hits, key=hits.__getitem__)
        if not any(self.at(stamp) for stamp in stamps):
            advice = (
                f"if its clock is in local time, give --clock-offset-s {best}"
                if hits[best]
                else f"--clock-offset-s {self.stamps[0] - min(stamps):.0f} starts them together"
            )
            raise CbirNavError(
                f"the camera's times ({_span(stamps)}) are outside the GPS log's "
                f"({_span(self.stamps)}); {advice}"
            )
        if not zone_known and any(hits[hours * 3600] >= max(hits[0], 1) for hours in _OTHER_ZONES):
            raise CbirNavError(
                "the camera's clock has no time zone, and the GPS log is long enough to fit "
                "several: give --clock-offset-s (0 for a clock in UTC, -7200 for UTC+2)"
            )


def read_gps(path: Path) -> GpsLog:
    """A table, or a GPX, KML, NMEA, RTKLIB or subtitle file, told apart by what it holds."""
    images, tracks = _read(path := Path(path))
    fixes = [fix for track in tracks if not track.is_waypoint for fix in track.fixes]
    if all(fix.stamp is None for fix in fixes):  # Then the track may be a row of dated points.
        fixes += [fix for track in tracks if track.is_waypoint for fix in track.fixes]
    if not fixes:
        raise CbirNavError(f"{path} holds no valid position")
    log = GpsLog(fixes, images)
    if not log.stamps and not any(images):
        raise CbirNavError(
            f"{path} has neither dated times nor picture names to match its fixes by"
        )
    return log


def read_tracks(path: Path) -> list[GpsTrack]:
    """The lines and waypoints in any file that `read_gps` knows. They need no times."""
    if not (tracks := [track for track in _read(Path(path))[1] if track.fixes]):
        raise CbirNavError(f"{path} holds no track, route or waypoint with a valid position")
    return tracks


_OTHER_ZONES = [hours for hours in range(-14, 15) if hours]


def _read(path: Path) -> tuple[list[str], list[GpsTrack]]:
    """The pictures that a table's rows name, and the tracks."""
    with open_file(path, sys.maxsize) as file:
        start, suffix = file.read(4096), path.suffix.lower()
    foreign = foreign_format(start)
    data = (
        b""
        if foreign and path.stat().st_size > MAX_TEXT_BYTES
        else read_bytes(path, MAX_TEXT_BYTES)
    )
    if data.startswith(b"PK\x03\x04") and (document := kml_in_zip(data, path)):
        return [], parse_kml(document, path)
    if re.search(rb"<(\w+:)?kml\b", start) or (data and suffix == ".kml"):
        return [], parse_kml(data, path)
    if b"<gpx" in start or (suffix == ".gpx" and not foreign):
        return [], parse_gpx(data, path)
    # Before the foreign formats, since a receiver or a dash camera mixes NMEA into its own.
    is_nmea = NMEA_SENTENCE.search(data) or (suffix == ".nmea" and not foreign)
    if is_nmea and b"\nFix," not in data:  # GnssLogger's own fixes state their accuracy.
        tracks = parse_nmea(data)
        if not tracks[0].fixes:
            raise CbirNavError(f"{path} has no GGA or RMC sentence with a fix and a right checksum")
        return [], tracks
    if foreign:
        raise CbirNavError(f"{path} is {foreign}")
    images, fixes = _parse_text(read_text(path, data=data), path)
    return images, [GpsTrack("", fixes)]


def _parse_text(text: str, path: Path) -> tuple[list[str], list[GpsFix]]:
    if path.suffix.lower() == ".srt" or re.match(r"\s*\d+\s+[\d:,.]+ --> ", text[:200]):
        return [], parse_dated_subtitles(text, path)
    if RTKLIB_HEADER.search(text[:65536]) or RTKLIB_ROW.match(text):
        return [], parse_rtklib(text, path)
    return parse_table(text, path)


def _between(before: GpsFix, after: GpsFix, share: float, gap_s: float, stamp: float) -> GpsFix:
    a, b, same_datum = before.point, after.point, before.sea_level == after.sea_level
    east = math.remainder(b.longitude - a.longitude, 360)  # The short way, over the antimeridian.
    point = GeoPoint(
        a.latitude + share * (b.latitude - a.latitude),
        math.remainder(a.longitude + share * east, 360),
        a.altitude + share * (b.altitude - a.altitude) if same_datum else math.nan,
    )
    # A corner or a stop may hide between fixes: the likelier, the longer the gap.
    detour_m = distance_m(a, b) * share * (1 - share) * min(gap_s / 10, 1)
    sigma_m = before.sigma_m + share * (after.sigma_m - before.sigma_m)
    return GpsFix(point, math.hypot(sigma_m, detour_m), stamp, before.sea_level)


def _oddness(offset_s: int) -> tuple[bool, int]:
    return offset_s % 3600 != 0, abs(offset_s)


def _span(stamps: Sequence[float]) -> str:
    return f"{format_time(min(stamps))} to {format_time(max(stamps))}"
