"""Which ground under a map's paths counts as footway."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.walked_ground import walked_discs

ALONG, ACROSS = [(1, 3, 1.5), (99, 3, 1.5)], [(20, -1.5, 1.5), (20, 7.5, 1.5)]


@pytest.fixture
def street(tmp_path):
    """A road from y = 0 to 6 between footways, a side street at x = 45 and a crosswalk at 70."""
    path = shutil.copyfile(Path(__file__).parent / "data" / "version-2.map", tmp_path / "m")
    cells = np.full((12, 100), Surface.FOOTWAY, np.uint8)
    cells[2:8], cells[2:8, 68:72] = Surface.ROAD, Surface.CROSSWALK
    cells[8:, 42:48] = Surface.ROAD
    with edit_map(path) as (opened, writer):
        for earlier in opened.paths():
            writer.discard(earlier)
        writer.set_ground(SurfaceGrid(1, (0, -2), cells))
    return path


def mark(path, points, **kind):
    walked = WalkPath("way", np.array(points, float), **{"aligned": True} | kind)
    with edit_map(path) as (_, writer):
        writer.set_path(walked)
    return walked


def known_at(path, x, y):
    """The surface there, and the radius of the disc, or None if there is none."""
    place = np.array([x, y, 0.0])
    with Map(path) as opened:
        discs = walked_discs(opened, opened.paths(), place, 10)
        here = discs[np.hypot(*(discs[:, :2] - place[:2]).T) < 0.2, 3]
        return opened.ground(place, 2).at(place), (round(float(here[0]), 1) if len(here) else None)


def test_a_path_along_a_road_is_a_lane_of_footway_until_it_is_removed(street):
    walked = mark(street, ALONG)
    assert known_at(street, 20, 3) == (Surface.FOOTWAY, pytest.approx(0.7, abs=0.11))
    assert known_at(street, 20, 4.5) == (Surface.ROAD, None)
    assert known_at(street, 45, 3) == (Surface.ROAD, 0)
    assert known_at(street, 70, 3) == (Surface.CROSSWALK, 0)
    with edit_map(street) as (_, writer):
        writer.discard(walked)
    assert known_at(street, 20, 3) == (Surface.ROAD, None)


def test_a_path_across_a_road_leaves_it_road_with_a_margin(street):
    mark(street, ACROSS)
    assert known_at(street, 20, 3) == (Surface.ROAD, 0)
    assert known_at(street, 20, -0.5) == (Surface.FOOTWAY, 0)
    assert known_at(street, 20, -1.25)[1] > 0.5


@pytest.mark.parametrize(("end_y", "surface"), [(6.3, Surface.ROAD), (-0.3, Surface.FOOTWAY)])
def test_a_long_slantwise_crossing_is_no_lane_but_a_detour_along_the_road_is(
    street, end_y, surface
):
    mark(street, [(1, -0.3, 1.5), (30, 3, 1.5), (60, end_y, 1.5)])
    assert known_at(street, 30, 3)[0] == surface


def test_a_path_that_was_only_drawn_teaches_nothing(street):
    mark(street, ALONG, aligned=False)
    assert known_at(street, 20, 3) == (Surface.ROAD, None)
