import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from placing import error_m

from cbir_nav.errors import CbirNavError
from cbir_nav.localization.localizer import Localizer
from cbir_nav.store.map import FORMAT, Map
from cbir_nav.store.map_records import MapPoints
from cbir_nav.store.map_writer import edit_map

SAMPLES = Path(__file__).with_name("data")


@pytest.mark.parametrize("version", range(1, FORMAT.version + 1))
def test_a_stored_map_of_each_version_opens_whole(version, second_frames, second_steps):
    """The samples are of the rendered street. They are never made again."""
    with Localizer(SAMPLES / f"version-{version}.map") as localizer:
        localizer.map.check()
        assert [(m.name, m.kind) for m in localizer.map.landmarks()] == [("Door", "entrance")]
        assert [len(path.points) for path in localizer.map.paths()] == [3]
        assert error_m(localizer.locate(second_frames[0]), second_steps[0]) < 0.15


@pytest.mark.parametrize("version", [1, 4])
def test_an_earlier_map_keeps_its_descriptors_when_it_is_changed(
    version, second_frames, second_steps, tmp_path
):
    path = shutil.copyfile(SAMPLES / f"version-{version}.map", tmp_path / "m")
    with edit_map(path) as (_, writer):
        writer.remove("Door")
    with Localizer(path) as localizer:
        assert (localizer.map.version, localizer.map.features) == (FORMAT.version, "teblid")
        assert error_m(localizer.locate(second_frames[0]), second_steps[0]) < 0.15


def test_the_pictures_near_a_place_are_those_within_the_radius(street_map):
    random = np.random.default_rng(0)
    with Map(street_map) as opened:
        places = np.array([p.map_from_camera.translation[:2] for p in opened.pictures()])
        for xy, radius_m in zip(
            random.normal(0, 25, (99, 2)), random.gamma(2, 15, 99), strict=True
        ):
            ranges_m = np.linalg.norm(places - xy, axis=1)
            expected = [i + 1 for i in ranges_m.argsort() if ranges_m[i] <= radius_m]
            assert opened.ids_near(xy, radius_m) == expected
            assert opened.ids_near(xy, radius_m, 2) == expected[:2]


def test_a_newer_version_is_refused(tmp_path):
    path = shutil.copyfile(SAMPLES / "version-1.map", tmp_path / "m")
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT.version + 1}")
    with pytest.raises(CbirNavError, match="newer cbir_nav: upgrade"):
        Map(path)


@given(st.integers(0, 1000), st.integers(0, 20))
def test_points_survive_storage(seed, count):
    rng = np.random.default_rng(seed)
    columns = rng.uniform(-5000, 5000, (count, 3)), rng.uniform(-1, 1, (count, 3))
    sigmas = 10 ** rng.uniform(-3, 1, (count, 2))
    points = MapPoints(*columns, sigmas, rng.integers(256, size=(count, 32), dtype=np.uint8))
    back = MapPoints.from_bytes(points.to_bytes(), 32)
    assert np.allclose(back.positions, points.positions, rtol=0, atol=5e-4)
    assert np.allclose(back.axes, points.axes, atol=0.005)
    assert np.allclose(back.sigmas, sigmas, rtol=0.03)
    assert (back.descriptors == points.descriptors).all()


def contents(path):
    with Map(path) as opened:
        opened.check()
        points = opened.points_of(range(1, opened.picture_count + 1))
        return opened.frame.origin, points.to_bytes(), [mark.name for mark in opened.landmarks()]


def test_damage_gives_an_error_or_the_same_contents(tmp_path):
    whole, rng = (SAMPLES / "version-1.map").read_bytes(), np.random.default_rng(0)
    expected, refused = contents(SAMPLES / "version-1.map"), 0
    for trial in range(200):
        at = rng.integers(len(whole) if trial % 2 else 16_000)
        rest = (
            b"" if trial % 5 == 0 else bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :]
        )
        (tmp_path / "m").write_bytes(whole[:at] + rest)
        try:
            assert contents(tmp_path / "m") == expected
        except CbirNavError:
            refused += 1
    assert refused > 100


def test_two_edits_at_once_lose_nothing(tmp_path):
    path = shutil.copyfile(SAMPLES / "version-1.map", tmp_path / "m")
    with edit_map(path) as (_, writer):
        writer.remove("Door")
        with pytest.raises(CbirNavError, match="another command"), edit_map(path):
            pass
    assert contents(path)[2] == []
