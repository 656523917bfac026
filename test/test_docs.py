"""The docs' commands and Python examples, run as they stand in a folder like a new user's."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from sources.command import run

from benchmarks.support.picture_forms import gps_tags, photo_tags, saved, write_video
from cbir_nav.simulation.street import CAMERA, Person, Street, film
from cbir_nav.sources.calibration import write_camera

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = ROOT / "test" / "released_examples.md"
DEMO = re.findall(r"cbir-nav demo --out (\S+)", (ROOT / "Makefile").read_text())[0]
# The first is run once for all pages. The others never end, or take an hour, and have own tests.
NOT_HERE = ("cbir-nav demo", "cbir-nav serve", "cbir-nav train prepare", "cbir-nav train network")
NOT_HERE += ("cbir-nav calibrate board-photos",)  # Likewise: it needs photos of the board.
NOT_HERE += ("cbir-nav walk",)


def examples(page):
    """Each Python block, and each line that calls cbir-nav or cp."""
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = block.replace("\\\n", " ").splitlines()
        if language == "python":
            yield block
        else:
            wanted = [line for line in lines if line.startswith(("cbir-nav ", "cp "))]
            yield from (shlex.split(w, comments=True) for w in wanted if not w.startswith(NOT_HERE))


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
    "page", [p for p in (*PAGES, RELEASED) if any(examples(p))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    if page.name == "wearable.md":
        shutil.copyfile(f"{DEMO}/street.map", "street.map")
    for example in examples(page):
        if isinstance(example, str):
            exec(example, {})
            assert capsys.readouterr().out, example
        elif example[0] == "cp":
            shutil.copyfile(*example[1:])
        else:
            run(*example[1:])


def test_make_mends_a_venv_that_was_left_without_pip(tmp_path):
    for name in "setup.py", ".venv/bin/python":
        write(tmp_path / name, b"")
    steps = subprocess.check_output(["make", "-n", "-f", ROOT / "Makefile", "demo"], cwd=tmp_path)
    assert b"-m venv" in steps


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
