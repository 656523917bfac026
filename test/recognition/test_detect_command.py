import json

import cv2
import numpy as np
import pytest
from recognition.painted import pasted, stop_sign

from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import Person, Street, film, make_walk


def test_people_are_ranged_and_a_bad_picture_is_reported(cli, tmp_path):
    steps = make_walk(0, 0.1, sway=0)
    walk = save_walk(tmp_path, steps, film(Street(things=[Person(6, 0.5)]), steps))
    (walk.pictures / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    options = "--camera", walk.settings.camera, "--camera-height", 1.5, "--json"
    lines = map(json.loads, cli("detect", walk.pictures, *options).stdout.splitlines())
    good, bad = sorted(lines, key=lambda line: line["image"])
    (person,) = (item for item in good["objects"] if item["label"] == "person")
    assert person["distance_m"] == pytest.approx(5.9, rel=0.1)
    assert person["bearing_deg"] == pytest.approx(4.8, abs=1.5)
    assert (bad["image"], bad["objects"]) == ("cut.jpg", None)


def test_text_goes_with_its_sign_or_stands_alone(cli, tmp_path, block_detector):
    wall = np.full((480, 640, 3), 170, np.uint8)
    cv2.putText(wall, "BAKERY", (40, 400), cv2.FONT_HERSHEY_SIMPLEX, 2, (20, 20, 20), 4)
    cv2.imwrite(str(tmp_path / "shop.png"), pasted(wall, stop_sign(170), height=150)[0])
    printed = cli("detect", tmp_path, "--text", "--json", "--detector", block_detector).stdout
    objects = json.loads(printed)["objects"]
    assert {item["label"]: item["text"] for item in objects} == {
        "stop_sign": "STOP",
        "text": "BAKERY",
    }
    assert all(item["distance_m"] is None for item in objects)


def test_installing_the_text_reader_has_left_opencv_contrib():
    import rapidocr  # noqa: F401

    assert hasattr(cv2.xfeatures2d, "TEBLID_create")


def test_a_model_of_the_wrong_kind_is_one_line(cli, tmp_path):
    cv2.imwrite(str(picture := tmp_path / "a.png"), np.zeros((8, 8), np.uint8))
    assert "not an ONNX model" in cli("detect", picture, "--detector", picture, fails=True).stderr
