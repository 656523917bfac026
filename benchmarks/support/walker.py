"""A wearer in a world with exact truth, and what each stage would report there."""

import math

import numpy as np

from cbir_nav.guidance.area import Area
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.recognition.result import LandmarkView, Place, Recognition, SeenObject, Signal
from cbir_nav.scenes.scene import Hazard, Scan, Scene
from cbir_nav.simulation.street import camera_pose

BOX = (0.0, 0.0, 1.0, 1.0)
ANGLES = np.radians(np.arange(-35, 35.1, 0.5))


def thing(x, y=0.0, label="person", number=1, velocity=None, collision_s=None):
    range_m, bearing_deg = math.hypot(x, y) - 0.25, math.degrees(math.atan2(y, x))
    place = Place((x, y, 0.0), range_m, 0.2, bearing_deg, 1.0, 0.25, 1.7)
    return SeenObject(number, label, 0.9, BOX, place, velocity, collision_s)


def signal(state, bearing_deg=0.0, change_seen=False, held_s=0.0):
    return Signal(7, state, 0.9, BOX, bearing_deg, change_seen, held_s)


def view(landmark, x, y, blocked_by=()):
    position, bearing_deg = np.array([x, y, 1.0]), math.degrees(math.atan2(y, x))
    sigma_m = landmark.sigma_m
    return LandmarkView(
        landmark, position, math.hypot(x, y), bearing_deg, sigma_m, None, blocked_by
    )


def edge(kind, start, end):
    return Hazard(kind, np.linspace((*start, 0), (*end, 0), 60))


def ground(*hazards, poles=(), seen=True, costs=None):
    ranges = np.full(len(ANGLES), np.inf if seen else np.nan, np.float32)
    for x, y in poles:
        ranges[np.abs(ANGLES - math.atan2(y, x)) < 0.06 / math.hypot(x, y)] = math.hypot(x, y)
    scan = Scan(float(ANGLES[0]), math.radians(0.5), 0.1, 12.0, ranges)
    return Scene(
        np.zeros((4, 4), np.uint8),
        ("sidewalk",),
        scan=scan,
        free_scan=scan,
        hazards=hazards,
        costs=costs,
    )


class Walker:
    """Feeds a `Guide` at 10 Hz. It has heard the opening phrases by the time that it is made."""

    def __init__(self, landmarks=None, paths=(), at=(0, 0, 0), **settings):
        area = None if landmarks is None else Area(landmarks, paths, earth_sigma_m=3.0)
        self.guide = Guide(GuidanceSettings(**settings), area)
        self.now, self.log, self.advices = 0.0, [], []
        self.at = None if area is None else at
        """x, y and the camera's yaw in degrees."""
        assert self.wait(5) == ["Ready"]

    def wait(self, seconds, scene=None, objects=(), signals=(), views=(), dead=()):
        """The phrases that begin while the world stays like this."""
        heard, situation = len(self.log), self.guide.situation
        for _ in range(round(seconds * 10)):
            self.now = round(self.now + 0.1, 6)
            if self.at is not None and "pose" not in dead:
                x, y, yaw_deg = self.at
                situation.see_pose(camera_pose(x, y, yaw_deg=yaw_deg), 0.05, self.now)
            if "objects" not in dead:
                situation.see_objects(Recognition(objects, signals, views), self.now)
            if "ground" not in dead:
                situation.see_scene(scene or ground(), self.now)
            self.advices.append(self.guide.advise(self.now))
            if utterance := self.advices[-1].utterance:
                self.log.append((self.now, utterance))
        return [utterance.text for _, utterance in self.log[heard:]]

    def walk_to(self, x, y, look_deg=0.0, **world):
        start, heard = np.array(self.at[:2], float), []
        yaw_deg = math.degrees(math.atan2(y - start[1], x - start[0])) + look_deg
        for point in np.linspace(start, (x, y), round(math.dist(start, (x, y)) / 0.12) + 1)[1:]:
            self.at = (*point, yaw_deg)
            heard += self.wait(0.1, **world)
        return heard
