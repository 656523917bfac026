"""Patches of the Brodatz textures, for the benchmarks of textures and of Photobook."""

import cv2
import numpy as np

from benchmarks.common import DATA
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.finding import find_pictures

PATCH_PX = 64


def halves():
    """The left halves of the textures, to learn from, and the right halves, to test on."""
    images = [read_image(path) for _, path in find_pictures([DATA / "textures" / "brodatz"])]
    middles = [image.shape[1] // 2 for image in images]
    return (
        [image[:, :middle] for image, middle in zip(images, middles, strict=True)],
        [image[:, middle:] for image, middle in zip(images, middles, strict=True)],
    )


def patches(images, count, *, turned, seed=0):
    """`count` patches of each picture, from random places, and the number of each one's picture."""
    random, found = np.random.default_rng(seed), []
    for image in images:
        for _ in range(count):
            margin = PATCH_PX * 3 // 4
            centre = random.integers(margin, np.array(image.shape[1::-1]) - margin)
            move = cv2.getRotationMatrix2D(centre.tolist(), turned * random.uniform(0, 360), 1)
            move[:, 2] += PATCH_PX // 2 - centre
            found.append(cv2.warpAffine(image, move, (PATCH_PX, PATCH_PX), flags=cv2.INTER_CUBIC))
    return found, np.repeat(np.arange(len(images)), count)
