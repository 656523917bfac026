"""The search benchmark's part on a real index file of 100,000 pictures."""

import multiprocessing
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, side_by_side
from cbir_nav.files import cache_folder
from cbir_nav.retrieval.methods import make_method
from cbir_nav.retrieval.query import Query
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.retrieval.settings import SearchSettings
from cbir_nav.store.index import FORMAT, Entry
from cbir_nav.store.index_records import Stored
from cbir_nav.store.index_writer import edit_index

COUNT = 100_000


def report(collections):
    versions = "".join(str(collection.method().version) for collection in collections.values())
    path = cache_folder() / "benchmarks" / f"large-{FORMAT.version}-{versions}.index"
    if not path.exists():
        write_index(path, collections)
    rows = []
    for name, collection in collections.items():
        images = collection.images[:: len(collection.images) // 12]
        # A process of its own, so that its peak memory is this search's alone.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            query_ms, peak_mb = process.submit(measure, path, name, images).result()
        rows.append([name, f"{query_ms:.0f}", f"{peak_mb:.0f}"])
    title = f"{COUNT:,} pictures: real descriptions, each copy with a part from another picture"
    print_table(title, ["Method", "Query, ms", "Peak memory of the process, MB"], rows)
    size_gb = path.stat().st_size / 1e9
    print(
        f"\nThe index of all these methods takes {size_gb:.1f} GB, and stays in the cache folder."
    )


def write_index(path, collections):
    rng = np.random.default_rng(0)
    methods = {name: collection.method() for name, collection in collections.items()}
    entries = [Entry(f"{number}.jpg", str(number // 20)) for number in range(COUNT)]
    with edit_index(path) as writer:
        for entry in entries:
            descriptions = {
                (name, method.version): derived(collections[name], rng)
                for name, method in methods.items()
            }
            writer.add(entry.name, Stored("", "", None), b"", descriptions)
        writer.set_entries(entries)
        labels = [entry.label for entry in entries]
        for name, method in methods.items():
            writer.update_tables(name, "", partial(method.tabulate, labels=labels))
        writer.set_header({"methods": {name: method.version for name, method in methods.items()}})


def derived(collection, rng):
    first, second, start = rng.integers(1 << 30, size=3).tolist()
    one, other = (collection.descriptions[n % len(collection.rows)] for n in (first, second))
    if collection.name == "building":  # An index of this size searches no more of a picture.
        return one[start % len(one) :][:20]
    mixed = one.copy()
    part = slice(start % 8 * one.size // 8 & ~1, (start % 8 + 1) * one.size // 8 & ~1)
    mixed.ravel()[part] = other.ravel()[part]
    return mixed


def measure(path, name, images):
    settings = SearchSettings(method=name, top=20)
    with Searcher(path) as searcher:
        steps = {
            "all": lambda image: searcher.search(Query(image), settings),
            "features": make_method(name).query,
        }
        times_ms = side_by_side(steps, images)[1]
    after_features = np.subtract(times_ms["all"], times_ms["features"])
    peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return statistics.median(after_features), peak_kb / 1000
