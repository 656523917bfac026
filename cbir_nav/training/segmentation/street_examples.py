"""Labelled views of rendered streets: exact labels, from any height and heading."""

from collections.abc import Iterator

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.simulation import street
from cbir_nav.training.segmentation.public_sets import LINES, NOT_GROUND, Example

_SEEDS = range(1000, 1020)  # Far from those of the demo, the tests and the benchmarks.
_VIEWS_A_STREET, _ROBOT_VIEWS = 18, 12
_RENAMED = {"kerb": "sidewalk", "box": NOT_GROUND}


def rendered_examples() -> Iterator[Example]:
    """Views from a small robot's height to a tall walker's, level to steeply down."""
    lines = np.full(256, UNLABELLED, np.uint8)
    lines[: len(street.CLASSES)] = [LINES.index(_RENAMED.get(c, c)) for c in street.CLASSES]
    for seed in _SEEDS:
        random = np.random.default_rng(seed)
        things = _things(random)
        world = street.Street(seed, things)
        for index in range(_VIEWS_A_STREET + _ROBOT_VIEWS):
            x, y, height_m, pitch_deg = random.uniform((12, -1.2, 0.4, -5), (30, 3, 1.7, 30))
            yaw_deg = random.normal(0, 25) if index % 3 else random.uniform(-180, 180)
            if index >= _VIEWS_A_STREET:  # A robot at the crossing, on either side or on the road.
                x = random.uniform(26, 30) if index % 2 else random.uniform(16, 38)
                y, height_m, pitch_deg = random.uniform((-1, 0.8, 10), (10, 1.2, 20))
                y = random.uniform(0, 1.8) if index % 4 < 2 else y
                yaw_deg = 90 * random.choice((-1, 0, 1, 1, 2)) + random.normal(0, 20)
            elif index % 3 == 1:
                ahead = things[random.integers(len(things))]
                x, y = ahead.x - random.uniform(1, 5), ahead.y + random.uniform(-0.5, 0.5)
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
        street.Stairs(random.uniform(33, 36), rise_m=random.choice((-0.17, 0.17))),
    ]
