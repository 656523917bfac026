"""How many people and vehicles are blanked in stored pictures, and what that costs."""

import csv
import math
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, print_table, side_by_side
from cbir_nav.anonymization import class_probabilities, mover_mask
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.segmentation.labelled import read_labels
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image
from cbir_nav.sources.settings import InputSettings

THUMBNAIL_PIXELS = 224 * 168
COVERED = 0.9
HEAD = 0.02, 0.15
ON_FOOT = "on-foot/images", "walks/oxford", "shop-text/images"


def main():
    sets = {
        "`pedestrians`, test pictures: heads": list(heads()),
        "`street-objects`: heads": list(boxes({"pedestrian", "cyclist"}, *HEAD)),
        "`street-objects`: cars' lower middles": list(boxes({"car", "van"}, 0.5, 0.8)),
        **{f"`{name}`: heads, model-labelled": list(detected(name)) for name in ON_FOOT},
    }
    rows = [[name, blanked(cases, True), blanked(cases, False)] for name, cases in sets.items()]
    print_table("Blanked by 90% or more", ["Set", "In a thumbnail", "In a report"], rows)
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(scratch))


def heads():
    """Each picture, with the rows and columns of the top sixth of each person's mask."""
    for path in sorted((DATA / "pedestrians/images").iterdir())[::4]:
        people, parts = read_labels(DATA / "pedestrians/masks" / f"{path.stem}.png"), []
        for person in np.unique(people)[1:]:
            y, x = np.nonzero(people == person)
            top = y < y.min() + np.ptp(y) / 6
            parts.append((y[top], x[top]))
        yield read_image(path), parts


def boxes(labels, start, end):
    """The middle third of a band of each box that is whole, unhidden and 25 pixels tall."""
    parts = {}
    with (DATA / "street-objects/boxes.csv").open() as file:
        for row in csv.DictReader(file):
            x1, y1, x2, y2 = (float(row[key]) for key in ("x1", "y1", "x2", "y2"))
            whole = row["occluded"] == "0" and float(row["truncated"]) < 0.15
            if row["label"] in labels and whole and y2 - y1 >= 25:
                parts.setdefault(row["image"], []).append(band((x1, y1, x2, y2), start, end))
    return ((read_image(DATA / "street-objects/images" / n), p) for n, p in parts.items())


def detected(name):
    """The people of whom the detector is sure, from a tenth of the picture's height up."""
    recognizer, paths = Recognizer(), sorted((DATA / name).glob("*.jpg"))
    for image in map(read_image, paths[:: math.ceil(len(paths) / 50)]):
        found = recognizer.detect(Frame(image)).objects
        people = [seen.box for seen in found if seen.label == "person" and seen.score > 0.9]
        yield image, [band(box, *HEAD) for box in people if box[3] - box[1] > len(image) / 10]


def band(box, start, end):
    x1, y1, x2, y2 = np.maximum(box, 0)
    rows = slice(*(round(y1 + share * (y2 - y1)) for share in (start, end)))
    return rows, slice(*(round(x1 + share * (x2 - x1)) for share in (1 / 3, 2 / 3)))


def blanked(cases, thumbnail):
    found = []
    for image, parts in cases:
        size = image.shape[1::-1]
        scale = math.sqrt(THUMBNAIL_PIXELS / math.prod(size)) if thumbnail else 1
        probabilities = class_probabilities(image, fine=not thumbnail)
        mask = mover_mask(probabilities, tuple(round(side * scale) for side in size))
        mask = cv2.resize(mask.astype(np.float32), size)
        found += [mask[part].mean() >= COVERED for part in parts]
    return f"{sum(found)} of {len(found)}"


def cost(folder):
    drive = DATA / "street-drive"
    pictures, lens = (
        sorted(drive.glob("first-pass/*"))[:40],
        InputSettings(camera=str(drive / "camera.yaml")),
    )

    def make_map(out, anonymize):
        settings = MapSettings(anonymize=anonymize)
        build_map(pictures, out, lens, settings, poses=drive / "first-pass-poses.csv")

    def make_index(out, anonymize):
        build_index(DATA / "lund", out, anonymize=anonymize)

    rows = []
    for name, make in {
        "Map of 40 frames, from known poses": make_map,
        "Index of `lund`": make_index,
    }.items():
        contenders = {
            on: lambda turn, on=on, make=make: make(folder / f"{make.__name__}{on}{turn}", on)
            for on in (False, True)
        }
        times_ms = side_by_side(contenders, range(3))[1]
        rows.append([name, f"{min(times_ms[True]) / min(times_ms[False]):.2f}"])
    print_table("Processor time with blanking, over that without", ["Job", "Ratio"], rows)
