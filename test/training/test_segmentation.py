"""The parts of training that decide what the network is shown, and how it learns."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from segmentation.scenery import still_frame

from cbir_nav.errors import CbirNavError
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.segmentation.labelled import LabelledFolder
from cbir_nav.segmentation.network import BUILT_IN, NetworkModel
from cbir_nav.segmentation.points import PointFolder
from cbir_nav.training.segmentation import augment
from cbir_nav.training.segmentation.cityscapes import cityscapes_examples
from cbir_nav.training.segmentation.examples import Examples
from cbir_nav.training.segmentation.public_sets import LINES, Example

SEEDS = st.integers(0, 9999)


def labelled(folder, lines, pictures):
    for part in "images", "labels":
        (folder / part).mkdir()
    (folder / "classes.txt").write_text("\n".join(lines))
    for number, labels in enumerate(pictures):
        cv2.imwrite(str(folder / f"images/{number}.png"), 60 + 150 * labels)
        cv2.imwrite(str(folder / f"labels/{number}.png"), labels)
    return Examples([LabelledFolder(folder)])


@given(SEEDS, st.integers(60, 420), st.integers(60, 300))
def test_a_crop_shows_the_place_that_it_is_aimed_at(seed, x, y):
    labels = cv2.circle(np.zeros((360, 480), np.uint8), (x, y), 8, 1, cv2.FILLED)
    random, aim = np.random.default_rng(seed), np.array([x, y])
    assert (augment.crop(labels, labels, (128, 128), 1, random, aim)[1] == 1).any()


@given(SEEDS)
def test_a_painted_crossing_stays_on_the_road(seed):
    image, labels = np.full((96, 128, 3), 70, np.uint8), np.zeros((96, 128), np.uint8)
    road = cv2.rectangle(labels.copy(), (30, 50), (128, 96), 1, cv2.FILLED) > 0
    augment.paint_crossing(image, labels, road, 7, np.random.default_rng(seed))
    assert (image[~road] == 70).all()
    assert not labels[~road].any()
    assert (image[labels == 7] > 80).any()


def test_rare_classes_are_shown_more_often_than_by_chance(tmp_path):
    speck = cv2.circle(np.zeros((48, 64), np.uint8), (10, 10), 2, 1, cv2.FILLED)
    examples = labelled(tmp_path, ["sky", "gravel"], [speck] * 30 + [0 * speck] * 90)
    _, shares = examples.batch(60, (64, 64), np.random.default_rng(0))
    assert shares[:, 1].reshape(60, -1).any(1).mean() > 0.3


def test_cityscapes_colours_become_labels_and_mixed_ones_do_not(tmp_path):
    pair = np.full((256, 512, 3), 90, np.uint8)
    pair[:, 256:341], pair[:, 341:426], pair[:, 426:] = (
        (232, 35, 244),
        (152, 251, 152),
        (0, 99, 200),
    )
    cv2.imwrite(str(tmp_path / "1.jpg"), pair)
    (example,) = cityscapes_examples(tmp_path)
    assert example.image.shape[:2] == example.labels.shape == (216, 512)
    assert set(example.labels[:, 10:150].flat) == {LINES.index("sidewalk")}
    assert set(example.labels[:, 190:320].flat) == {LINES.index("terrain")}
    assert set(example.labels[:, 360:].flat) == {UNLABELLED}


def test_training_learns_a_plain_task(tmp_path):
    torch = pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.mobilenet.torch_layers import TorchLayers, normalized
    from cbir_nav.training.segmentation.architecture import class_scores, features
    from cbir_nav.training.segmentation.fit import fit

    halves = np.repeat(np.uint8([0, 1]), 48)[:, None].repeat(128, 1)
    weights = fit(labelled(tmp_path, ["sky", "gravel"], [halves]), 25, tmp_path / "checkpoint")
    image = cv2.resize(cv2.imread(str(tmp_path / "images/0.png")), (384, 288))
    with torch.no_grad():
        layers = TorchLayers(weights)
        fine, _ = features(layers, normalized(image[None]).float())
        called = class_scores(layers, fine, 2)[0].argmax(0).numpy()
    assert (called == cv2.resize(halves, (96, 72))).mean() > 0.9


def test_training_starts_where_an_exported_network_stands(tmp_path):
    pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.segmentation.export import export
    from cbir_nav.training.segmentation.start import Start

    start, image = Start(BUILT_IN), still_frame().image
    classes = (*start.classes, "gravel")
    export(start.weights(classes), classes, tmp_path / "again.onnx")
    before, after = (
        NetworkModel(path).probabilities(image) for path in (BUILT_IN, tmp_path / "again.onnx")
    )
    assert (before.argmax(2) == after.argmax(2)).mean() > 0.999
    with pytest.raises(CbirNavError, match="not written by"):
        Start(Path(__file__))


def test_the_teacher_spreads_points_over_a_picture_and_corrects_a_coarse_label(
    tmp_path, monkeypatch
):
    pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.segmentation import teacher

    def colours(bgr):
        return np.tile(cv2.resize(bgr, (16, 12), interpolation=cv2.INTER_AREA) / 99 - 1, 256)

    monkeypatch.setattr(teacher, "_STEPS", 40)
    image = np.full((120, 160, 3), 130, np.uint8)
    image[:, 84:] = 30, 160, 40
    cv2.imwrite(str(tmp_path / "a.png"), image)
    (tmp_path / "points.csv").write_text("image,x,y,label\na,20,90,footway\na,140,90,planted\n")
    lessons = teacher.point_lessons([PointFolder(tmp_path)], colours)
    taught = teacher.Teacher(colours, teacher.fitted_head(lessons), NetworkModel(pixels=120 * 160))
    stated = np.full((120, 160), UNLABELLED, np.uint8)
    stated[60:] = LINES.index("vegetation|terrain")
    labels = taught.labelled(Example("", "", image, stated)).labels
    assert (labels[:60, :80] == LINES.index("sidewalk")).all()
    assert (labels[:, 88:] == LINES.index("terrain")).all()
    assert (labels[60:, :60] == LINES.index("sidewalk")).all()
