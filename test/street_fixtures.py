"""A rendered street, a small map of it and a second walk: made once, for any test to read."""

import math
import shutil
from dataclasses import replace

import pytest

from cbir_nav.simulation.recording import save_truth, save_walk, write_bag
from cbir_nav.simulation.street import Street, film, make_walk


@pytest.fixture(scope="session")
def street():
    return Street()


@pytest.fixture(scope="session")
def mapping_steps():
    """A picture every metre from x = 0 to 14, looking east."""
    return make_walk(0, 14, step_m=1, speed_m_s=0.3)


@pytest.fixture(scope="session")
def mapping_walk(street, mapping_steps, tmp_path_factory):
    """A `SavedWalk`: pictures, with camera, GPS and poses files."""
    folder = tmp_path_factory.mktemp("mapping-walk")
    return save_walk(folder, mapping_steps, film(street, mapping_steps))


@pytest.fixture(scope="session")
def street_map(mapping_walk, tmp_path_factory):
    """The path of a map from true poses. Its frame is not the street's. Copy it to change it."""
    from cbir_nav.mapping.build import build_map
    from cbir_nav.mapping.settings import MapSettings

    path, walk = tmp_path_factory.mktemp("map") / "street.map", mapping_walk
    settings = MapSettings(mask_movers=False, paths=False)
    build_map([walk.pictures], path, walk.settings, settings, poses=walk.poses)
    return path


@pytest.fixture(scope="session")
def map_without_gps(street_map, tmp_path_factory):
    """`street_map`, taken off the Earth."""
    from cbir_nav.store.map_writer import edit_map

    path = shutil.copyfile(street_map, tmp_path_factory.mktemp("indoors") / "indoors.map")
    with edit_map(path) as (opened, writer):
        submaps = [replace(submap, earth_sigma_m=math.inf) for submap in opened.submaps]
        writer._header.update(origin=None, frame_id="indoors", pieces=submaps)
    return path


@pytest.fixture(scope="session")
def second_steps():
    """Two seconds at 10 Hz within the map, 1.5 m up; each `Step` holds its truth."""
    return make_walk((3, 0.3), (5.7, 0.1), seed=1)


@pytest.fixture(scope="session")
def second_frames(street, second_steps):
    """With camera, stamp, GPS and true mount."""
    return list(film(street, second_steps, light=0.9))


@pytest.fixture(scope="session")
def second_bag(second_frames, second_steps, tmp_path_factory):
    """The path of their bag. The true poses are in truth.csv beside it."""
    folder = tmp_path_factory.mktemp("second-walk")
    save_truth(folder / "truth.csv", second_steps)
    return write_bag(folder / "walk", second_frames)
