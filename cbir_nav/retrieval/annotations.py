"""What users say about their pictures, in a CSV file with a row a picture or a folder."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cbir_nav.sources.names import RowNames
from cbir_nav.sources.text.tables import Row, read_table
from cbir_nav.store.index import Entry

_COLUMNS = ("name", "keywords", "notes", "note", "latitude", "longitude")

_log = logging.getLogger("cbir_nav")


class Annotations:
    """A folder's row speaks of everything below it; a picture's own row is applied last."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows = list(read_table(path, ["image"], _COLUMNS))
        self._by_key: dict[str, int] = {}
        for number, row in enumerate(self._rows):
            row.point()  # A wrong position is refused now, before the long part of the job.
            if self._by_key.setdefault(key := _key(row.text("image")), number) != number:
                raise row.error(f"{key} has a row already")

    def apply(self, entries: Sequence[Entry], folder: Path) -> list[Entry]:
        names = RowNames(row.text("image") for row in self._rows)
        own_rows = names.match([(entry.name, folder / entry.name) for entry in entries])
        annotated, used = [], set()
        for entry, own in zip(entries, own_rows, strict=True):
            above = [self._by_key.get(_key(str(p))) for p in PurePosixPath(entry.name).parents]
            for number in dict.fromkeys([*reversed(above), own]):
                if number is not None:
                    entry = _with_row(entry, self._rows[number])
                    used.add(number)
            annotated.append(entry)
        if unused := [row.text("image") for n, row in enumerate(self._rows) if n not in used]:
            _log.warning(
                "%s: %d rows name no one picture or folder, such as %s",
                self._path,
                len(unused),
                unused[0],
            )
        return annotated


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").rstrip("/")


def _with_row(entry: Entry, row: Row) -> Entry:
    point = row.point()
    return replace(
        entry,
        label=row.text("name") or entry.label,
        keywords=f"{entry.keywords} {row.text('keywords')}".strip(),
        notes=f"{entry.notes} {row.text('notes') or row.text('note')}".strip(),
        latitude=point.latitude if point else entry.latitude,
        longitude=point.longitude if point else entry.longitude,
    )
