"""Rendered people with exact truth, for `benchmarks.recognition` and for the tests."""

import math

import numpy as np

from benchmarks.support.scores import TrueObject
from cbir_nav.networks.boxes import clipped, shares_inside, sizes
from cbir_nav.simulation.street import CAMERA, Person, Street, film, make_walk

_HALF_WIDTH_M, _HALF_DEPTH_M = 0.33, 0.2


def crossing(seed, count=2, seconds=3.0):
    """Frames with their truth: two people cross ahead of a walking camera, and a third comes."""
    x, speed = 7 + seed % 3, 0.8 + 0.1 * seed
    people = [
        Person(x, 1.3, (0, -speed), look=seed),
        Person(x + 1.2, -1.2, (0, speed), look=seed + 1),
        Person(x + 6, 0.9, (-1.2, 0), look=seed + 2),
    ][:count]
    return filmed(people, make_walk(0, seconds, step_m=0.1, speed_m_s=1, seed=seed), seed)


def stepping_out(start_s, seconds, camera=CAMERA, rate_hz=10):
    """Someone 4 m ahead is half in the picture `start_s` after a standing camera's first frame."""
    edge_m, crawl_m_s = 4 * camera.width / 2 / camera.focal, 0.001
    pace = {"step_m": crawl_m_s / rate_hz, "speed_m_s": crawl_m_s, "sway": 0, "height_m": 1.0}
    steps = make_walk(0, seconds * crawl_m_s, **pace)
    return filmed([Person(4, edge_m + 1.4 * start_s, (0, -1.4))], steps, camera=camera)


def filmed(people, steps, seed=0, camera=CAMERA):
    frames = film(Street(seed, people), steps, camera)
    return [(f, _truth(people, step, camera)) for f, step in zip(frames, steps, strict=True)]


def _truth(people, step, camera):
    """Those of whom more than half is in the picture and not behind another."""
    pose, seen = step.street_from_camera, []
    for number, person in enumerate(people):
        feet = person.position(step.time_s)
        corners = feet + np.array([(0, _HALF_WIDTH_M, person.height_m), (0, -_HALF_WIDTH_M, 0)])
        box = camera.project(pose.inverse().apply(corners)).ravel()
        part = clipped(box, camera.size)
        if sizes(part).prod() > 0.5 * sizes(box).prod():
            range_m = math.dist(feet[:2], pose.translation[:2]) - _HALF_DEPTH_M
            seen.append(TrueObject("person", tuple(part), range_m, number))
    boxes, ranges = np.reshape([s.box for s in seen], (-1, 4)), np.array([s.range_m for s in seen])
    hidden = (shares_inside(boxes, boxes) * (ranges < ranges[:, None])).sum(1)
    return [item for item, share in zip(seen, hidden, strict=True) if share < 0.5]
