"""What EXIF and XMP say of a picture's place, time and lens. Zero and 0/0 mean "unknown"."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.sources.frame import DEFAULT_GPS_SIGMA_M, GpsFix
from cbir_nav.sources.images import MAX_PICTURE_BYTES, Header, open_picture
from cbir_nav.sources.pictures.xmp import Xmp
from cbir_nav.sources.text.documents import open_file
from cbir_nav.sources.text.values import parse_time

_FILM_DIAGONAL_MM = math.hypot(36, 24)
_PHONE_MM, _PHONE_FOV_DEG = (3.2, 7.0), 67.0  # Whatever the sensor, about 26 mm on film.
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_BEST_SIGMA_FROM_DOP_M = 5.0


class Exif:
    """The tags of one picture."""

    def __init__(self, header: Header, sidecar: Xmp | None = None) -> None:
        self._size, self._xmp, self._sidecar = header.size, Xmp(header.xmp), sidecar or Xmp(b"")
        self._photo = self._xmp.photo_tags() | self._sidecar.photo_tags()
        if Base.DateTimeOriginal in header.photo:  # XMP's zone goes only with XMP's own clock.
            self._photo.pop(Base.OffsetTimeOriginal, None)
        self._photo, self._gps = self._photo | header.photo, header.gps

    def fix(self) -> GpsFix | None:
        """The position, if there is one. Raises if the tags leave it in doubt.

        A sidecar is a later edit, so it comes before EXIF, and EXIF before the picture's own XMP.
        """
        if position := self._sidecar.position():
            tags = self._sidecar.gps_tags()
        else:
            position, tags = self._position() or self._xmp.position(), self._xmp.gps_tags()
            tags |= self._gps
        if position is None or _text(tags.get(GPS.GPSStatus)) == "V":
            return None
        if not is_position(*position):
            raise CbirNavError("its EXIF position {:g}, {:g} is out of range".format(*position))
        altitude = _number(tags.get(GPS.GPSAltitude))
        # EXIF 3 adds 2 and 3, for above and below; an odd flag is below in every version.
        if tags.get(GPS.GPSAltitudeRef) in (1, b"\x01", 3, b"\x03"):
            altitude = -abs(altitude)
        source = self._sidecar if self._sidecar.position() else self._xmp
        sea_level = source.text("drone-dji:AltitudeType") != "RtkAlt"
        return GpsFix(GeoPoint(*position, altitude), _sigma_m(tags), self.time()[0], sea_level)

    def time(self) -> tuple[float | None, bool]:
        """When it was taken, and whether the zone is known. If not, the clock is read as UTC."""
        clock = _text(self._photo.get(Base.DateTimeOriginal))
        fraction = _text(self._photo.get(Base.SubsecTimeOriginal))
        clock += f".{fraction}" if fraction.isdigit() else ""
        zone = _text(self._photo.get(Base.OffsetTimeOriginal))
        if zone and (zoned := _time(clock + zone)) is not None:
            return zoned, True
        local, day = _time(clock), _time(f"{_text(self._gps.get(GPS.GPSDateStamp))} 00:00:00")
        utc = (day or math.nan) + 3600 * _sexagesimal(self._gps.get(GPS.GPSTimeStamp))
        if local is None:
            return (utc, True) if math.isfinite(utc) else (None, False)
        if abs(utc - local) < 15 * 3600:
            # The fix may be old, so it gives only the zone, which is a multiple of 15 minutes.
            return local + round((utc - local) / 900) * 900, True
        return local, False

    def panorama(self) -> Camera | None:
        """The sphere, or part of it, that Google's photo sphere tags describe."""
        if self._pano("ProjectionType").lower() != "equirectangular":
            return None
        names = ["CroppedAreaImageWidth", "CroppedAreaImageHeight", "FullPanoWidth"]
        names += ["FullPanoHeight", "CroppedAreaLeft", "CroppedAreaTop"]
        numbers = [_number(self._pano(f"{name}Pixels")) for name in names]
        if not (math.isfinite(sum(numbers)) and min(numbers[:4]) >= 1):
            width, height = self._size
            return Camera.panorama(width, height) if abs(width - 2 * height) <= 2 else None
        width, height, full_width, full_height, left, top = map(round, numbers)
        if abs(width * self._size[1] / (height * self._size[0]) - 1) > 0.01:
            return None  # It was cropped after the tags were written.
        whole = Camera.panorama(full_width, full_height)
        part = replace(whole, width=width, height=height, cx=whole.cx - left, cy=whole.cy - top)
        return part.resized(*self._size)

    def camera(self) -> Camera | None:
        """An ideal lens of the stated focal length, if that can be put in pixels."""
        width, height = self._size
        equivalent_mm = _number(self._photo.get(Base.FocalLengthIn35mmFilm))
        if equivalent_mm > 0:
            # The equivalence is of diagonals. A picture wider than 3:2 is cut from a 4:3 sensor.
            long, short = max(self._size), min(self._size)
            diagonal = math.hypot(long, short if long < 1.6 * short else 0.75 * long)
            focal = equivalent_mm * diagonal / _FILM_DIAGONAL_MM
        else:
            focal = self._focal_from_sensor()
        if not 0.1 < focal / max(self._size) < 100:
            return None
        return Camera.pinhole(width, height, focal, calibrated=False)

    def phone_camera(self) -> Camera | None:
        """A rough lens, if the focal length in millimetres is that of a phone's main camera."""
        is_phone = _PHONE_MM[0] <= _number(self._photo.get(Base.FocalLength)) <= _PHONE_MM[1]
        return Camera.from_fov(*self._size, _PHONE_FOV_DEG) if is_phone else None

    def _focal_from_sensor(self) -> float:
        unit_mm = _MM_PER_UNIT.get(self._photo.get(Base.FocalPlaneResolutionUnit, 2), math.nan)
        pixels_per_mm = _number(self._photo.get(Base.FocalPlaneXResolution)) / unit_mm
        sides = (_number(self._photo.get(t)) for t in (Base.ExifImageWidth, Base.ExifImageHeight))
        taken = max(sides)
        scale = max(self._size) / taken if taken > 0 else 1.0
        return _number(self._photo.get(Base.FocalLength)) * pixels_per_mm * scale

    def _signed(self, degrees: float, name: str, tag: int, letters: str) -> float:
        letter = _text(self._gps.get(tag))[:1].upper()
        if not letter or letter not in letters:
            raise CbirNavError(f"its EXIF {name} has no {letters[0]} or {letters[1]} tag")
        return -abs(degrees) if letter == letters[1] else degrees

    def _position(self) -> tuple[float, float] | None:
        latitude, longitude = (
            _sexagesimal(self._gps.get(tag)) for tag in (GPS.GPSLatitude, GPS.GPSLongitude)
        )
        is_void = _text(self._gps.get(GPS.GPSStatus)) == "V"
        if is_void or not math.isfinite(latitude + longitude) or latitude == longitude == 0:
            return None
        return (
            self._signed(latitude, "latitude", GPS.GPSLatitudeRef, "NS"),
            self._signed(longitude, "longitude", GPS.GPSLongitudeRef, "EW"),
        )

    def _pano(self, name: str) -> str:
        return self._xmp.text(f"GPano:{name}")


