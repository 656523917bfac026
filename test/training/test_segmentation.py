"""The parts of training that decide what the network is shown, and how it learns."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.segmentation.labelled import LabelledFolder
from cbir_nav.training.segmentation import augment
from cbir_nav.training.segmentation.examples import Examples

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


def test_training_learns_a_plain_task(tmp_path):
    torch = pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.segmentation.fit import TorchLayers, fit

    halves = np.repeat(np.uint8([0, 1]), 48)[:, None].repeat(128, 1)
    weights = fit(labelled(tmp_path, ["sky", "gravel"], [halves]), 25, tmp_path / "checkpoint")
    image = cv2.resize(cv2.imread(str(tmp_path / "images/0.png")), (384, 288))
    with torch.no_grad():
        called = TorchLayers(weights, 2).scores(image[None])[0][0].argmax(0).numpy()
    assert (called == cv2.resize(halves, (96, 72))).mean() > 0.9
