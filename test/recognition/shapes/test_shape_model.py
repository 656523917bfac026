import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from drawn_shapes import draw, picture
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.errors import CbirNavError
from cbir_nav.features.silhouettes import read_mask, turned
from cbir_nav.recognition.shapes.cutouts import find_shapes
from cbir_nav.recognition.shapes.model import KIND, UNKNOWN, VERSION, ShapeModel
from cbir_nav.recognition.shapes.teaching import read_classes, train_shape_model
from cbir_nav.store.arrays import save_arrays

KINDS = ("arrow", "bracket", "star")
SAMPLE = Path(__file__).parent / "data" / "version1.shapes"


def taught(*kinds):
    return train_shape_model((kind, draw(kind, seed)) for kind in kinds for seed in range(3))


@pytest.fixture(scope="module")
def model():
    return taught(*KINDS)


@pytest.fixture
def folder(tmp_path):
    for kind in KINDS:
        (tmp_path / "taught" / kind).mkdir(parents=True)
        for seed in range(2):
            cv2.imwrite(str(tmp_path / "taught" / kind / f"{seed}.png"), picture(kind, seed))
    return tmp_path / "taught"


@given(st.sampled_from(KINDS), st.integers(10, 99), st.integers(32, 600), st.floats(0, 360))
def test_a_new_figure_is_named_at_any_rotation_and_size(model, kind, seed, side, angle_deg):
    assert model.name(draw(kind, seed, side=side, angle_deg=angle_deg) > 127).label == kind


@pytest.mark.parametrize("kinds", [KINDS[:1], KINDS[:2], KINDS])
def test_what_was_not_taught_is_unknown_however_few_the_classes(kinds):
    few = taught(*kinds)
    disc = cv2.circle(np.zeros((99, 99), np.uint8), (49, 49), 40, 255, -1)
    assert few.name(draw("arrow", 9)).label == "arrow"
    for stranger in (disc, draw("burst"), np.ones((4, 90), bool), np.ones((1, 1), bool)):
        naming = few.name(stranger)
        assert naming.label == UNKNOWN
        assert naming.score < 0.5


def test_a_figure_that_fits_two_classes_alike_is_unknown():
    twins = train_shape_model((name, draw("star", seed)) for name in "ab" for seed in range(2))
    assert twins.name(draw("star")).score < 0.93


@pytest.mark.parametrize("size", [(640, 480), (2560, 1920)])
def test_shapes_are_cut_out_by_colour(model, size):
    ground = np.random.default_rng(0).normal(120, 6, (480, 640, 3)).astype(np.uint8)
    for kind, left, colour in (
        ("arrow", 30, (30, 30, 210)),
        ("star", 180, (250, 250, 250)),
        ("burst", 330, (200, 60, 20)),
        ("bracket", 480, (20, 20, 20)),
    ):
        ground[100:220, left : left + 120][draw(kind, 1, angle_deg=left) > 127] = colour
    scale = size[0] / 640
    found = {item.label: item.box for item in find_shapes(model, cv2.resize(ground, size))}
    assert sorted(found) == list(KINDS)
    x, y, width, height = cv2.boundingRect(draw("arrow", 1, angle_deg=30))
    expected = scale * np.add([30 + x, 100 + y] * 2, [0, 0, width, height])
    assert found["arrow"] == pytest.approx(expected, abs=3 * scale)


def test_shapes_are_cut_out_by_segmentation_but_not_if_the_frame_cuts_them(model):
    grey, labels = np.full((480, 640, 3), 120, np.uint8), np.zeros((240, 320), np.uint8)
    labels[50:170, 50:170] = 6 * (draw("star", 1) > 127)
    labels[:100, 200:] = 6 * (draw("star", 1) > 127)[20:]
    assert find_shapes(model, grey) == []
    assert [item.label for item in find_shapes(model, grey, labels)] == ["star"]


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (240, 320)])
def test_noise_holds_no_shape(model, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert find_shapes(model, cv2.resize(noise[::8, ::8], shape[::-1])) == []


def test_the_commands_teach_and_name(cli, folder, tmp_path):
    cli("shapes", "train", folder, "--out", tmp_path / "signs")
    (asked := tmp_path / "asked").mkdir()
    cv2.imwrite(str(asked / "1.jpg"), picture("star", 7, side=300, angle_deg=20))
    cv2.imwrite(str(asked / "2.png"), draw("burst"))
    cv2.imwrite(str(asked / "3.png"), np.zeros((40, 40), np.uint8))
    (asked / "4.png").write_text("not a picture")
    video = cv2.VideoWriter(
        str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (120, 120)
    )
    video.write(picture("arrow", 7))
    video.release()
    result = cli("shapes", "classify", tmp_path / "signs", asked, tmp_path / "clip.avi", "--json")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["label"] for record in records] == ["star", UNKNOWN, None, None, "arrow"]
    assert records[0]["image"] == "1.jpg"
    assert "empty" in records[2]["reason"]
    alone = cli("shapes", "classify", tmp_path / "signs", asked / "3.png", fails=True)
    assert "3.png: the silhouette is empty" in alone.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("lone/0.png", picture("burst"), "'lone' has one picture"),
        ("loose.png", picture("burst"), "loose.png has no class"),
        ("star/blank.png", np.zeros((9, 9), np.uint8), "blank.png: the silhouette is empty"),
    ],
    ids=["lone", "loose", "blank"],
)
def test_a_bad_folder_is_refused_by_its_cause(folder, name, image, message):
    (folder / name).parent.mkdir(exist_ok=True)
    cv2.imwrite(str(folder / name), image)
    with pytest.raises(CbirNavError, match=message):
        train_shape_model(read_classes(folder))


def test_a_stored_model_opens():
    assert ShapeModel.load(SAMPLE).name(draw("star", 9, angle_deg=30)).label == "star"


@pytest.mark.parametrize(
    ("kind", "version", "message"),
    [
        ("texture model", 1, "is a texture model, not a shape model"),
        (KIND, VERSION + 1, "newer"),
        (KIND, VERSION, "damaged"),
    ],
)
def test_another_file_is_refused(kind, version, message, tmp_path):
    save_arrays(tmp_path / "model", kind, version, {})
    with pytest.raises(CbirNavError, match=message):
        ShapeModel.load(tmp_path / "model")


@given(st.integers(-900, -1) | st.integers(0, 50_000), st.integers(0, 8))
def test_a_damaged_model_is_refused_or_unharmed(tmp_path_factory, position, bit):
    content, path = bytearray(SAMPLE.read_bytes()), tmp_path_factory.getbasetemp() / "damaged"
    content[position] ^= (1 << bit) % 256
    path.write_bytes(content[:position] if bit == 8 else content)
    try:
        opened = ShapeModel.load(path)
    except CbirNavError:
        return
    assert opened.name(draw("star")) == ShapeModel.load(SAMPLE).name(draw("star"))


def test_mpeg7_shapes_that_were_held_out_are_named(data):
    classes = [sorted(folder.iterdir()) for folder in sorted((data / "mpeg7").iterdir())[::7]]
    named = [[(path.parent.name, read_mask(path)) for path in paths[:10]] for paths in classes]
    model = train_shape_model(pair for pairs in named for pair in pairs[::2])
    held_out = [pair for pairs in named for pair in pairs[1::2]]
    assert np.mean([model.name(turned(mask, 50)).label == name for name, mask in held_out]) >= 0.9
