"""What a detector imagines gets no name, and what it rightly finds keeps one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.ground import Mount
from cbir_nav.networks.boxes import clipped
from cbir_nav.recognition.belief import Belief
from cbir_nav.recognition.plausibility import doubts, named_or_not
from cbir_nav.recognition.ranging import box_angles
from cbir_nav.recognition.result import SeenObject
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.scenes.scene import Scene
from cbir_nav.simulation.street import CAMERA
from cbir_nav.sources.frame import Frame

FRAME = Frame(np.zeros(CAMERA.size[::-1], np.uint8), CAMERA, mount=Mount(1.5))
CLASSES = ("building", "vegetation", "sidewalk", "pole", "car", "person", "cyclist")


def reported(label, x, ys, zs, segmented=None, score=0.85):
    """Of a box round an upright rectangle `x` ahead, in which the segmenter sees one class."""
    corners = np.array([(x, ys[1], zs[1]), (x, ys[0], zs[0])])
    boxes = clipped(FRAME.mount.pixels(CAMERA, corners).reshape(1, 4), CAMERA.size)
    scene = segmented and Scene(np.full((60, 80), CLASSES.index(segmented), np.uint8), CLASSES)
    angles = box_angles([label], boxes, CAMERA, FRAME.mount)
    (doubt,) = doubts([label], boxes, angles, FRAME, scene, tilt_known=True)
    item, belief = SeenObject(1, label, score, tuple(boxes[0])), Belief(score, doubt=doubt.log_odds)
    found = named_or_not(item, belief, doubt.explained, FRAME, RecognitionSettings())
    return [item.label for item in found]


@given(st.floats(2, 25), st.floats(-0.3, 0.3), st.floats(0.9, 2.0), st.floats(-0.015, 0.015))
def test_a_child_or_an_adult_on_the_ground_is_a_person(x, slope, height_m, grade):
    ys, zs = slope * x + np.array([-0.25, 0.25]), grade * x + np.array([0, height_m])
    assert reported("person", x, ys, zs, "person") == ["person"]


@pytest.mark.parametrize("label", ["train", "bus"])
def test_a_building_is_no_large_vehicle(label):
    assert reported(label, 8, (-3, 3), (0, 3.2), "building") == []
    assert reported(label, 8, (-3, 3), (0, 3.2), "car") == [label]


def test_an_air_conditioner_up_a_wall_is_no_car():
    assert reported("car", 8, (-0.4, 0.4), (3, 3.6)) == []


def test_someone_up_the_steps_is_a_person():
    assert reported("person", 5, (-0.25, 0.25), (1.5, 3.2)) == ["person"]


def test_a_hedge_is_no_dog():
    assert reported("dog", 5, (-0.4, 0.4), (0, 0.6), "vegetation") == []
    assert reported("dog", 5, (-0.4, 0.4), (0, 0.6), "pole") == ["dog"]


def test_what_is_doubtful_is_an_obstacle_only_in_the_way():
    assert reported("person", 5, (-0.25, 0.25), (0, 1.6), "pole") == ["obstacle"]
    assert reported("person", 5, (2.2, 2.7), (0, 1.6), "pole") == []


def test_a_person_whom_both_detectors_are_sure_of_outweighs_the_segmenter():
    assert reported("person", 5, (-0.25, 0.25), (0, 1.7), "building", 0.98) == ["person"]
