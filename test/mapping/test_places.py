"""Landmarks and paths: tagged, walked, imported and exported."""

import json
import shutil

import cv2
import numpy as np
import pytest
from placing import in_street

from cbir_nav.errors import CbirNavError
from cbir_nav.evaluation.street import CAMERA, STREET_FRAME
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.places import import_places, mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.store.map import Map


@pytest.fixture
def path(street_map, tmp_path):
    """Beside the original, so that it finds its pictures."""
    return shutil.copyfile(street_map, street_map.with_name(f"{tmp_path.name}.map"))


def door_in(street, step):
    """A door ahead: what is seen at its middle, and the pixel. It may be the side of its recess."""
    pose = step.street_from_camera
    pixel = CAMERA.project(pose.inverse().apply(street.entrance(pose.translation[0] + 9))).round()
    range_m = street.render(CAMERA, pose).range_m[int(pixel[1]), int(pixel[0])]
    return pose.apply(range_m * CAMERA.rays(pixel)), pixel


def feature(kind, coordinates, **properties):
    shape = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": shape, "properties": properties}


def at(x, y):
    return STREET_FRAME.to_geo((x, y, 0))[1::-1]


def imported(path, tmp_path, *features):
    (tmp_path / "in.geojson").write_text(json.dumps({"features": features}))
    return import_places(path, tmp_path / "in.geojson")


@pytest.mark.parametrize("box", [False, True])
def test_a_tagged_door_is_where_the_door_is(path, street, mapping_steps, box):
    door, pixel = door_in(street, mapping_steps[4])
    where = [*(pixel - (10, 30)), *(pixel + np.array([10, 30]))] if box else pixel
    tag_landmark(path, mapping_steps[4].name, where, " Café  Nord", "Entrance", "two steps")
    with Map(path) as opened:
        (mark,) = opened.landmarks()
        assert np.linalg.norm(in_street(opened, mark.position) - door) < 0.25
    assert (mark.name, mark.kind, mark.note) == ("Café Nord", "entrance", "two steps")


def test_thumbnails_serve_where_the_pictures_are_gone(street_map, street, mapping_steps, tmp_path):
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    path = shutil.copyfile(street_map, folder / "moved.map")
    door, pixel = door_in(street, mapping_steps[4])
    mark = tag_landmark(path, mapping_steps[4].name, pixel, "Door")
    with Map(path) as opened:
        assert not opened.picture(1).path.exists()
        assert np.linalg.norm(in_street(opened, mark.position) - door) < 0.5


def test_an_original_that_was_cropped_is_not_used(mapping_walk, street, mapping_steps, tmp_path):
    photos, path = shutil.copytree(mapping_walk.pictures, tmp_path / "photos"), tmp_path / "m"
    plain = MapSettings(mask_movers=False, looks=False)
    pictures = sorted(photos.iterdir())[:9]
    build_map(pictures, path, mapping_walk.settings, plain, poses=mapping_walk.poses)
    for file in pictures:
        cv2.imwrite(str(file), cv2.imread(str(file))[:, 40:])
    door, pixel = door_in(street, mapping_steps[4])
    mark = tag_landmark(path, mapping_steps[4].name, pixel, "Door")
    with Map(path) as opened:
        assert np.linalg.norm(in_street(opened, mark.position) - door) < 0.5


@pytest.mark.parametrize(
    ("where", "name", "kind", "cause"),
    [
        ((280, 5), "Sky", "other", "no second view confirms"),
        ((700, 10), "Out", "other", "640x480"),
        ((1, 2, 3), "Odd", "other", "not a point or a box"),
        ((520, 200), " ", "other", "needs a name"),
        ((520, 200), "Door", "gate", "kind is one of"),
    ],
)
def test_a_bad_tag_is_refused(path, mapping_steps, where, name, kind, cause):
    before = path.read_bytes()
    with pytest.raises(CbirNavError, match=cause):
        tag_landmark(path, mapping_steps[4].name, where, name, kind)
    assert path.read_bytes() == before


def test_places_from_outside_are_not_aligned(path, tmp_path):
    button = feature("Point", at(5, 1), Name="Button", KIND="Crossing button")
    lines = feature("MultiLineString", [[at(0, 0), at(9, 0)], [at(9, 0), at(9, 4)]], name="Way")
    imported(path, tmp_path, button, lines)
    with Map(path) as opened:
        (mark,), paths = opened.landmarks(), opened.paths()
        assert in_street(opened, mark.position) == pytest.approx((5, 1, 1.5), abs=0.1)
    assert (mark.kind, mark.aligned) == ("crossing_button", False)
    assert mark.sigma_m >= 2
    assert [(p.name, p.aligned) for p in paths] == [("Way", False), ("Way 2", False)]


def test_an_export_comes_back_aligned_unless_it_was_moved(path, mapping_steps, tmp_path):
    tag_landmark(path, mapping_steps[4].name, (520, 200), "Spot")
    (walk,) = mark_walked(path, "Walk", first=mapping_steps[2].name, last=mapping_steps[6].name)
    assert len(walk.points) == 5
    export_map(path, "geojson", tmp_path / "out.geojson")
    assert [place.aligned for place in import_places(path, tmp_path / "out.geojson")] == [True] * 2
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    features[-2]["geometry"]["coordinates"][0] += 1e-5
    assert [place.aligned for place in imported(path, tmp_path, *features)] == [False, True]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (feature("Point", at(0, 0)[::-1], name="A"), "km from the map|WGS 84"),
        (feature("Point", (412000, 5300000), name="A"), "WGS 84 degrees"),
        (feature("Point", at(0, 0)), "needs a name"),
        (feature("Polygon", [[at(0, 0)]]), "neither a point nor a line"),
        (feature("Point", "here", name="A"), "not valid GeoJSON"),
    ],
)
def test_bad_geojson_names_its_fault_and_stores_nothing(path, tmp_path, item, cause):
    with pytest.raises(CbirNavError, match=cause):
        imported(path, tmp_path, feature("Point", at(1, 1), name="Good"), item)
    with Map(path) as opened:
        assert not opened.landmarks()
