"""XMP, in a picture or in a file beside it, as the EXIF tags that it stands for."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, Base

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.text.documents import read_bytes
from cbir_nav.sources.text.values import parse_degrees

MAX_SIDECAR_BYTES = 16_000_000

_LATITUDE = "exif:GPSLatitude", "drone-dji:GpsLatitude", "drone-dji:Latitude"
_LONGITUDE = (
    "exif:GPSLongitude",
    "drone-dji:GpsLongitude",
    "drone-dji:GpsLongtitude",
    "drone-dji:Longitude",
)
_DATE = re.compile(r"([\d-]{10})T([\d:]{8}(?:\.\d+)?)(Z|[+-]\d\d:\d\d)?")


class Xmp:
    """The properties of one packet."""

    def __init__(self, packet: bytes) -> None:
        self._packet = packet

    @classmethod
    def beside(cls, picture: Path) -> "Xmp":
        """From `a.jpg.xmp` or `a.xmp`, as darktable and Lightroom write them. Empty if neither."""
        for stem in (picture.name, picture.stem):
            for path in (picture.with_name(f"{stem}.{suffix}") for suffix in ("xmp", "XMP")):
                with suppress(OSError):  # A name may be too long to have a sidecar.
                    if path.is_file():
                        return cls(read_bytes(path, MAX_SIDECAR_BYTES))
        return cls(b"")

    def text(self, *names: str) -> str:
        """The first of these that has a value. XMP allows an attribute or an element."""
        for name in names if self._packet else ():
            pattern = rb"%b\s*(?:=\s*[\"']|>)\s*([^\s\"'<][^\"'<]{0,80})" % name.encode()
            if found := re.search(pattern, self._packet):
                return found[1].decode("utf-8", "replace").strip()
        return ""

    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude. Raises if they are stated and cannot be read."""
        if not (self.text(*_LATITUDE) or self.text(*_LONGITUDE)):
            return None
        position = self._degrees(_LATITUDE, "NS"), self._degrees(_LONGITUDE, "EW")
        return position if any(position) else None

    def gps_tags(self) -> dict[int, Any]:
        """The height and the accuracy."""
        tags: dict[int, Any] = {
            GPS.GPSAltitude: _ratio(self.text("exif:GPSAltitude", "drone-dji:AbsoluteAltitude")),
            GPS.GPSAltitudeRef: _ratio(self.text("exif:GPSAltitudeRef")),
            GPS.GPSHPositioningError: _ratio(self.text(":GPSHPositioningError")),
            GPS.GPSDOP: _ratio(self.text("exif:GPSDOP")),
        }
        return {tag: value for tag, value in tags.items() if value is not None}

    def photo_tags(self) -> dict[int, Any]:
        """The lens and the time."""
        tags: dict[int, Any] = {}
        if equivalent_mm := _ratio(self.text("exif:FocalLengthIn35mmFilm")):
            tags[Base.FocalLengthIn35mmFilm] = equivalent_mm
        if date := _DATE.fullmatch(self.text("exif:DateTimeOriginal", "photoshop:DateCreated")):
            tags[Base.DateTimeOriginal] = f"{date[1]} {date[2]}"
            tags[Base.OffsetTimeOriginal] = date[3] or ""
        return tags

    def _degrees(self, names: tuple[str, ...], letters: str) -> float:
        """The standard's form is `46,59.9999N` or `46,59,59.99N`; drones write signed degrees."""
        text = self.text(*names)
        letter = self.text(f"{names[0]}Ref")[:1] if re.fullmatch(r"[\d.,]+", text) else ""
        if "," in text and not letter and text[-1] not in letters:
            raise CbirNavError(f"its XMP position {text!r} has no {letters[0]} or {letters[1]}")
        try:
            return parse_degrees(text.replace(",", " ") + letter, letters)
        except ValueError:
            raise CbirNavError(f"its XMP position {text!r} is not an angle") from None


def _ratio(text: str) -> float | None:
    above, _, below = text.partition("/")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        return None
