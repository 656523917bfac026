"""People and vehicles need no download."""

import json

import cv2
import numpy as np

from benchmarks.support.scores import Tally, average_precision
from benchmarks.support.walkers import crossing
from cbir_nav.networks.movers import MoverDetector
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.sources.images import read_image
from cbir_nav.training.recognition.photographs import labelled


def test_the_small_detector_alone_follows_people():
    recognizer, tally = Recognizer(RecognitionSettings(detr=False)), Tally()
    for frame, truth in crossing(0, seconds=1.5):
        recognition = recognizer.recognise(frame)
        tally.add(recognition.objects, truth)
    assert tally.found > 0.85
    assert np.median(tally.errors) < 0.1


def test_a_failed_download_is_told_and_leaves_the_people(cli, tmp_path, monkeypatch):
    for name in "CBIR_NAV_CACHE", "HF_HOME", "HF_HUB_CACHE":
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    cv2.imwrite(str(tmp_path / "two.png"), crossing(0, seconds=0.1)[0][0].image)
    result = cli("detect", tmp_path / "two.png", "--json")
    assert "Without DETR" in result.stderr
    assert [item["label"] for item in json.loads(result.stdout)["objects"]] == ["person"] * 2


def test_real_people_whom_it_was_not_trained_on(data):
    detector, pictures = MoverDetector(), []
    for photograph in labelled(data / "pedestrians")[::4]:
        found = detector.detect(read_image(photograph.path), 0.05)
        people = np.isin(found.labels, "person")
        pictures.append((found.corners[people], found.scores[people], photograph.boxes))
    assert average_precision(pictures) >= 0.9
