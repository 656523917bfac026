import cv2
import numpy as np
import pytest

from benchmarks.support.detectors import MAGENTA, STYLES, save_detector
from cbir_nav.errors import CbirNavError
from cbir_nav.networks.graph import Graph
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.signs import MODELS, READER
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.sources.frame import Frame


def opened(detector, **settings):
    return Recognizer(RecognitionSettings(detector=str(detector), signs=False, **settings))


def with_block(size=(640, 480), box=(100, 60, 180, 200)):
    image = np.full((size[1], size[0], 3), 90, np.uint8)
    return Frame(cv2.rectangle(image, box[:2], box[2:], MAGENTA, cv2.FILLED))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [(640, 480), (900, 260), (300, 700)])
def test_every_style_gives_the_box_in_the_pictures_pixels(tmp_path, style, size):
    recognizer = opened(save_detector(tmp_path / "own.onnx", style, chosen=2))
    (item,) = recognizer.detect(with_block(size)).objects
    assert item.label == "car"
    assert item.box == pytest.approx((100, 60, 180, 200), abs=6)
    assert not recognizer.detect(Frame(np.zeros((48, 64, 3), np.uint8))).objects


def test_detr_with_cocos_91_ids_has_their_names(tmp_path):
    recognizer = opened(save_detector(tmp_path / "own.onnx", "detr", classes=91, chosen=18))
    assert recognizer.detect(with_block()).objects[0].label == "dog"


def test_names_come_from_the_model_or_from_a_file_as_windows_saves_it(tmp_path):
    path = save_detector(tmp_path / "own.onnx", classes=2, chosen=1, names=["cone", "E scooter"])
    assert opened(path).detect(with_block()).objects[0].label == "e_scooter"
    (labels := tmp_path / "names.txt").write_bytes("\ufeffbin\r\nPoteau é\r\n\r\n".encode())
    recognizer = opened(path, detector_labels=str(labels))
    assert recognizer.detect(with_block()).objects[0].label == "poteau_é"
    assert recognizer.labels[-2:] == ("bin", "poteau_é")


def test_what_is_no_detector_is_refused_by_name(tmp_path):
    graph = Graph({})
    means = graph.op("ReduceMean", graph.input("x", [1, 3, 32, 32]), axes=[2, 3], keepdims=0)
    (tmp_path / "classifier.onnx").write_bytes(graph.model(y=means).SerializeToString())
    (tmp_path / "weights.pt").write_bytes(b"PK\x03\x04 not a graph")
    save_detector(tmp_path / "unnamed.onnx", classes=3)
    for path, words in {
        tmp_path / "classifier.onnx": "neither DETR's nor YOLO's",
        tmp_path / "unnamed.onnx": "detector_labels names a file",
        tmp_path / "weights.pt": "not an ONNX model",
        tmp_path / "missing.onnx": "no such file",
        MODELS / READER: r"not one \(1, 3, H, W\) picture",
    }.items():
        with pytest.raises(CbirNavError, match=words) as caught:
            opened(path)
        assert path.name in str(caught.value)


def test_a_missing_list_of_names_is_named(tmp_path, block_detector):
    with pytest.raises(CbirNavError, match=r"cannot read .*names\.txt"):
        opened(block_detector, detector_labels=str(tmp_path / "names.txt"))
