"""The public photographs behind the sign reader. In each set, every fourth is kept for testing."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.recognition.labels import SIGNAL_STOP, SIGNAL_WALK
from cbir_nav.sources.pictures.finding import find_pictures

# `signals/street` gives no states. These are model-labelled, and all the others show a hand.
_STREET_WALKS = (27, 36, 45, 54, 60, 72, 75, 81, 87, 90, 99, 102, 105, 108, 123, 132, 135, 141, 171)
_BLOBS = ("137", "186", "198", "205", "380", "482", "483", "484")
"""Walks of `signals/close` in which no figure shows. They would teach that green is walk."""
_SCENERY = {
    "facades/train/images": 1,
    "camvid/train/images": 4,
    "campus-walk/night_right": 4,
    "corel": 1,
}
"""Folders that are taken to show no sign or signal, and one in how many pictures is used."""


@dataclass(frozen=True, eq=False)
class Photograph:
    path: Path
    labels: tuple[str, ...]
    boxes: np.ndarray


def labelled(folder: Path) -> list[Photograph]:
    """Every picture of a folder that has `images` and `boxes.csv`, by name."""
    rows = defaultdict(list)
    with (folder / "boxes.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["label"] == "pedestrian_signal":
                walk = int(Path(row["image"]).stem) in _STREET_WALKS
                row["label"] = SIGNAL_WALK if walk else SIGNAL_STOP
            if row["label"] != "crosswalk":
                rows[row["image"]].append(row)
    return [
        Photograph(
            path,
            tuple(row["label"] for row in rows[path.name]),
            np.reshape(
                [
                    [float(row[edge]) for edge in ("x1", "y1", "x2", "y2")]
                    for row in rows[path.name]
                ],
                (-1, 4),
            ),
        )
        for path in sorted((folder / "images").iterdir())
    ]


def for_training(folder: Path) -> list[Photograph]:
    kept = [photograph for index, photograph in enumerate(labelled(folder)) if index % 4]
    return [p for p in kept if not (folder.name == "close" and p.path.stem in _BLOBS)]


def scenery(data: Path) -> list[Photograph]:
    return [
        Photograph(path, (), np.empty((0, 4)))
        for folder, step in _SCENERY.items()
        for _, path in find_pictures([data / folder])[::step]
    ]
