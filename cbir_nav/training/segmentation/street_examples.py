"""Labelled views of rendered streets: the only training pictures of stairs, and of ground alone."""

from collections.abc import Iterator

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.segmentation.classes import UNLABELLED
from cbir_nav.simulation import street
from cbir_nav.training.segmentation.public_sets import LINES, NOT_GROUND, Example

_SEEDS = range(1000, 1020)  # Far from those of the demo, the tests and the benchmarks.
_VIEWS_A_STREET = 18
_RENAMED = {"kerb": "sidewalk", "box": NOT_GROUND, "stairs": NOT_GROUND}


def rendered_examples() -> Iterator[Example]:
    """Views from a small robot's height to a tall walker's, level to steeply down."""
    lines = np.full(256, UNLABELLED, np.uint8)
    lines[: len(street.CLASSES)] = [LINES.index(_RENAMED.get(c, c)) for c in street.CLASSES]
    for seed in _SEEDS:
        random = np.random.default_rng(seed)
        things = _things(random)
        world = street.Street(seed, things)
        for index in range(_VIEWS_A_STREET):
            x, y, height_m, pitch_deg = random.uniform((12, -1.2, 0.4, -5), (30, 3, 1.7, 30))
            yaw_deg = random.normal(0, 25) if index % 3 else random.uniform(-180, 180)
            if index % 3 == 1:
                ahead = things[random.integers(len(things))]
                x, y = ahead.x - random.uniform(1.5, 5), ahead.y + random.uniform(-0.5, 0.5)
                yaw_deg /= 2
            pose = street.camera_pose(x, y, height_m, yaw_deg, pitch_deg)
            view = world.render(Camera.pinhole(512, 384, random.uniform(280, 480)), pose)
            yield Example("rendered", f"{seed}-{index}", view.image, lines[view.labels])


def _things(random: np.random.Generator) -> list:
    def place() -> tuple[float, float]:
        return random.uniform(19, 33), random.uniform(-1.6, 1.6)

    def three(low: float, high: float) -> tuple[float, float, float]:
        first, second, third = random.uniform(low, high, 3).tolist()
        return first, second, third

    return [
        *(street.Box(*place(), three(0.25, 0.9), three(20, 230)) for _ in range(2)),
        *(street.Pole(*place(), colour=three(20, 200)) for _ in range(2)),
        street.Box(*place(), three(0.25, 0.9)),
        *(street.Pole(*place()) for _ in range(2)),
        *(street.Paint(*place(), three(0.3, 2)[:2], three(30, 240)) for _ in range(2)),
        *(street.Shadow(*place(), three(0.5, 4)[:2], random.uniform(0.3, 0.7)) for _ in range(3)),
        *(street.Person(*place()) for _ in range(2)),
        street.Stairs(random.uniform(33, 36)),
    ]
