"""Drawn pictures with the statistics of photographs: "dead leaves" of all sizes, and facades."""

import math

import cv2
import numpy as np

from cbir_nav.training.mobilenet.lighting import log_uniform

SIDE = 512
_DRAWN = 2 * SIDE  # Then halved, for edges as a lens makes them.


def draw_texture(random: np.random.Generator) -> np.ndarray:
    """A grey picture of `SIDE` squared."""
    image = np.full((_DRAWN, _DRAWN), random.integers(256), np.uint8)
    is_built, contrast = random.uniform(0, 1.3), random.uniform(15, 60)
    count = round(log_uniform(random, 500, 6000))
    # As many cover each octave of sizes, and the small ones mostly lie on top.
    sizes = (log_uniform(random, 3, 8) / np.sqrt(random.random(count) + 1e-9)).clip(max=300)
    for size in sizes[np.argsort(-sizes * np.exp(random.normal(0, 0.8, count)))]:
        centre = random.uniform(0, _DRAWN, 2)
        under = image[int(centre[1]), int(centre[0])]
        grey = float(
            random.integers(256) if random.random() < 0.2 else random.normal(under, contrast)
        )
        (_built if random.random() < is_built else _leaf)(image, centre, size, grey, random)
    small = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    grain = log_uniform(random, 1, 12) * (1 + noise(4, random)).clip(0)
    for cells in (4, 12, 32, 85, 256):
        small += grain * random.uniform(0.3, 1) * noise(cells, random)
    return small.clip(0, 255).astype(np.uint8)


def noise(cells: int, random: np.random.Generator) -> np.ndarray:
    """A smooth field of `SIDE` squared, with that many bumps along a side."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _leaf(
    image: np.ndarray, centre: np.ndarray, size: float, grey: float, random: np.random.Generator
) -> None:
    angles = np.sort(random.uniform(0, math.tau, random.integers(3, 12)))
    outline = size * np.c_[np.cos(angles), np.sin(angles)] @ random.normal(0, 0.9, (2, 2))
    cv2.fillPoly(image, [(centre + outline).astype(np.int32)], (grey,))


def _built(
    image: np.ndarray, centre: np.ndarray, size: float, grey: float, random: np.random.Generator
) -> None:
    """An upright rectangle or a bar, and now and then rows of the same, like windows."""
    half = size * math.exp(random.normal(0, 0.9)) ** np.array([1, -1])
    repeats = random.integers(1, (7, 4)) if random.random() < 0.06 else (1, 1)
    pitch = 2 * half + random.uniform(0.5, 3, 2) * half.min() + 2
    for place in np.ndindex(*repeats):
        at = centre + pitch * place
        corners = np.array([at - half, at + half]).clip(-1, _DRAWN).astype(int).tolist()
        cv2.rectangle(image, *corners, (grey + random.normal(0, 4),), cv2.FILLED)
