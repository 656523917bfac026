"""The localizer on a map of 100,000 pictures, and building at ten times the usual size."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import print_table
from cbir_nav.localization.place_recognition import DESCRIPTOR_BYTES
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import CAMERA, Street, film, make_walk
from cbir_nav.store.map_writer import edit_map

_TILE_M = 250.0


def main():
    with tempfile.TemporaryDirectory() as name:
        _large_map(Path(name))
        _growth(Path(name))


def _command(*arguments):
    """Each line of JSON with the seconds at which it came, the processor time and the peak MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "cbir_nav", "--threads", "1", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        status, lines, peak_mb = Path(f"/proc/{process.pid}/status"), [], 0
        for line in process.stdout:
            lines.append((json.loads(line), time.perf_counter() - start))
            # Not ru_maxrss, which starts from this process's own size.
            words = status.read_text().partition("VmHWM:")[2].split()
            peak_mb = int(words[0]) / 1000 if words else peak_mb
        usage = os.wait4(process.pid, 0)[2]
    return lines, usage.ru_utime + usage.ru_stime, peak_mb


def _surround(path, total):
    """Copy the street to the tiles round it, with 100 points and a random descriptor each."""
    rng = np.random.default_rng(0)
    with edit_map(path) as (opened, writer):
        pictures = opened.pictures()
        for number in range(len(pictures), total):
            tile, picture = number // len(pictures), pictures[number % len(pictures)]
            shift = _TILE_M * np.array([(tile + 27) % 54 - 27, (tile // 54 + 27) % 54 - 27, 0])
            pose, points = picture.map_from_camera, opened.points(picture.id)[:100]
            pose = replace(pose, translation=pose.translation + shift)
            copy = replace(picture, name=str(number), path=None, map_from_camera=pose)
            unlike = points.descriptors ^ rng.integers(256, size=32, dtype=np.uint8)
            points = replace(points, positions=points.positions + shift, descriptors=unlike)
            descriptors = rng.normal(0, 15, DESCRIPTOR_BYTES).astype(np.int8).tobytes()
            writer.add_picture(copy, points, b"", descriptors)


def _large_map(folder):
    sets.FOURTHS.build(folder / "35")
    _surround(shutil.copyfile(folder / "35", folder / "100,000"), 100_000)
    settings, pictures, rows = sets.BETWEEN.settings, [p.path for p in sets.BETWEEN.pictures], []
    for name, gps in ("35", True), ("100,000", True), ("100,000", False):
        options = ["--camera", settings.camera, *(["--gps", settings.gps] if gps else [])]
        lines, _, peak_mb = _command("localize", folder / name, *pictures, *options)
        placed = sum(record["status"] == "fix" for record, _ in lines)
        each_ms = 1000 * np.median(np.diff([at for _, at in lines]))
        figures = f"{lines[0][1]:.2f} s", f"{each_ms:.1f} ms", f"{peak_mb:.0f} MB"
        rows.append([name + ", no GPS" * (not gps), f"{placed} of {len(lines)}", *figures])
    header = ["Pictures in the map", "Placed", "Start to first pose", "A cold fix", "Peak memory"]
    print_table("`cbir-nav localize` on a street, alone and among synthetic tiles", header, rows)


def _growth(folder):
    steps, rows = make_walk(0, 1999, step_m=1), []
    walk = save_walk(folder / "walk", steps, film(Street(), steps, CAMERA.resized(480, 360)))
    for count in 200, 2000:
        pictures = [walk.pictures / step.name for step in steps[:count]]
        options = "--camera", walk.camera, "--gps", walk.gps, "--out", folder / str(count)
        [(summary, _)], seconds, peak_mb = _command("map", "build", *pictures, *options)
        posed = f"{len(summary['used'])} in {summary['pieces']} submap(s)"
        rows.append([count, posed, f"{seconds:.0f} s", f"{peak_mb:.0f} MB"])
    header = ["Pictures", "Posed", "Processor time", "Peak memory"]
    print_table("`cbir-nav map build` from GPS alone, a rendered 480x360 walk", header, rows)
