"""What a damaged index does, in 1,200 trials: `python -m benchmarks.search_damage`."""

import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import print_table
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.retrieval.query import Query
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.retrieval.settings import SearchSettings

PAGE = 4096
OUTCOMES = ("Right", "Clear error", "Wrong", "Traceback")
WAYS = ("Cut off", "One bit", "One byte", "Zeroed page", "Page from elsewhere", "64 random bytes")


def report(count):
    rng = np.random.default_rng(0)
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        photos, whole = Path(scratch, "photos"), Path(scratch, "whole.index")
        save_photos(photos, rng)
        build_index(photos, whole, ["vq", "sketch"])
        content, expected = whole.read_bytes(), answers(whole)
        for trial in range(count):
            way, path = WAYS[trial % len(WAYS)], Path(scratch, f"{trial}.index")
            path.write_bytes(damaged(content, way, rng))
            counts[way, "searched", outcome(expected, path)] += 1
            counts[way, "updated", outcome(expected, path, photos)] += 1
            path.unlink()
    rows = [
        [way, use, *(counts[way, use, result] for result in OUTCOMES)]
        for way in WAYS
        for use in ("searched", "updated")
    ]
    print_table(f"{count:,} damaged indexes", ["Damage", "Then", *OUTCOMES], rows)


def save_photos(folder, rng):
    folder.mkdir()
    for number in range(6):
        cv2.imwrite(str(folder / f"{number}.png"), rng.integers(0, 256, (6, 8, 3), np.uint8))
    rows = (f"{n}.png,Hall {n},{('door', 'pond')[n % 2]},55.700{n},13.2\n" for n in range(6))
    (folder / "annotations.csv").write_text("image,name,keywords,lat,lon\n" + "".join(rows))


def damaged(content, way, rng):
    """Small damage goes to bytes that are not zero, near a page's ends, where SQLite's own are."""
    data = np.frombuffer(content, np.uint8).copy()
    pages = data.reshape(-1, PAGE)
    used = np.flatnonzero(data)
    at = rng.choice(used[(used + 300) % PAGE < 400])
    if way == "Cut off":
        return content[:at]
    if way == "One bit":
        data[at] ^= 1 << int(rng.integers(8))
    elif way == "Zeroed page":
        pages[rng.integers(len(pages))] = 0
    elif way == "Page from elsewhere":
        pages[rng.integers(len(pages))] = rng.choice(pages)
    else:
        part = data[at : at + (1 if way == "One byte" else 64)]
        part[:] = rng.integers(0, 256, len(part))
    return data.tobytes()


def outcome(expected, path, photos=None):
    try:
        if photos:
            build_index(photos, path)
        return "Right" if answers(path) == expected else "Wrong"
    except CbirNavError:
        return "Clear error"
    except Exception as error:
        print(path.name, repr(error))
        return "Traceback"


def answers(path):
    """Between them, these read every kind of record."""
    queries = [
        (Query(keywords="door"), "vq"),
        (Query(near=GeoPoint(55.7, 13.2), radius_m=40), "vq"),
        (Query(liked=["1.png"], disliked=["4.png"]), "vq"),
        (Query(liked=["2.png"]), "sketch"),
    ]
    with Searcher(path) as searcher:
        found = [searcher.search(q, SearchSettings(method)).record() for q, method in queries]
        return found, [searcher.thumbnail("0.png"), searcher.thumbnail("5.png")]


if __name__ == "__main__":
    report(1200)
