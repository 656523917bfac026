"""What the map editor's server refuses, and what it lets the page load."""

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from mapping.sketched_maps import line, sketch
from retrieval.scenes import paint

from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.settings import InputSettings
from cbir_nav.web.app import make_app
from cbir_nav.web.plan import mount_editor

CLICK = {"image": "000003.jpg", "across": 0.8, "down": 0.4}
TAG = {"first": CLICK, "name": "Door", "kind": "entrance"}


@pytest.fixture
def client(map_copy):
    with Searcher(map_copy) as searcher:
        yield TestClient(make_app(searcher, key="secret"), "http://localhost")


def test_a_map_opens_in_the_editor_behind_the_same_guard(client):
    assert client.get("/map").status_code == client.get("/api/plan").status_code == 403
    foreign = {"Sec-Fetch-Site": "cross-site"}
    page = client.get("/?key=secret", headers=foreign)
    assert (page.status_code, page.url.path) == (200, "/map")
    assert "tile.openstreetmap.org" in page.headers["content-security-policy"]
    assert "https:" not in client.get("/index.html").headers["content-security-policy"]
    removal = client.post("/api/paths/remove", json={"name": "walk"}, headers=foreign)
    assert removal.status_code == 403


def test_wrong_requests_are_explained_and_change_nothing(client, map_copy):
    client.get("/?key=secret")
    jpeg, earlier = encode_jpeg(paint(0), 90), map_copy.read_bytes()
    assert client.post("/api/localize", content=jpeg).json()["status"] == "lost"
    for content in (b"", jpeg[:900], jpeg[:700] + b"\xff\xc4" * 9 + b"\xff\xd9"):
        error = client.post("/api/localize", content=content).json()["error"]
        assert "picture" in error
        assert "upload" not in error
        assert "no usable" not in error
    for address, body, words in [
        ("landmarks", TAG | {"first": CLICK | {"image": "a.jpg"}}, "no pictures named"),
        ("landmarks", TAG | {"first": CLICK | {"across": 2}}, "across"),
        ("landmarks", TAG | {"first": None}, "first"),
        ("landmarks", TAG | {"name": " "}, "needs a name"),
        ("landmarks", TAG | {"kind": "tree"}, "kind is one of"),
        ("landmarks/move", {"name": "Door", "to": [0, 0]}, "no landmark named Door"),
        ("paths", {"first": "000003.jpg", "last": "000003.jpg", "name": "a"}, "two positions"),
        ("paths/cut", {"name": "a", "places": []}, "places"),
        ("route", {"start": [1e99, 0], "to": "Door"}, "less than"),
        ("history/undo", {"number": 1}, "another tab"),
    ]:
        answer = client.post(f"/api/{address}", json=body)
        assert answer.status_code == 400
        assert words in answer.json()["error"]
    assert map_copy.read_bytes() == earlier


def test_pictures_are_listed_as_they_were_walked(tmp_path):
    walk, other = line((0, 0), (4, 0)), line((0, 9), (2, 9), at_s=1, folder="other")
    path = sketch(tmp_path / "m", [walk[2], other[1], walk[0], other[0], walk[1]])
    mount_editor(app := FastAPI(), path, InputSettings())
    names = [row[0] for row in TestClient(app).get("/api/pictures").json()]
    assert names == [f"{number}.jpg" for number in (2, 4, 0, 3, 1)]
