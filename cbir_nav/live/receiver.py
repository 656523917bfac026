"""Fixes as they come, from gpsd or from a serial device that sends NMEA."""

import math
import os
import socket
import termios
import tty
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.live.devices import blocks
from cbir_nav.sources.frame import DEFAULT_GPS_SIGMA_M, GpsFix
from cbir_nav.sources.positions.logs import BEST_PLAIN_SIGMA_M, parse_nmea

_GPSD_PORT = 2947
_SILENT_S = 10.0
_LONGEST_LINE = 16384


class _Report(msgspec.Struct):
    """As much of gpsd's TPV as a fix needs. Its errors are 95% bounds."""

    kind: str = msgspec.field(name="class")
    mode: int = 0
    lat: float = math.nan
    lon: float = math.nan
    altitude: float = msgspec.field(default=math.nan, name="altHAE")
    epx: float = 0.0
    epy: float = 0.0


class Receiver:
    """`source` is `gpsd`, `gpsd://HOST:PORT` or a serial device."""

    def __init__(self, source: str, baud: int) -> None:
        self._source, self._speed = source, getattr(termios, f"B{baud}", None)
        self._address: tuple[str, int] | None = None
        if source == "gpsd" or source.startswith("gpsd://"):
            try:
                parts = urlsplit(source)
                self._address = parts.hostname or "localhost", parts.port or _GPSD_PORT
            except ValueError as error:
                raise CbirNavError(f"{source} is not gpsd://HOST:PORT: {error}") from error
        elif not Path(source).is_char_device():
            raise CbirNavError(f"--gps takes gpsd or a serial device, and {source} is neither")
        elif self._speed is None:
            raise CbirNavError(f"a serial device has no speed of {baud} baud")

    def fixes(self) -> Iterator[GpsFix]:
        """Until the source ends. Raises if it falls silent."""
        return _from_gpsd(self._address) if self._address else self._from_serial()

    def _from_serial(self) -> Iterator[GpsFix]:
        device = os.open(self._source, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            tty.setraw(device)  # Which also discards the old fixes that wait there.
            modes = termios.tcgetattr(device)
            modes[2] |= termios.CLOCAL | termios.CREAD
            modes[4] = modes[5] = self._speed
            termios.tcsetattr(device, termios.TCSANOW, modes)
            yield from nmea_fixes(blocks(device, _SILENT_S))
        except termios.error as error:
            raise CbirNavError("it is not a serial device") from error
        finally:
            os.close(device)


def nmea_fixes(received: Iterable[bytes]) -> Iterator[GpsFix]:
    """From GGA, which has the height and the accuracy; from RMC only until one of those comes."""
    has_gga = False
    for line in _lines(received):
        has_gga |= b"GGA," in line
        if b"GGA," in line or not has_gga:
            yield from parse_nmea(line)[0].fixes


def _from_gpsd(address: tuple[str, int]) -> Iterator[GpsFix]:
    with socket.create_connection(address, _SILENT_S) as link:
        link.sendall(b'?WATCH={"enable":true,"json":true}\n')
        for line in _lines(blocks(link.fileno(), _SILENT_S)):
            try:
                report = msgspec.json.decode(line, type=_Report)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            if report.kind == "TPV" and report.mode >= 2 and is_position(report.lat, report.lon):
                sigma_m = max(report.epx, report.epy) / 2 or DEFAULT_GPS_SIGMA_M
                point = GeoPoint(report.lat, report.lon, report.altitude)
                yield GpsFix(point, max(sigma_m, BEST_PLAIN_SIGMA_M))


def _lines(received: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in received:
        *whole, rest = (rest[-_LONGEST_LINE:] + block).split(b"\n")
        yield from whole
