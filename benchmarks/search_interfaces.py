"""The search benchmark's part on one whole query, through each interface."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from fastapi.testclient import TestClient

from benchmarks.common import median_ms, print_table
from benchmarks.search_sets import index_path
from cbir_nav.retrieval.describing import DECODED_SIDE
from cbir_nav.retrieval.query import Query
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.sources.images import read_image
from cbir_nav.web.app import make_app


def report(image):
    rows, index = [], index_path("corel")
    with tempfile.TemporaryDirectory() as folder, Searcher(index) as searcher:
        client = TestClient(make_app(searcher), "http://localhost")

        def library(path):
            return searcher.search(Query(read_image(path, max_side=DECODED_SIDE)))

        def page(path):
            return client.post("/api/search", content=path.read_bytes()).raise_for_status()

        for size in ((640, 480), (3840, 2160)):
            cv2.imwrite(str(path := Path(folder, "query.jpg")), cv2.resize(image, size))
            times_ms = (
                *(median_ms(ask, [path] * 5) for ask in (library, page)),
                command(index, path),
            )
            rows.append(["{}×{}".format(*size), *(f"{ms:.0f}" for ms in times_ms)])
    header = ["JPEG", "Library, ms", "Page's request, ms", "Command with its start, ms"]
    print_table("A whole query by place on Corel, from the file to the results", header, rows)


def command(index, path):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    arguments = [sys.executable, "-m", "cbir_nav", "search", index, path]
    subprocess.run(arguments, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
