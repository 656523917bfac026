"""From labels to scans, costs and kerbs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from segmentation.scenery import CAMERA, Painted, ahead, still_frame

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter


def beyond(range_m, name):
    return lambda x, y: np.where(x < range_m, "sidewalk", name)


def segmenter_of(class_at, confidence=1.0, **settings):
    model = Painted()
    model.paint(class_at, confidence)
    return SceneSegmenter(SegmentationSettings(**settings), model)


def test_an_obstacle_ends_the_free_ground_and_hides_the_rest():
    scene = segmenter_of(beyond(4, "car")).segment(still_frame())
    assert ahead(scene.scan) == pytest.approx(4, abs=0.12)
    assert 3.7 < ahead(scene.free_scan) < ahead(scene.scan)
    foot = ahead(scene.scan), 0.01
    costs = scene.costs.at([(3, 0), foot, (6, 0), (0.5, 0), (-2, 0)])
    assert costs.tolist() == [10, 100, -1, -1, -1]
    assert len(scene.points) == 6 * np.isfinite(scene.scan.ranges).sum()


def test_the_road_is_lethal_and_its_edge_a_kerb():
    scene = segmenter_of(lambda x, y: np.where(y < 1, "sidewalk", "road")).segment(still_frame())
    assert scene.costs.at([(4, 0.5), (4, 1.5)]).tolist() == [10, 100]
    assert scene.hazards[0].kind == "kerb"
    assert scene.hazards[0].points[:, 1] == pytest.approx(1, abs=0.1)
    assert scene.scan.points[:, 1] == pytest.approx(1, abs=0.12)


def test_a_crosswalk_is_closed_until_it_is_permitted_or_given_a_cost():
    frame, segmenter = still_frame(), segmenter_of(beyond(3, "crosswalk"))
    assert segmenter.segment(frame).costs.at([4, 0]) == 100
    segmenter.crosswalk_permitted = True
    scene = [segmenter.segment(frame) for _ in range(6)][-1]
    assert (scene.costs.at([4, 0]), ahead(scene.scan)) == (10, np.inf)
    assert scene.hazards[0].kind == "kerb"
    priced = segmenter_of(beyond(3, "crosswalk"), class_costs="crosswalk=40")
    assert priced.segment(frame).costs.at([4, 0]) == 40


def test_low_confidence_is_unknown():
    scene = segmenter_of(lambda x, y: "sidewalk", 0.6).segment(still_frame())
    assert np.isnan(scene.scan.ranges).all()
    assert np.isnan(scene.free_scan.ranges).all()
    assert (scene.costs.costs == -1).all()


def test_an_obstacle_shows_at_once_and_ground_comes_back_slowly():
    model = Painted()
    segmenter, frame = SceneSegmenter(model=model), still_frame()
    assert ahead(segmenter.segment(frame).free_scan) > 10
    model.paint(beyond(3, "person"))
    assert ahead(segmenter.segment(frame).scan) == pytest.approx(3, abs=0.1)
    model.paint(lambda x, y: "sidewalk")
    reaches = [ahead(segmenter.segment(frame).free_scan) for _ in range(5)]
    assert reaches[0] < 3
    assert reaches[-1] > 10


def test_without_a_mount_there_are_only_labels():
    segmenter = segmenter_of(beyond(3, "car"))
    scene = segmenter.segment(replace(still_frame(), mount=None))
    assert scene.labels.shape == (300, 400)
    assert scene.scan is scene.costs is None
    assert segmenter.segment(still_frame(), full_labels=False).labels.shape == (150, 200)


SIDEWALK = Painted()
LENSES = [
    CAMERA,
    replace(CAMERA, distortion=(-0.3, 0.1)),
    replace(CAMERA, fx=130.0, fy=130.0, lens="fisheye"),
    Camera.panorama(400, 300),
]


@given(st.sampled_from(LENSES), st.floats(0.05, 5), st.floats(-89, 89), st.floats(-180, 180))
def test_any_lens_and_mount_clear_only_ground_in_view(camera, height_m, pitch_deg, roll_deg):
    mount, segmenter = Mount(height_m, pitch_deg, roll_deg), SceneSegmenter(model=SIDEWALK)
    frame = replace(still_frame(), camera=camera, mount=mount, stamp=None)
    segmenter.segment(frame)
    scene = segmenter.segment(frame)
    assert not np.isinf(scene.free_scan.ranges).any()
    assert not (scene.free_scan.ranges > scene.scan.ranges).any()
    # A ray that doubt about the tilt has cut short may end below the picture, but runs into it.
    rays = (
        np.pad(scene.free_scan.points, ((0, 0), (0, 1))) * np.geomspace(1, 240, 500)[:, None, None]
    )
    assert camera.contains(scene.mount.pixels(camera, rays), -2).any(0).all()


@pytest.mark.parametrize(
    ("costs", "message"),
    [("lawn=10", "names 'lawn'"), ("road=101", "from 0 to 100"), ("road", "NAME=COST")],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(CbirNavError, match=message):
        segmenter_of(beyond(3, "car"), class_costs=costs)
