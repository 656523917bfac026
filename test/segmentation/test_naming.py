"""What is called a kerb or stairs, what terrain costs, and what a walked path changes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from segmentation.scenery import CAMERA, MOUNT, Painted, ahead, approach, still_frame, without_depth

from benchmarks.support.shaken import ShakenRig, shaken_walk
from benchmarks.support.walker import Walker
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.coverage import way_is_checked
from cbir_nav.motion.odometry import GroundStep
from cbir_nav.segmentation.memory import StepMemory
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.segmentation.steps import DROP, EDGELESS, KERB, UPRIGHT, Marks, Steps
from cbir_nav.simulation.street import Stairs, Street
from cbir_nav.store.surroundings import Surroundings


def beyond(range_m, name):
    return lambda x, y: np.where(x < range_m, "sidewalk", name)


def everywhere(name):
    return lambda x, y: name


def scenes(*paintings, around=(), **settings):
    """A still camera at 10 Hz. `around` is what the map says at each of the first frames."""
    model, found = Painted(), []
    segmenter = SceneSegmenter(SegmentationSettings(**settings), model)
    for k, painting in enumerate(paintings):
        if not k or painting is not paintings[k - 1]:
            model.paint(painting)
        frame = replace(still_frame(), stamp=k / 10)
        found.append(segmenter.segment(frame, around[k] if k < len(around) else None))
    return found


def kinds(scene):
    return {hazard.kind for hazard in scene.hazards}


def heard(scene):
    return [text for text in Walker().wait(4, scene) if "Cannot see" not in text]


def test_an_edge_to_a_road_bars_the_way_at_once_and_is_a_kerb_when_it_has_lasted():
    _, *run = scenes(everywhere("sidewalk"), *[beyond(3, "road")] * 8)
    for scene in run:
        assert ahead(scene.scan) == pytest.approx(3, abs=0.1)
        assert scene.surfaces.at([4, 0]) == Surface.ROAD
    assert heard(run[2]) + heard(run[-1]) == ["Road ahead, 3 metres", "Kerb ahead, 3 metres"]


@pytest.mark.parametrize(
    "paintings",
    [
        [beyond(2.6, "road"), beyond(3.6, "road"), everywhere("sidewalk")] * 3,
        [beyond(2.4 + 0.13 * k, "road") for k in range(12)],
        [lambda x, y: np.where((abs(x - 3.3) < 0.5) & (abs(y) < 0.4), "road", "sidewalk")] * 9,
        [lambda x, y: np.where(abs(x - 3.3) < 0.45, "road", "sidewalk")] * 9,
    ],
    ids=["flickering", "receding at a walk", "a patch", "a band of other paving"],
)
def test_other_road_is_lethal_but_has_no_kerb(paintings):
    _, *run = scenes(everywhere("sidewalk"), *paintings)
    assert run[0].costs.at([3.3, 0]) == 100
    assert not any(map(kinds, run))


def test_a_post_at_a_kerb_is_told_in_its_place():
    def post(x, y):
        places = [np.isnan(x), (x > 3) & (abs(y / x) < 0.04), x > 2.8]
        return np.select(places, ["sky", "pole", "road"], "sidewalk")

    scene = scenes(post)[0]
    assert kinds(scene) == {"kerb"}
    assert heard(scene) == ["Obstacle ahead, 3 metres"]


def test_terrain_is_dear_ground_and_no_obstacle():
    scene = scenes(beyond(3, "terrain"))[0]
    assert scene.costs.at([(2.5, 0), (4, 0)]).tolist() == [10, 60]
    assert scene.surfaces.at([(2.5, 0), (4, 0)]).tolist() == [Surface.FOOTWAY, Surface.TERRAIN]
    assert (ahead(scene.scan), len(scene.points), heard(scene)) == (np.inf, 0, [])
    assert heard(scenes(everywhere("terrain"))[0]) == ["Unpaved ground in front of you"]


def test_terrain_that_is_barred_ends_the_scan_and_has_no_kerb():
    scene = scenes(beyond(3, "terrain"), class_costs="terrain=100")[0]
    assert (scene.costs.at([4, 0]), kinds(scene)) == (100, set())
    assert ahead(scene.scan) == pytest.approx(3, abs=0.1)


def test_a_lawn_is_not_the_sidewalk_to_go_back_to():
    def street(x, y):
        return np.select([y > 0.8, y < -2], ["terrain", "sidewalk"], "road")

    assert heard(scenes(street)[0]) == ["Off the sidewalk. It is on your right"]


def test_stairs_by_their_looks_are_in_the_way_and_named():
    scene = scenes(beyond(3, "stairs"))[0]
    foot = ahead(scene.scan), 0.01
    assert (scene.costs.at(foot), scene.surfaces.at(foot)) == (100, Surface.OBSTACLE)
    assert heard(scene) == ["Stairs ahead, 3 metres"]


def test_a_drop_that_looks_like_stairs_is_stairs_down():
    model = Painted()
    model.paint(beyond(3.9, "stairs"))
    frame = approach(Stairs(8.0, rise_m=-0.17))[0][1]
    scene = SceneSegmenter(model=model).segment(frame)
    assert "stairs_down" in kinds(scene)
    assert "drop" not in kinds(scene)


@pytest.mark.parametrize(
    ("kind", "second_m", "confirmed"), [(KERB, 3.1, True), (KERB, 4, False), (EDGELESS, 3, False)]
)
def test_a_short_low_step_is_believed_when_it_is_found_twice(kind, second_m, confirmed):
    grid, memory = PolarGrid(CAMERA, MOUNT, 12), StepMemory()
    for range_m in 3, second_m:
        assert not len(memory.confirmed.points)
        marks = Marks.along(grid, np.where(abs(grid.bearings) < 0.1, range_m, np.inf), kind)
        memory.update(grid, Steps(marks, np.zeros_like(grid.visible), certain=False))
    assert len(memory.marks.points)
    assert bool(len(memory.confirmed.points)) == confirmed


def test_a_step_in_doubt_still_bars_a_robot_when_it_has_passed_below_the_picture():
    grid, memory = PolarGrid(CAMERA, MOUNT, 12), StepMemory()
    marks = Marks.along(grid, np.where(abs(grid.bearings) < 0.1, 3, np.inf), KERB)
    memory.update(grid, Steps(marks, np.zeros_like(grid.visible), certain=False))
    memory.move(GroundStep(Pose.planar(2.5, 0, 0), np.zeros(2), measured=True), 2.0)
    assert memory.marks.ranges_m.min() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("kind", [UPRIGHT, DROP])
def test_a_mark_that_has_lost_its_place_bars_a_robot_but_only_a_fall_is_still_named(kind):
    grid, memory = PolarGrid(CAMERA, MOUNT, 12), StepMemory()
    marks = Marks.along(grid, np.where(abs(grid.bearings) < 0.1, 3, np.inf), kind)
    memory.update(grid, Steps(marks, np.zeros_like(grid.visible)))
    for measured in True, True, False, False:
        assert len(memory.confirmed.points)
        memory.move(GroundStep(Pose(), np.zeros(2), measured), 0.5)
    assert not len(memory.confirmed.points)
    assert len(memory.marks.points) == len(marks.points)
    assert bool(len(memory.adrift_edges.points)) == (kind == DROP)


def test_an_edge_to_a_road_accounts_for_the_way_once_it_is_named():
    _, *run = scenes(everywhere("sidewalk"), *[beyond(2.6, "road")] * 8)
    flat = replace(run[0].scan, ranges=np.full_like(run[0].scan.ranges, 1.9))
    body = Body(head_mounted=False)
    early, late = (replace(run[k], checked_scan=flat, unseen_m=0) for k in (1, -1))
    assert (way_is_checked(early, body), way_is_checked(late, body)) == (False, True)


def test_a_bouncing_rolling_shutter_finds_a_kerb_and_draws_no_other():
    rig = ShakenRig(CAMERA, MOUNT, rate_hz=5, bounce=1.5)
    street = Street(5, [Stairs(8.0, rise_m=-0.12, steps=1)])
    steps, frames = shaken_walk(street, rig, (2.5, 0), (6, 0), seed=5)
    segmenter = SceneSegmenter(model=Painted())
    for step, scene in zip(steps, map(segmenter.segment, without_depth(frames)), strict=True):
        points = np.vstack([np.empty((0, 3)), *(hazard.points for hazard in scene.hazards)])
        ranges_m = points[abs(points[:, 1]) < 0.5, 0] + step.street_from_camera.translation[0]
        assert (ranges_m > 7.4).all()
    assert heard(scene) == ["Kerb ahead, 2 metres"]


@cache
def walked(radius_m=0.7, sigma_m=0.05, z=1.5):
    x = np.arange(-2, 12, 0.25)
    discs = np.column_stack([x, 0 * x, 0 * x + z, 0 * x + radius_m])
    return Surroundings(MOUNT.ground_from_camera, sigma_m, walked=discs)


def test_a_walked_path_makes_a_footway_of_the_road_along_it():
    road = everywhere("road")
    assert heard(scenes(road)[0]) == ["Off the sidewalk"]
    scene = scenes(road, around=[walked()])[0]
    assert scene.surfaces.at([(4, 0.3), (4, 1)]).tolist() == [Surface.FOOTWAY, Surface.ROAD]
    assert scene.costs.at([(4, 0.3), (4, 1)]).tolist() == [10, 100]
    assert (heard(scene), kinds(scene)) == ([], set())


def test_the_walked_lane_outlasts_a_lost_pose_but_not_for_long():
    run = scenes(*[everywhere("road")] * 4, around=[walked()])
    assert run[-1].surfaces.at([4, 0]) == Surface.FOOTWAY
    model = Painted()
    model.paint(everywhere("road"))
    segmenter = SceneSegmenter(model=model)
    segmenter.segment(replace(still_frame(), stamp=0.0), walked())
    later = [segmenter.segment(replace(still_frame(), stamp=2.5 * k)) for k in range(1, 8)]
    assert later[-1].surfaces.at([4, 0]) == Surface.ROAD


@pytest.mark.parametrize(
    ("name", "around", "settings"),
    [
        ("road", walked(radius_m=0), {}),
        ("road", walked(sigma_m=0.8), {}),
        ("road", walked(z=7), {}),
        ("road", walked(), {"use_map": False}),
        ("crosswalk", walked(), {}),
        ("car", walked(), {}),
    ],
    ids=["a crossing", "a loose pose", "a bridge above", "no map", "a crosswalk", "a car"],
)
def test_what_a_walked_path_does_not_open(name, around, settings):
    scene = scenes(everywhere(name), around=[around], **settings)[0]
    assert np.isin(scene.costs.costs, (-1, 100)).all()


def test_where_a_walked_path_crosses_a_road_the_wearer_is_told_so():
    scene = scenes(everywhere("road"), around=[walked(radius_m=0)])[0]
    assert heard(scene) == ["Road in front of you"]


@settings(max_examples=10)
@given(st.floats(0, 1), st.floats(0, 0.6))
def test_the_lane_keeps_within_its_discs_by_the_error_of_the_pose(radius_m, sigma_m):
    surfaces = scenes(everywhere("road"), around=[walked(radius_m, sigma_m)])[0].surfaces
    across_m = surfaces.centres(np.argwhere(surfaces.cells == Surface.FOOTWAY)[:, ::-1])[:, 1]
    assert (abs(across_m) < radius_m - sigma_m + 0.1).all()
