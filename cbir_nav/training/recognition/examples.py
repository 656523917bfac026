"""A patch of picture round one thing, and the varied views of it that the networks learn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cbir_nav.networks.boxes import centres, sizes
from cbir_nav.recognition.labels import SIGNS
from cbir_nav.recognition.signs import MIN_WALK_SIDE, cut_square

SIDE, PATCH = 56, 128
"""In pixels: the longer side of the thing, and the side of the patch that it is the middle of."""


@dataclass(frozen=True, eq=False)
class Example:
    label: str
    patch: np.ndarray
    size: np.ndarray
    """Its width and height, in its longer side."""


def cut_out(image: np.ndarray, label: str, box: np.ndarray) -> Example:
    side = sizes(box).max()
    patch = cut_square(image, centres(box), side * PATCH / SIDE, PATCH)
    return Example(label, patch, sizes(box) / side)


def part_of(rng: Generator, example: Example, least: float, most: float) -> Example:
    """A close view near its greenest spot, with a side of between those shares of its own."""
    blue, green, red = cv2.split(cv2.blur(example.patch, (5, 5)).astype(np.int16))
    inside = np.abs(np.arange(PATCH)[:, None] - PATCH / 2) < example.size * SIDE / 2
    glow = np.where(np.outer(inside[:, 1], inside[:, 0]), 2 * green + blue // 2 - red, -999)
    spot, side = np.array(cv2.minMaxLoc(glow)[3]), SIDE * rng.uniform(least, most)
    corner = spot + side * rng.normal(-0.5, 0.2, 2)
    return cut_out(example.patch, "nothing", np.concatenate([corner, corner + side]))


def views(
    rng: Generator, examples: Sequence[Example], pixels: int, side: float, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """Crops in which each thing is about `side` long, off its place and size by about `slack`.

    With them come the true boxes: shift, and logarithms of width and height, all in `side`.
    """
    count = len(examples)
    off = slack * rng.choice([0.35, 1], (count, 1))
    shifts, grown = off * rng.uniform(-1, 1, (count, 2)), off * rng.uniform(-1.6, 1.6, (count, 1))
    turn, shear = rng.normal(0, 0.08, count), rng.normal(0, 0.07, count)
    warps = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn) + shear, np.cos(turn)]])
    warps = warps.transpose(2, 0, 1)
    warps[:, 0] *= np.exp(rng.normal(-0.03, 0.16, (count, 1))) * rng.choice([-1, 1], (count, 1))
    extents = np.hypot(*(warps * np.array([e.size for e in examples])[:, None]).transpose(2, 0, 1))
    scales = np.exp(grown) / extents.max(1, keepdims=True)
    # Each is warped at about the patch's own scale and then shrunk, so that nothing is aliased.
    large = pixels * round(SIDE / side - 0.3)
    warps *= (scales * side * large / pixels / SIDE)[:, :, None]
    moves = (large - 1) / 2 + shifts * side * large / pixels - warps.sum(2) * (PATCH - 1) / 2
    crops = np.empty((count, pixels, pixels, 3), np.uint8)
    for crop, example, warp in zip(crops, examples, np.dstack([warps, moves]), strict=True):
        view = cv2.warpAffine(example.patch, warp, (large, large), borderMode=cv2.BORDER_REPLICATE)
        least = 12 if example.label in SIGNS else MIN_WALK_SIDE
        seen = math.ceil(pixels / side * rng.uniform(least, 2.6 * MIN_WALK_SIDE))
        if seen < pixels:
            view = cv2.resize(view, (seen, seen))
        crop[:] = cv2.resize(view, (pixels, pixels))
    return _relit(rng, crops), np.hstack([shifts, np.log(extents * scales)]).astype(np.float32)


def _relit(rng: Generator, crops: np.ndarray) -> np.ndarray:
    """Exposure, haze, white balance, saturation and noise. No hue is turned into another."""
    count = len(crops)
    vivid = rng.uniform(0.6, 1.25, (count, 1, 1))
    gains = np.exp(rng.normal(-0.05, 0.3, (count, 1, 1)) + rng.normal(0, 0.06, (count, 3, 1)))
    haze = rng.normal(0, 14, (count, 1, 1)) + rng.normal(0, 3, (count, 3, 1))
    mixes = np.concatenate([gains * (vivid * np.eye(3) + (1 - vivid) / 3), haze], 2)
    noise = rng.standard_normal((4, *crops.shape[1:]), np.float32) * [
        [[[2]]],
        [[[3]]],
        [[[5]]],
        [[[9]]],
    ]
    noise = noise.astype(np.int16)
    for crop, mix, pick in zip(crops, mixes, rng.integers(0, 8, count), strict=True):
        crop[:] = cv2.transform(crop, mix)
        if pick < len(noise):
            crop[:] = cv2.add(crop, noise[pick], dtype=cv2.CV_8U)
    return crops
