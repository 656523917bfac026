"""What motion, depth and the map find when appearance is fooled."""

from dataclasses import replace

import numpy as np
import pytest
from segmentation.scenery import (
    FRONT_X,
    MOUNT,
    Painted,
    ahead,
    approach,
    range_to_front,
    still_frame,
    without_depth,
)

from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Box, Paint, Pole, Shadow, Stairs
from cbir_nav.store.surroundings import Landmark, Surroundings

BOX, DOWN = Box(FRONT_X + 0.25, 0), Stairs(FRONT_X, rise_m=-0.17)
SOLIDS = {
    "box": (BOX, set()),
    "pole": (Pole(FRONT_X + 0.05, 0), set()),
    "kerb up": (Stairs(FRONT_X, rise_m=0.12, steps=1), {"kerb"}),
    "kerb down": (Stairs(FRONT_X, rise_m=-0.12, steps=1), {"kerb"}),
    "stairs up": (Stairs(FRONT_X), {"stairs_up"}),
    "stairs down": (DOWN, {"stairs_down", "drop"}),
}


def scenes(frames, **settings):
    segmenter = SceneSegmenter(SegmentationSettings(**settings), Painted())
    return [segmenter.segment(frame) for frame in frames]


@pytest.mark.parametrize("sense", ["motion", "depth"])
@pytest.mark.parametrize("name", SOLIDS)
def test_things_that_look_like_pavement_are_obstacles(name, sense):
    thing, kinds = SOLIDS[name]
    frames, steps = approach(thing)
    scene = scenes(without_depth(frames) if sense == "motion" else frames[-1:])[-1]
    assert range_to_front(scene, steps[-1]) == pytest.approx(1, abs=0.1)
    assert scene.shape_checked
    assert not kinds or kinds & {hazard.kind for hazard in scene.hazards if hazard.range_m < 2.3}
    assert len(scene.hazards) < 8


@pytest.mark.parametrize("thing", [Paint(FRONT_X + 0.5, 0), Shadow(FRONT_X + 0.75, 0)])
def test_paint_and_shadows_are_not(thing):
    frames, steps = approach(thing)
    for run in scenes(frames), scenes(without_depth(frames)):
        assert min(map(range_to_front, run, steps)) > 1.5
        assert ahead(run[-1].free_scan) > 4


def test_a_still_camera_says_that_shape_was_not_checked():
    frames = without_depth(approach(BOX)[0])
    assert not scenes(frames[-1:] * 3)[-1].shape_checked
    assert not scenes(frames, use_motion=False)[-1].shape_checked


def test_a_step_stays_when_the_walker_stops():
    frames, steps = approach(DOWN)
    frames = without_depth(frames)
    frames += [replace(frames[-1], stamp=frames[-1].stamp + k / 5) for k in range(1, 8)]
    assert range_to_front(scenes(frames)[-1], steps[-1]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("given", [without_depth, list])
def test_stairs_keep_their_range_once_they_are_below_the_picture(given):
    frames, steps = approach(DOWN, pitch_deg=0, start_m=5)
    scene = scenes(given(frames))[-1]
    assert range_to_front(scene, steps[-1]) == pytest.approx(1, abs=0.1)


def test_a_jump_in_time_forgets_the_steps():
    frames, steps = approach(BOX)
    frames = without_depth([*frames, replace(frames[-1], stamp=0.0)])
    assert range_to_front(scenes(frames)[-1], steps[-1]) == np.inf


def test_depth_finds_what_hangs_at_head_height():
    sign = Box(FRONT_X + 0.05, 0, (0.1, 1, 0.4), base_m=1.5)
    scene = scenes(approach(sign, pitch_deg=5, start_m=2)[0])[-1]
    nearest = scene.hazards[0]
    assert nearest.kind == "head_height"
    assert nearest.range_m == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_empty_depth_checks_nothing(value):
    frame = replace(still_frame(), depth=np.full((60, 80), value, np.float32))
    scene = scenes([frame])[0]
    assert not scene.shape_checked
    assert not np.isfinite(scene.scan.ranges).any()


def with_map(sigma_m=0.1, **known):
    surroundings = Surroundings(MOUNT.ground_from_camera, sigma_m, **known)
    return SceneSegmenter(model=Painted()).segment(still_frame(), surroundings)


def sheet(top_m):
    y, z = np.mgrid[-1:1:0.1, 0.5:top_m:0.3].reshape(2, -1)
    return np.column_stack([np.full_like(y, 4.1), y, z])


def test_a_mapped_wall_blocks_but_a_car_that_may_have_left_does_not():
    assert ahead(with_map(points=sheet(4)).scan) == pytest.approx(4.1, abs=0.2)
    assert ahead(with_map(points=sheet(1.5)).scan) == np.inf


def test_the_margin_round_a_mapped_wall_is_for_a_robot_and_is_not_solid():
    z = np.arange(0.5, 4, 0.3)
    scene = with_map(points=np.column_stack([np.full_like(z, 3), np.full_like(z, 0.55), z]))
    assert scene.scan.points[:, 1].min() < 0.4 < scene.solid_scan.points[:, 1].min()


def test_a_loose_pose_places_nothing():
    assert ahead(with_map(sigma_m=2, points=sheet(4)).scan) == np.inf


def test_tagged_stairs_are_a_hazard():
    scene = with_map(landmarks=(Landmark("Subway", "stairs", np.array([4.0, 0, 0])),))
    assert scene.hazards[0].kind == "stairs_down"
    assert 3.4 < ahead(scene.scan) <= 4
    assert scene.costs.at([5, 0]) == -1


def patch(name, near_m, far_m):
    model = Painted()
    model.paint(
        lambda x, y: np.where((abs(y) < 0.3) & (x > near_m) & (x < far_m), name, "sidewalk")
    )
    return SceneSegmenter(model=model)


@pytest.mark.parametrize(
    ("name", "far_m", "measured", "is_solid"),
    [
        ("pole", 2.6, True, False),
        ("pole", 2.6, False, True),
        ("pole", 99, True, True),
        ("person", 2.6, True, True),
    ],
)
def test_a_patch_that_is_measured_flat_stops_only_a_robot(name, far_m, measured, is_solid):
    frame = approach(Paint(FRONT_X + 0.5, 0))[0][0]
    scene = patch(name, 2, far_m).segment(frame if measured else replace(frame, depth=None))
    assert ahead(scene.scan) < 2.5
    assert (ahead(scene.solid_scan) < 2.5) == is_solid


@pytest.mark.parametrize(("far_m", "is_solid"), [(1.45, False), (2, True)])
def test_a_far_sliver_along_the_lower_edge_stops_only_a_robot(far_m, is_solid):
    """From twice the height that it is painted for, everything is twice as far."""
    frame = replace(still_frame(), mount=replace(MOUNT, height_m=2 * MOUNT.height_m))
    scene = patch("stairs", 0, far_m).segment(frame)
    assert ahead(scene.scan) == pytest.approx(scene.lower_edge_m, abs=0.1)
    assert np.isfinite(ahead(scene.solid_scan)) == is_solid
