import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import edit_map

SAMPLES = Path(__file__).parent / "data"


@pytest.fixture(params=[1, 2])
def path(request, tmp_path):
    return shutil.copyfile(SAMPLES / f"version-{request.param}.map", tmp_path / "m")


def test_the_sample_of_version_3_has_its_ground():
    with Map(SAMPLES / "version-3.map") as opened:
        places = opened.frame.to_local(STREET_FRAME.to_geodetic(np.array([[5, 0, 0], [5, 4, 0]])))
        assert opened.ground(places[0], 8).at(places).tolist() == [Surface.FOOTWAY, Surface.ROAD]


def test_an_earlier_map_has_no_ground_and_takes_some(path):
    with Map(path) as opened:
        grid = opened.ground(np.array([3.0, -2.0, 1.0]), 32)
    assert grid.cells.shape == (640, 640)
    assert not grid.cells.any()
    assert grid.origin == pytest.approx((-29, -34))
    cells = np.random.default_rng(0).integers(0, 6, (70, 90), np.uint8)
    given = SurfaceGrid(0.2, (-14.0, -3.0), cells)
    with edit_map(path) as (_, writer):
        writer.set_ground(given)
    with Map(path) as opened:
        grid = opened.ground(np.array([3.0, -2.0]), 32)
    everywhere = grid.centres(np.moveaxis(np.mgrid[:640, :640][::-1], 0, -1))
    assert np.array_equal(grid.cells, given.at(everywhere))


def test_road_in_one_submap_overrules_footway_in_another(path):
    with edit_map(path) as (_, writer):
        for submap, (surface, x) in enumerate([(Surface.ROAD, 0), (Surface.FOOTWAY, 1)]):
            writer.set_ground(SurfaceGrid(2, (x, 0), np.full((1, 1), surface, np.uint8)), submap)
    with Map(path) as opened:
        found = opened.ground(np.zeros(2), 5).at(np.array([[0.5, 1], [1.5, 1], [2.5, 1]]))
    assert found.tolist() == [Surface.ROAD, Surface.ROAD, Surface.FOOTWAY]


@pytest.mark.parametrize("harm", ["x = x + 1", "cells = substr(cells, 2)"])
def test_a_damaged_or_misplaced_tile_is_an_error(path, harm):
    with edit_map(path) as (_, writer):
        writer.set_ground(SurfaceGrid(1, (1, 1), np.ones((1, 1), np.uint8)))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"UPDATE ground SET {harm}")
    with Map(path) as opened, pytest.raises(CbirNavError, match="damaged"):
        opened.ground(np.zeros(2), 32)
