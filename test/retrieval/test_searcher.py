import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.retrieval.query import Query, parse_position
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.retrieval.settings import SearchSettings
from cbir_nav.simulation.street.layout import STREET_FRAME
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

ANNOTATIONS = """\ufeffImage;Name;Keywords;Notes;Lat;Lon
town;Town hall;civic;Ramp at the back.;;
town/1.png;;Café door;Bell on the left.;55,7000;13,2000
4.png;;pond;;55,7005;13,2000
park/5.png;;;;-17,0;179,9999
"""


@pytest.fixture
def searcher(photos):
    (photos / "annotations.csv").write_text(ANNOTATIONS, encoding="utf-8")
    build_index(photos, photos.with_name("index"), ["rover", "building"])
    with Searcher(photos.with_name("index")) as opened:
        yield opened


def names(searcher, **query):
    return [hit.entry.name for hit in searcher.search(Query(**query)).hits]


def test_keywords_start_or_narrow_a_search(searcher, scene):
    assert names(searcher, keywords="CAFE, ramp") == ["town/1.png"]
    assert names(searcher, keywords="civ") == ["town/0.png", "town/1.png", "town/2.png"]
    assert sorted(names(searcher, image=scene(0), keywords="park"))[0] == "park/3.png"
    assert names(searcher, image=scene(0), keywords="pond OR door") == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from("\"*^:(){}-+ \0'aNEAR") | st.characters()))
def test_keywords_are_never_read_as_a_query_language(searcher, text):
    assert set(names(searcher, keywords=f"pond {text}")) <= {"park/4.png"}


def test_a_radius_starts_or_narrows_a_search(searcher, scene):
    near = GeoPoint(55.7004, 13.2)
    assert names(searcher, near=near) == ["park/4.png", "town/1.png"]
    assert names(searcher, near=near, image=scene(1)) == ["town/1.png", "park/4.png"]
    (hit,) = searcher.search(Query(near=near, radius_m=20)).hits
    assert hit.distance_m == pytest.approx(11.1, abs=0.1)
    assert names(searcher, near=GeoPoint(-17, -179.9999)) == ["park/5.png"]
    assert names(searcher, near=GeoPoint(1, 1), image=scene(1)) == []


def test_marks(searcher):
    found = names(searcher, liked=["park/3.png", "town/0.png"], disliked=["town/1.png"])
    assert set(found[:2]) == {"park/3.png", "town/0.png"}
    assert "town/1.png" not in found
    with pytest.raises(CbirNavError, match="no picture named other"):
        names(searcher, liked=["other.png"])


def test_a_building_comes_with_its_name_and_notes(searcher, scene):
    known, stranger = (
        searcher.search(Query(scene(seed)), SearchSettings("building")).record() for seed in (2, 40)
    )
    assert (known["building"], known["notes"]) == ("Town hall", "Ramp at the back.")
    assert stranger["building"] is None


def test_an_open_searcher_follows_the_index(searcher, photos, scene):
    cv2.imwrite(str(photos / "new.png"), scene(30))
    build_index(photos, searcher.path)
    assert searcher.original("new.png") == (photos / "new.png").read_bytes()
    assert names(searcher, image=scene(30))[0] == "new.png"


def test_the_method_follows_the_kind_of_picture(photos, scene):
    build_index(photos, photos.with_name("index"), ["place", "sketch"], anonymize=False)
    painted = cv2.circle(np.full((150, 200, 3), 90, np.uint8), (90, 70), 40, (0, 200, 250), -1)
    asked = [(painted, None), (cv2.blur(scene(1), (15, 15)), None), (painted, "place")]
    with Searcher(photos.with_name("index")) as searcher:
        used = [searcher.search(Query(image), SearchSettings(m)).method for image, m in asked]
    assert used == ["sketch", "place", "place"]


@pytest.mark.parametrize("text", ["55.7,-13.2", "55.7 -13.2", "55,7; -13,2", "55.7N, 13.2W"])
def test_positions_as_people_type_them(text):
    assert parse_position(text)[:2] == pytest.approx((55.7, -13.2))


@pytest.mark.parametrize("text", ["", "Lund", "155.7, 13.2", "55,7,13,2", "nan, 1"])
def test_what_is_no_position(text):
    with pytest.raises(CbirNavError, match="not a latitude and a longitude"):
        parse_position(text)


def test_a_map_is_searched_as_it_is(street_map, second_frames, tmp_path, monkeypatch):
    """These copies cannot find their pictures, so the map's thumbnails serve."""
    monkeypatch.setenv("CBIR_NAV_CACHE", str(tmp_path))
    for name in ("deleted.map", "street.map"):
        (tmp_path / "a/b").mkdir(parents=True, exist_ok=True)
        with Searcher(path := shutil.copy(street_map, tmp_path / "a/b" / name)) as searcher:
            hits = searcher.search(Query(second_frames[0].image), SearchSettings("rover")).hits
        assert path.read_bytes() == street_map.read_bytes()
        path.unlink()
    best = hits[0].entry
    assert STREET_FRAME.to_local((best.latitude, best.longitude, 450))[0] == pytest.approx(
        3, abs=2.5
    )
    assert len(list(tmp_path.glob("indexes/*"))) == 1


def test_an_open_searcher_follows_the_map(street_map, tmp_path, monkeypatch):
    monkeypatch.setenv("CBIR_NAV_CACHE", str(tmp_path))
    path = shutil.copy(street_map, tmp_path / "street.map")
    with Searcher(path) as searcher:
        with edit_map(path) as (earlier, writer):
            first = earlier.pictures()[0]
            new = replace(first, name="new.jpg")
            writer.add_picture(new, earlier.points_of([first.id]), earlier.thumbnail(first.id))
            for name, x in (("Kiosk", 30), ("Tower", 200)):
                place = earlier.frame.to_local(STREET_FRAME.to_geo((x, 0, 1.5)))
                writer.set_landmark(Landmark(name, "entrance", place, "Bell"))
        assert searcher.preview("new.jpg") == searcher.preview(first.name)
        for name in ("kiosk", "tower"):
            hits = searcher.search(Query(keywords=name)).hits
            along = [
                STREET_FRAME.to_local((h.entry.latitude, h.entry.longitude, 450)) for h in hits
            ]
            assert len(hits) > 1
            assert (np.diff(along, axis=0)[:, 0] <= 0).all()
        assert hits[0].entry.notes == "Kiosk: Bell; Tower: Bell"


def test_the_commands(cli, photos, tmp_path):
    out, query = tmp_path / "index", photos / "park/4.png"
    (photos / "bad.jpg").write_text("no picture")
    assert "Skipped bad.jpg" in cli("index", photos, "--out", out).stderr
    answer = json.loads(cli("search", out, query, "--top", 2, "--json").stdout)
    assert answer["query"] == "4.png"
    assert [hit["image"] for hit in answer["results"]][:1] == ["park/4.png"]
    assert answer["results"][0]["distance"] < answer["results"][1]["distance"]
    assert cli("search", out, "--keywords", "town 2").stdout.split() == ["Results", "town/2.png"]
    by_path = cli("search", out, "--like", photos / "town/2.png").stdout
    assert by_path == cli("search", out, "--like", "town/2.png").stdout
    assert "has no vq, only place" in cli("search", out, query, "--method", "vq", fails=True).stderr
    assert "must be one of place" in cli("search", out, query, "--method", "x", fails=True).stderr
