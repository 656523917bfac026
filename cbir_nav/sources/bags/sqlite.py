"""rosbag2's SQLite storage, the default up to Humble."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from cbir_nav.sources.bags.storage import Channel, DamageError, Entry, Record, Storage


class SqliteFile(Storage):
    """Read by row id, so that it needs neither its index of times nor its last pages."""

    magic = b"SQLite format 3\0"

    def read(self, first: int, last: int) -> Iterator[Record]:
        query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id BETWEEN ? AND ?"
        return map(Record._make, self._rows(query, (int, int, int, bytes), first, last))

    def _index(self) -> Iterator[Entry]:
        tables = {*self._rows("SELECT name FROM sqlite_master", (str,))}
        if not {("topics",), ("messages",)} <= tables:
            self.damage = self.damage or "it is a database, but not a bag"
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
        texts = dict(self._rows(query, (str, str))) if ("message_definitions",) in tables else {}
        for number, topic, kind in self._rows("SELECT id, name, type FROM topics", (int, str, str)):
            self.channels[number] = Channel(topic, kind, texts.get(kind, ""))
        return self._rows("SELECT id, topic_id, timestamp, length(data) FROM messages", (int,) * 4)

    def _rows(self, query: str, types: tuple[type, ...], *values: int) -> Iterator[Any]:
        # What a recorder wrote last before a power loss is in the write-ahead log. Without one,
        # `immutable` keeps SQLite from leaving files of its own beside the user's.
        log = self.path.with_name(f"{self.path.name}-wal")
        mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
        address = f"{self.path.resolve().as_uri()}?{mode}"
        with self._noting_damage(), closing(sqlite3.connect(address, uri=True)) as database:
            # Otherwise a file that is shorter than its header says is refused outright.
            database.execute("PRAGMA writable_schema = ON")
            for row in database.execute(query, values):
                if tuple(map(type, row)) != types:
                    raise DamageError("a row is malformed")
                yield row
