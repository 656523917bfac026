"""Small pictures to index."""

import cv2
import numpy as np


def paint(seed):
    """A picture of coloured boxes; each seed gives another."""
    rng = np.random.default_rng(seed)
    colours = rng.integers(0, 256, (5, 3)).tolist()
    image = np.full((150, 200, 3), colours[0], np.uint8)
    for number, size in enumerate(np.geomspace(90, 8, 60)):
        corner = rng.integers(-10, (190, 140))
        box = (*corner.tolist(), *rng.integers(size / 2, size, 2).tolist())
        cv2.rectangle(image, box, colours[number % 5], cv2.FILLED)
    return image


def save_photos(folder, count):
    """town/0.png, town/1.png and town/2.png, then park/3.png and so on."""
    for number in range(count):
        path = folder / ("town" if number < 3 else "park") / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), paint(number))
    return folder
