"""The docs' commands and Python examples, run as they stand in a folder like a new user's."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from doc_pages import PAGES, ROOT, commands, examples
from sources.command import run

from benchmarks.support.outing import PATIENT, WalkProcess
from benchmarks.support.phone import ADDRESS
from benchmarks.support.picture_forms import gps_tags, photo_tags, saved, write_video
from cbir_nav.simulation.street import CAMERA, Person, Street, film
from cbir_nav.sources.calibration import write_camera

RELEASED = ROOT / "test" / "released_examples.md"
DEMO = re.findall(r"cbir-nav demo --out (\S+)", (ROOT / "Makefile").read_text())[0]
# The first is run once for all pages, and `walk` further down. The others never end, take an hour
# or need photos of the board, and have their own tests.
NOT_HERE = "demo", "walk", "serve", "train prepare", "train network", "calibrate board-photos"


def runnable(page):
    """Each Python block, and each line that calls cbir-nav or cp."""
    left_out = tuple(f"cbir-nav {command}" for command in NOT_HERE)
    for example in examples(page, "cbir-nav", "cp"):
        if isinstance(example, str) or not " ".join(example).startswith(left_out):
            yield example


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        content if isinstance(content, bytes) else cv2.imencode(path.suffix, content)[1]
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, street, mapping_steps, second_steps, second_frames, second_bag):
    folder = tmp_path_factory.mktemp("user")
    assert "GPS alone" in " ".join(run("demo", "--out", folder / DEMO).split())
    shutil.copytree(second_bag, folder / "walk")
    shutil.copytree(folder / DEMO / "second-walk", folder / "drive")
    write_camera(folder / "camera.yaml", CAMERA)
    write_video(folder / "walk.mp4", [frame.image for frame in second_frames[:3]])
    write(folder / "people.jpg", next(film(Street(things=[Person(8, 0)]), second_steps[:1])).image)
    names = [f"photos/{step.name}" for step in mapping_steps[:6]]
    names += ["photos/hall/door.jpg", "photos/park/pond.jpg", "query.jpg", "street.jpg", "shop.jpg"]
    for name, step in zip(names, mapping_steps, strict=False):
        view = street.render(CAMERA, step.street_from_camera)
        lens = photo_tags(FocalLengthIn35mmFilm=25)
        exact = gps_tags(*step.geo.point[:2], GPSHPositioningError=0.5)  # The walk is short.
        write(folder / name, saved(view.image, gps=exact, photo=lens))
    for name in "site", "my-labelled-folder":
        write(folder / name / "images" / "path.jpg", view.image)
        write(folder / name / "labels" / "path.png", view.mask("sidewalk").astype(np.uint8))
        write(folder / name / "classes.txt", b"building\nsidewalk")
    for number in 1, 2, 3:
        arrow = [(20, 50), (70, 50), (70, 30), (110 + number, 64), (70, 98), (70, 78), (20, 78)]
        octagon = cv2.ellipse2Poly((64, 64), (40 + number, 40), 0, 0, 360, 45)
        for name, outline in ("arrow", arrow), ("octagon", octagon):
            mask = cv2.fillPoly(np.zeros((128, 128), np.uint8), [np.array(outline)], 255)
            write(folder / "markers" / name / f"{number}.png", mask)
    return folder


@pytest.mark.parametrize(
    "page", [p for p in (*PAGES, RELEASED) if any(runnable(p))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    Path("street.map").unlink(missing_ok=True)
    if "--out street.map" not in page.read_text("utf-8"):
        shutil.copyfile(f"{DEMO}/street.map", "street.map")
    for example in runnable(page):
        if isinstance(example, str):
            exec(example, {})
            assert capsys.readouterr().out, example
        elif example[0] == "cp":
            shutil.copyfile(*example[1:])
        else:
            run(*example[1:])


@pytest.fixture
def serial_port():
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


@pytest.mark.parametrize("words", commands("cbir-nav walk"), ids=lambda words: " ".join(words[2:]))
def test_a_walk_line_answers(words, folder, serial_port, tmp_path):
    """As it stands but for the devices, which are the test's own, and the host, which is local."""
    devices = {"--video": folder / "walk.mp4", "--gps": serial_port, "--host": "127.0.0.1"}
    devices["--camera-pitch-deg"] = 0  # The video is level.
    given = [devices.get(before, word) for before, word in itertools.pairwise(words[1:])]
    assert not any(str(word).startswith("/dev/") for word in given if word != serial_port)
    given = [folder / DEMO / word if word == "street.map" else word for word in given]
    given += ["--video", devices["--video"], "--speech", "none", "--rate-hz", 2, *PATIENT]
    given += ["--frozen-after-s", 0]  # The video repeats its three pictures.
    given += ["--port", 0] if "--phone" in words else ["--player", "none"]
    with WalkProcess(*given, environment={"XDG_STATE_HOME": str(tmp_path)}) as walk:
        if "--phone" in words:
            walk.hear(ADDRESS, since=0)
        if "street.map" in words:
            walk.hear("Nearest first. Flower shop", lambda: walk.type("7"))
        else:
            walk.hear("Path for", lambda: walk.type("5"))
        walk.interrupt()


def test_the_modules_that_papers_are_mapped_to_exist():
    rows = (ROOT / "docs" / "papers.md").read_text("utf-8").splitlines()
    folder, paths = Path(), []
    for name in re.findall(r"`(\w[\w/]*(?:\.py|/))`", "".join(r for r in rows if r[:1] == "|")):
        folder = Path(name).parent if "/" in name else folder  # A bare name is beside the last.
        paths.append(ROOT / "cbir_nav" / folder / Path(name).name)
    assert paths
    assert [path for path in paths if not path.exists()] == []


def test_make_mends_a_venv_that_was_left_without_pip(tmp_path):
    for name in "setup.py", ".venv/bin/python":
        write(tmp_path / name, b"")
    steps = subprocess.check_output(["make", "-n", "-f", ROOT / "Makefile", "demo"], cwd=tmp_path)
    assert b"-m venv" in steps


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
