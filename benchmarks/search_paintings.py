"""Rough paintings of Corel's subjects: `python -m benchmarks.search_paintings DIR` saves them."""

import sys
from functools import partial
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


def report(sketch, place):
    """`sketch` and `place` are Corel's collections for those methods."""
    ways = {
        "auto": sketch.from_image,
        **{s: partial(sketch.from_image, scoring=s) for s in ("layout", "wavelet", "hybrid")},
        "`place`": place.from_image,
    }
    rows = []
    for name, title in (("held out", "no setting was chosen on"), ("design", "chose the design")):
        painted = paintings(name)
        right = {
            way: np.array(
                [
                    np.sum(sketch.labels[sketch.best(distances(image), count=TOP)] == subject)
                    for subject, image in painted
                ]
            )
            for way, distances in ways.items()
        }
        shares = [f"{counts.mean() / TOP:.0%}" for counts in right.values()]
        halves = f"{np.sum(right['auto'] >= TOP / 2)} of {len(painted)}"
        rows.append([f"The {len(painted)} that {title}", *shares, halves])
        if name == "held out":
            subjects = np.array([subject for subject, _ in painted])
            by_subject = {s: right["auto"][subjects == s].mean() / TOP for s in SETS[name]}
    title = f"Model-drawn rough paintings: the share of Corel's top {TOP} that shows the subject"
    print_table(title, ["Paintings", *ways, "With half or more right"], rows)
    shares = ", ".join(f"{subject} {share:.0%}" for subject, share in by_subject.items())
    print(f"\nBy subject, in the first row: {shares}.")


def save(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in SETS:
        for number, (subject, image) in enumerate(paintings(name)):
            cv2.imwrite(str(folder / f"{name.replace(' ', '-')}-{number:02}-{subject}.png"), image)


if __name__ == "__main__":
    save(Path(sys.argv[1]))
