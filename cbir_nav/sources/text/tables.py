"""CSV files, as people and spreadsheets save them. Every table is read and written here."""

import csv
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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
    "longitude": "lon lng long longitudedeg longitudedegrees londeg gpslongitude",
    "altitude": "alt altitudem altitudemeters altm elevation ele height gpsaltitude",
    "accuracy_m": "accuracy accuracymeters acc horizontalaccuracy hacc sigmam",
}
_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "\\n"}
_METRES = {"ft": 0.3048, "feet": 0.3048, "km": 1000.0, "cm": 0.01, "mm": 0.001}
_UNITS = {"-", "m", "meters", "metres", "deg", "degrees", "°", "s", "utc", "px", *_METRES}
_LINES_ABOVE_HEADER = 50
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_TABLE = Kind("table")
_NOT_TEXT = re.compile(r"[=+\-@'\s].*|.*\s|[\d.,]+(?:[eE][+-]?\d+)?", re.DOTALL)


@dataclass(frozen=True)
class _Layout:
    path: Path
    columns: dict[str, int]
    units: dict[str, str]
    decimal_mark: str


@dataclass(frozen=True)
class Row:
    """One row. A column that the file lacks reads as empty; a bad value raises, with its line."""

    line: int
    _cells: list[str]
    _layout: _Layout

    def text(self, column: str) -> str:
        cell = self._cell(column)
        return cell[1:] if cell[:1] == "'" and _NOT_TEXT.fullmatch(cell[1:]) else cell.strip()

    def number(self, column: str) -> float | None:
        return self._parse(column, lambda text: parse_number(text, self._layout.decimal_mark))

    def metres(self, column: str) -> float | None:
        """A length, converted if its heading names another unit."""
        mark, unit = self._layout.decimal_mark, self._layout.units.get(column, "")
        length = self._parse(column, lambda text: parse_number(text.removesuffix("m"), mark))
        return None if length is None else length * _METRES.get(unit, 1.0)

    def time(self) -> float | None:
        """The `time` column in Unix seconds, with the `date` column if it holds no date itself."""

        def parse(text: str) -> float:
            if re.match(r"\d\d?:\d\d:", text):
                text = f"{self.text('date')} {text}"
            return parse_time(text, self._layout.decimal_mark)

        return self._parse("time", parse)

    def point(self) -> GeoPoint | None:
        """`latitude`, `longitude` and `altitude`. None where empty, or the 0, 0 of "no fix"."""
        latitude = self._parse("latitude", lambda text: parse_degrees(text, "NS"))
        longitude = self._parse("longitude", lambda text: parse_degrees(text, "EW"))
        if not latitude and not longitude:
            return None
        if latitude is None or longitude is None:
            raise self.error("a position needs both a latitude and a longitude")
        if abs(latitude) > 90 or not -180 <= longitude <= 360:
            swapped = abs(latitude) <= 180 and abs(longitude) <= 90
            hint = "are the columns swapped?" if swapped else "they must be WGS 84 degrees"
            raise self.error(f"latitude {latitude}, longitude {longitude} is out of range: {hint}")
        altitude = self.metres("altitude")
        longitude -= 360 * (longitude > 180)
        return GeoPoint(latitude, longitude, math.nan if altitude is None else altitude)

    def error(self, problem: str) -> CbirNavError:
        """An error to raise about this row."""
        return CbirNavError(f"{self._layout.path}, line {self.line}: {problem}")

    def _cell(self, column: str) -> str:
        index = self._layout.columns.get(column, len(self._cells))
        return self._cells[index] if index < len(self._cells) else ""

    def _parse(self, column: str, parse: Callable[[str], float]) -> float | None:
        text = self.text(column)
        try:
            return None if text.lower() in _BLANKS else parse(text)
        except ValueError as error:
            raise self.error(f"{column} {text[:60]!r} {error}") from error


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The rows under the first line that has a heading for every required column."""
    text = read_text(path)
    wanted = [*required, *optional, "date"]
    try:
        delimiter, start, header = _find_header(path, text, required, wanted)
        columns = _find_columns(header, wanted)
        _refuse_twins(path, header, columns)
        sample = list(itertools.islice(_records(text, delimiter), start, start + 1000))
        units = [_split_heading(cell)[1] for cell in header]
        if sample and (unit_row := _units_in(sample[0][1])):
            units = [a or b for a, b in itertools.zip_longest(unit_row, units, fillvalue="")]
            start += 1
        by_name = {name: units[index] for name, index in columns.items()}
        layout = _Layout(path, columns, by_name, _decimal_mark(sample, delimiter))
        needed = max(columns[name] for name in required) + 1
        # A logger that loses power stops within a line, and its last number has lost digits.
        open_line = 0 if text.endswith(("\r", "\n")) else sum(1 for _ in _LINE.finditer(text))
        width_above = 0
        for line, cells in itertools.islice(_records(text, delimiter), start, None):
            if cells == header or _is_no_data(cells):
                continue
            row = Row(line, cells, layout)
            if any(cell.strip() for cell in cells[len(header) :]):
                raise row.error(f"{len(cells)} values stand under {len(header)} headings")
            if len(cells) < needed or (line == open_line and len(cells) < width_above):
                raise row.error(f"only {len(cells)} of {len(header)} values: is it cut off?")
            width_above = min(len(cells), len(header))
            yield row
    except csv.Error as error:
        raise CbirNavError(f"{path} is not a CSV file: {error}") from error


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], kind: Kind = _TABLE
) -> None:
    """Write a CSV file, whole or not at all. None and NaN are left empty.

    Text that a spreadsheet would take for a formula or a number gets an apostrophe in front,
    which `Row.text` takes off again.
    """
    with (
        writing(path, kind) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([_written(value) for value in row] for row in rows)


def _written(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _NOT_TEXT.fullmatch(value) else value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _is_no_data(cells: Sequence[str]) -> bool:
    """An empty row, a comment, or the fence of a table that was copied out of Markdown."""
    filled = [cell for cell in cells if cell.strip()]
    return not filled or (len(filled) == 1 and filled[0].startswith(("#", "```")))


def _units_in(cells: Sequence[str]) -> list[str]:
    """The cells of a row that holds units and nothing else; otherwise none."""
    units = [cell.lower().strip("()[] ") for cell in cells]
    return units if any(units) and _UNITS.issuperset(filter(None, units)) else []


def _find_header(
    path: Path, text: str, required: Sequence[str], wanted: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The delimiter, the number of records up to the first row, and the headings."""
    missing = list(required)
    for delimiter in ",;\t| ":
        top = itertools.islice(_records(text[:65536], delimiter), _LINES_ABOVE_HEADER)
        for count, (_, cells) in enumerate(top, 1):
            columns = _find_columns(cells, wanted)
            lacking = [name for name in required if name not in columns]
            if not lacking:
                return delimiter, count, cells
            missing = min(missing, lacking, key=len)
    raise CbirNavError(
        f"{path} has no column headed {', '.join(missing)}; "
        f"it needs a header row with {', '.join(required)}"
    )


