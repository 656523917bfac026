"""Users' own networks and labelled folders, through the library and the commands."""

import json

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cbir_nav.errors import CbirNavError
from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.networks.graph import Graph
from cbir_nav.segmentation.labelled import LabelledFolder, read_labels
from cbir_nav.segmentation.model import likeliest, open_model
from cbir_nav.segmentation.network import BUILT_IN, VERSION_KEY
from cbir_nav.segmentation.settings import ModelSettings

TRUTH = np.repeat(np.uint8([0, 1]), 48)[:, None].repeat(128, 1)


@pytest.fixture
def folder(tmp_path):
    """Blue sky over red sidewalk."""
    for part in "images", "labels":
        (tmp_path / "set" / part).mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "set/images/a.png"), np.uint8([(220, 90, 30), (30, 90, 220)])[TRUTH])
    cv2.imwrite(str(tmp_path / "set/labels/a.png"), TRUTH)
    (tmp_path / "set/classes.txt").write_bytes("\ufeffsky\r\nsidewalk \r\n\r\n".encode())
    return tmp_path / "set"


def foreign_network(path, size=("height", "width")):
    """Another program's: normalized RGB in, and one score for each colour out."""
    graph = Graph({})
    scores = graph.op("Mul", graph.input("pixels", [1, 3, *size]), 3.0)
    onnx.save(graph.model(scores=scores), path)
    path.with_suffix(".txt").write_text("sidewalk\nother\nsky\n")
    return ModelSettings(model=str(path), model_classes=str(path.with_suffix(".txt")))


@pytest.mark.parametrize("size", [("height", "width"), (48, 64)])
def test_a_foreign_network_runs_under_its_mapping(folder, tmp_path, size):
    model = open_model(foreign_network(tmp_path / "own.onnx", size))
    assert score(model, LabelledFolder(folder)).mean_iou > 0.97


def test_outputs_with_one_name_are_summed(tmp_path):
    settings = foreign_network(tmp_path / "own.onnx")
    (tmp_path / "own.txt").write_text("sky\nroad\nsky\n")
    model = open_model(settings)
    assert model.classes == ("sky", "road")
    assert model.probabilities(np.zeros((8, 8, 3), np.uint8)).sum(2) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("lines", "message"),
    [("sidewalk\nlawn\nsky", "'lawn', which is not known"), ("sidewalk\nsky", "2 classes named")],
)
def test_a_wrong_mapping_is_refused(tmp_path, lines, message):
    settings = foreign_network(tmp_path / "own.onnx")
    (tmp_path / "own.txt").write_text(lines)
    with pytest.raises(CbirNavError, match=message):
        open_model(settings)


def test_wrong_model_files_are_refused(tmp_path):
    newer = onnx.load(BUILT_IN)
    next(entry for entry in newer.metadata_props if entry.key == VERSION_KEY).value = "2"
    onnx.save(newer, tmp_path / "newer.onnx")
    (tmp_path / "cut.onnx").write_bytes(BUILT_IN.read_bytes()[:100_000])
    (tmp_path / "empty.onnx").touch()
    foreign_network(tmp_path / "unnamed.onnx")
    messages = {
        "newer": "newer cbir_nav",
        "cut": "damaged",
        "empty": "damaged",
        "missing": "no such file",
        "unnamed": "give model_classes",
    }
    for name, message in messages.items():
        with pytest.raises(CbirNavError, match=message):
            open_model(ModelSettings(model=str(tmp_path / f"{name}.onnx")))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (TRUTH[:50], "128x50 but its picture is 128x96"),
        (TRUTH + 5, "holds the label 6"),
        (np.dstack([TRUTH, TRUTH, 9 * TRUTH]), "not colours"),
    ],
)
def test_wrong_labels_are_refused(folder, labels, message):
    cv2.imwrite(str(folder / "labels/a.png"), labels)
    with pytest.raises(CbirNavError, match=message):
        LabelledFolder(folder).read(0)


def test_labels_as_editors_save_them(tmp_path):
    path, grey = tmp_path / "labels.png", Image.fromarray(TRUTH)
    paletted = grey.copy()
    paletted.putpalette([255, 0, 0, 0, 255, 0])
    for picture in paletted, grey.convert("RGB"), Image.fromarray(np.uint16(TRUTH)):
        picture.save(path)
        assert (read_labels(path) == TRUTH).all()
    Image.fromarray(np.dstack([TRUTH, 255 * TRUTH])).save(path)
    assert (read_labels(path) == np.where(TRUTH, 1, 255)).all()


@given(st.integers(0, 999), st.integers(5, 40), st.integers(5, 40))
def test_labels_are_those_of_the_resized_probabilities(seed, width, height):
    scores = np.random.default_rng(seed).random((4, 5, 2), np.float32)
    resized = cv2.resize(scores, (width, height))
    clear = np.abs(resized[..., 0] - resized[..., 1]) > 1e-3
    assert (likeliest(scores, (width, height)) == resized.argmax(2))[clear].all()


def test_segment_and_evaluate_commands(cli, folder, tmp_path):
    settings = foreign_network(tmp_path / "own.onnx")
    own = "--model", settings.model, "--model-classes", settings.model_classes
    (folder / "images/broken.jpg").write_bytes(b"not a picture")
    cli("segment", folder / "images", "--out", tmp_path / "out", "--overlay", *own)
    names = np.array((tmp_path / "out/classes.txt").read_text().split())
    assert (names[read_labels(tmp_path / "out/a.png")] == "sidewalk").mean() == 0.5
    assert (tmp_path / "out/overlays/a.jpg").is_file()
    assert "has no labels" in cli("evaluate", folder, fails=True).stderr
    (folder / "images/broken.jpg").unlink()
    assert json.loads(cli("evaluate", folder, "--json", *own).stdout)["mean_iou"] > 0.97


def test_segment_never_replaces_its_input(cli, folder):
    images = folder / "images"
    assert "is an input" in cli("segment", images, "--out", images, fails=True).stderr


def test_an_unknown_class_in_a_folder_is_named(folder):
    (folder / "classes.txt").write_text("sky\nlawn\n")
    with pytest.raises(CbirNavError, match="the class 'lawn'"):
        score(open_model(ModelSettings()), LabelledFolder(folder))


def test_training_resumes_and_writes_a_network_that_runs(folder, tmp_path):
    torch = pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.segmentation import fit as training
    from cbir_nav.training.segmentation.examples import Examples
    from cbir_nav.training.segmentation.export import export

    (folder / "classes.txt").write_text("sky\ngravel\n")
    examples, checkpoint = Examples([LabelledFolder(folder)]), tmp_path / "checkpoint"
    first = training.fit(examples, 1, checkpoint)["decoder.classes.weight"]
    assert (training.fit(examples, 1, checkpoint)["decoder.classes.weight"] == first).all()
    weights = training.fit(examples, 1000, checkpoint, minutes=1e-9)

    export(weights, examples.classes, tmp_path / "own.onnx")
    model = open_model(ModelSettings(model=str(tmp_path / "own.onnx"), model_pixels=256 * 256))
    image = cv2.resize(LabelledFolder(folder).read(0)[0], (256, 256))
    with torch.no_grad():
        layers = training.TorchLayers(weights)
        fine, _ = training.features(layers, training.normalized(image[None]).float())
        scores = training.class_scores(layers, fine, 2)
    assert model.classes == ("sky", "gravel")
    expected = scores[0].softmax(0).permute(1, 2, 0).numpy()
    assert np.abs(model.probabilities(image) - expected).mean() < 0.01
