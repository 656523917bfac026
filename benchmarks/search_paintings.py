"""Rough paintings of Corel's subjects: `python -m benchmarks.search_paintings DIR` saves them."""

import sys
from pathlib import Path

import cv2
import numpy as np
import yaml

from benchmarks.common import print_table
from cbir_nav.retrieval.sketching.whassupp import PALETTE

PAD = np.array([320, 240])
TOP = 12
SETS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())


def paintings(name):
    """Each painting of a set, as its subject and its pixels."""
    rng = np.random.default_rng(0)
    return [(subject, paint(text, rng)) for subject, texts in SETS[name].items() for text in texts]


def paint(strokes, rng):
    image = np.full((*PAD[::-1], 3), 255, np.uint8)
    for stroke in strokes.split(";"):
        tool, colour, *numbers = stroke.split()
        bgr = list(bytes.fromhex(PALETTE[colour.replace("-", " ")]))[::-1]
        draw(image, tool, bgr, [float(number) for number in numbers], rng)
    return image


def draw(image, tool, bgr, numbers, rng):
    if tool in ("line", "dabs"):
        width, points = round(numbers[0] * PAD[0] / 100), np.reshape(numbers[1:], (-1, 2))
        paths = [points] if tool == "line" else [np.array([point, point]) for point in points]
        cv2.polylines(image, [shaky(path, rng) for path in paths], False, bgr, width, cv2.LINE_AA)
    else:
        cv2.fillPoly(image, [shaky(outline(tool, numbers), rng)], bgr, cv2.LINE_AA)


def outline(tool, numbers):
    if tool == "oval":
        turns = np.linspace(0, 2 * np.pi, 16)
        return numbers[:2] + np.column_stack([np.cos(turns), np.sin(turns)]) * numbers[2:]
    if tool == "shape":
        return np.reshape(numbers, (-1, 2))
    if tool != "box":
        top, bottom = numbers or (0, 100)
        numbers = -5, top - 3, 105, bottom + 3
    left, top, right, bottom = numbers
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def shaky(points, rng):
    """Percent as pixels, by an unsteady hand."""
    return ((points + rng.uniform(-1, 1, points.shape)) * PAD / 100).round().astype(np.int32)


def save(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in SETS:
        for number, (subject, image) in enumerate(paintings(name)):
            cv2.imwrite(str(folder / f"{name.replace(' ', '-')}-{number:02}-{subject}.png"), image)


if __name__ == "__main__":
    save(Path(sys.argv[1]))
