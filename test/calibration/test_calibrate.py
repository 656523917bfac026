"""`cbir-nav calibrate`, on a rendered board and a rendered walk."""

import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from sources.command import refusal, run

from benchmarks.support.boards import WEBCAM, board_photos, held
from cbir_nav.calibration.board import BoardView
from cbir_nav.calibration.board_fit import fit_lens
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.simulation.recording import write_bag
from cbir_nav.simulation.street import CAMERA
from cbir_nav.sources.calibration import read_camera
from cbir_nav.store.map_writer import edit_map

ACTION = Camera(1280, 720, 620, 620, 636, 363, (0.03, -0.004), "fisheye")


def views(camera, seed=0, count=14, noise_px=0.15, **holding):
    rng, every = np.random.default_rng(seed), np.arange(54)
    found = []
    for _ in range(count):
        points = BoardView(every, every, camera.size).points
        pixels = camera.project(held(camera, rng, **holding).apply(points))
        pixels = np.float32(pixels + rng.normal(0, noise_px, pixels.shape))
        seen = camera.contains(pixels)
        found.append(BoardView(every[seen], pixels[seen], camera.size))
    return found


def worst_ray_deg(found, true):
    cosines = (found.rays(true.near_corners) * true.rays(true.near_corners)).sum(1)
    return np.degrees(np.arccos(cosines.min()))


def test_a_lens_is_measured_from_photos_of_the_commands_own_board(tmp_path):
    run("calibrate", "--write-board", tmp_path / "board.png")
    board = cv2.imread(str(tmp_path / "board.png"), cv2.IMREAD_GRAYSCALE)
    (tmp_path / "photos").mkdir()
    for number, photo in enumerate(board_photos(board)):
        cv2.imwrite(str(tmp_path / f"photos/{number}.jpg"), photo)
    printed = run("calibrate", tmp_path / "photos", "--out", tmp_path / "camera.yaml")
    found = read_camera(tmp_path / "camera.yaml")
    assert f"{found.focal:.1f} ± {found.focal * found.focal_sigma:.1f} pixels" in printed
    assert abs(found.focal / WEBCAM.focal - 1) < 2 * found.focal_sigma < 0.02
    assert worst_ray_deg(found, WEBCAM) < 0.5


@pytest.mark.parametrize("camera", [WEBCAM, ACTION], ids=["webcam", "action camera"])
def test_the_boards_stated_error_is_true(camera):
    for seed in range(3):
        found = fit_lens(views(camera, seed))
        assert abs(found.focal / camera.focal - 1) < 2.5 * found.focal_sigma < 0.02
        assert worst_ray_deg(found, camera) < 0.7


@pytest.mark.parametrize(
    ("taken", "advice"),
    [
        ({"count": 3}, "only 3 show it"),
        ({"tilt": 0.03}, "tilt the board"),
        ({"reach": 0.02}, "each corner"),
        ({"noise_px": 2.0}, "flat and sharp"),
    ],
)
def test_board_pictures_that_leave_the_lens_open_are_refused(taken, advice):
    with pytest.raises(CbirNavError, match=advice):
        fit_lens(views(WEBCAM, **taken))


def test_a_lens_is_measured_from_a_walk_in_a_map(street_map, second_frames, tmp_path):
    bag = write_bag(tmp_path / "bag", [replace(frame, camera=None) for frame in second_frames])
    run("calibrate", bag, "--map", street_map, "--out", tmp_path / "camera.yaml")
    found = read_camera(tmp_path / "camera.yaml")
    assert abs(found.focal / CAMERA.focal - 1) < 2 * found.focal_sigma < 0.01
    assert worst_ray_deg(found, CAMERA) < 0.3


def test_a_walk_that_leaves_the_lens_open_is_refused(street_map, mapping_walk, tmp_path):
    def cause(map_path, *pictures):
        return refusal("calibrate", *pictures, "--map", map_path, "--out", tmp_path / "new.yaml")

    one = mapping_walk.pictures / "000003.jpg"
    assert "does not determine" in cause(street_map, one)
    cv2.imwrite(str(blank := tmp_path / "blank.png"), np.zeros((48, 64), np.uint8))
    assert re.search("no picture was found.*too little detail", cause(street_map, blank))
    assert "differ in size" in cause(street_map, one, blank)
    with edit_map(shutil.copyfile(street_map, tmp_path / "exif.map")) as (_, writer):
        exif = replace(CAMERA, calibrated=False)
        writer.add_lens(exif, replace(exif, fx=450, fy=450))
    assert "known only to 5%" in cause(tmp_path / "exif.map", one)
    assert "shows no board" in refusal("calibrate", one, "--out", tmp_path / "new.yaml")
    assert not (tmp_path / "new.yaml").exists()


def test_no_file_of_the_users_is_replaced(mapping_walk, tmp_path):
    (mine := tmp_path / "mine.png").write_text("precious")
    assert "would be replaced" in refusal("calibrate", mapping_walk.pictures, "--out", mine)
    assert "would be replaced" in refusal("calibrate", "--write-board", mine)
    assert mine.read_text() == "precious"
    assert "give INPUT and --out" in refusal("calibrate", mine)
    assert "must end in .png" in refusal("calibrate", "--write-board", tmp_path / "board.pdf")
