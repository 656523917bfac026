"""`cbir-nav replay` and `cbir-nav demo` as whole commands: their speed, memory and error."""

import compileall
import functools
import itertools
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2

import cbir_nav
from benchmarks.common import DATA, print_table
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import write_bag
from cbir_nav.sources.inputs import InputSettings, read_frames

DRIVE = DATA / "street-drive"
CAMERA = str(DRIVE / "camera.yaml")
RATE_HZ = 10
SPEEDS = (
    ("Every stage", 40, ()),
    ("Every stage", 120, ()),
    ("Every stage", 10, ()),
    ("Localization and guidance", 10, ("--no-ground", "--no-objects")),
)
"""What is run, on a bag of how many seconds, and with which options."""

# The peak that wait4 reports would begin at this process's own.
_MEASURED = """
import atexit, pathlib, re
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
from cbir_nav.cli.main import main
main()
"""


class Run(NamedTuple):
    wall_s: float
    processor_s: float
    peak_mb: float
    lines: list[str]


@functools.cache
def _compile_bytecode():
    """As installing does. Under PYTHONDONTWRITEBYTECODE a checkout is compiled at every start."""
    compileall.compile_dir(Path(cbir_nav.__file__).parent, quiet=1)


def run(*arguments, threads=2):
    """The command, from its start to its end."""
    _compile_bytecode()
    command = [sys.executable, "-c", _MEASURED, *map(str, ("--threads", threads, *arguments))]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode:
        raise RuntimeError(f"{arguments} failed: {ended.stderr}")
    *lines, peak_kib = ended.stdout.splitlines()
    return Run(wall_s, sum(after[:2]) - sum(before[:2]), int(peak_kib) * 1024 / 1e6, lines)


def laps(folder, frames, seconds):
    """A bag of the frames over and over, with a clock that runs on."""

    def at(k, frame):
        stamp = frames[0].stamp + k / RATE_HZ
        return replace(frame, stamp=stamp, gps=replace(frame.gps, stamp=stamp))

    return write_bag(folder, map(at, range(seconds * RATE_HZ), itertools.cycle(frames)))


def resized(frames, width, height):
    camera = frames[0].camera.resized(width, height)
    return [replace(f, image=cv2.resize(f.image, (width, height)), camera=camera) for f in frames]


@functools.cache
def second_pass():
    settings = InputSettings(camera=CAMERA, gps=str(DRIVE / "second-pass-gps.csv"))
    return list(read_frames([DRIVE / "second-pass"], settings))


def speed(folder, runs=SPEEDS):
    frames = second_pass()
    pictures, street = sorted((DRIVE / "first-pass").iterdir())[::4], folder / "street.map"
    settings, poses = MapSettings(mask_movers=False), DRIVE / "first-pass-poses.csv"
    build_map(pictures, street, InputSettings(camera=CAMERA), settings, poses=poses)
    options = "--map", street, "--camera-height", 1.65, "--out", folder / "out"
    run("replay", laps(folder / "warm-up", frames[20:], 1), *options)
    rows = []
    for name, seconds, more in runs:
        bag = laps(folder / f"bag-{len(rows)}", frames, seconds)
        fastest, took, slowest = sorted(run("replay", bag, *options, *more) for _ in range(3))
        times = (f"{value:.1f} s" for value in (seconds, took.wall_s, took.processor_s))
        pace = "{:.2f}x ({:.2f} to {:.2f})".format(
            *(seconds / r.wall_s for r in (took, slowest, fastest))
        )
        rows.append([name, *times, f"{took.peak_mb:.0f} MB", pace])
    header = ["Stages", "Bag", "Wall", "Processor", "Peak memory", "Real time"]
    print_table("Replay of second-pass (1241×376, 10 Hz) on two cores", header, rows)
    print("\nThe median of three whole commands, with start and report. The bags repeat the drive.")


def memory(folder, frames):
    small, rows = resized(frames, 124, 38), []
    options = "--camera-height", 1.65, "--no-ground", "--no-objects", "--out", folder / "out"
    for name, seconds in ("One minute", 60), ("One hour", 3600):
        took = run("replay", laps(folder / name, small, seconds), *options)
        report_mb = (folder / "out" / "report.html").stat().st_size / 1e6
        rows.append([name, seconds * RATE_HZ, f"{took.peak_mb:.0f} MB", f"{report_mb:.1f} MB"])
    print_table("Replay's memory by a bag's length", ["Bag", "Frames", "Peak", "Report"], rows)
    print(
        "\nReading, GPS, guidance, sound, the output bag and the report, on 124×38 frames without "
        "the three vision stages. The table above has those at three lengths."
    )


def demo(folder):
    took = run("demo", "--out", folder / "demo")
    vision, gps = {}, {}
    for line in took.lines:
        if line.startswith(("On the Earth  ", "Within the map (")):
            vision[line.split()[0]], _, gps[line.split()[0]], _ = line.split()[-8::2]
    header = ["Wall", "Processor", "Vision within the map", "Vision on the Earth", "GPS"]
    times = f"{took.wall_s:.0f} s", f"{took.processor_s:.0f} s"
    errors = (f"{value} m" for value in (vision["Within"], vision["On"], gps["On"]))
    print_table("The demo on two cores, with its median errors", header, [[*times, *errors]])


def main():
    with tempfile.TemporaryDirectory() as name:
        speed(Path(name))
        memory(Path(name), second_pass())
        demo(Path(name))
