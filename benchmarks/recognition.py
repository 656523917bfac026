"""Objects: detection, range, identity and latency. Then signals, signs, text and landmarks."""

import time
from dataclasses import replace

import cv2
import numpy as np

from benchmarks import recognition_landmarks, recognition_signs
from benchmarks.common import DATA, print_table, side_by_side
from benchmarks.support.scores import Tally, average_precision, kitti_objects
from benchmarks.support.walkers import crossing, stepping_out
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.networks.detr import Detr
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.simulation.street import CAMERA
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image
from cbir_nav.sources.inputs import InputSettings, read_frames
from cbir_nav.training.recognition.photographs import labelled

KITTI_MOUNT = Mount(1.65)
WIDE = Camera.pinhole(1241, 376, 720.0)


def pedestrians():
    photographs = labelled(DATA / "pedestrians")[::4]
    ours, published = Detr(), Detr(int8=False)
    contenders = {
        "cbir_nav": lambda image: ours.detect(image, 0.05),
        "DETR-R50, fp32, 416×320": lambda image: published.detect(image, 0.05, (416, 320)),
    }
    results, times_ms = side_by_side(contenders, [read_image(p.path) for p in photographs])
    rows, slowest_ms = [], max(map(np.median, times_ms.values()))
    for name, found in results.items():
        pictures = [
            (boxes.corners[is_person], boxes.scores[is_person], photograph.boxes)
            for boxes, photograph in zip(found, photographs, strict=True)
            for is_person in [np.isin(boxes.labels, "person")]
        ]
        ms = np.median(times_ms[name])
        rows.append(
            [name, f"{average_precision(pictures):.3f}", f"{ms:.0f}", f"{slowest_ms / ms:.2f}x"]
        )
    print_table(
        f"People in the {len(photographs)} test pictures of `pedestrians`",
        ["Detector", "AP50", "ms", "Speed"],
        [*rows, ["Target", "0.93", "", "2x"]],
    )


def drive():
    """The frames of `street-tracks`, which were taken at 10 Hz, with their truth."""
    folder = DATA / "street-tracks"
    truth, settings = kitti_objects(folder), InputSettings(camera=str(folder / "camera.yaml"))
    frames = read_frames([folder / "images"], settings, mount=KITTI_MOUNT)
    return [(replace(f, stamp=number / 10), truth[f.name]) for number, f in enumerate(frames)]


def placing(recognizer):
    folder, stills = DATA / "street-objects", Tally()
    truth = kitti_objects(folder)
    for path in sorted((folder / "images").iterdir()):
        settings = InputSettings(camera=str(folder / "cameras" / f"{path.stem}.yaml"))
        (frame,) = read_frames([path], settings, mount=KITTI_MOUNT)
        stills.add(recognizer.detect(frame).objects, truth[path.name])
    tallies = {"`street-objects`": [stills], "`street-tracks`": [followed(recognizer, drive())]}
    tallies["Both"] = [stills, *tallies["`street-tracks`"]]
    for count, seeds in {2: (4, 5, 8), 3: (6, 7)}.items():
        name = f"{count} rendered walkers who cross, {len(seeds)} scenes"
        tallies[name] = [followed(recognizer, crossing(seed, count)) for seed in seeds]
    rows = [
        [
            name,
            wanted := sum(tally.wanted for tally in group),
            f"{len(errors := np.concatenate([tally.errors for tally in group])) / wanted:.0%}",
            f"{np.median(errors):.1%}",
            f"{np.mean(np.concatenate([tally.sigmas for tally in group]) < 2):.0%}",
            ", ".join(str(tally.switches) for tally in group if tally is not stills),
        ]
        for name, group in tallies.items()
    ]
    print_table(
        "Cars and people within 30 m that are not largely hidden",
        ["Set", "Boxes", "Found", "Median range error", "Within 2 sigma", "Id switches"],
        [*rows, ["Target", "", "85%", "10%", "", "2"]],
    )
    print("\nFound means an IoU of 0.5. A range is to the nearest point of the true 3D box.")


def followed(recognizer, frames):
    tally = Tally()
    recognizer.reset()
    for frame, truth in frames:
        tally.add(recognizer.recognise(frame).objects, truth)
    return tally


def latency():
    recognizer, rows = Recognizer(background=True), []
    for camera in CAMERA, WIDE:
        frames = stepping_out(0.75, 2.0, camera, rate_hz=30)
        for step in 3, 1:
            delays = [delay_s(recognizer, frames[first::step]) for first in (0, 3, 6, 9)]
            size = f"{camera.width}×{camera.height}"
            rows.append([size, 30 // step, f"{np.mean(delays):.2f}", f"{max(delays):.2f}", 0.5])
    recognizer.close()
    print_table(
        "From a rendered person being half in view to being reported, with the detector's thread",
        ["Camera", "Hz", "Mean of 4, s", "Worst, s", "Target"],
        rows,
    )


def delay_s(recognizer, frames):
    """Played by the clock, so this needs a quiet machine."""
    recognizer.reset()
    recognizer.recognise(frames[0][0])
    ahead_s = time.monotonic() - frames[0][0].stamp
    for frame, _ in frames[1:]:
        time.sleep(max(frame.stamp + ahead_s - time.monotonic(), 0))
        objects = recognizer.recognise(frame).objects
        if any(item.label == "person" and item.box[0] < 0.25 * frame.size[0] for item in objects):
            return time.monotonic() - ahead_s - next(f.stamp for f, truth in frames if truth)
    return np.inf


def cost(recognizer):
    rows, frames = [], [frame for frame, _ in drive()[:11]]
    for size in (640, 480), (1242, 375), (1280, 720), (3840, 2160):
        stream = [
            Frame(cv2.resize(f.image, size), f.camera.resized(*size), f.stamp, mount=KITTI_MOUNT)
            for f in frames
        ]
        recognizer.reset()
        times_ms = side_by_side({"": recognizer.recognise}, stream)[1][""][1:]
        figures = np.median(times_ms), np.mean(sorted(times_ms)[-2:]), np.mean(times_ms)
        rows.append(["×".join(map(str, size)), *(f"{ms:.1f}" for ms in figures)])
    print_table(
        "Processor time of the whole stage on `street-tracks`, resized, at 10 Hz",
        ["Camera", "A tracked frame, ms", "A searched frame, ms", "Mean, ms"],
        rows,
    )


def main():
    recognizer = Recognizer()
    pedestrians()
    placing(recognizer)
    latency()
    cost(recognizer)
    recognition_signs.report(recognizer)
    recognition_landmarks.report()
