"""The shipped network in the whole stage, with a sound camera and a failing one."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from segmentation.scenery import (
    FRONT_X,
    ahead,
    approach,
    range_to_front,
    still_frame,
    without_depth,
)

from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.scenes.classes import CLASSES, GROUND_COSTS
from cbir_nav.segmentation.labelled import LabelledFolder
from cbir_nav.segmentation.network import NetworkModel
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Paint, Person, Shadow


@pytest.fixture(scope="module")
def model():
    return NetworkModel()


def spoilt(model, image, sigma=1.5):
    grain = np.random.default_rng(0).normal(0, sigma, image.shape)
    image = np.uint8(np.clip(image + grain, 0, 255))
    return SceneSegmenter(model=model).segment(replace(still_frame(), image=image))


@pytest.mark.parametrize("grey", [False, True])
def test_the_sidewalk_is_free_and_the_road_is_not(model, grey):
    scene = spoilt(model, still_frame().grey if grey else still_frame().image)
    assert (scene.classes, scene.fault) == (CLASSES[: len(model.classes)], "")
    assert ahead(scene.free_scan) > 6
    assert scene.costs.at([(3, 0), (5, 1), (6, 3)]).tolist() == [10, 10, 100]
    assert "kerb" in [hazard.kind for hazard in scene.hazards]


def test_a_person_is_an_obstacle_in_one_picture(model):
    frames, steps = approach(Person(FRONT_X, 0), start_m=2)
    scene = SceneSegmenter(model=model).segment(without_depth(frames)[0])
    assert range_to_front(scene, steps[0]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("thing", [Paint(FRONT_X + 0.5, 0), Shadow(FRONT_X + 0.75, 0)])
def test_paint_and_shadows_are_no_obstacles(model, thing):
    frames, steps = approach(thing)
    scenes = map(SceneSegmenter(model=model).segment, without_depth(frames))
    assert min(map(range_to_front, scenes, steps)) > 1.3


@pytest.mark.parametrize(
    ("change", "sigma", "fault"),
    [
        (lambda image: image * 0.05, 2, "too dark"),
        (lambda image: image * 0 + 120, 2, "blank or covered"),
        (lambda image: image * 0 + 255, 0, "blank or covered"),
        (lambda image: image, 60, "too noisy"),
        (lambda image: cv2.blur(image, (17, 17)), 1.5, "too blurred"),
        (lambda image: cv2.blur(image, (25, 1)), 1.5, "too blurred"),
    ],
)
def test_a_failing_camera_clears_nothing_and_says_why(model, change, sigma, fault):
    scene = spoilt(model, change(still_frame().image), sigma)
    assert scene.fault == fault
    assert np.isnan(scene.free_scan.ranges).all()
    assert np.isnan(scene.scan.ranges).all()
    assert np.isin(scene.costs.costs, (-1, 100)).all()


@pytest.mark.parametrize("colour", [(3, 3, 3), (130, 130, 130), (110, 130, 190)])
def test_ground_behind_a_cover_is_not_free(model, colour):
    image = still_frame().image.copy()
    image[180:] = colour
    scene = spoilt(model, image)
    assert np.isnan(scene.free_scan.ranges).all()
    assert scene.costs.at([2, 0]) in (-1, 100)


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3), (17, 31)])
def test_any_size_gets_labels_of_that_size(model, size):
    frame = replace(still_frame(), image=np.full((*size, 3), 90, np.uint8), camera=None)
    assert SceneSegmenter(model=model).segment(frame).labels.shape == size


def test_real_streets(model, data):
    camvid, facades = (LabelledFolder(data / name / "val") for name in ("camvid", "facades"))
    camvid.pairs = camvid.pairs[::8]
    assert score(model, camvid).iou("sidewalk") > 0.85
    confusion = score(model, facades)
    assert confusion.share(["road", "sidewalk"], GROUND_COSTS) > 0.85
    assert confusion.share(["building", "door", "car"], GROUND_COSTS) < 0.015
    assert confusion.share(["road"], ["sidewalk"]) < 0.05
