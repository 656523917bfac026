"""Numbers, angles and times as people and spreadsheets write them. Each raises ValueError."""

import math
import re
import unicodedata
from datetime import datetime, timedelta, timezone

_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[,' _]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[.' _]\d{3})+(?:,\d*)?"),
}
_SIGNS = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u201d": '"', "º": "°", "\u2033": '"'}
)
_SEXAGESIMAL = re.compile(
    r"(-?)([\d.,]+)\s*°?(?:\s*(?<=[°\s])([\d.,]+)\s*['\u2032]?"
    r"(?:\s*(?<=['\u2032\s])([\d.,]+)\s*(?:\"|'')?)?)?"
)
_DATE_TIME = re.compile(
    r"(\d{1,4})([-/.:])(\d\d?)\2(\d{1,4})(?:T|,? +|_)(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)"
    r" *([AP]M)? *(?:Z|UTC|GMT)? *(?:([+-])(\d\d?):?(\d\d)?)?"
)
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)")


def parse_number(text: str, decimal_mark: str = ".") -> float:
    """A finite number. The file's decimal mark settles what 1,234 and 1.234 mean."""
    text = _plain(text)
    if _GROUPED[decimal_mark].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal_mark}]", "", text)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("is not a number")
    return number


def parse_degrees(text: str, hemispheres: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds. `hemispheres` is "NS" or "EW"."""
    text = _plain(text).upper()
    body = text.strip(hemispheres).strip()
    parts = _SEXAGESIMAL.fullmatch(body.removeprefix("+"))
    if parts is None:
        if body != text:
            raise ValueError("is not an angle")
        return parse_number(body)
    # No angle has thousands, so either mark is a decimal one.
    degrees, minutes, seconds = (
        parse_number((part or "0").replace(",", ".")) for part in parts.groups()[1:]
    )
    if max(minutes, seconds) >= 60 or (parts[1] and body != text):
        raise ValueError("is not an angle")
    sign = -1 if parts[1] or hemispheres[1] in text else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)


def parse_time(text: str, decimal_mark: str = ".") -> float:
    """Unix seconds, from a date and time (UTC unless it says otherwise) or a Unix time."""
    text = _COMPACT.sub(r"\1-\2-\3T\4:\5:\6", _plain(text).upper())
    if parts := _DATE_TIME.fullmatch(text):
        return _calendar_time(parts)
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
    moment = datetime(1970, 1, 1) + timedelta(seconds=min(max(stamp, -1e10), 1e11))
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _plain(text: str) -> str:
    """With plain signs, spaces and digits for those of word processors and East Asian keyboards."""
    return unicodedata.normalize("NFKC", text.translate(_SIGNS)).strip()


def _calendar_time(parts: re.Match[str]) -> float:
    first, mark, second, third, hour, minute, seconds, half, sign, hours, minutes = parts.groups()
    if len(first) == 4:
        year, month, day = int(first), int(second), int(third)
    else:
        day, month, year = int(first), int(second), int(third)
        if len(third) != 4 or (mark != "." and day != month and max(day, month) <= 12):
            raise ValueError("could be more than one date; write it as 2024-05-17T09:30:00Z")
        if month > 12:
            day, month = month, day
    hour = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    try:
        zone = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        zone = -zone if sign == "-" else zone
        moment = datetime(year, month, day, hour, int(minute), tzinfo=timezone(zone))
    except ValueError:
        raise ValueError("is not a date and time that exists") from None
    return moment.timestamp() + float(seconds.replace(",", "."))
