"""Point labels: reading them as people save them, and scoring and training with them."""

import json

import cv2
import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.segmentation.points import PointFolder, open_labelled
from cbir_nav.training.segmentation.examples import Examples

TABLE = """image,x,y,label,split
a.png,10,50,footway,train
a.png,40,10,obstacle,train
b.png,10,50,footway,test
b.png,20,50,planted,test
b.png,30,10,obstacle,test
b.png,40,10,obstacle,test
"""


class CarOverSidewalk:
    classes = ("car", "sidewalk", "terrain")

    def probabilities(self, bgr):
        return np.eye(3, dtype=np.float32)[:2, None]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in "abc":
        grain = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
        grain[30:] = 120
        cv2.imwrite(str(tmp_path / f"images/{name}.png"), grain)
    (tmp_path / "points.csv").write_text(TABLE)
    return tmp_path


def test_only_the_points_that_are_set_aside_are_scored(folder):
    confusion = score(CarOverSidewalk(), open_labelled(folder))
    assert confusion.counts.sum() == 4
    assert confusion.iou("obstacle") == 1
    assert confusion.share(["terrain"], ["sidewalk"]) == 1
    assert score(CarOverSidewalk(), open_labelled(folder, split="Train")).counts.sum() == 2


def test_a_picture_with_a_test_point_is_never_trained_on(folder):
    (folder / "points.csv").write_text(TABLE + "b.png,5,5,road,train\n")
    points = PointFolder(folder, training=True)
    assert (len(points), points.lines) == (1, ("sidewalk", "obstacle"))
    labels = points.read(0)[1]
    assert (labels[50, 11], labels[10, 40], labels[30, 70]) == (0, 1, UNLABELLED)


def test_a_table_reads_as_a_spreadsheet_saves_it(folder):
    text = "Label;File name;X (px);Y (px)\r\nFootway;images\\A.PNG;10,4;50\r\n;a;1;1\r\n"
    (folder / "mine.csv").write_text(text + "gravel;a;80;60\r\n", "utf-8-sig")
    points = open_labelled(folder / "mine.csv")
    assert points.lines == ("sidewalk", "gravel")
    assert sorted(points.points(0)[1].tolist()) == [[10, 50], [79, 59]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "no labelled point"),
        ("d.png,1,1,road", "line 2: 'd.png' is not"),
        ("a.png,90,1,road", "line 2: x 90, y 1 is outside its picture, which is 80x60"),
        ("a.png,,1,road", "both an x and a y"),
        ("a.png,0.2,0.5,road\na.png,0.3,0.9,road", "in pixels"),
    ],
)
def test_a_wrong_table_is_refused(folder, rows, message):
    (folder / "points.csv").write_text(f"image,x,y,label\n{rows}\n")
    with pytest.raises(CbirNavError, match=message):
        list(open_labelled(folder))


def test_an_obstacle_may_be_any_known_class_that_stands(folder):
    points = [open_labelled(folder, training=True)]
    assert Examples(points).classes == ("sidewalk", "obstacle")
    examples = Examples(points, known=("pole", "road", "sidewalk", "car"))
    assert examples.likelihoods.tolist() == [[0, 0, 1, 0], [1, 0, 0, 1]]


def test_the_commands_take_points(cli, folder):
    rows = [f"a,{x},10,obstacle,train\na,{x},50,footway,train\n" for x in range(4, 80, 4)]
    table = TABLE.replace("b.png,20,50,planted,test\n", "") + "".join(rows)
    (folder / "points.csv").write_text(table)
    cli("train", "segmenter", folder, "--out", folder / "site.textures")
    scored = cli("evaluate", folder, "--json", "--model", folder / "site.textures")
    assert json.loads(scored.stdout)["called_sidewalk"] == {"sidewalk": 1, "obstacle": 0}
