"""A folder of pictures as a training set: its own boxes, if it has any, and DETR's for the rest."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import yaml

from cbir_nav.networks.boxes import Boxes, from_centres, shares_inside
from cbir_nav.networks.detr import Detr
from cbir_nav.progress import track
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.sources.pictures.resizing import resized
from cbir_nav.training.recognition.photographs import for_training

Picture = tuple[np.ndarray, list[str], np.ndarray]
"""BGR pixels, and the labels and corners (n, 4) of the boxes that came with them."""

LEAST_SCORE = 0.3
_MOST_PIXELS = 640 * 400
_COCO_NAMES = {"motorbike": "motorcycle"}


def pictures_in(folder: Path, yolo_names: Path | None = None) -> Iterator[Picture]:
    """With the boxes of its `boxes.csv`, less the test pictures, or else of its YOLO files."""
    if (folder / "boxes.csv").is_file():
        yield from ((read_image(p.path), list(p.labels), p.boxes) for p in for_training(folder))
        return
    names = yaml.safe_load(yolo_names.read_bytes())["names"] if yolo_names else None
    for _, path in find_pictures([folder]):
        image, labels, rows = read_image(path), [], np.empty((0, 5))
        listed = path.parent.parent / "labels" / f"{path.stem}.txt"
        if names and listed.exists():  # A picture of nothing needs no file.
            rows = np.array(listed.read_text("utf-8").split(), float).reshape(-1, 5)
            labels = [_COCO_NAMES.get(names[int(n)], names[int(n)]) for n in rows[:, 0]]
        yield image, labels, from_centres(rows[:, 1:]) * np.tile(image.shape[1::-1], 2)


def write_set(pictures: Iterable[Picture], out: Path, teacher: Detr) -> None:
    """Write `images` and `boxes.csv`, in which a box that came with its picture scores 1."""
    (out / "images").mkdir(parents=True)
    with (out / "boxes.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["image", "label", "x1", "y1", "x2", "y2", "score"])
        for number, (image, labels, corners) in enumerate(track(pictures, "Labelling")):
            scale = min((_MOST_PIXELS / image[..., 0].size) ** 0.5, 1)
            width, height = (round(side * scale) for side in image.shape[1::-1])
            image, name = resized(image, (width, height)), f"{number:06}.jpg"
            given = Boxes(corners * scale, np.ones(len(labels)), labels)
            cv2.imwrite(str(out / "images" / name), image, [cv2.IMWRITE_JPEG_QUALITY, 90])
            for boxes in given, _not_given(teacher.detect(image, LEAST_SCORE), given):
                rows = zip(boxes.labels, boxes.corners.round(1), boxes.scores, strict=True)
                table.writerows([name, label, *box, f"{score:.3f}"] for label, box, score in rows)


def _not_given(found: Boxes, given: Boxes) -> Boxes:
    """Without the teacher's word on what is labelled already, whatever it calls that."""
    inside = shares_inside(found.corners, given.corners)
    around = shares_inside(given.corners, found.corners).T
    alike = np.array(found.labels, str)[:, None] == np.array(given.labels, str)
    known = (alike & (np.maximum(inside, around) > 0.7)) | (np.minimum(inside, around) > 0.7)
    rows = np.flatnonzero(~known.any(1))
    return Boxes(found.corners[rows], found.scores[rows], [found.labels[row] for row in rows])
