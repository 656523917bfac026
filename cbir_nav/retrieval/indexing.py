"""Bringing an index up to date with a folder or a map, describing only what is new."""

import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.files import writable_cache
from cbir_nav.outputs import check_output
from cbir_nav.progress import track
from cbir_nav.retrieval.collection import Collection, Folder, MapPictures, stamp_of
from cbir_nav.retrieval.describing import Job, describe, digest_of
from cbir_nav.retrieval.methods import make_method
from cbir_nav.retrieval.settings import DEFAULT_METHOD
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.store.index import Index
from cbir_nav.store.index_records import Stored
from cbir_nav.store.index_writer import INDEX, IndexWriter, edit_index
from cbir_nav.store.map import Map
from cbir_nav.workers import Workers


@dataclass
class IndexSummary:
    """What one run did. A changed picture counts as described, and not as removed."""

    methods: list[str]
    pictures: int = 0
    described: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def build_index(
    folder: Path,
    out: Path,
    methods: Sequence[str] = (),
    *,
    annotations: Path | None = None,
    scheduler: str | None = None,
    anonymize: bool = True,
) -> IndexSummary:
    """Make or update the index of a folder. It keeps the methods and annotations that it had.

    With `anonymize`, people and vehicles are blanked in the thumbnails, old and new.
    """
    check_output(out, INDEX)
    earlier, home = _header_of(out), out.resolve().parent
    if annotations is None and "annotations" in earlier:
        annotations = home / earlier["annotations"]
    indexer = Indexer(
        [*earlier.get("methods", ()), *methods] or [DEFAULT_METHOD], scheduler, anonymize
    )
    return indexer.update(out, Folder(folder, home, annotations))


def index_of_map(path: Path, method: str | None) -> Path:
    """The index that stands in for a map, made in the cache when a method is first asked for."""
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:24]
    out, stamp = writable_cache() / "indexes" / f"{name}.index", stamp_of(path)
    try:
        earlier = _header_of(out)
    except CbirNavError:
        out.unlink()
        earlier = {}
    indexer = Indexer([*earlier.get("methods", ()), *filter(None, [method])])
    made_from = [earlier.get(key) for key in ("map", "methods", "anonymized")]
    if made_from != [stamp, indexer.versions, True]:
        out.parent.mkdir(0o700, parents=True, exist_ok=True)  # It will hold copies of pictures.
        _forget_lost_maps(out.parent)
        with Map(path) as opened:
            indexer.update(out, MapPictures(opened, stamp))
    return out


class Indexer:
    """Keeps indexes of some methods up to date."""

    def __init__(
        self, methods: Sequence[str], scheduler: str | None = None, anonymize: bool = True
    ) -> None:
        self._methods = {name: make_method(name) for name in methods}
        self._scheduler, self._anonymize = scheduler, anonymize
        self.versions = {name: method.version for name, method in self._methods.items()}

    def update(self, out: Path, collection: Collection) -> IndexSummary:
        """Replace `out` once everything is done. Until then, the next run can take over."""
        summary = IndexSummary(list(self._methods))
        with edit_index(out) as writer:
            summary.removed = _forget_stale(writer, collection)
            self._describe_new(writer, collection, summary)
            summary.pictures = self._tabulate(writer, collection, summary.skipped)
            writer.set_header(
                {**collection.header, "methods": self.versions, "anonymized": self._anonymize}
            )
        return summary

    def _describe_new(
        self, writer: IndexWriter, collection: Collection, summary: IndexSummary
    ) -> None:
        done, stored = writer.keep_methods(self.versions), writer.pictures()
        shown = writer.keep_thumbnails(self._anonymize)
        wanted = {
            name: methods
            for name in collection.stamps
            if (methods := tuple(m for m in done if name not in done[m])) or name not in shown
        }
        if not wanted:
            return
        with Workers(self._scheduler) as workers:
            jobs = _jobs(collection, wanted, self._anonymize)
            for result in workers.map(describe, jobs, "Describing pictures", len(wanted)):
                if isinstance(result, Skipped):
                    summary.skipped.append(result)
                    writer.remove({result.name} & stored.keys())
                    continue
                file = Stored(collection.stamps[result.name], result.digest, result.point)
                writer.add(result.name, file, result.thumbnail, result.descriptions)
                summary.described += 1

    def _tabulate(self, writer: IndexWriter, collection: Collection, skipped: list[Skipped]) -> int:
        stored = writer.pictures()
        if not stored:
            raise CbirNavError(f"no picture can be read; {skipped[0].name}: {skipped[0].reason}")
        writer.save()
        points = {name: stored[name].point for name in collection.stamps if name in stored}
        entries = collection.entries(points)
        writer.set_entries(entries)
        labels = [entry.label for entry in entries]
        made_from = digest_of(ascii([labels, [stored[name].digest for name in points]]).encode())
        for name, method in track(self._methods.items(), "Arranging each method's tables"):
            writer.update_tables(name, made_from, functools.partial(method.tabulate, labels=labels))
        return len(entries)


def _header_of(out: Path) -> dict[str, Any]:
    if not (out.exists() and out.stat().st_size):
        return {}
    with Index(out) as index:
        return index.header


def _forget_lost_maps(folder: Path) -> None:
    """Delete the cached indexes, and so the thumbnails, of maps that no longer exist."""
    for index in folder.glob("*.index"):
        with suppress(CbirNavError, OSError):
            if not Path(_header_of(index).get("path", "")).is_file():
                index.unlink()


def _forget_stale(writer: IndexWriter, collection: Collection) -> int:
    """Remove the pictures that are gone or changed, and count those that are gone."""
    stored = writer.pictures()
    gone = stored.keys() - collection.stamps.keys()
    writer.remove(gone)
    for name, stamp in collection.stamps.items():
        if name not in stored or stored[name].stamp == stamp:
            continue
        content = _read(collection, name)
        if isinstance(content, bytes) and digest_of(content) == stored[name].digest:
            writer.set_file(name, replace(stored[name], stamp=stamp))
        else:
            writer.remove([name])
    return len(gone)


def _jobs(
    collection: Collection, wanted: Mapping[str, tuple[str, ...]], anonymize: bool
) -> Iterator[Job | Skipped]:
    for name, methods in wanted.items():
        content = _read(collection, name)
        yield Job(name, content, methods, anonymize) if isinstance(content, bytes) else content


def _read(collection: Collection, name: str) -> bytes | Skipped:
    try:
        return collection.read(name)
    except CbirNavError as error:
        return Skipped(name, str(error))
