"""The ground that a build stores, and what later changes to the map do with it."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from mapping.sketched_maps import line, sketch

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.mapping.build import add_to_map
from cbir_nav.mapping.editing import Editor
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.ground import votes
from cbir_nav.mapping.ground.labels import Labels
from cbir_nav.mapping.ground.moving import move_ground
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.similarity import Similarity
from cbir_nav.mapping.summary import MapInfo
from cbir_nav.mapping.thumbnails import anonymize_map
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import CAMERA, STREET_FRAME, camera_pose, film, make_walk
from cbir_nav.store.ground_teaching import Trail
from cbir_nav.store.ground_tiles import (
    GLIMPSED,
    SEEN,
    SEEN_WELL,
    SURFACE_BITS,
    TILE_CELLS,
    is_carriageway,
    keys_between,
)
from cbir_nav.store.map import FORMAT, Map
from cbir_nav.store.map_writer import edit_map

SAMPLES = Path(__file__).parents[1] / "store" / "data"
FOOTWAY, ROAD = Surface.FOOTWAY, Surface.ROAD


def surfaces(path, *places):
    """At x, y in the street."""
    with Map(path) as opened:
        points = opened.frame.to_local(STREET_FRAME.to_geodetic(np.pad(places, ((0, 0), (0, 1)))))
        return opened.ground(points[0], 40).at(points).tolist()


@pytest.fixture(scope="module")
def add_walk(street, tmp_path_factory):
    steps = make_walk(12, 20, step_m=1.3, seed=3)
    walk = save_walk(tmp_path_factory.mktemp("more"), steps, film(street, steps))
    settings = MapSettings(looks=False, camera_height=1.5)
    return lambda path: add_to_map(path, [walk.pictures], walk.settings, settings, poses=walk.poses)


def test_a_walk_adds_its_ground_and_edits_keep_it(street_map, add_walk, tmp_path):
    path, places = shutil.copyfile(street_map, tmp_path / "m"), [(6, 0), (9, 4), (27, 0), (22, 4)]
    assert surfaces(path, *places[:3]) == [FOOTWAY, ROAD, Surface.UNSEEN]
    (marked,) = add_walk(path).paths
    assert surfaces(path, *places) == [FOOTWAY, ROAD] * 2
    before = MapInfo.of(path)
    assert not before.no_ground
    assert f"{np.ceil(before.ground_m2['footway']):.0f} m² of footway" in str(before)

    by_hand = mark_walked(path, "walk", replace=True)
    assert MapInfo.of(path).paths == [marked, *(walked.name for walked in by_hand)]
    Editor(path).remove_path(marked)
    anonymize_map(path)
    assert MapInfo.of(path).ground_m2 == before.ground_m2


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_map_gains_the_ground_of_an_added_walk(version, add_walk, tmp_path):
    path = shutil.copyfile(SAMPLES / f"version-{version}.map", tmp_path / "m")
    assert "Ground: none is stored" in str(MapInfo.of(path))
    add_walk(path)
    assert surfaces(path, (4, 0), (20, 0), (22, 4)) == [Surface.UNSEEN, FOOTWAY, ROAD]
    assert (MapInfo.of(path).format, MapInfo.of(path).landmarks) == (FORMAT.version, ["Door"])


@pytest.fixture
def half_known(tmp_path):
    """A 60 m walk, with footway under its first 10 m and road left of that."""
    cells = np.repeat([[FOOTWAY], [ROAD]], 5, axis=1).astype(np.uint8)
    with edit_map(path := sketch(tmp_path / "m", line((0, 0), (60, 0), step_m=30))) as (_, writer):
        writer.set_ground(SurfaceGrid(2, (0, -1), cells))
    return path


def test_pictures_with_no_ground_are_named_by_info_and_export(half_known, tmp_path, caplog):
    assert "No ground near: 1.jpg, 2.jpg" in str(MapInfo.of(half_known))
    export_map(half_known, "map_server", tmp_path / "map.yaml")
    assert "1.jpg, 2.jpg" in caplog.text


def test_ground_moves_with_its_pictures(half_known):
    moved = Similarity(Pose.planar(30, -20, 2.0), 1.3)
    with edit_map(half_known) as (earlier, writer):
        move_ground(earlier, writer, 0, moved, np.array([[0, 0, 1.5]]))
    points = np.array([[0.2, 0.8, 0], [9.8, 1.2, 0], [10.2, 0, 0]])
    with Map(half_known) as opened:
        grid = opened.ground(np.zeros(2), 60)
    assert grid.at(moved.apply(points)).tolist() == [FOOTWAY, ROAD, Surface.UNSEEN]
    assert np.count_nonzero(grid.cells) == pytest.approx(4000 * 1.3**2, rel=0.02)


def test_a_later_walk_turns_road_into_footway_only_from_far_nearer():
    road = np.array([SEEN_WELL, SEEN, GLIMPSED]) | ROAD
    footway = np.full(3, SEEN_WELL | FOOTWAY)
    for found in votes.merged(road, footway), votes.merged(footway, road):
        assert is_carriageway(found).tolist() == [True, True, False]


@pytest.mark.parametrize(("x", "yaw_deg", "expected"), [(-3, 0, FOOTWAY), (9, 180, ROAD)])
def test_road_seen_the_other_way_outvotes_nearer_footway(x, yaw_deg, expected):
    pngs = [cv2.imencode(".png", np.full((48, 64), s, np.uint8))[1] for s in (FOOTWAY, ROAD)]
    poses = camera_pose(1, 1, 1, 0, 20), camera_pose(x, 1, 1, yaw_deg, 20)
    views = [votes.View(k, pose, 1, np.zeros(2)) for k, pose in enumerate(poses)]
    tiles = dict(votes.fuse(views, lambda k: Labels(pngs[k], CAMERA)))
    assert tiles[0, 0][10, 30] & SURFACE_BITS == expected


@pytest.mark.parametrize("length_m", [12, 80])
def test_a_walk_over_open_road_makes_no_footway_and_no_path(length_m):
    keys = keys_between(np.array([-10, -10]), np.array([90, 10]))
    tiles = {key: np.full((TILE_CELLS,) * 2, ROAD | SEEN_WELL, np.uint8) for key in keys}
    trail = Trail(np.linspace((0, 0, 1), (length_m, 0, 1), 5), tiles)
    assert trail.teach() == 0
    assert trail.doubtful_steps() >= {0, 1, 2, 3}
    assert all(is_carriageway(cells).all() for cells in tiles.values())
