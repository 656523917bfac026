"""The whole command, on a network camera and a gpsd of the test's own."""

import json
import re
import shlex
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import typer
from sources.command import refusal

from benchmarks.support.outing import WalkProcess, mjpeg, serving, with_person
from cbir_nav.cli.walk import app
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.sources.inputs import read_frames
from cbir_nav.store.map import Map


def gpsd(point):
    def blocks(connection):
        connection.recv(4096)
        report = {"class": "TPV", "mode": 3, "lat": point.latitude, "lon": point.longitude}
        while True:
            yield json.dumps(report).encode() + b"\r\n"
            time.sleep(0.2)

    return blocks


def test_from_the_command_to_guidance_by_keys_and_a_recording(site, tmp_path):
    view, bag, point = (
        SimpleNamespace(image=site.frame.image),
        tmp_path / "bag",
        site.frame.gps.point,
    )
    with serving(mjpeg(lambda: view.image, 5)) as camera, serving(gpsd(point)) as gps:
        devices = ["--video", f"http://sam:secret@127.0.0.1:{camera}/", "--record", bag]
        devices += ["--gps", f"gpsd://127.0.0.1:{gps}", "--player", "none", "--speech", "none"]
        with WalkProcess(*site.arguments, *devices, "--camera-pitch-deg", 8) as walk:
            listed = r"Nearest first\. Kiosk, 12 o'clock, 9 metres\. Bank <b>&</b>, 12 o'clock, 25"
            walk.hear(listed, lambda: walk.type("7"))
            walk.hear("To Bank <b>&</b>, 25 metres", lambda: walk.type("72\n"))
            walk.hear("Route cancelled", lambda: walk.type("0"))
            name = walk.hear(r"Saved as (Place \d+)", lambda: walk.type("9"))[1]
            walk.hear(r"Facing east\. Place \d+", lambda: walk.type("4"))
            view.image = None
            walk.hear("error: http://127.0.0.1:.*cannot read pictures")
            view.image = with_person(site.frame, 3)
            walk.hear("Person, 12 o'clock, 3 metres")
            sockets = psutil.Process(walk.process.pid).net_connections()
            assert not [s for s in sockets if s.status == psutil.CONN_LISTEN]
            walk.interrupt()
    assert "secret" not in walk.log
    assert re.search(r"To replay it: cbir-nav replay .* --camera-pitch-deg 8\b", walk.log)
    with Map(site.map) as opened:
        (saved,) = (mark for mark in opened.landmarks() if mark.name == name)
    assert saved.position == pytest.approx(site.here, abs=0.2)
    *_, last = read_frames(bag)
    assert last.size == site.frame.size
    assert distance_m(last.gps.point, point) < 0.01


@pytest.mark.parametrize("file", ["README.md", "docs/walk.md", "config/cbir-nav-walk.service"])
def test_the_documented_commands_are_understood(file):
    text = (Path(__file__).parents[2] / file).read_text("utf-8")
    lines = re.findall(r"(?m)^\S*cbir-nav walk (.*)", text)
    assert lines
    for line in lines:
        given = typer.main.get_command(app).make_context("walk", shlex.split(line, comments=True))
        assert given.params["camera_height"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--video clip.mp4", "give --camera-height"),
        ("--camera-height 1 --video nowhere", "no camera at nowhere"),
        ("--camera-height 1 --video notes.txt", "cannot read the video"),
        ("--camera-height 1 --video concat://a", "begins with rtsp"),
        ("--camera-height 1 --video clip.mp4 --gps notes.txt", "is neither"),
        ("--camera-height 1 --video clip.mp4 --gps gpsd://127.0.0.1:x", "HOST:PORT"),
        ("--camera-height 1 --video clip.mp4 --record .", "needs a new folder"),
        ("--camera-height 1 --video clip.mp4 --no-ground --no-objects", "nothing would give"),
        ("--camera-height 1 --video clip.mp4 --camera c --fov-deg 60", "cannot go with --camera"),
        ("--camera-height 1 --video clip.mp4 --port 0", "need --phone"),
        ("--camera-height 1 --phone --port 0 --player none", "cannot go with --player"),
        ("street.map --camera-height 1 --video clip.mp4", "no map at street.map"),
    ],
)
def test_a_slip_is_refused_at_the_start(clip, monkeypatch, line, cause):
    monkeypatch.chdir(clip.parent)
    monkeypatch.setattr("cbir_nav.cli.walk.share_cores", lambda: None)
    (clip.parent / "notes.txt").write_text("no video")
    assert cause in refusal("walk", "--speech", "none", *line.split())
