import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping import new_place
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import edit_map

HERE = np.array([1.0, 2.0, 1.5])


@pytest.fixture
def opened(street_map, tmp_path):
    with Map(shutil.copy(street_map, tmp_path)) as opened:
        yield opened


def save(opened, name=""):
    return new_place.save_place(opened.path, opened.frame_id, HERE, 0.1, name)


def stored(opened):
    with Map(opened.path) as newest:
        return {mark.name: mark for mark in newest.landmarks()}


def test_writers_at_once_lose_nothing_and_replace_nothing(opened):
    with ThreadPoolExecutor(4) as threads:
        names = list(threads.map(lambda name: save(opened, name), ["", "", "Bus  stop", ""]))
    names.append(save(opened, "bus STOP"))
    assert sorted(names) == ["Bus stop", "Place 1", "Place 2", "Place 3", "bus STOP 2"]
    assert stored(opened).keys() == set(names)
    assert stored(opened)["Place 2"].position == pytest.approx(HERE)


def test_a_map_that_stays_busy_or_was_placed_anew_is_left_alone(opened, monkeypatch):
    monkeypatch.setattr(new_place, "PATIENCE_S", 0)
    with edit_map(opened.path), pytest.raises(CbirNavError, match="another command"):
        save(opened)
    with pytest.raises(CbirNavError, match="placed anew"):
        new_place.save_place(opened.path, "an earlier frame", HERE, 0.1)
    assert not stored(opened)
