"""Landmarks and paths: imported and exported."""

import json
import math
import shutil

import pytest
from mapping.sketched_maps import take_off_the_earth
from placing import in_street

from benchmarks.support.walker import Walker
from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.places import import_places, mark_walked
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.retrieval.query import Query
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.store.map import Map


@pytest.fixture
def path(street_map, tmp_path):
    """Beside the original, so that it finds its pictures."""
    return shutil.copyfile(street_map, street_map.with_name(f"{tmp_path.name}.map"))


def feature(kind, coordinates, **properties):
    shape = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": shape, "properties": properties}


def at(x, y):
    return STREET_FRAME.to_geo((x, y, 0))[1::-1]


def imported(path, tmp_path, *features, replace=False):
    (tmp_path / "in.geojson").write_text(json.dumps({"features": features}))
    return import_places(path, tmp_path / "in.geojson", replace=replace)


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
    moved = imported(path, tmp_path, *features, replace=True)
    assert [place.aligned for place in moved] == [False, True]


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


def test_a_map_with_no_gps_serves_for_all_but_latitudes(path, mapping_steps, tmp_path):
    tag_landmark(take_off_the_earth(path), mapping_steps[4].name, (520, 200), "Spot")
    for form, name in ("ply", "a.ply"), ("map_server", "a.yaml"):
        export_map(path, form, tmp_path / name)
    with Map(path) as opened:
        area = Area.of(opened)
    assert area.earth_sigma_m == math.inf
    (walker := Walker()).guide.use_area(area)
    walker.at = (0, 0, 0)
    walker.wait(1)
    assert walker.guide.where_am_i(walker.now).startswith("Spot")
    with Searcher(path) as searcher:
        hit = searcher.search(Query(keywords="Spot")).record()["results"][0]
        assert hit["landmarks"] == ["Spot"]
        assert "latitude" not in hit
        for needs_latitudes in (
            lambda: searcher.search(Query(near=STREET_FRAME.origin)),
            lambda: export_map(path, "geojson", tmp_path / "a.geojson"),
            lambda: imported(path, tmp_path, feature("Point", at(1, 1), name="A")),
        ):
            with pytest.raises(CbirNavError, match="built with no GPS"):
                needs_latitudes()


@pytest.mark.parametrize("stray", [(0.0001, 0.0001), at(9, 0)[::-1], at(9, 6000)])
@pytest.mark.parametrize("index", range(3))
def test_a_line_with_a_stray_point_is_refused_and_the_point_named(path, tmp_path, stray, index):
    points = [at(0, 0), at(9, 0)]
    points.insert(index, stray)
    with pytest.raises(CbirNavError, match=rf"Way jumps [\d,]+ km .* {index + 1} \({stray[1]:g}, "):
        imported(path, tmp_path, feature("LineString", points, name="Way"))
