import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.retrieval.methods.rover import Rover
from cbir_nav.retrieval.query import Query
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.store.index_writer import edit_index

KILLED_AT_THE_THIRD = """
import itertools, os, pathlib, sys
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.store import index_writer

index_writer._SAVE_EVERY_S = -1
add, calls = index_writer.IndexWriter.add, itertools.count(1)
index_writer.IndexWriter.add = lambda *given: os._exit(9) if next(calls) == 3 else add(*given)
build_index(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]))
"""


@pytest.fixture
def out(photos):
    build_index(photos, photos.with_name("photos.index"), ["rover"])
    return photos.with_name("photos.index")


def first(out, image):
    with Searcher(out) as searcher:
        return searcher.search(Query(image)).hits[0].entry.name


def test_added_changed_and_removed_files(photos, out, scene):
    with Searcher(out) as searcher:
        thumbnail = searcher.thumbnail("town/0.png")
    assert thumbnail[-200:] in out.read_bytes()
    (photos / "town/0.png").unlink()
    cv2.imwrite(str(photos / "town/1.png"), scene(20))
    cv2.imwrite(str(photos / "néw one.PNG"), scene(21))
    (photos / "park/3.png").touch()
    summary = build_index(photos, out)
    assert (summary.pictures, summary.described, summary.removed) == (6, 2, 1)
    assert [first(out, scene(n)) for n in (20, 21, 4)] == [
        "town/1.png",
        "néw one.PNG",
        "park/4.png",
    ]
    assert thumbnail[-200:] not in out.read_bytes()
    assert build_index(photos, out).described == 0
    assert sorted(path.name for path in out.parent.iterdir()) == ["photos", "photos.index"]


def test_a_change_that_keeps_size_and_time_is_seen(photos, out, scene):
    for seed in (30, 31):
        cv2.imwrite(str(photos / "a.bmp"), scene(seed))
        os.utime(photos / "a.bmp", (1000, 1000))
        assert build_index(photos, out).described == 1


def test_damaged_pictures_are_skipped_and_named(photos, out, scene):
    (photos / "cut.jpg").write_bytes(cv2.imencode(".jpg", scene(9))[1].tobytes()[:2000])
    (photos / "town/2.png").write_bytes(b"")
    (photos / "gone.jpg").symlink_to("nowhere")
    summary = build_index(photos, out)
    assert [skipped.name for skipped in summary.skipped] == ["cut.jpg", "gone.jpg", "town/2.png"]
    assert summary.pictures == 5


def test_a_killed_run_leaves_the_index_whole_and_is_resumed(photos, out, scene):
    earlier = out.read_bytes()
    for seed in range(10, 15):
        cv2.imwrite(str(photos / f"{seed}.png"), scene(seed))
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_THIRD, photos, out], check=False)
    assert killed.returncode == 9
    assert out.read_bytes() == earlier
    assert build_index(photos, out).described == 3
    assert first(out, scene(10)) == "10.png"


def test_methods_are_added_and_old_versions_made_again(photos, out, scene, monkeypatch):
    assert build_index(photos, out, ["vq"]).methods == ["rover", "vq"]
    monkeypatch.setattr(Rover, "version", Rover.version + 1)
    with pytest.raises(CbirNavError, match="another version of rover"):
        first(out, scene(1))
    assert build_index(photos, out).described == 6
    assert first(out, scene(1)) == "town/1.png"


def test_an_index_moves_with_its_folder_and_gives_only_what_it_indexed(photos, out, tmp_path):
    (tmp_path / "moved").mkdir()
    for path in (photos, out):
        shutil.move(path, tmp_path / "moved")
    picture = tmp_path / "moved/photos/town/1.png"
    with Searcher(tmp_path / "moved" / out.name) as searcher:
        assert searcher.original("town/1.png") == picture.read_bytes()
        picture.write_bytes(b"something private")
        assert searcher.original("town/1.png") == searcher.thumbnail("town/1.png")


def test_bad_requests_change_nothing(photos, out, tmp_path):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/a.jpg").write_text("no picture")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for arguments, message in [
        ((photos, photos / "town/0.png"), "not an unchanged index"),
        ((photos, out, ["colour"]), "must be one of place, vq"),
        ((tmp_path / "absent", out), "does not exist"),
        ((tmp_path / "bad", tmp_path / "new", ["vq"]), "no picture can be read; a.jpg"),
        ((tmp_path / "bad", out), "no picture can be read"),
    ]:
        with pytest.raises(CbirNavError, match=message):
            build_index(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_two_runs_do_not_share_a_draft(photos, out):
    with edit_index(out), pytest.raises(CbirNavError, match="another run is writing"):
        build_index(photos, out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "newer cbir_nav"),
        ("UPDATE tables SET record = zeroblob(length(record))", "damaged"),
        ("DELETE FROM tables WHERE name = 'vectors'", "damaged"),
        ("UPDATE entries SET record = (SELECT record FROM entries WHERE row = 3)", "damaged"),
        ("DROP TABLE entries", "damaged"),
    ],
)
def test_a_damaged_or_newer_index_is_refused(out, scene, change, message):
    with closing(sqlite3.connect(out, isolation_level=None)) as database:
        database.execute(change)
    with pytest.raises(CbirNavError, match=message):
        first(out, scene(0))


def test_damaged_keywords_are_noticed(out):
    with closing(sqlite3.connect(out, isolation_level=None)) as database:
        database.execute("INSERT INTO words (rowid, text) VALUES (0, 'town')")
    with Searcher(out) as searcher, pytest.raises(CbirNavError, match="damaged"):
        searcher.search(Query(keywords="town"))


def test_an_index_of_format_1_opens(tmp_path, scene):
    sample = Path(__file__).with_name("data") / "format-1.index.gz"
    (tmp_path / "index").write_bytes(gzip.decompress(sample.read_bytes()))
    assert first(tmp_path / "index", scene(1)) == "town/1.png"
    with Searcher(tmp_path / "index") as searcher:
        (hit,) = searcher.search(Query(keywords="door")).hits
    assert (hit.entry.latitude, hit.entry.longitude) == (55.7, 13.2)


def test_a_dask_cluster_does_the_work(photos, tmp_path, scene):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        build_index(photos, tmp_path / "out", ["rover"], scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 6
    assert first(tmp_path / "out", scene(4)) == "park/4.png"
