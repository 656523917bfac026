from dataclasses import replace

import cv2
import numpy as np
import pytest
from segmentation.scenery import CAMERA, MOUNT, Painted, still_frame

from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.scenes.classes import CLASSES
from cbir_nav.segmentation.model import open_model
from cbir_nav.segmentation.points import PointFolder
from cbir_nav.segmentation.second_opinion import KINDS, AdvisedModel, Adviser
from cbir_nav.segmentation.settings import ModelSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Street, camera_pose
from cbir_nav.sources.frame import Frame

SIDEWALK, ROAD, POLE = (CLASSES.index(name) for name in ("sidewalk", "road", "pole"))


class Advises:
    """Road on the left of the picture, up to a column of its 18, and sidewalk from there."""

    def __init__(self, column):
        self.asked, self._opinion = 0, np.zeros((13, 18, len(KINDS)), np.float32)
        self._opinion[:, :column, 1] = self._opinion[:, column:, 0] = 1

    def opinion(self, _bgr):
        self.asked += 1
        return self._opinion


class Unsure(Painted):
    def probabilities(self, _bgr):
        found = np.zeros((90, 120, len(CLASSES)), np.float32)
        found[..., [SIDEWALK, ROAD]] = 0.45, 0.55
        return found


def test_it_renames_a_region_but_moves_no_border_and_clears_no_pole():
    found = np.zeros((90, 120, len(CLASSES)), np.float32)
    found[:, :62, ROAD] = 1
    found[:, 62:, [SIDEWALK, CLASSES.index("terrain")]] = 0.2, 0.8
    found[:, 100] = np.eye(len(CLASSES))[POLE]
    weighed = AdvisedModel(Painted(), None).weighed(found, Advises(9).opinion(None))
    assert (
        weighed.argmax(2)[45].tolist() == [ROAD] * 62 + [SIDEWALK] * 38 + [POLE] + [SIDEWALK] * 19
    )
    assert weighed.sum(2) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("name", "share"), [("stairs", 0.6), ("pole", 0.4)])
def test_it_makes_no_ground_of_what_is_likeliest_in_the_way(name, share):
    found = np.zeros((30, 40, len(CLASSES)), np.float32)
    found[..., [SIDEWALK, ROAD, CLASSES.index(name)]] = 0.2, 0.2, share
    weighed = AdvisedModel(Painted(), None).weighed(found, Advises(0).opinion(None))
    assert set(weighed.argmax(2).flat) == {CLASSES.index(name)}


def test_with_no_opinion_the_network_stands():
    found = np.random.default_rng(0).dirichlet(np.ones(len(CLASSES)), (30, 40)).astype(np.float32)
    nothing = np.zeros((13, 18, len(KINDS)), np.float32)
    assert AdvisedModel(Painted(), None).weighed(found, nothing) == pytest.approx(found, abs=1e-4)


def test_a_network_that_is_sure_is_not_advised():
    adviser = Advises(18)
    scene = SceneSegmenter(model=AdvisedModel(Painted(), adviser)).segment(still_frame())
    assert (adviser.asked, set(scene.labels.flat)) == (0, {SIDEWALK})


def test_an_opinion_turns_with_the_ground_and_is_asked_for_again_in_time():
    adviser, street = Advises(9), Street()
    segmenter, edges = SceneSegmenter(model=AdvisedModel(Unsure(), adviser)), []
    for step in range(9):
        image = street.render(CAMERA, camera_pose(4, 0, MOUNT.height_m, 2 * step, MOUNT.pitch_deg))
        scene = segmenter.segment(Frame(image.image, CAMERA, step / 10, mount=MOUNT))
        edges.append((scene.labels[150] == SIDEWALK).argmax())
    assert edges[5] - edges[0] == pytest.approx(CAMERA.fx * np.radians(10), abs=12)
    assert (adviser.asked, edges[8]) == (2, pytest.approx(edges[0], abs=12))


def test_a_head_is_fitted_to_points(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.segmentation import ground_head, teacher

    monkeypatch.setattr(teacher, "_STEPS", 60)
    cv2.imwrite(str(tmp_path / "a.png"), still_frame().image)
    (tmp_path / "points.csv").write_text("image,x,y,label\na,200,250,planted\na,380,30,obstacle\n")
    ground_head.fit_ground_head([tmp_path], tmp_path / "head.npz")
    opinion = Adviser(tmp_path / "head.npz").opinion(still_frame().image)
    assert opinion[10, 9, KINDS.index("terrain")] > 0.5 > opinion[1, 17].sum()


def test_it_mends_real_pictures_taken_on_foot(data):
    folder, settings = PointFolder(data / "on-foot"), ModelSettings()
    advised, alone = (
        score(open_model(replace(settings, second_opinion=asked)), folder)
        for asked in (True, False)
    )
    assert (
        advised.share(["sidewalk"], ["sidewalk"]) > alone.share(["sidewalk"], ["sidewalk"]) + 0.05
    )
    assert advised.share(["road", "terrain"], ["sidewalk"]) < 0.05
