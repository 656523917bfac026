"""The GPS in a GoPro's metadata track, whose format is GPMF (github.com/gopro/gpmf-parser)."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.sources.frame import GpsFix

_YEAR_2000, _DAY_S = 946_684_800, 86400
_WORST_DOP, _METRES_PER_DOP, _BEST_SIGMA_M = 10.0, 2.0, 3.0
_LOCK_3D = 3

Fields = dict[bytes, tuple[int, bytes]]
"""By key: the size of one sample, and the samples."""


def read_gpmf(payload: bytes) -> list[tuple[float, GpsFix]]:
    """The fixes of one packet, each after the share of the packet's duration at which it lies."""
    found: dict[bytes, list[tuple[float, GpsFix]]] = {}
    for device in _nested(payload, b"DEVC"):
        for stream in _nested(device, b"STRM"):
            fields = {key: (size, data) for key, size, data in _items(stream)}
            for key, read in (b"GPS5", _gps5), (b"GPS9", _gps9):
                with suppress(KeyError, ValueError, struct.error):
                    found[key] = list(_fixes(read(fields), fields))
    return found.get(b"GPS9") or found.get(b"GPS5") or []


def _items(data: bytes) -> Iterator[tuple[bytes, int, bytes]]:
    start = 0
    while start + 8 <= len(data):
        key, _, size, count = struct.unpack_from(">4scBH", data, start)
        yield key, size, data[start + 8 : start + 8 + size * count]
        start += 8 + 4 * math.ceil(size * count / 4)


def _nested(data: bytes, wanted: bytes) -> Iterator[bytes]:
    return (inner for key, _, inner in _items(data) if key == wanted)


def _scaled(fields: Fields, key: bytes, layout: str) -> np.ndarray:
    size, scales = fields[b"SCAL"]
    divisors = np.frombuffer(scales, ">i2" if size == 2 else ">i4").clip(1)
    return np.array(list(struct.iter_unpack(layout, fields[key][1])), ndmin=2) / divisors


def _gps5(fields: Fields) -> np.ndarray:
    """As `_gps9`. Up to the HERO10, one time, dilution and lock stand for a second's samples."""
    samples = _scaled(fields, b"GPS5", ">5i")
    start = datetime.strptime(fields[b"GPSU"][1].decode(), "%y%m%d%H%M%S.%f")
    times = start.replace(tzinfo=UTC).timestamp() + np.arange(len(samples)) / len(samples)
    dop, lock = (int.from_bytes(fields[key][1], "big") for key in (b"GPSP", b"GPSF"))
    return np.column_stack([samples[:, :3], times, np.tile((dop / 100, lock), (len(times), 1))])


def _gps9(fields: Fields) -> np.ndarray:
    """Rows (n, 6) of latitude, longitude, altitude, Unix time, dilution and lock."""
    samples = _scaled(fields, b"GPS9", ">7i2H")
    times = _YEAR_2000 + _DAY_S * samples[:, 5] + samples[:, 6]
    return np.column_stack([samples[:, :3], times, samples[:, 7:]])


def _fixes(rows: np.ndarray, fields: Fields) -> Iterator[tuple[float, GpsFix]]:
    """With no lock, the camera goes on writing the last place where it had one."""
    sea_level = fields.get(b"GPSA", (0, b""))[1] == b"MSLV"  # Older cameras use the ellipsoid.
    for index, (latitude, longitude, altitude, stamp, dop, lock) in enumerate(rows.tolist()):
        if lock >= _LOCK_3D - 1 and dop < _WORST_DOP and is_position(latitude, longitude):
            point = GeoPoint(latitude, longitude, altitude if lock == _LOCK_3D else math.nan)
            sigma_m = max(_METRES_PER_DOP * dop, _BEST_SIGMA_M)
            yield index / len(rows), GpsFix(point, sigma_m, stamp, sea_level)
