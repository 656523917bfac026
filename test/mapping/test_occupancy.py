"""The map_server export, read back by map_server's own rules."""

import shutil

import cv2
import numpy as np
import pytest
import yaml

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping import occupancy
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.simulation.street.layout import WALL_Y
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import edit_map


class Grid:
    """100 is occupied, 0 free and -1 unknown; places are in the street's frame."""

    def __init__(self, path, opened):
        about = yaml.safe_load(path.read_text(encoding="utf-8"))
        greys = np.frombuffer((path.parent / about["image"]).read_bytes(), np.uint8)
        darkness = 1 - cv2.imdecode(greys, cv2.IMREAD_UNCHANGED)[::-1] / 255
        kinds = [darkness > about["occupied_thresh"], darkness < about["free_thresh"]]
        self.cells, self.cell_m = np.select(kinds, [100, 0], -1), about["resolution"]
        self._corner = about["origin"][:2] - opened.frame.to_local(STREET_FRAME.origin)[:2]

    def at(self, x, y):
        column, row = ((np.array([x, y]) - self._corner) / self.cell_m).astype(int)
        return self.cells[row, column]

    @property
    def walls(self):
        return (np.argwhere(self.cells == 100)[:, ::-1] + 0.5) * self.cell_m + self._corner


@pytest.fixture
def opened(street_map, tmp_path_factory):
    """With no ground, as earlier releases built it."""
    path = shutil.copyfile(street_map, tmp_path_factory.mktemp("bare") / "m")
    with edit_map(path) as (earlier, writer):
        for submap, key in earlier.ground_keys():
            writer.set_ground_tile(submap, key, np.zeros(1))
    with Map(path) as found:
        yield found


@pytest.mark.parametrize("most_cells", [50e6, 20_000])
def test_footway_is_free_and_road_occupied(street_map, tmp_path, monkeypatch, most_cells):
    monkeypatch.setattr(occupancy, "_MOST_CELLS", most_cells)
    with Map(street_map) as found:
        occupancy.export_map_server(found, tmp_path / "map.yaml")
        grid = Grid(tmp_path / "map.yaml", found)
    assert [grid.at(10, y) for y in (-8, -1, 0, 1, 2.1, 3, 5)] == [-1, 0, 0, 0, 100, 100, 100]


def test_walls_are_occupied_the_walk_is_free_and_the_rest_unknown(opened, mapping_steps, tmp_path):
    path = tmp_path / "Café: 1.yaml"
    occupancy.export_map_server(opened, path)
    grid = Grid(path, opened)
    assert {grid.at(*step.street_from_camera.translation[:2]) for step in mapping_steps} == {0}
    assert grid.at(8, -1) == 0
    assert grid.at(8, -8) == grid.at(-10, 0) == -1
    _, y = grid.walls.T
    assert (abs(y - WALL_Y) < 0.2).sum() > 20
    assert not (abs(y) < 1.2).any()


def test_a_large_map_gets_larger_cells(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(occupancy, "_MOST_CELLS", 20_000)
    occupancy.export_map_server(opened, tmp_path / "map.yaml")
    grid = Grid(tmp_path / "map.yaml", opened)
    assert grid.cells.size < 21_000
    assert grid.at(8, 0) == 0
    assert (abs(grid.walls[:, 1] - WALL_Y) < grid.cell_m).sum() > 10


def test_with_no_wall_in_view_only_the_cameras_places_are_free(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(occupancy, "_SURE_M", 0)
    occupancy.export_map_server(opened, tmp_path / "map.yaml")
    grid = Grid(tmp_path / "map.yaml", opened)
    assert (len(grid.walls), grid.at(8, 0), grid.at(8, -1)) == (0, 0, -1)


def test_a_bad_name_leaves_no_file(opened, tmp_path):
    with pytest.raises(CbirNavError, match=r"must end in \.yaml"):
        occupancy.export_map_server(opened, tmp_path / "map.pgm")
    (tmp_path / "map.pgm").mkdir()
    with pytest.raises(CbirNavError, match="it is a folder"):
        occupancy.export_map_server(opened, tmp_path / "map.yaml")
    assert [path.name for path in tmp_path.iterdir()] == ["map.pgm"]
