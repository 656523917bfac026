"""Rendered streets with people in them, so that the detector also works in the simulation."""

from collections.abc import Iterator

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.simulation import street
from cbir_nav.training.movers.labelling import Picture

_SEEDS = range(2000, 2030)  # Far from those of the demo, the tests and the benchmarks.
_VIEWS_A_STREET = 10


def rendered_pictures() -> Iterator[Picture]:
    for seed in _SEEDS:
        random = np.random.default_rng(seed)
        places = random.uniform((20, -1.6), (30, 1.6), (7, 2)).tolist()
        people = [
            street.Person(x, y, (random.normal(), random.normal()), look=seed + number)
            for number, (x, y) in enumerate(places[:4])
        ]
        size, colour = random.uniform(0.3, 1.0, 3), random.uniform(20, 230, 3)
        box = street.Box(places[4][0], places[4][1], tuple(size.tolist()), tuple(colour.tolist()))
        world = street.Street(seed, [*people, box, *(street.Pole(*at) for at in places[5:])])
        for _ in range(_VIEWS_A_STREET):
            back_m, y, height_m, pitch_deg = random.uniform((0, -1.2, 0.6, 0), (12, 1.6, 1.7, 20))
            x, yaw_deg = (25 - back_m, 0) if random.random() < 0.6 else (25 + back_m, 180)
            pose = street.camera_pose(x, y, height_m, random.normal(yaw_deg, 20), pitch_deg)
            view = world.render(Camera.pinhole(512, 384, random.uniform(300, 480)), pose)
            yield view.image, [], np.empty((0, 4))
