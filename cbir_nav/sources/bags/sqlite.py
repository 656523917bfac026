"""rosbag2's SQLite storage, the default up to Humble."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from cbir_nav.sources.bags.storage import Channel, DamageError, Storage


class SqliteFile(Storage):
    """Read by row id, so that it needs neither its index of times nor its last pages."""

    magic = b"SQLite format 3\0"

    def read(self, start: int, end: int) -> Iterator[tuple[int, int, bytes]]:
        query = "SELECT topic_id, timestamp, data FROM messages WHERE id BETWEEN ? AND ?"
        return self._rows(query, (int, int, bytes), start, end)

    def _survey(self) -> None:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
        if not {("topics",), ("messages",)} <= set(self._rows(tables, (str,))):
            raise DamageError("it is a database, but not a bag")
        for channel, *names in self._rows("SELECT id, name, type FROM topics", (int, str, str)):
            self.channels[channel] = Channel(*names)
        query = "SELECT id, topic_id, timestamp, length(data) FROM messages ORDER BY id"
        last = -(2**63)
        for row, channel, time_ns, size in self._rows(query, (int, int, int, int)):
            if row <= last:
                raise DamageError("its rows are out of order")
            self._add_message(channel, time_ns, row, row, size)
            last = row

    def _rows(self, query: str, types: tuple[type, ...], *values: int) -> Iterator[Any]:
        # What a recorder wrote last before a power loss is in the write-ahead log. Without one,
        # `immutable` keeps SQLite from leaving files of its own beside the user's.
        log = self.path.with_name(f"{self.path.name}-wal")
        mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
        try:
            with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?{mode}", uri=True)) as db:
                # Otherwise a file that is shorter than its header says is refused outright.
                db.execute("PRAGMA writable_schema = ON")
                for row in db.execute(query, values):
                    if tuple(map(type, row)) != types:
                        raise DamageError("a row is malformed")
                    yield row
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise DamageError(f"SQLite: {error}") from error
