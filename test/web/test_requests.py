"""What the server gives, and to whom."""

import http.client
import json
import socket
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest
from fastapi.testclient import TestClient

from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.web.app import make_app
from cbir_nav.web.guard import MAX_UPLOAD_BYTES


@pytest.fixture
def ask(index_address):
    def request(path, verb="GET", headers=(), **parameters):
        with closing(http.client.HTTPConnection(urlsplit(index_address).netloc)) as connection:
            connection.request(verb, f"{path}?{urlencode(parameters)}", headers=dict(headers))
            response = connection.getresponse()
            return response.status, response.read()

    return request


def test_only_indexed_pictures_are_served(ask, index):
    photos = index.with_name("photos")
    assert ask("/original", image="town/1.png") == (200, (photos / "town/1.png").read_bytes())
    assert ask("/original", image="flag.tiff")[1].startswith(b"\xff\xd8")
    for name in ("private.png", "annotations.csv", "../photos.index", photos / "town/1.png", ""):
        assert ask("/original", image=name)[0] == ask("/thumbnail", image=name)[0] == 400
    for path in ("/../app.py", "/%2e%2e/app.py", "/photos.index", "/docs", "/api/plan"):
        assert ask(path)[0] == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example"}, 403),
        ({"Content-Length": MAX_UPLOAD_BYTES + 1}, 413),
        ({"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_other_sites_and_large_uploads_are_refused(ask, headers, status):
    assert ask("/api/search", "POST", headers)[0] == status


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"method": "colour"}, "must be one of place"),
        ({"method": "vq", "like": "flag.tiff"}, "has no vq"),
        ({"near": "Lund"}, "not a latitude and a longitude"),
        ({"radius_m": "far"}, "radius_m: "),
        ({"radius_m": "nan"}, "more than 0 m"),
    ],
)
def test_a_wrong_request_is_explained(ask, parameters, message):
    status, content = ask("/api/search", "POST", **parameters)
    assert status == 400
    assert message in json.loads(content)["error"]


def test_a_key_is_needed_once(index):
    with Searcher(index) as searcher:
        client = TestClient(make_app(searcher, key="secret"), "http://localhost")
        statuses = [client.get(path).status_code for path in ("/", "/?key=é", "/?key=secret", "/")]
    assert statuses == [403, 403, 200, 200]


def test_a_port_that_is_taken_is_named(cli, index):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in cli("serve", index, "--port", port, fails=True).stderr
