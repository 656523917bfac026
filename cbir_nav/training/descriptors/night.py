"""A grey picture as it might look at another hour. It need not be true, only as unlike."""

import cv2
import numpy as np

from cbir_nav.training.mobilenet.lighting import log_uniform


def in_other_light(grey: np.ndarray, random: np.random.Generator, *, strongly: bool) -> np.ndarray:
    """With another camera's blur and noise. `strongly` also moves the light and the shadows."""
    image = grey.astype(np.float32) / 255
    if strongly and random.random() < 0.85:
        image = _occluded(_relit(image, random), random)
    if random.random() < 0.5:
        image = cv2.GaussianBlur(
            image, (7, 7), random.uniform(0.3, 1.6), sigmaY=random.uniform(0.3, 1.6)
        )
    grain = random.standard_normal(image.shape, np.float32)
    image = image + log_uniform(random, 0.003, 0.05) * cv2.blur(
        grain, (int(random.integers(1, 3)),) * 2
    )
    return (255 * image.clip(0, 1)).astype(np.uint8)


def _relit(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    smooth = cv2.blur(image, (3, 3))
    if random.random() < 0.5:  # The sky and what mirrors it go dark.
        image = image * (
            1 - random.uniform(0.6, 1) * _above(smooth, random.uniform(0.55, 0.9), random)
        )
    if random.random() < 0.4:  # Windows and doorways light up.
        image = image + random.uniform(0.2, 0.9) * _above(-smooth, random.uniform(0.6, 0.9), random)
    if random.random() < 0.6:  # Each surface turns a side of its own to the new light.
        gains = np.exp(random.normal(0, 0.6, 6))
        curve = np.interp(np.arange(256), np.linspace(0, 255, 6), gains).astype(np.float32)
        image = image * cv2.LUT(cv2.medianBlur((255 * smooth).astype(np.uint8), 5), curve)
    for _ in range(random.integers(3)):  # Shadows, of walls or of leaves.
        shade = _field(image, int(random.choice((2, 3, 6, 16))), random) * log_uniform(
            random, 2, 30
        )
        image = image * (1 - random.uniform(0.3, 0.75) * (shade - random.uniform(0, 3)).clip(0, 1))
    image = (image * np.exp(0.5 * _field(image, 3, random))) ** log_uniform(random, 0.55, 1.7)
    lamps = np.zeros_like(image)
    for _ in range(random.integers(5) * (random.random() < 0.4)):
        centre = random.integers(image.shape[::-1]).tolist()
        cv2.ellipse(lamps, centre, random.integers(1, 8, 2).tolist(), 0, 0, 360, (2,), cv2.FILLED)
    image = image * (log_uniform(random, 0.15, 0.6) / (image.mean() + 0.01))
    return image + cv2.blur(lamps, (3, 3)) + cv2.blur(cv2.blur(lamps, (15, 15)), (15, 15))


def _above(image: np.ndarray, quantile: float, random: np.random.Generator) -> np.ndarray:
    """From 0 to 1 where the picture is brighter than that quantile, in only parts of it."""
    level = float(np.quantile(image[::8, ::8], quantile))
    return ((image - level) * 16 + 1).clip(0, 1) * (2 * _field(image, 3, random) + 1.5).clip(0, 1)


def _field(image: np.ndarray, cells: int, random: np.random.Generator) -> np.ndarray:
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, image.shape[::-1], interpolation=cv2.INTER_CUBIC)


def _occluded(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """What is near moves against what is behind it, so a spot's surroundings may be others."""
    for _ in range(random.integers(3)):
        x, y = random.integers(image.shape[::-1])
        part = np.s_[y : y + random.integers(20, 120), x : x + random.integers(5, 30)]
        image[part] = image[::-1, ::-1][part]
    return image
