"""Batches of augmented crops from labelled folders whose sets of classes differ."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.progress import track
from cbir_nav.scenes.classes import CLASSES, GROUND_COSTS, OBSTACLE, UNLABELLED
from cbir_nav.segmentation.labelled import Labelled, choices, sole_class
from cbir_nav.segmentation.settings import ModelSettings
from cbir_nav.training.mobilenet.lighting import relight
from cbir_nav.training.segmentation import augment
from cbir_nav.training.segmentation.architecture import OUTPUT_STRIDE

_LESS_LIKELY = 0.25
_NOT_STANDING = (*GROUND_COSTS, "stairs", "sky")
_KEPT_PIXELS = 2 * ModelSettings.model_pixels
_KEPT_PICTURES = 4000  # Up to 5.5 GB; the rest are decoded again.
_MAX_PEOPLE, _MIN_PERSON_HEIGHT = 500, 150
_WIDEST_THING = 150  # Pixels. A thin one may be taller than the crop, as a near pole is.
_RARE_SHARE = 0.05
"""Of a folder's pixels. Crops are often aimed at such a code: by chance, few would hold it."""
_RARE_PICTURES = 30  # Fewer would be learnt by heart.


def likelihood_table(lines: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """(lines, classes): how readily a pixel of each class would be labelled with each line."""
    table = np.zeros((len(lines), len(classes)), np.float32)
    for row, line in zip(table, lines, strict=True):
        for name, likely in choices(line).items():
            row[classes.index(name)] = 1 if likely else _LESS_LIKELY
    return table


class Examples:
    """Every folder's lines as one list of *codes*, each of which allows some of the classes."""

    def __init__(
        self, folders: Sequence[Labelled], shares: Sequence[float] = (), known: Sequence[str] = ()
    ) -> None:
        """`shares` is how often each folder is drawn from: by default, the root of its size.

        `known` are classes to keep whether or not a folder shows them.
        """
        if shares and (len(shares) != len(folders) or not all(0 < s < math.inf for s in shares)):
            raise CbirNavError(f"give one positive share for each of the {len(folders)} folders")
        self._folders = folders
        self._shares = np.array(shares or [math.sqrt(len(folder)) for folder in folders])
        lines = [line for folder in folders for line in folder.lines if choices(line)]
        named = dict.fromkeys([*known, *(name for line in lines for name in choices(line))])
        standing = "|".join(c for c in CLASSES if c in named and c not in _NOT_STANDING)
        self._renamed = {OBSTACLE: standing} if standing and OBSTACLE not in known else {}
        lines = [self._renamed.get(line, line) for line in lines]
        named = dict.fromkeys([*known, *(name for line in lines for name in choices(line))])
        self.classes = (
            *(c for c in CLASSES if c in named),
            *(c for c in named if c not in CLASSES),
        )
        self._codes = list(dict.fromkeys([*lines, standing] if standing else lines))
        if len(self.classes) < 2 or len(self._codes) >= UNLABELLED:
            raise CbirNavError("training needs at least 2 classes, and at most 254 kinds of label")
        self._standing = self._codes.index(standing) if standing else None
        self._is_ground, self._is_road = np.zeros((2, 256), bool)
        for code, line in enumerate(self._codes):
            self._is_ground[code] = next(iter(choices(line))) in GROUND_COSTS
            self._is_road[code] = sole_class(line) == "road"
        self.likelihoods = likelihood_table(self._codes, self.classes)
        self._picture = lru_cache(_KEPT_PICTURES)(self._read)
        self._people: list[np.ndarray] = []
        # Reading every picture also finds a bad one before training.
        counts = [np.zeros((len(folder), 256)) for folder in folders]
        every = [(f, i) for f, folder in enumerate(folders) for i in range(len(folder))]
        for number, index in track(every, "Reading pictures"):
            image, labels = self._picture(number, index)
            self._cut_out_people(image, labels)
            counts[number][index] = np.bincount(labels.ravel(), minlength=256)
        self._rare = [_rare_codes(of_folder, len(self._codes)) for of_folder in counts]

    def batch(
        self, count: int, size: tuple[int, int], random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """BGR crops (count, rows, columns, 3), and each code's share of each output cell."""
        crops = [self._crop(size, random) for _ in range(count)]
        images, labels = (np.stack(part) for part in zip(*crops, strict=True))
        rows, columns, codes = size[1] // OUTPUT_STRIDE, size[0] // OUTPUT_STRIDE, len(self._codes)
        cells = np.arange(count * rows * columns).reshape(count, rows, 1, columns, 1) * (codes + 1)
        labels = np.minimum(labels, codes).reshape(count, rows, OUTPUT_STRIDE, columns, -1)
        counts = np.bincount((cells + labels).ravel(), minlength=cells.size * (codes + 1))
        shares = counts.reshape(-1, codes + 1)[:, :codes].astype(np.float32) / OUTPUT_STRIDE**2
        return images, shares

    def _crop(
        self, size: tuple[int, int], random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        whole, labels, showing = self._draw(random)
        scale = math.sqrt(ModelSettings.model_pixels / labels.size)
        image, labels = augment.crop(whole, labels, size, scale, random, showing)
        if "crosswalk" in self._codes and random.random() < 0.08:
            road = self._is_road[labels]
            if road[::8, ::8].mean() > 0.12:
                augment.paint_crossing(image, labels, road, self._codes.index("crosswalk"), random)
        ground = self._is_ground[labels]
        feet = 8 * np.argwhere(ground[::8, ::8])[:, ::-1]
        if len(feet) and random.random() < 0.35:
            augment.mark_ground(image, ground, random)
        if len(feet) and self._standing is not None and random.random() < 0.25:
            thing = augment.odd_thing(self._draw(random)[0], random)
            height = min(30 * 16 ** random.random(), _WIDEST_THING * len(thing) / thing.shape[1])
            foot = feet[random.integers(len(feet))]
            augment.paste(image, labels, thing, self._standing, foot, height)
        if len(feet) and self._people and random.random() < 0.2:
            person = self._people[random.integers(len(self._people))]
            person = person[:, :: random.choice((-1, 1))]
            height = 35 * 14 ** random.random()
            code = self._codes.index("person")
            augment.paste(image, labels, person, code, feet[random.integers(len(feet))], height)
        if self._standing is not None and random.random() < 0.04:
            augment.cover(image, labels, self._standing, random)
        return relight(image, random), labels

    def _draw(
        self, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """A picture, its codes, and perhaps a pixel (x, y) of a rare one."""
        folder = int(random.choice(len(self._folders), p=self._shares / self._shares.sum()))
        count, rare = len(self._folders[folder]), self._rare[folder]
        if not rare or random.random() < 0.5:
            return *self._picture(folder, int(random.integers(count))), None
        code, chances = rare[random.integers(len(rare))]
        image, labels = self._picture(folder, int(random.choice(count, p=chances)))
        row, column = divmod(random.choice(np.flatnonzero(labels == code)), labels.shape[1])
        return image, labels, np.array([column, row])

    def _read(self, folder: int, index: int) -> tuple[np.ndarray, np.ndarray]:
        image, labels = self._folders[folder].read(index)
        if labels.size > _KEPT_PIXELS:
            scale = math.sqrt(_KEPT_PIXELS / labels.size)
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        table = np.full(256, UNLABELLED, np.uint8)
        for number, line in enumerate(self._folders[folder].lines):
            if choices(line):
                table[number] = self._codes.index(self._renamed.get(line, line))
        return image, table[labels]

    def _cut_out_people(self, image: np.ndarray, labels: np.ndarray) -> None:
        """Keep the picture's large people as BGRA."""
        code = self._codes.index("person") if "person" in self._codes else -1
        _, parts, boxes, _ = cv2.connectedComponentsWithStats((labels == code).view(np.uint8))
        for part, (left, top, width, height, _) in enumerate(boxes[1:], 1):
            if height >= _MIN_PERSON_HEIGHT and len(self._people) < _MAX_PEOPLE:
                box = np.s_[top : top + height, left : left + width]
                self._people.append(np.dstack([image[box], np.uint8(255) * (parts[box] == part)]))


def _rare_codes(counts: np.ndarray, code_count: int) -> list[tuple[int, np.ndarray]]:
    """Each code that is rare in a folder, with every picture's chance to be its example.

    `counts` is the pixels of each label in each picture.
    """
    shares, chances = counts.sum(0) / counts.sum(), np.sqrt(counts.T)
    return [
        (code, chances[code] / chances[code].sum())
        for code in range(code_count)
        if shares[code] < _RARE_SHARE and np.count_nonzero(chances[code]) >= _RARE_PICTURES
    ]
