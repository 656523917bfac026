"""Objects: detection, range, identity and latency. Then signals, signs, text and landmarks."""

from dataclasses import replace

import numpy as np

from benchmarks import recognition_landmarks, recognition_latency, recognition_signs
from benchmarks.common import DATA, print_table, side_by_side
from benchmarks.support.scores import Tally, average_precision, kitti_objects
from benchmarks.support.walkers import crossing
from cbir_nav.geometry.ground import Mount
from cbir_nav.networks.boxes import Boxes
from cbir_nav.networks.detr import Detr
from cbir_nav.networks.movers import MoverDetector
from cbir_nav.recognition.result import boxes_of
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image
from cbir_nav.sources.inputs import InputSettings, read_frames
from cbir_nav.training.recognition.photographs import labelled

KITTI_MOUNT = Mount(1.65)


def pedestrians():
    photographs = labelled(DATA / "pedestrians")[::4]
    small, ours, published = MoverDetector(), Detr(), Detr(int8=False)
    whole = Recognizer(RecognitionSettings(min_score=0.05, signs=False))

    def both(image):
        found = whole.detect(Frame(image)).objects
        return Boxes(boxes_of(found), np.array([o.score for o in found]), [o.label for o in found])

    contenders = {
        "The small detector": lambda image: small.detect(image, 0.05),
        "DETR in 8 bits": lambda image: ours.detect(image, 0.05),
        "Both": both,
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
        rows,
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
        rows,
    )
    print("\nFound means an IoU of 0.5. A range is to the nearest point of the true 3D box.")


def followed(recognizer, frames):
    tally = Tally()
    recognizer.reset()
    for frame, truth in frames:
        tally.add(recognizer.recognise(frame).objects, truth)
    return tally


def main():
    recognizer = Recognizer()
    pedestrians()
    placing(recognizer)
    recognition_latency.latency()
    recognition_latency.cost()
    recognition_signs.report(recognizer)
    recognition_landmarks.report()
