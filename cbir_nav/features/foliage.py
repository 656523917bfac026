"""Finding foliage as uSee does: its edges point every way, and a building's do not."""

import cv2
import numpy as np

ANGLES = 9
WINDOW = 15
MIN_DISORDER = 6.0
"""Of 9 angles, how many must be in use. Two clusters alone would call half of any wall a tree."""


def foliage_mask(grey: np.ndarray) -> np.ndarray:
    """True where the gradient's angle is disordered, in an 8-bit picture some 500 pixels wide."""
    disorder = _disorder(grey)
    # For one value a pixel, Otsu's threshold is the best division into two means.
    steps = 255 / ANGLES
    threshold, _ = cv2.threshold((disorder * steps).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
    return disorder > max(threshold / steps, MIN_DISORDER)


def _disorder(grey: np.ndarray) -> np.ndarray:
    """The exponential of the angles' entropy, along the rows and the columns of a window."""
    across, down = (cv2.Scharr(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    strength, angle = cv2.cartToPolar(across, down)
    classes = np.rint(angle * (ANGLES / np.pi)).astype(np.uint8) % ANGLES
    classes[strength < 128] = 0  # The angle of a flat wall's noise says nothing.
    shares = np.maximum(np.arange(256) / WINDOW, 1e-9)
    term = (-shares * np.log(shares)).astype(np.float32)
    members = [(classes == number).view(np.uint8) for number in range(ANGLES)]
    means = []
    for line in ((WINDOW, 1), (1, WINDOW)):
        counts = (cv2.boxFilter(member, -1, line, normalize=False) for member in members)
        entropy = sum(cv2.LUT(count, term) for count in counts)
        means.append(cv2.blur(np.exp(entropy), line[::-1]))
    return np.sqrt(means[0] * means[1])
