"""RTKLIB's solutions (.pos), in degrees, in degrees, minutes and seconds, or Earth-centred."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, from_earth_centred, is_position
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.positions.gps_time import utc_from_gps, week_clock
from cbir_nav.sources.text.values import parse_degrees, parse_number, parse_time

RTKLIB_HEADER = re.compile(
    r"^%[ \t]*(GPST|UTC|JST)[\s,;]+(latitude\(deg|latitude\(d'|x-ecef|e-baseline)", re.MULTILINE
)
RTKLIB_ROW = re.compile(r"\d{4}/\d\d/\d\d \d\d:\d\d:[\d.]+(?: +-?\d+\.\d+){3} +\d +\d+ +\d")

# By Q: fixed, float, and PPP. RTKLIB's own sigmas leave out multipath and the base's error.
_BEST_SIGMA_M = {1: 0.05, 2: 1.0, 6: 1.0}
_BEST_PLAIN_SIGMA_M = 3.0
_DEAD_RECKONING = 7
_JAPAN_S = 9 * 3600


def parse_rtklib(text: str, path: Path) -> list[GpsFix]:
    """The solutions, with UTC stamps."""
    if not (header := RTKLIB_HEADER.search(text)):
        raise CbirNavError(
            f"{path} is an RTKLIB solution with no header to say if its times are GPST or UTC: "
            "put `% GPST latitude(deg) longitude(deg) height(m)` above it, or the same with UTC"
        )
    legend = text[: header.start()]
    if header[2] == "e-baseline" or "height=Tokyo" in legend:
        kind = "an east-north-up baseline" if header[2] == "e-baseline" else "on the Tokyo datum"
        raise CbirNavError(
            f"{path} is an RTKLIB solution that is {kind}: solve it again with the format "
            "Lat/Lon/Height and the datum WGS84"
        )
    layout, fixes = _Layout(header[1], header[2], "/geodetic" in legend), []
    for number, line in enumerate(text.splitlines(), 1):
        if (cells := re.findall(r"[^\s,;]+", line)) and not cells[0].startswith("%"):
            try:
                fix = layout.fix(cells)
            except (ValueError, IndexError) as error:
                problem = f"{line[:60]!r} is not a solution: is it cut off?"
                raise CbirNavError(f"{path}, line {number}: {problem}") from error
            fixes += [fix] if fix else []
    return fixes


@dataclass(frozen=True)
class _Layout:
    clock: str
    form: str
    sea_level: bool

    def fix(self, cells: list[str]) -> GpsFix | None:
        width = 3 if self.form.endswith("'") else 1
        height, quality, _, *sigmas = map(parse_number, cells[2 + 2 * width :][:5])
        if self.form == "x-ecef":
            point = from_earth_centred(parse_number(cells[2]), parse_number(cells[3]), height)
        else:
            latitude = parse_degrees(" ".join(cells[2 : 2 + width]), "NS")
            longitude = parse_degrees(" ".join(cells[2 + width : 2 + 2 * width]), "EW")
            point = GeoPoint(latitude, longitude, height)
        if not 0 < quality < _DEAD_RECKONING or point[:2] == (0, 0):
            return None
        if not is_position(*point[:2]) or not math.isfinite(point.altitude):
            raise ValueError("out of range")
        sigma_m = max([*sigmas, _BEST_SIGMA_M.get(int(quality), _BEST_PLAIN_SIGMA_M)])
        return GpsFix(point, sigma_m, self._stamp(*cells[:2]), self.sea_level)

    def _stamp(self, day: str, time: str) -> float:
        if ":" in time:
            reading = parse_time(f"{day} {time}")
        else:
            reading = week_clock(parse_number(day), parse_number(time))
        if self.clock == "GPST":
            return utc_from_gps(reading)
        return reading - _JAPAN_S * (self.clock == "JST")
