"""A wall that a level camera walks up to, and whose plain face the labels take for ground."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from segmentation.scenery import CAMERA, Painted, ahead

from cbir_nav.geometry.ground import Mount
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Street, film, make_walk

LEVEL, START_M, STEP_M, SEEMS_M = Mount(1.5), 5.0, 0.35, 3.8


@cache
def frames():
    return list(film(Street(3), make_walk(0, 3.5, step_m=STEP_M, sway=0), CAMERA))


def solid_ahead_m(painting, blank_from=math.inf):
    """`painting` gives the class at x, y when the wall's foot seems to be at a range."""
    model, found = Painted(LEVEL), []
    segmenter = SceneSegmenter(model=model)
    for k, frame in enumerate(frames()):
        true_m = START_M - k * STEP_M
        seems_m = true_m if true_m > 2.9 else SEEMS_M
        model.paint(lambda x, y, k=k, seems_m=seems_m: painting(x, y, seems_m, k))
        if k >= blank_from:
            image = frame.image.copy()
            image[: round(CAMERA.cy + CAMERA.fy * LEVEL.height_m / true_m)] = 150
            frame = replace(frame, image=image)
        found.append(ahead(segmenter.segment(frame).solid_scan))
    return found


def unless(is_ground, name="building"):
    return np.where(is_ground, "sidewalk", name)


def test_it_goes_on_coming_nearer():
    found = solid_ahead_m(lambda x, y, foot_m, k: unless(x < foot_m))
    assert found[5:] == pytest.approx(START_M - STEP_M * np.arange(5, len(found)), abs=0.35)


def test_it_outlasts_a_frame_that_calls_it_ground():
    found = solid_ahead_m(lambda x, y, foot_m, k: unless(x < (99 if k == 7 else foot_m)))
    assert found[-1] == pytest.approx(1.5, abs=0.35)


def test_it_is_still_there_when_it_is_too_plain_to_show():
    found = solid_ahead_m(lambda x, y, foot_m, k: unless(x < foot_m), blank_from=4)
    assert max(found[-3:]) < 2.8


def test_a_far_wall_that_has_been_hidden_is_taken_afresh():
    def painting(x, y, foot_m, k):
        return unless(x < 2.95, "person") if k in (1, 2) else unless(x < (4.6 if k else 4.4))

    assert min(solid_ahead_m(painting)[5:]) > 4


@pytest.mark.parametrize(
    "painting",
    [
        lambda x, y, foot_m, k: unless((x < foot_m) | (x > foot_m + 1.5)),
        lambda x, y, foot_m, k: unless(x < foot_m, "person"),
        lambda x, y, foot_m, k: unless(x < foot_m + 2 * y),
        lambda x, y, foot_m, k: unless(x < (foot_m if k < 8 else 99)),
    ],
    ids=["a shadow", "a crowd", "a wall beside the way", "a gate that has opened"],
)
def test_other_things_leave_no_ghost(painting):
    assert solid_ahead_m(painting)[-1] > 3
