"""Training pictures as other cameras would take them, in other light."""

import math

import cv2
import numpy as np

LUMA = np.array([[0.114, 0.587, 0.299]] * 3)
_LEVELS = np.linspace(0, 1, 256)[:, None]


def relight(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another camera at another hour: colour or grey, exposure, night, blur and noise."""
    saturation = 0.0 if random.random() < 0.17 else random.uniform(0.6, 1.5)
    night = random.random() < 0.08
    gamma = random.uniform(1.3, 2.2) if night else log_uniform(random, 0.65, 1.45)
    gain = random.uniform(0.35, 0.9) if night else log_uniform(random, 0.75, 1.4)
    tint = np.exp(random.normal(0, 0.12 if night else 0.045, 3))
    curve = _LEVELS**gamma * gain * tint + random.normal(0, 0.025)
    image = cv2.LUT(image, np.clip(255 * curve, 0, 255).astype(np.uint8)[:, None])
    image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) * LUMA)
    if random.random() < 0.15:
        image = cv2.blur(image, tuple(int(side) for side in random.choice((1, 3, 3, 5), 2)))
    if night or random.random() < 0.12:
        reach = int(random.integers(3, 16))
        noise = random.integers(0, 2 * reach + 1, image.shape[:2], np.uint8)
        image = cv2.addWeighted(image, 1, cv2.cvtColor(noise, cv2.COLOR_GRAY2BGR), 1, -reach)
    return image


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))
