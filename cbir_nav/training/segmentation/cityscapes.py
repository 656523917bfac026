"""Cityscapes as pix2pix keeps it: 256x256, each picture beside its colour labels in one JPEG."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.training.segmentation.public_sets import LINES, NOT_GROUND, Example

_LINES_BY_RGB = {
    (128, 64, 128): "road|crosswalk?",
    (244, 35, 232): "sidewalk",
    (152, 251, 152): "terrain",
    (107, 142, 35): "vegetation",
    (70, 130, 180): "sky",
    (70, 70, 70): "building|pole?|sign?|fence?|person?|door?|stairs?",
    (153, 153, 153): "pole",
    (190, 153, 153): "fence",
    (220, 20, 60): "person",
    (255, 0, 0): "cyclist",
    **dict.fromkeys([(250, 170, 30), (220, 220, 0)], "sign"),
    **dict.fromkeys([(0, 0, 142), (0, 0, 70), (0, 60, 100), (0, 80, 100)], "car"),
    **dict.fromkeys([(102, 102, 156), (119, 11, 32), (0, 0, 230)], NOT_GROUND),
    **dict.fromkeys([(0, 0, 0), (81, 0, 81), (111, 74, 0), (250, 170, 160), (230, 150, 140)], ""),
}
_COLOUR_ERROR = 30
_SIZE, _ABOVE_BONNET = (512, 256), 216
_BRIGHTER = np.rint(255 * np.linspace(0, 1, 256)[:, None] ** (0.68, 0.78, 0.7)).astype(np.uint8)
"""Its pictures are dark and green."""


def cityscapes_examples(folder: Path) -> Iterator[Example]:
    """Every second picture, in its true shape. Colours that the JPEG has mixed are no label."""
    colours = np.array(list(_LINES_BY_RGB), np.float32)[:, ::-1]
    lines = np.array([LINES.index(n) if n else UNLABELLED for n in _LINES_BY_RGB.values()], "u1")
    for _, path in sorted(find_pictures([folder]))[::2]:
        image, painted = np.hsplit(read_image(path), 2)
        paint = painted.astype(np.float32)
        nearest = (np.square(colours).sum(1) - 2 * paint @ colours.T).argmin(2)
        labels = lines[nearest]
        is_mixed = np.linalg.norm(paint - colours[nearest], axis=2) > _COLOUR_ERROR
        labels[is_mixed | (labels != cv2.medianBlur(labels, 3))] = UNLABELLED
        image = cv2.resize(cv2.LUT(image, _BRIGHTER[:, None]), _SIZE, interpolation=cv2.INTER_CUBIC)
        labels = cv2.resize(labels, _SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
        yield Example("cityscapes", path.stem, image[:_ABOVE_BONNET], labels[:_ABOVE_BONNET])
