"""What a damaged detector does, in 2,000 trials: `python -m benchmarks.recognition_damage`."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

from benchmarks.common import print_table
from benchmarks.support.detectors import MAGENTA, save_detector
from cbir_nav.errors import CbirNavError
from cbir_nav.networks.custom import CustomDetector

WAYS = ("Cut off", "One bit", "One byte", "16 random bytes")
OUTCOMES = ("Right", "Clear error", "Runs, with another answer", "Traceback")


def report(count):
    rng, counts = np.random.default_rng(0), Counter()
    image = np.full((128, 160, 3), 90, np.uint8)
    image[30:90, 40:70] = MAGENTA
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "own.onnx")
        for style in "yolov8", "detr":
            save_detector(path, style, classes=2, names=["cone", "bin"])
            content, expected = path.read_bytes(), answer(path, image)
            places = structure(content)
            for trial in range(count // 2):
                way = WAYS[trial % len(WAYS)]
                path.write_bytes(damaged(content, way, rng.choice(places), rng))
                counts[way, outcome(path, image, expected)] += 1
    rows = [[way, *(counts[way, result] for result in OUTCOMES)] for way in WAYS]
    print_table(f"{count:,} damaged ONNX detectors of a user's own", ["Damage", *OUTCOMES], rows)
    print("\nONNX has no checksum, so a changed weight or name makes another valid model.")


def structure(content):
    """The places of the bytes that are not in a large array of weights."""
    wanted = np.ones(len(content), bool)
    for tensor in onnx.load_from_string(content).graph.initializer:
        if len(tensor.raw_data) > 100:
            wanted[content.index(tensor.raw_data) :][: len(tensor.raw_data)] = False
    return np.flatnonzero(wanted)


def damaged(content, way, at, rng):
    if way == "Cut off":
        return content[:at]
    new = rng.bytes(1 if way == "One byte" else 16)
    new = bytes([content[at] ^ 1 << int(rng.integers(8))]) if way == "One bit" else new
    return content[:at] + new + content[at + len(new) :]


def answer(path, image):
    boxes = CustomDetector(path, None, 288).detect(image)
    return boxes.labels, boxes.corners.round().tolist()


def outcome(path, image, expected):
    try:
        return OUTCOMES[0 if answer(path, image) == expected else 2]
    except CbirNavError:
        return "Clear error"
    except Exception as error:
        print(repr(error))
        return "Traceback"


if __name__ == "__main__":
    report(2000)
