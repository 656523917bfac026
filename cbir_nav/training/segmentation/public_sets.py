"""The public data sets behind the built-in network, rewritten as labelled folders.

Each set labels only some classes, so each label becomes the choice of classes that it allows.
Only training splits are read, and every 25th picture of CamVid and the facades is held out.
"""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.outputs import Kind, writing
from cbir_nav.progress import track
from cbir_nav.scenes.classes import CARRIAGEWAY, CLASSES, UNLABELLED
from cbir_nav.segmentation.labelled import (
    LabelledFolder,
    read_labels,
    write_classes,
    write_labels,
)
from cbir_nav.segmentation.points import PointFolder
from cbir_nav.sources.images import read_image, shrink
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.sources.pictures.jpeg import encode_jpeg

# The facades' polygons run over whatever stands before them, and do not tell crossings from road.
FACADE_LINES = {
    "building": "building|pole?|sign?|fence?|person?|door?|stairs?",
    "window": "building",
    "door": "door",
    "car": "car",
    "sidewalk": "sidewalk|pole?|person?",
    "road": "road|crosswalk?|pole?|person?",
    "sky": "sky|pole?|sign?",
    "vegetation": "vegetation|terrain|pole?|sign?|fence?",
}
# CamVid does not tell crossings from road either, nor lawns from trees.
_CAMVID_CHOICES = {"road": "road|crosswalk?", "vegetation": "vegetation|terrain?"}
_CAMVID_LINES = {name: name for name in CLASSES} | _CAMVID_CHOICES
ANY_GROWTH = "vegetation|terrain"
ANY_CARRIAGEWAY = "|".join(CARRIAGEWAY)
CROSSING_BOX = "crosswalk|road?|person?|car?|sidewalk?"
SIGNAL_BOX = "sign|pole?"
PAVED = "sidewalk|road|crosswalk"
NOT_GROUND = "sky|building|pole|vegetation|sign|fence|car|person|cyclist|door"
_CHOICES = (CROSSING_BOX, SIGNAL_BOX, PAVED, NOT_GROUND, ANY_CARRIAGEWAY, ANY_GROWTH)
LINES = tuple(
    dict.fromkeys([*CLASSES, *FACADE_LINES.values(), *_CAMVID_CHOICES.values(), *_CHOICES])
)
LONGEST_SIDE = 768

_HOLD_OUT_EVERY = 25
_UNLABELLED_EVERY = {"campus-walk": 6, "buildings/database": 4, "street-drive/first-pass": 12}


@dataclass(frozen=True, eq=False)
class Example:
    """A picture with numbers of `LINES`, bound for the folder of that name."""

    folder: str
    name: str
    image: np.ndarray
    labels: np.ndarray


def labelled_sets(data: Path) -> Iterator[Example]:
    """CamVid, LabelMeFacade, Penn-Fudan and the crossings, as people labelled them."""
    yield from _relabelled(data, "camvid", _CAMVID_LINES)
    yield from _relabelled(data, "facades", FACADE_LINES)
    for path in _training_pictures(data / "pedestrians" / "images"):
        people = read_labels(data / "pedestrians" / "masks" / f"{path.stem}.png") > 0
        labels = np.where(people, LINES.index("person"), UNLABELLED).astype(np.uint8)
        yield Example("pedestrians", path.stem, read_image(path), labels)
    yield from _crossings(data / "signals" / "close")


def unlabelled_views(data: Path, points: Iterable[PointFolder]) -> Iterator[Example]:
    """Each picture of `points` that is not set aside, and some of the sets that have no labels."""
    paths = [path for of in points for _, path in of.pictures if path not in of.set_aside]
    for name, every in _UNLABELLED_EVERY.items():
        paths += sorted(path for _, path in find_pictures([data / name]))[::every]
    for number, path in enumerate(paths):
        image = shrink(read_image(path), LONGEST_SIDE)
        labels = np.full(image.shape[:2], UNLABELLED, np.uint8)
        yield Example("on-foot", f"{number}-{path.stem}", image, labels)


def write_examples(examples: Iterable[Example], out: Path) -> None:
    """One labelled folder in `out` for each name that the examples give."""
    kind = Kind("training example")
    with writing(out / "classes.txt", kind) as scratch:
        write_classes(scratch, LINES)
    for example in track(examples, "Writing labelled folders"):
        with writing(out / example.folder / "images" / f"{example.name}.jpg", kind) as scratch:
            scratch.write_bytes(encode_jpeg(example.image, 98))
        with writing(out / example.folder / "labels" / f"{example.name}.png", kind) as scratch:
            write_labels(scratch, example.labels)


def _relabelled(data: Path, name: str, lines: dict[str, str]) -> Iterator[Example]:
    folder = LabelledFolder(data / name / "train")
    table = np.full(256, UNLABELLED, np.uint8)
    for number, line in enumerate(folder.lines):
        table[number] = LINES.index(lines[line]) if line in lines else UNLABELLED
    for index, (image, labels) in enumerate(folder):
        split = f"{name}-held-out" if index % _HOLD_OUT_EVERY == 0 else name
        yield Example(split, folder.pairs[index][0].stem, image, table[labels])


def _crossings(folder: Path) -> Iterator[Example]:
    boxes = defaultdict(list)
    with (folder / "boxes.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            boxes[row["image"]].append(row)
    for index, path in enumerate(_training_pictures(folder / "images")):
        # Close-ups of signals are half of the set, and say little about the ground.
        if index % 4 and all(row["label"] != "crosswalk" for row in boxes[path.name]):
            continue
        image = read_image(path)
        labels = np.full(image.shape[:2], UNLABELLED, np.uint8)
        for row in boxes[path.name]:
            x1, y1, x2, y2 = (max(round(float(row[key])), 0) for key in ("x1", "y1", "x2", "y2"))
            line = CROSSING_BOX if row["label"] == "crosswalk" else SIGNAL_BOX
            labels[y1:y2, x1:x2] = LINES.index(line)
        yield Example("signals", path.stem, image, labels)


def _training_pictures(folder: Path) -> list[Path]:
    """Every fourth picture by sorted name, from the first, is for testing only."""
    return [path for index, (_, path) in enumerate(sorted(find_pictures([folder]))) if index % 4]
