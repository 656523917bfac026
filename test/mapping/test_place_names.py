"""A name in use is kept unless it is to be replaced."""

import json

import numpy as np
import pytest
from mapping.sketched_maps import line, sketch
from sources.command import run

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.places import import_places, mark_walked
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark, NameInUseError


@pytest.fixture
def path(tmp_path):
    path = sketch(tmp_path / "m", line((0, 0), (20, 0)), line((0, 9), (20, 9), at_s=900))
    with edit_map(path) as (_, writer):
        writer.set_landmark(Landmark("Café", "entrance", np.array([5.0, -2, 1]), "Ring ", 0.1))
        writer.set_landmark(Landmark("Bank", "entrance", np.array([9.0, -2, 1])))
    mark_walked(path, "Way")
    return path


def names(path):
    with Map(path) as opened:
        return [place.name for place in (*opened.landmarks(), *opened.paths())]


def test_a_path_is_replaced_only_when_asked(path, caplog):
    before = path.read_bytes()
    for name in "Way", " way  2":
        with pytest.raises(NameInUseError, match=r"already has a path named Way.*--replace"):
            mark_walked(path, name, last="3.jpg")
    assert path.read_bytes() == before
    run("map", "walked", path, "--name", "way", "--last", "3.jpg", "--replace")
    assert names(path) == ["Bank", "Café", "Way 2", "way"]
    assert "Kept Way 2" in caplog.text


@pytest.mark.parametrize("change", ["note", "place", "path"])
def test_an_import_changes_nothing_unasked(path, tmp_path, change):
    export_map(path, "geojson", file := tmp_path / "out.geojson")
    assert all(place.aligned for place in import_places(path, file))
    *_, cafe, _, way = (document := json.loads(file.read_text(encoding="utf-8")))["features"]
    if change == "note":
        cafe["properties"]["note"] = "Knock"
    else:
        moved = cafe["geometry"] if change == "place" else way["geometry"]
        moved["coordinates"] = np.add(moved["coordinates"], (1e-5, 0, 0)).tolist()
    file.write_text(json.dumps(document))
    before = path.read_bytes()
    with pytest.raises(NameInUseError):
        import_places(path, file)
    assert path.read_bytes() == before
    aligned = [place.aligned for place in import_places(path, file, replace=True)]
    assert aligned == [True, change != "place", True, change != "path"]


def test_renaming_keeps_all_but_the_name(path):
    run("map", "rename", path, "café", " Tea  room")
    run("map", "rename", path, "Way 2", "Far side")
    run("map", "rename", path, "Bank", "BANK")
    assert names(path) == ["BANK", "Tea room", "Far side", "Way"]
    for old, new, cause in [
        ("BANK", "tea room", "already"),
        ("Inn", "A", "no"),
        ("Way", "", "needs"),
    ]:
        with pytest.raises(CbirNavError, match=cause), edit_map(path) as (_, writer):
            writer.rename(old, new)
    run("map", "rename", path, "Tea room", "Bank", "--replace")
    with Map(path) as opened:
        (mark,) = opened.landmarks()
    assert (mark.name, mark.note, mark.sigma_m, mark.position[0]) == ("Bank", "Ring ", 0.1, 5)
