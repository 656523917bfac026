"""A user's own segmenter and detector, as plain Python objects."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from segmentation.scenery import CAMERA, MOUNT, ahead, still_frame

from cbir_nav import Boxes, CbirNavError, Pipeline, Recognizer, SceneSegmenter
from cbir_nav.recognition.settings import RecognitionSettings

FOOT_ROW = MOUNT.pixels(CAMERA, (4, 0, 0))[1]
CONE = Boxes([[185, FOOT_ROW - 40, 215, FOOT_ROW]], [0.9], ["cone"])


@dataclass
class Segmenter:
    answer: np.ndarray
    classes = ("sidewalk", "hedge")

    def probabilities(self, _bgr):
        return self.answer


@dataclass
class Detector:
    answer: Boxes
    labels = ("cone",)

    def detect(self, _bgr, _min_score):
        return self.answer


def recognizer(answer):
    return Recognizer(RecognitionSettings(signs=False), Detector(answer))


def test_both_run_in_the_pipeline():
    paved = np.arange(300)[:, None].repeat(4, 1) > FOOT_ROW
    segmenter = SceneSegmenter(model=Segmenter(np.dstack([paved, ~paved])))
    with Pipeline(segmenter=segmenter, recognizer=recognizer(CONE)) as pipeline:
        moment = pipeline.step(still_frame())
    assert ahead(moment.scene.scan) == pytest.approx(4, abs=0.15)
    (cone,) = moment.recognition.objects
    assert (cone.label, cone.place.range_m) == ("cone", pytest.approx(4, rel=0.1))


def test_a_detector_may_find_nothing():
    assert recognizer(Boxes([], [], [])).recognise(still_frame()).objects == ()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros((2, 30, 40)), r"\(rows, columns, 2\), not \(2, 30, 40\)"),
        (np.full((30, 40, 2), 7.5), "not logits"),
        (np.full((30, 40, 2), np.nan), "from 0 to 1"),
    ],
)
def test_a_segmenters_wrong_answer_is_refused(answer, message):
    with pytest.raises(CbirNavError, match=message):
        SceneSegmenter(model=Segmenter(answer)).segment(still_frame())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"corners": [1, 2, 3, 4]}, r"corners \(1, 4\)"),
        ({"scores": [np.nan]}, "not a finite number"),
        ({"labels": ["bin"]}, "'bin', which is not among its labels"),
    ],
)
def test_a_detectors_wrong_answer_is_refused(change, message):
    with pytest.raises(CbirNavError, match=message):
        recognizer(replace(CONE, **change)).detect(still_frame())
