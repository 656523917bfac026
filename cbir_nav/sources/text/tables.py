"""CSV files, as people and spreadsheets save them. Every table is read and written here."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.outputs import Kind, writing
from cbir_nav.sources.text.documents import read_text
from cbir_nav.sources.text.values import parse_degrees, parse_number, parse_time

# Other headings of a column, best first, without case, spaces or punctuation.
_HEADINGS = {
    "image": "imagename imagefile filename file picture photo img sourcefile path name",
    "time": "timestamp datetime timeutc utctime utc unixtime gpstime stamp times timems",
    "latitude": "lat latitudedeg latitudedegrees latdeg gpslatitude",
    "longitude": "lon lng long longitudedeg longitudedegrees londeg lngdeg gpslongitude",
    "altitude": "alt altitudem altitudemeters altm elevation ele height gpsaltitude",
    "accuracy_m": "accuracy accuracymeters acc horizontalaccuracy hacc sigmam",
}
_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "undef", "-", "--", "\\n"}
_METRES = {"ft": 0.3048, "feet": 0.3048, "km": 1000.0, "cm": 0.01, "mm": 0.001}
_UNITS = {"", "-", "m", "meters", "metres", "deg", "degrees", "°", "s", "utc", "px", *_METRES}
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_DECIMAL = re.compile(r"\W?(?:0[.,]\d+|\d+[.,](?:\d\d?|\d{4,}))")  # It cannot be thousands.
_NOT_TEXT = re.compile(r"[=+\-@'\s].*|.*\s|[\d.,]+(?:[eE][+-]?\d+)?", re.DOTALL)
_TABLE = Kind("table")


@dataclass(frozen=True)
class Row:
    """One row. A column that the file lacks reads as empty; a bad value raises, with its line."""

    path: Path
    line: int
    cells: dict[str, str]
    headings: dict[str, tuple[str, str]]
    """Each column's name and unit, as the file has them."""
    decimal_mark: str

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell[1:] if cell[:1] == "'" and _NOT_TEXT.fullmatch(cell[1:]) else cell.strip()

    def number(self, column: str) -> float | None:
        return self._parse(column, parse_number, self.text(column), self.decimal_mark)

    def metres(self, column: str) -> float | None:
        """A length, converted if its heading names another unit."""
        text = self.text(column).removesuffix("m").strip()
        length = self._parse(column, parse_number, text, self.decimal_mark)
        return length and length * _METRES.get(self.headings[column][1].partition(" ")[0], 1.0)

    def time(self, column: str = "time") -> float | None:
        """Unix seconds, with the `date` column if this one holds no date itself."""
        day = self.text("date") if ":" in (text := self.text(column))[:3] else ""
        stamp = self._parse(column, parse_time, f"{day} {text}".strip(), self.decimal_mark)
        zone = (
            re.fullmatch(r"(?:utc|gmt) ?([+-]\d\d?)(?::?00)?", self.headings[column][1])
            if stamp
            else None
        )
        return stamp - 3600 * int(zone[1]) if stamp and zone and ":" in text else stamp

    def point(self, scale: float = 1.0) -> GeoPoint | None:
        """`latitude`, `longitude` and `altitude`. None where empty, or the 0, 0 of "no fix"."""
        latitude = self._parse("latitude", parse_degrees, self.text("latitude"), "NS")
        longitude = self._parse("longitude", parse_degrees, self.text("longitude"), "EW")
        if not latitude and not longitude:
            return None
        if latitude is None or longitude is None:
            raise self.error("a position needs both a latitude and a longitude")
        latitude, longitude, altitude = latitude / scale, longitude / scale, self.metres("altitude")
        if abs(latitude) > 90 or not -180 <= longitude <= 360:
            swapped = abs(latitude) <= 180 and abs(longitude) <= 90
            hint = "are the columns swapped?" if swapped else "they must be WGS 84 degrees"
            raise self.error(f"latitude {latitude}, longitude {longitude} is out of range: {hint}")
        longitude -= 360 * (longitude > 180)
        return GeoPoint(latitude, longitude, math.nan if altitude is None else altitude)

    def error(self, problem: str) -> CbirNavError:
        """An error to raise about this row."""
        return CbirNavError(f"{self.path}, line {self.line}: {problem}")

    def _parse(self, column: str, parse: Callable, text: str, hint: str) -> float | None:
        try:
            return None if text.lower() in _BLANKS else parse(text, hint)
        except ValueError as error:
            raise self.error(f"{column} {text[:60]!r} {error}") from error


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    text: str = "",
    rename: Callable[[list[str]], list[str]] = list,
) -> Iterator[Row]:
    """The rows under the first line that has a heading for every required column.

    `text` stands in for the file's own, and `rename` translates another program's headings.
    """
    text, wanted = text or read_text(path), [*required, *optional, "date"]
    lines = (match[0] for match in _LINE.finditer(text))
    try:
        above, delimiter, header = _header(path, lines, required, wanted, rename)
        headings, columns = [*map(split_heading, names := rename(header))], _columns(names, wanted)
        for twin in (i for i in columns.values() if headings.count(headings[i]) > 1):
            raise CbirNavError(f"{path} has two columns headed {header[twin].strip()}")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        records = ((above + reader.line_num, c) for c in reader if c != header and _is_data(c))
        top = list(islice(records, 200))
        units = dict(enumerate(cell.lower().strip("()[] ") for cell in top[0][1])) if top else {}
        top, units = (top[1:], units) if _UNITS.issuperset(units.values()) else (top, {})
        found = {c: (headings[i][0], units.get(i) or headings[i][1]) for c, i in columns.items()}
        sample = (cell for _, cells in top for i in columns.values() for cell in cells[i : i + 1])
        marks = {"," if "," in cell else "." for cell in sample if _DECIMAL.fullmatch(cell.strip())}
        mark = marks.pop() if len(marks) == 1 else "" if marks or delimiter == ";" else "."
        # A logger that loses power stops within a line, and its last number has lost digits.
        open_line = 0 if text.endswith(("\r", "\n")) else sum(1 for _ in _LINE.finditer(text))
        needed = width = max(columns[name] for name in required) + 1
        for line, cells in chain(top, records):
            named = {name: cells[i] for name, i in columns.items() if i < len(cells)}
            row = Row(path, line, named, found, mark)
            if "".join(cells[len(header) :]).strip():
                raise row.error(f"{len(cells)} values stand under {len(header)} headings")
            if len(cells) < (width if line == open_line else needed):
                raise row.error(f"only {len(cells)} of {len(header)} values: is it cut off?")
            width = min(len(cells), len(header))
            yield row
    except csv.Error as error:
        raise CbirNavError(f"{path} is not a CSV file: {error}") from error


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], kind: Kind = _TABLE
) -> None:
    """Write a CSV file, whole or not at all. None and NaN are left empty."""
    with (
        writing(path, kind) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(chain([header], (map(_written, row) for row in rows)))


def split_heading(heading: str) -> tuple[str, str]:
    """A heading's letters and digits, and its unit: "Altitude (ft)" is "altitude", "ft"."""
    name, _, unit = heading.lower().replace("[", "(").partition("(")
    if not unit and (last := re.split(r"[\s_]", name.strip())[-1]) in _METRES:
        name, unit = name.strip().removesuffix(last), last
    return re.sub(r"[\W_]", "", name), unit.strip(")] ")


def _written(value: object) -> object:
    """Text that a spreadsheet would take for a formula or a number gets an apostrophe."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.fullmatch(value) else value


def _is_data(cells: Sequence[str]) -> bool:
    """Not an empty row, a comment, or the fence of a table that was copied out of Markdown."""
    filled = [cell for cell in cells if cell.strip()]
    return len(filled) > 1 or any(not cell.startswith(("#", "```")) for cell in filled)


def _header(
    path: Path, lines: Iterable[str], required: Sequence[str], wanted: list[str], rename: Callable
) -> tuple[int, str, list[str]]:
    """Its line, its delimiter and its cells."""
    from clevercsv import Detector  # Only now: it takes a quarter of a second.

    missing = list(required)
    for number, line in enumerate(islice(lines, 50), 1):
        dialect = Detector().detect(re.sub('["\0\r\n]', "", line[:400]), list(",;\t|"))
        delimiter = (dialect and dialect.delimiter) or (" " if " " in line.strip() else ",")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        columns = _columns(rename(cells), wanted)
        if not (missing := min(missing, [c for c in required if c not in columns], key=len)):
            return number, delimiter, cells
    needs = f"it needs a header row with {', '.join(required)}"
    raise CbirNavError(f"{path} has no column headed {', '.join(missing)}; {needs}")


def _columns(header: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    names, own = ([split_heading(cell)[0] for cell in cells] for cells in (header, wanted))
    choices = {
        column: [name, *(other for other in _HEADINGS.get(column, "").split() if other not in own)]
        for column, name in zip(wanted, own, strict=True)
    }
    return {c: names.index(n) for c in wanted for n in reversed(choices[c]) if n in names}
