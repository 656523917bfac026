"""Doors, stairs and crosswalks of a scene, as objects."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from navigation.plaza import STREET, scene_from

from benchmarks.support.walker import edge, ground
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.recognition.fixtures import Fixtures
from cbir_nav.simulation.street import CAMERA

MOUNT = Mount(1.5, 10)


def after(scenes):
    fixtures = Fixtures(itertools.count(1))
    for scene in scenes:
        fixtures.update(scene, CAMERA, Pose(), 0.1)
    return fixtures.objects(CAMERA, MOUNT)


def doorway(above_the_threshold):
    labels = np.full((60, 80), above_the_threshold == "door", np.uint8)
    doors = np.linspace((6, 0.5), (6, 1.5), 12)
    return replace(ground(), labels=labels, classes=("fence", "door"), doors=doors, mount=MOUNT)


def test_a_door_has_a_bearing_and_a_range():
    (door,) = after([doorway("door")] * 5)
    assert (door.label, door.from_ground, door.moves) == ("door", True, False)
    assert door.place.range_m == pytest.approx(6, abs=0.1)
    assert door.place.bearing_deg == pytest.approx(math.degrees(math.atan2(1, 6)), abs=0.5)


def test_what_is_too_low_for_a_door_or_only_flickers_is_none():
    assert after([doorway("fence")] * 5) == []
    assert after([doorway("door"), doorway("door"), ground()]) == []
    assert after([doorway("door")] * 5 + [ground()] * 5) == []


def test_stairs_and_a_crosswalk_are_one_object_each():
    (stairs,) = after([ground(edge("stairs_down", (4, -1), (4, 1)))] * 5)
    assert (stairs.label, stairs.place.range_m) == ("stairs", pytest.approx(4, abs=0.05))
    (crosswalk,) = after([scene_from(STREET, Pose.planar(28, -1, math.pi / 2))] * 5)
    assert (crosswalk.label, crosswalk.place.height_m) == ("crosswalk", 0)
    assert crosswalk.place.range_m == pytest.approx(3.4, abs=0.2)
