"""Ordinary slips at the command line: an option works or is refused, and nothing is lost."""

import json

import cv2
import numpy as np
import pytest
from sources.command import refusal, run
from typer.testing import CliRunner

from cbir_nav.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """What is refused here is refused before any map, model or recording is read."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    picture = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    cv2.imwrite("photos/a.jpg", picture)
    for name in "walk.mp4", "walk.bag", "gps.csv":
        (tmp_path / name).write_text("precious")
    return tmp_path


def usage_error(line):
    result = CliRunner().invoke(main.app, line.split())
    assert result.exit_code == 2
    return result.output


@pytest.mark.parametrize(
    "line",
    [
        "map add m photos --features",
        "map build photos --out m --depth-topic",
        "localize m photos --imu-topic",
        "segment photos --out o --camera",
        "detect photos --gps",
        "detect photos --detector-share",
        "replay photos --out o --detector-share",
    ],
)
def test_an_option_that_could_never_matter_is_not_offered(line):
    assert "No such option" in usage_error(f"{line} 1")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("localize m photos --image-topic /x", "--image-topic is for a bag"),
        ("segment walk.mp4 --out o --image-topic /x", "--image-topic is for a bag"),
        ("localize m walk.bag --video-start 5", "--video-start is for a video"),
        ("localize m walk.bag --gps gps.csv --gps-topic /x", "cannot go with --gps-topic"),
        ("localize m wlak --image-topic /x", "wlak does not exist"),
        ("detect photos --camera-pitch-deg 9", "needs --camera-height"),
        ("replay photos --out o --camera-pitch-deg 9", "needs --camera-height"),
        ("replay photos --out o --destination Door", "needs --map"),
        ("replay photos --out o --map m --destination Door --no-guidance", "--no-guidance"),
        ("map build photos --out m --poses p --control c", "cannot go with --control"),
        ("map add m photos --poses p --colmap c", "cannot go with --control or --colmap"),
        ("map build photos --out m --poses-sigma-m 2", "needs --poses"),
        ("map add m walk.bag --odom-topic /x --no-odometry", "cannot go with --no-odometry"),
        ("map export m --out street.txt", "give --format"),
    ],
)
def test_an_option_that_would_do_nothing_here_is_refused(folder, line, cause):
    assert cause in refusal(*line.split())


@pytest.mark.parametrize("out", ["photos/a.jpg", "walk.mp4", "walk.bag"])
@pytest.mark.parametrize(
    "line", ["localize m photos", "map export m --format ply", "shapes train d"]
)
def test_out_never_replaces_a_picture_or_a_recording(folder, street_map, line, out):
    words = [street_map if word == "m" else word for word in line.split()]
    assert "would be replaced" in refusal(*words, "--out", out)


def test_poses_replace_earlier_poses_but_not_the_gps_file(folder, street_map):
    localize = "localize", street_map, "photos", "--out", "gps.csv"
    assert "is an input" in refusal(*localize, "--gps", folder / "gps.csv")
    assert (folder / "gps.csv").read_text() == "precious"
    assert "not an unchanged poses file" in refusal(*localize)
    for _ in range(2):
        run(*localize[:-1], "poses.csv")
    assert "latitude" in (folder / "poses.csv").read_text()


def test_an_export_takes_its_format_from_the_suffix(folder, street_map):
    run("map", "export", street_map, "--out", "street.GeoJSON")
    assert json.loads((folder / "street.GeoJSON").read_text())["type"] == "FeatureCollection"


def test_search_refuses_another_methods_options_and_accounts_for_every_query(folder):
    run("index", "photos", "--out", "i", "--method", "vq")
    assert "sketch, not vq" in refusal("search", "i", "photos", "--scoring", "edges")
    assert "building, not vq" in refusal("search", "i", "photos", "--keypoints", 5)
    (folder / "photos/b.jpg").touch()
    found, skipped = map(json.loads, run("search", "i", "photos", "--json").splitlines())
    assert found["results"][0]["image"] == "a.jpg"
    assert (skipped["query"], skipped["results"], bool(skipped["reason"])) == ("b.jpg", None, True)


def test_threads_may_come_first_or_last(folder, street_map, monkeypatch):
    caps = []
    monkeypatch.setattr(main, "limit_threads", caps.append)
    run("--threads", 3, "map", "info", street_map)
    run("map", "info", street_map, "--threads", 4)
    run("localize", street_map, "photos", "--threads", 5)
    assert caps == [3, 4, 5]


def test_help_is_whole_and_a_misspelt_command_is_guessed():
    assert all(text in run("-h") for text in main.COMMANDS.values())
    assert "--out" in run("map", "build", "-h")
    assert "Did you mean 'localize'" in usage_error("localise")
