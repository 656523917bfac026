from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from cbir_nav.errors import CbirNavError
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.segmentation.labelled import LabelledFolder
from cbir_nav.segmentation.model import likeliest
from cbir_nav.segmentation.texture_model import TextureModel, train_texture_model

CLASSES = ("gravel", "ribs", "lawn")
TRUTH = np.tile(np.repeat(np.arange(3, dtype=np.uint8), 96), (160, 1))
SAMPLE = Path(__file__).parent / "data" / "version1.textures"


def yard(seed, angle=0.0):
    """Gravel and ribs have one mean and one spread, so only texture tells them apart."""
    noise = np.random.default_rng(seed).normal(size=TRUTH.shape)
    y, x = np.indices(TRUTH.shape)
    ribs = 1.35 * np.cos(1.1 * (x * np.cos(angle) + y * np.sin(angle))) + 0.3 * noise
    tones = np.array([(120, 120, 120), (120, 120, 120), (70, 130, 80)])[TRUTH]
    return (tones + 14 * np.where(TRUTH == 1, ribs, noise)[..., None]).astype(np.uint8)


def right(model, image):
    return np.mean(likeliest(model.probabilities(image), TRUTH.shape[::-1]) == TRUTH)


@pytest.fixture(scope="module")
def model():
    return train_texture_model([(yard(0), TRUTH)], CLASSES)


def scribbled(folder, layer, classes="gravel = red\nribs = blue\nlawn = #ffff00\n"):
    """A labelled folder whose strokes have a paint program's idea of those colours."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    cv2.imwrite(str(folder / "images" / "yard.jpg"), yard(0))
    photo = Image.open(folder / "images" / "yard.jpg")
    strokes = photo.copy() if layer == "photo" else Image.new("RGBA", photo.size, layer)
    for x, colour in zip((48, 144, 240), ("#ed1c24", "#3f48cc", "#fff200"), strict=True):
        ImageDraw.Draw(strokes).line([(x - 20, 20), (x + 20, 80), (x - 20, 140)], colour, 12)
    strokes.save(folder / "labels" / "yard.png")
    (folder / "classes.txt").write_text(classes)
    return folder


@pytest.mark.parametrize("angle", [0, 0.4, np.pi / 4, np.pi / 2])
def test_textures_are_known_at_any_rotation(model, angle):
    assert right(model, yard(1, angle)) > 0.96


def test_what_was_taught_is_likely_and_a_strange_thing_is_nothing(model):
    image = yard(1)
    image[40:100, 20:70] = 30, 30, 200
    totals = cv2.resize(model.probabilities(image).sum(axis=2), TRUTH.shape[::-1])
    assert totals[50:90, 30:60].max() < 0.1
    assert np.median(totals[:, 210:]) > 0.9


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 700, 3), (161, 93), (1500, 2000, 3)])
def test_any_picture_gets_probabilities(model, shape):
    probabilities = model.probabilities(np.zeros(shape, np.uint8))
    assert probabilities.shape[2] == 3
    assert probabilities.min() >= 0
    assert probabilities.sum(axis=2).max() <= 1


@pytest.mark.parametrize("layer", ["photo", "white", "black", "#00000000"])
def test_strokes_are_read_from_any_layer(layer, tmp_path):
    folder = LabelledFolder(scribbled(tmp_path, layer))
    labels = folder.read(0)[1]
    painted = labels != UNLABELLED
    assert folder.lines == CLASSES
    assert set(labels[painted]) == {0, 1, 2}
    assert (labels == TRUTH)[painted].all()
    assert 0.05 < painted.mean() < 0.15


@pytest.mark.parametrize("line", ["ribs", "ribs = bleu", "ribs = red", "ribs = white", "= blue"])
def test_a_class_needs_a_colour_of_its_own(line, tmp_path):
    with pytest.raises(CbirNavError, match=f"'{line}' needs a"):
        LabelledFolder(scribbled(tmp_path, "white", f"gravel = red\n{line}"))


def test_the_commands_learn_from_scribbles(cli, tmp_path):
    cli("train", "segmenter", scribbled(tmp_path / "site", "photo"), "--out", tmp_path / "model")
    cv2.imwrite(str(tmp_path / "new.jpg"), yard(1, 1))
    cli("segment", tmp_path / "new.jpg", "--model", tmp_path / "model", "--out", tmp_path / "out")
    assert tuple((tmp_path / "out" / "classes.txt").read_text().split()) == CLASSES
    assert np.mean(np.asarray(Image.open(tmp_path / "out" / "new.png")) == TRUTH) > 0.95


def test_a_class_with_no_labels_is_named_and_never_given(caplog):
    model = train_texture_model([(yard(0), np.where(TRUTH == 1, UNLABELLED, TRUTH))], CLASSES)
    assert "labelled as ribs" in caplog.text
    assert not model.probabilities(yard(1))[..., 1].any()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (TRUTH[:80], "288×80 do not fit their picture of 288×160"),
        (TRUTH + 1, "the id 3"),
        (TRUTH * 0, "needs 2 to 100 labelled classes"),
        (np.pad(np.ones((6, 6), np.uint8), [(0, 154), (0, 282)]), "too little is labelled as ribs"),
    ],
)
def test_bad_labels_are_refused_by_their_cause(labels, message):
    with pytest.raises(CbirNavError, match=message):
        train_texture_model([(yard(0), labels)], CLASSES)


def test_a_stored_model_opens():
    assert right(TextureModel.load(SAMPLE), yard(2)) > 0.96
