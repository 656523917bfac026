import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def scene():
    """Paint a picture of coloured boxes; each seed gives another."""

    def paint(seed):
        rng = np.random.default_rng(seed)
        colours = rng.integers(0, 256, (5, 3)).tolist()
        image = np.full((150, 200, 3), colours[0], np.uint8)
        for number, size in enumerate(np.geomspace(90, 8, 60)):
            corner = rng.integers(-10, (190, 140))
            box = (*corner.tolist(), *rng.integers(size / 2, size, 2).tolist())
            cv2.rectangle(image, box, colours[number % 5], cv2.FILLED)
        return image

    return paint


@pytest.fixture
def photos(tmp_path, scene):
    """A folder with town/0.png, town/1.png, town/2.png, park/3.png, park/4.png and park/5.png."""
    for number in range(6):
        folder = tmp_path / "photos" / ("town", "park")[number // 3]
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{number}.png"), scene(number))
    return tmp_path / "photos"
