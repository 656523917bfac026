"""Short walks in the rendered street, and models whose mistakes are known."""

from dataclasses import replace
from functools import cache

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.scenes.classes import CLASSES
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.sources.frame import Frame

CAMERA = Camera.pinhole(400, 300, 288.0)
MOUNT = Mount(1.5, 20)
FRONT_X = 8.0


class Painted:
    """Calls everything sidewalk, but for the classes that `paint` lays on the ground."""

    classes = CLASSES

    def __init__(self, mount=MOUNT):
        self._mount = mount
        self.paint(lambda x, y: "sidewalk")

    def paint(self, class_at, confidence=1.0):
        pixels = np.dstack(np.meshgrid(np.arange(200), np.arange(150)))
        x, y = np.moveaxis(self._mount.ground_points(CAMERA.resized(200, 150), pixels), -1, 0)
        chosen = np.broadcast_to(class_at(x, y), x.shape)[..., None] == np.array(CLASSES)
        rest = (1 - confidence) * (np.array(CLASSES) == "building")
        self._probabilities = np.float32(confidence * chosen + rest)

    def probabilities(self, _bgr):
        return self._probabilities


@cache
def still_frame():
    return next(film(Street(), make_walk(0, 0, pitch_deg=20, sway=0), CAMERA))


@cache
def approach(thing, pitch_deg=20, start_m=4.4):
    """Frames with depth, at 5 Hz, that end 2 m before `FRONT_X`; and their steps."""
    steps = make_walk(FRONT_X - start_m, FRONT_X - 2, step_m=0.3, pitch_deg=pitch_deg, seed=3)
    return list(film(Street(3, [thing]), steps, CAMERA, depth=True)), steps


def without_depth(frames: list[Frame]):
    return [replace(frame, depth=None) for frame in frames]


def towards_front(scan, step):
    """The scan's median range on the bearings to the thing, as a share of its true range."""
    ground_from_street = step.mount.ground_from_camera @ step.street_from_camera.inverse()
    x, y, _ = ground_from_street.apply((FRONT_X, 0, 0))
    ranges = scan.ranges[np.abs(scan.angles - np.arctan2(y, x)) < 0.04]
    return np.median(np.nan_to_num(ranges)) / np.hypot(x, y)


def range_to_front(scene, step):
    """The nearest obstacle in a narrow lane to the thing, as a share of its true range."""
    ground_from_street = step.mount.ground_from_camera @ step.street_from_camera.inverse()
    x, y, _ = ground_from_street.apply((FRONT_X, 0, 0))
    along, across = (scene.scan.points @ [[x, -y], [y, x]] / (x * x + y * y)).T
    return along[np.abs(across) < 0.07].min(initial=np.inf)


def ahead(scan):
    return scan.ranges[np.abs(scan.angles).argmin()]