def _split_heading(heading: str) -> tuple[str, str]:
    """A heading's letters and digits, and its unit: "Altitude (ft)" is "altitude", "ft"."""
    name, _, unit = heading.lower().replace("[", "(").partition("(")
    if not unit and (last := re.split(r"[\s_]", name.strip())[-1]) in _METRES:
        name, unit = name.strip().removesuffix(last), last
    return re.sub(r"[\W_]", "", name), unit.strip(")] ")


def _find_columns(header: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    headings = [_split_heading(cell)[0] for cell in header]
    own = {name: _split_heading(name)[0] for name in wanted}
    columns = {}
    for name in wanted:
        others = [other for other in _HEADINGS.get(name, "").split() if other not in own.values()]
        if found := [heading for heading in (own[name], *others) if heading in headings]:
            columns[name] = headings.index(found[0])
    return columns


def _refuse_twins(path: Path, header: Sequence[str], columns: Mapping[str, int]) -> None:
    headings = [_split_heading(cell) for cell in header]
    for index in columns.values():
        if headings.count(headings[index]) > 1:
            raise CbirNavError(f"{path} has two columns headed {header[index].strip()}")


def _decimal_mark(records: Iterable[tuple[int, list[str]]], delimiter: str) -> str:
    """The mark of the numbers that cannot be read as thousands, or else the delimiter's custom."""
    votes = {".": 0.5 * (delimiter != ";"), ",": 0.25}
    for _, cells in records:
        for cell in cells:
            if number := re.fullmatch(r"\W?\d+([.,])(?:\d\d?|\d{4,})", cell.strip()):
                votes[number[1]] += 1
    return max(votes, key=votes.__getitem__)
