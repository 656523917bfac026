"""Ground whose shape was measured, ground that only looks free, and ground that is hidden."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from segmentation.scenery import FRONT_X, Painted, ahead, approach, towards_front, without_depth

from cbir_nav.guidance.body import Body
from cbir_nav.guidance.coverage import way_is_checked
from cbir_nav.messages.fields import Header
from cbir_nav.messages.reports import Report, packed, unpacked
from cbir_nav.messages.segmentation import scene_messages
from cbir_nav.ros.filling import to_ros
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Paint, Stairs

FLAT, DOWN = Paint(FRONT_X + 0.5, 0), Stairs(FRONT_X, rise_m=-0.17)
BODY = Body(head_mounted=False)


def scenes(frames, **settings):
    """By a model that takes everything for sidewalk."""
    segmenter = SceneSegmenter(SegmentationSettings(**settings), Painted())
    return [segmenter.segment(frame) for frame in frames]


@cache
def walked():
    return scenes(without_depth(approach(FLAT)[0]))


def test_ground_is_unchecked_until_the_camera_has_moved():
    first, *_, last = walked()
    assert np.isnan(first.checked_scan.ranges).all()
    assert first.costs.at([(2.2, 0), (7, 0)]).tolist() == [10, 10]
    assert 2.3 < ahead(last.checked_scan) < 5 < ahead(last.free_scan)
    assert last.costs.at([(2.2, 0), (7, 0)]).tolist() == [0, 10]
    assert [way_is_checked(scene, BODY) for scene in (first, last)] == [False, True]


def test_depth_checks_one_picture_and_the_cost_can_be_turned_off():
    (scene,) = scenes(approach(FLAT)[0][:1], unchecked_cost=0)
    assert np.nanmedian(scene.checked_scan.ranges) > 2
    assert not way_is_checked(scene, BODY)  # The ground below the picture has not been seen.
    assert scene.costs.at([7, 0]) == 0


@pytest.mark.parametrize("given", [without_depth, list])
def test_checked_ground_never_reaches_over_stairs_that_look_like_it(given):
    frames, steps = approach(DOWN)
    for scene, step in zip(scenes(given(frames)), steps, strict=True):
        assert towards_front(scene.checked_scan, step) < 1.03
        assert not (scene.checked_scan.ranges > scene.free_scan.ranges).any()
    assert way_is_checked(scene, BODY)


def test_a_check_outlasts_a_pause_but_not_a_long_wait():
    frames = without_depth(approach(FLAT)[0])
    frames += [replace(frames[-1], stamp=frames[-1].stamp + s) for s in range(1, 14, 2)]
    checked = [scene.shape_checked for scene in scenes(frames)]
    assert (checked[-6], checked[-1]) == (True, False)


def test_checked_ground_is_published_and_reaches_the_other_nodes():
    scene, topic = walked()[-1], "obstacles/checked_scan"
    sent = scene_messages(approach(FLAT)[0][-1], scene, Header(0), {topic})
    assert ahead(scene.checked_scan) in to_ros(sent[topic]).ranges
    received = unpacked(to_ros(packed(Report("segmentation", 0, scene=scene))), Report).scene
    assert np.array_equal(received.checked_scan.ranges, scene.checked_scan.ranges, equal_nan=True)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
@pytest.mark.parametrize(
    ("colour", "weave", "after"),
    [((8, 8, 8), 0, 0), ((110, 130, 190), 0, 0), ((130, 130, 130), 40, 3)],
    ids=["black strap", "finger", "woven strap"],
)
def test_bearings_behind_a_strap_are_unknown(share, colour, weave, after):
    """One with a texture of its own gives itself away only `after` the camera's first steps."""
    rng, frames = np.random.default_rng(0), []
    strap = cv2.GaussianBlur(rng.normal(0, weave, (300, 400)), (0, 0), 1.2)[..., None] + colour
    columns = np.s_[:, round(200 - 200 * share) : round(200 + 200 * share)]
    for frame in without_depth(approach(FLAT)[0])[:6]:
        image = frame.image.copy()
        image[columns] = (strap + rng.normal(0, 1.5, strap.shape)).clip(0, 255)[columns]
        frames.append(replace(frame, image=image))
    for scene in scenes(frames)[after:]:
        hidden = np.abs(scene.scan.angles) < 0.6 * share
        for scan in scene.scan, scene.free_scan, scene.checked_scan:
            assert np.isnan(scan.ranges[hidden]).all()
        assert scene.costs.at([3, 0]) == -1
        assert np.isfinite(scene.free_scan.ranges[~hidden]).any()
