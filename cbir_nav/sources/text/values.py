"""Numbers, angles and times as people and spreadsheets write them. Each raises ValueError."""

import functools
import math
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta

from dateutil import parser

_EPOCH = datetime(1970, 1, 1)
_SIGNS = str.maketrans("\u2212\u2013\u2019\u2032\u201d\u2033º", "--''\"\"°")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,' _])\d{3}((?:\1\d{3})*(?:(?!\1)[.,]\d*)?)")
_ANGLE = re.compile(r"([+-]?)([\d.,]+)(?:[°\s]+([\d.,]+)(?:['\s]+([\d.,]+))?)?[°'\"\s]*")
_MOMENT = re.compile(
    r"(.{5,30}?)(?:T|,? +|_)([01]?\d|2[0-3]):?([0-5]\d):?([0-6]\d(?:[.,]\d+)?)"
    r" ?([AP]M)? *(?:Z ?|UTC ?|GMT ?)?(?:([+-])([01]?\d):?(\d\d)?)?"
)


def parse_number(text: str, decimal_mark: str = ".") -> float:
    """A finite number. The file's decimal mark, if known, settles what 1,234 and 1.234 mean."""
    if grouped := _THOUSANDS.fullmatch(text := _plain(text)):
        if not decimal_mark and not grouped[2] and grouped[1] in ".,":
            raise ValueError("could be a decimal or thousands; write it with four decimals or none")
        text = text.replace(grouped[1], "") if grouped[1] != decimal_mark else text
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    raise ValueError("is not a number")


def parse_degrees(text: str, hemispheres: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds. `hemispheres` is "NS" or "EW"."""
    text = _plain(text).upper().replace("DEG", "°")
    parts = _ANGLE.fullmatch(body := text.strip(hemispheres).strip())
    if parts is None and body == text:
        return parse_number(body)
    # No angle has thousands, so either mark is a decimal one.
    sizes = [parse_number(p.replace(",", ".")) for p in parts.groups()[1:] if p] if parts else []
    if not parts or max(sizes[1:], default=0) >= 60 or (parts[1] == "-" and body != text):
        raise ValueError("is not an angle")
    sign = -1 if parts[1] == "-" or hemispheres[1] in text else 1
    return sign * sum(size / 60**place for place, size in enumerate(sizes))


def parse_time(text: str, decimal_mark: str = ".") -> float:
    """Unix seconds, from a date and time (UTC unless it says otherwise) or a Unix time."""
    if parts := _MOMENT.fullmatch(text := _plain(text).upper()):
        day, hour, minute, second, half, sign, zone_hours, zone_minutes = parts.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "PM")
        zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
        minutes = 60 * hours + int(minute) - zone
        return _midnight(day) + 60 * minutes + float(second.replace(",", "."))
    try:
        seconds = parse_number(text, decimal_mark)
    except ValueError:
        raise ValueError("is not a time like 2024-05-17T09:30:00Z or Unix seconds") from None
    if "E" in text and seconds > 1e8 and len(re.sub(r"\D", "", text.partition("E")[0])) < 10:
        raise ValueError("has lost digits; in the spreadsheet, format the column as a number")
    if abs(seconds) > 1e20:
        raise ValueError("is too large for a time")
    while abs(seconds) > 1e11:  # Milli-, micro- or nanoseconds: in seconds this is the year 5138.
        seconds /= 1000
    return seconds


def format_time(stamp: float) -> str:
    """A stamp for a message."""
    return f"{_EPOCH + timedelta(seconds=min(max(stamp, -1e10), 1e11)):%Y-%m-%d %H:%M:%S} UTC"


def _plain(text: str) -> str:
    """With plain signs, spaces and digits for those of word processors and East Asian keyboards."""
    return unicodedata.normalize("NFKC", text if text.isascii() else text.translate(_SIGNS)).strip()


@functools.lru_cache(64)
def _midnight(day: str) -> float:
    """The date is read both ways round, and with two sets of defaults: the two must agree."""
    day, may_be_day_first = day.replace(":", "-"), not day[:4].isdigit()
    try:
        one = parser.parse(day, default=_EPOCH, ignoretz=True, dayfirst=may_be_day_first)
        dotted = may_be_day_first and "." in day
        other = parser.parse(day, default=datetime(1972, 3, 3), ignoretz=True, dayfirst=dotted)
    except (ValueError, OverflowError):
        raise ValueError("is not a date and time that exists") from None
    if one != other or f"{one.year:04}" not in day:
        raise ValueError("could be more than one date; write it as 2024-05-17T09:30:00Z")
    return (one - _EPOCH).total_seconds()
