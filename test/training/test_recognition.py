import cv2
import numpy as np
import pytest
from recognition.painted import STOP, WALK, pasted

from cbir_nav.recognition import signs
from cbir_nav.simulation.street import CAMERA, camera_pose
from cbir_nav.training.recognition.examples import cut_out, views
from cbir_nav.training.recognition.photographs import for_training


def test_a_view_comes_with_the_true_place_of_its_thing():
    image = np.zeros((300, 300, 3), np.uint8)
    image[100:200, 125:175] = 255
    example = cut_out(image, "signal_stop", np.array([125.0, 100, 175, 200]))
    crops, boxes = views(np.random.default_rng(0), [example] * 20, 48, 30, 0.15)
    for crop, (x, y, _, log_height) in zip(crops, boxes, strict=True):
        rows, columns = np.nonzero(crop[..., 1] > (int(crop.max()) + int(crop.min())) / 2)
        assert (columns.mean(), rows.mean()) == pytest.approx((23.5 + 30 * x, 23.5 + 30 * y), abs=1)
        assert rows.std() * 12**0.5 == pytest.approx(30 * np.exp(log_height), rel=0.1)


def test_training_leaves_out_the_test_pictures_and_writes_models_that_run(
    tmp_path, street, monkeypatch
):
    pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.recognition import fit

    scenery = street.render(CAMERA, camera_pose(2)).image
    (tmp_path / "images").mkdir()
    rows = ["image,label,x1,y1,x2,y2"]
    for number, (label, thing) in enumerate([("signal_walk", WALK), ("traffic_light", STOP)] * 2):
        image, box = pasted(scenery[:240, 320:], thing, (100, 100))
        cv2.imwrite(str(tmp_path / "images" / f"{number}.png"), image)
        rows.append(",".join(map(str, [f"{number}.png", label, *box])))
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    photographs = for_training(tmp_path)
    assert [photograph.path.stem for photograph in photographs] == ["1", "2", "3"]
    monkeypatch.setattr(fit, "_DRAWN", dict.fromkeys(signs.CLASSES, 20))
    trainer = fit.Trainer(photographs, [])
    trainer.fit_spotter(4, tmp_path)
    trainer.fit_reader(4, tmp_path)
    assert signs.SignReader(tmp_path).candidates(scenery).shape[1] == 4
