"""Batches of training crops, drawn from the sets that `labelling` wrote."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import centres, clipped, sizes
from cbir_nav.networks.movers import LABELS, input_size
from cbir_nav.training.mobilenet.lighting import log_uniform, relight

DOUBTFUL = -1
"""The class of a box in which nothing is learnt: the teacher was unsure, or too little shows."""

_SURE_SCORE = 0.85
_TRAINED_SHARE = 0.96
_RARE = [LABELS.index(name) for name in ("bicycle", "motorcycle", "truck", "bus")]
_LEAST_SHOWN, _LEAST_PX = 0.3, 10


@dataclass(frozen=True, eq=False)
class Example:
    jpeg: np.ndarray
    classes: np.ndarray
    """Indices into `LABELS`, or `DOUBTFUL`."""
    corners: np.ndarray

    @property
    def image(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))


def _read_set(folder: Path) -> list[Example]:
    rows = defaultdict(list)
    with (folder / "boxes.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["label"] in (*LABELS, "train"):
                sure = row["label"] in LABELS and float(row["score"]) >= _SURE_SCORE
                corners = [float(row[edge]) for edge in ("x1", "y1", "x2", "y2")]
                rows[row["image"]].append(
                    [LABELS.index(row["label"]) if sure else DOUBTFUL, *corners]
                )
    return [
        Example(np.fromfile(path, np.uint8), table[:, 0].astype(int), table[:, 1:])
        for path in sorted((folder / "images").iterdir())
        for table in [np.reshape(rows[path.name], (-1, 5))]
    ]


class Examples:
    """A small set is drawn from more often than its size would have it, and so is a rare class."""

    def __init__(self, folder: Path) -> None:
        sets = [_read_set(path.parent) for path in sorted(folder.glob("*/boxes.csv"))]
        if not sets:
            raise CbirNavError(f"{folder} holds no training set: make one with `label`")
        ends = [math.ceil(_TRAINED_SHARE * len(each)) for each in sets]
        self.held_out = [e for each, end in zip(sets, ends, strict=True) for e in each[end:]]
        """The last pictures of each set, which are not trained on."""
        sets = [each[:end] for each, end in zip(sets, ends, strict=True)]
        self._examples = [example for examples in sets for example in examples]
        weights = np.concatenate([np.full(len(each), len(each) ** -0.25) for each in sets])
        weights *= [
            (0.6 + (e.classes != DOUBTFUL).any()) * (1 + np.isin(e.classes, _RARE).any() / 2)
            for e in self._examples
        ]
        self._shares = np.cumsum(weights / weights.sum())[:-1]

    def crop(
        self, size: tuple[int, int], random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixels, classes and corners. Pictures that are smaller than the crop lie side by side."""
        canvas = np.full((*size[::-1], 3), random.integers(256), np.uint8)
        classes, corners, left = [], [], 0
        while left < size[0] - 32:
            example = self._examples[np.searchsorted(self._shares, random.random())]
            image, kinds, boxes = _window(example, (size[0] - left, size[1]), random)
            top = random.integers(size[1] - len(image) + 1)
            canvas[top : top + len(image), left : left + image.shape[1]] = relight(image, random)
            classes.append(kinds)
            corners.append(boxes + np.array([left, top, left, top]))
            left += image.shape[1]
        return canvas, np.concatenate(classes), np.concatenate(corners)


def _window(
    example: Example, largest: tuple[int, int], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Part of a picture, about as large as the detector would see it, stretched and mirrored."""
    image = example.image
    whole = np.array(image.shape[1::-1])
    zoom = math.sqrt(math.prod(input_size(*whole)) / whole.prod()) * log_uniform(random, 0.55, 1.6)
    zooms = zoom * log_uniform(random, 0.88, 1.14) ** np.array([1, -1])
    size = np.minimum(whole * zooms, largest).astype(int).clip(1)
    slack = (whole - size / zooms) / 2
    centre = whole / 2 + slack * random.uniform(-1, 1, 2)
    if len(example.corners) and random.random() < 0.5:
        aim = centres(random.choice(example.corners)) + random.uniform(-0.5, 0.5, 2) * size / zooms
        centre = np.clip(aim, whole / 2 - slack, whole / 2 + slack)
    tilt = math.radians(random.normal(0, 6)) if random.random() < 0.2 else 0.0
    turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
    matrix = turn * zooms * (random.choice((-1, 1)), 1)
    shift = size / 2 - matrix @ centre
    if zoom < 0.65:
        image = cv2.blur(image, (2, 2))  # The detector is given means of pixels, never samples.
        shift -= matrix @ (0.5, 0.5)
    warp = np.column_stack([matrix, shift + matrix @ (0.5, 0.5) - 0.5])
    image = cv2.warpAffine(image, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE)

    middles = (centres(example.corners) - centre) @ matrix.T + size / 2
    # Things are rounder than their boxes, so each turns as the ellipse within its box does.
    halves = np.sqrt(np.square(sizes(example.corners) / 2) @ np.square(matrix).T)
    corners = clipped(np.hstack([middles - halves, middles + halves]), tuple(size))
    shown = sizes(corners).prod(1) / np.maximum(4 * halves.prod(1), 1e-6)
    plain = (
        (shown >= _LEAST_SHOWN)
        & (sizes(corners).max(1) >= _LEAST_PX)
        & (sizes(corners).min(1) >= 3)
    )
    return image, np.where(plain, example.classes, DOUBTFUL)[shown > 0], corners[shown > 0]