def exif_damage(path: Path) -> str:
    """Why some of a readable picture's tags are lost, or "". Pillow warns, or else raises."""
    with (
        warnings.catch_warnings(record=True) as caught,
        open_file(path, MAX_PICTURE_BYTES) as file,
        open_picture(file) as image,
    ):
        warnings.simplefilter("always")
        try:
            exif = Image.Exif()  # A new one, as a JPEG's own has swallowed its errors already.
            exif.load(image.info.get("exif", b""))
            photo, _ = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
        except Exception as error:  # Pillow has no one error for it.
            return " ".join(str(error).split())[:100] or type(error).__name__
    clock = _text(photo.get(Base.DateTimeOriginal))
    if clock.strip("0: ") and _time(clock) is None:
        return f"{clock[:40]!r} is not a date and time"
    said = (str(each.message) for each in caught if each.category is UserWarning)
    return " ".join(next(said, "").split())[:100]


def _sigma_m(tags: dict[int, Any]) -> float:
    if (error_m := _number(tags.get(GPS.GPSHPositioningError))) > 0:
        return error_m
    # Receivers write a true dilution here, and phone apps write metres.
    dop = _number(tags.get(GPS.GPSDOP))
    return max(dop, _BEST_SIGMA_FROM_DOP_M) if dop > 0 else DEFAULT_GPS_SIGMA_M


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def _sexagesimal(value: Any) -> float:
    """Degrees or hours, from up to three parts. Some cameras write unused seconds as 0/0."""
    parts = [_number(part) for part in (value if isinstance(value, tuple) else (value,))][:3]
    if len(parts) == 3 and math.isnan(parts[2]):
        parts.pop()
    size = sum(abs(part) / 60**place for place, part in enumerate(parts))
    return math.copysign(size, parts[0]) if parts else math.nan


def _text(value: Any) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return text.strip("\0 ") if isinstance(text, str) else ""


def _time(text: str) -> float | None:
    try:
        return parse_time(text) if ":" in text else None
    except ValueError:
        return None
