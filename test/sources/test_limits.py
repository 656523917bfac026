"""Past a limit a file is refused quickly; below it, memory does not grow with the recording."""

import json
import os
import resource
import struct
import subprocess
import sys
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest

from benchmarks.support.bag_forms import records_of, storage_file, write
from benchmarks.support.picture_forms import card, saved
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.sources.bags.storage import zstd
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.inputs import read_frames

MAX_MEMORY_BYTES, MAX_PROCESSOR_S = 2_500_000_000, 60
# All in one capped process. A side file is given with the first argument, a small picture.
READER = """
import json, sys
from pathlib import Path
from cbir_nav.errors import CbirNavError
from cbir_nav.sources.text.documents import read_document
from cbir_nav.sources.inputs import InputSettings, read_frames
for path in map(Path, sys.argv[2:]):
    option = {".yaml": "camera", ".csv": "gps", ".gpx": "gps"}.get(path.suffix)
    inputs, settings = ([sys.argv[1]], {option: str(path)}) if option else ([path], {})
    try:
        if path.suffix == ".geojson":
            read_document(path)
        said = str(list(read_frames(inputs, InputSettings(**settings), max_side=2000))[0].size)
    except CbirNavError as error:
        said = str(error)
    print(json.dumps([path.name, said]))
"""
EXPECTED = {
    "100 megapixels.jpg": "(2000, 1000)",
    "4 gigapixels.jpg": "limit of 256 megapixels",
    "400 megapixels.png": "limit of 256 megapixels",
    "huge.jpg": "limit of 1000 MB",
    "huge.csv": "limit of 256 MB",
    "huge.yaml": "limit of 1 MB",
    "pipe.csv": "not a file",
    "long line.csv": "not a CSV file",
    "deep.yaml": "limit of 32 levels",
    "aliases.yaml": "limit of 200000 values",
    "endless.yaml": "limit of 200000 values",
    "deep.geojson": "limit of 32 levels",
    "deep.gpx": "no valid position",
    "entities.gpx": "XML entities",
    "packed.mcap.zstd": "limit of 1000 times its size",
    "packed twice.mcap.zstd": "not an MCAP",
    "large chunk.mcap": "limit of 1 GB",
    "crowded chunk.mcap": "limit of 250000 messages",
    "fast.mcap": "limit of 20000 messages a second on /camera_info",
}
MCAP = b"\x89MCAP0\r\n"
FRAME = Frame(card(16, 16), Camera.pinhole(16, 16, 10), 100.0, gps=GpsFix(GeoPoint(48, 8)))


def packed(piece, count):
    """One zstd frame."""
    packer = zstd.ZstdCompressor(1)
    return b"".join(packer.compress(piece) for _ in range(count)) + packer.flush()


def mcap_record(opcode, body):
    return struct.pack("<BQ", opcode, len(body)) + body


def mcap_chunk(data):
    return mcap_record(6, bytes(28) + struct.pack("<I4sQ", 4, b"zstd", len(data)) + data)


def oversized(folder):
    jpeg, png = bytearray(saved(card())), bytearray(saved(card(), "PNG"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 65000, 65000)
    struct.pack_into(">II", png, 16, 20000, 20000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    aliases = [f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]" for n in range(1, 12)]
    bag = storage_file(write(folder / "bag", records_of([FRAME]))).read_bytes()
    data_end, zeros = bag.rindex(b"\x0f\x04" + bytes(7)), packed(bytes(10**6), 1010)
    message = mcap_record(5, struct.pack("<HIQQ", 1, 0, 50 * 10**9, 0))
    return {
        "100 megapixels.jpg": cv2.imencode(".jpg", np.zeros((7072, 14144), np.uint8))[1],
        "4 gigapixels.jpg": jpeg,
        "400 megapixels.png": png,
        "long line.csv": b"lat,lon\n" + b"1" * 10**6,
        "deep.yaml": b"[" * 10**5,
        "aliases.yaml": "\n".join(["a0: &a0 [1]", *aliases]).encode(),
        "endless.yaml": b"a: &a [*a]",
        "deep.geojson": b"[" * 10**6,
        "deep.gpx": b"<gpx>" + b"<a>" * 20000 + b"</a>" * 20000 + b"</gpx>",
        "entities.gpx": b'<!DOCTYPE gpx [<!ENTITY a "aaaa">]><gpx>&a;</gpx>',
        "packed.mcap.zstd": zeros,
        "packed twice.mcap.zstd": zstd.compress(zstd.compress(bag)),
        "large chunk.mcap": MCAP + mcap_chunk(zeros) + bag[-37:-28] + bytes(20) + MCAP,
        "crowded chunk.mcap": MCAP + mcap_chunk(packed(message * 10**4, 300)),
        "fast.mcap": bag[:data_end] + mcap_chunk(packed(message * 10**4, 3)),
    }


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_PROCESSOR_S,) * 2)

    folder = tmp_path_factory.mktemp("limits")
    for name, data in (oversized(folder) | {"small.jpg": saved(card())}).items():
        (folder / name).write_bytes(data)
    for name in ("huge.jpg", "huge.csv", "huge.yaml"):
        with (folder / name).open("wb") as sparse:
            sparse.truncate(4 * 10**9)
    os.mkfifo(folder / "pipe.csv")
    result = subprocess.run(
        [sys.executable, "-c", READER, "small.jpg", *EXPECTED],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"},
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return dict(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize("name", EXPECTED)
def test_under_a_cap_on_memory_and_time(answers, name):
    assert EXPECTED[name] in answers[name]


def test_an_hour_is_read_in_the_memory_of_a_minute(tmp_path):
    """A picture every 6 s, padded so that a minute fills a chunk."""
    *others, (topic, _, picture) = records_of([FRAME])
    picture.fields["data"] = np.pad(picture.fields["data"], (0, 200_000))

    def peak_bytes(count):
        def records():
            for second in range(100, 100 + 6 * count, 6):
                for name, _, message in (*others, (topic, 0, picture)):
                    message.fields["header"]["stamp"]["sec"] = second
                    yield name, second, message

        bag = write(tmp_path / str(count), records(), "mcap, zstd chunks")
        next(read_frames([bag]))  # What is loaded once is not the bag's.
        tracemalloc.start()
        try:
            assert sum(isinstance(item, Frame) for item in read_frames([bag])) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(600) < 1.5 * peak_bytes(10)
