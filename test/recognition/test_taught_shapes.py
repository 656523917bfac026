import cv2
import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.shapes.teaching import train_shape_model
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.sources.frame import Frame


def star(points, turn=0.0, side=120):
    angles = turn + np.arange(2 * points) * np.pi / points
    radii = side * np.tile([0.45, 0.2], points)
    outline = side / 2 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [np.int32(outline)], 255)


def taught(folder, detector, **points):
    masks = [(name, star(count, turn)) for name, count in points.items() for turn in (0, 0.3, 0.7)]
    train_shape_model(masks).save(folder / "own.shapes")
    return Recognizer(
        RecognitionSettings(detector=detector, shape_model=str(folder / "own.shapes"))
    )


def test_the_stage_names_what_colour_or_segmentation_cuts_out(tmp_path, block_detector):
    recognizer = taught(tmp_path, block_detector, dock=5, hazard=3)
    assert {"dock", "hazard"} <= set(recognizer.labels)
    image, regions = np.full((480, 640, 3), 130, np.uint8), np.zeros((480, 640), np.uint8)
    image[100:220, 300:420][star(5, 1.0) > 0] = (30, 30, 220)
    regions[250:370, 60:180] = star(3, 0.5) // 255
    assert [item.label for item in recognizer.detect(Frame(image)).objects] == ["dock"]
    objects = recognizer.recognise(Frame(image, stamp=1.0), regions=regions).objects
    assert sorted(item.label for item in objects) == ["dock", "hazard"]


def test_an_outline_cannot_be_taught_to_mean_walk(tmp_path, block_detector):
    with pytest.raises(CbirNavError, match="class called signal_walk"):
        taught(tmp_path, block_detector, signal_walk=5, hazard=3)


def test_a_detector_is_no_shape_model(block_detector):
    with pytest.raises(CbirNavError, match=r"block\.onnx"):
        Recognizer(RecognitionSettings(shape_model=block_detector))
