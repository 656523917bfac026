"""From a folder of pictures to a detector that runs."""

import cv2
import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import overlaps
from cbir_nav.networks.detr import Detr
from cbir_nav.networks.movers import LABELS, MoverDetector
from cbir_nav.training.movers.examples import Examples
from cbir_nav.training.movers.labelling import pictures_in, write_set


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """White blocks on grey, which YOLO files call motorbikes. The first picture has neither."""
    folder, random = tmp_path_factory.mktemp("blocks"), np.random.default_rng(0)
    for part in "images", "labels":
        (folder / part).mkdir()
    (folder / "names.yaml").write_text("names: {0: cat, 1: motorbike}")
    for number in range(25):
        image, (x, y) = np.full((240, 320, 3), 70, np.uint8), random.integers(60, 180, 2)
        if number:
            image[y - 40 : y + 40, x - 40 : x + 40] = 255
            (folder / f"labels/{number:02}.txt").write_text(f"1 {x / 320} {y / 240} 0.25 0.3333")
        cv2.imwrite(str(folder / f"images/{number:02}.png"), image)
    write_set(pictures_in(folder / "images", folder / "names.yaml"), folder / "sets/a", Detr(128))
    return Examples(folder / "sets")


def test_a_crops_boxes_stay_on_their_things(examples):
    random, bright = np.random.default_rng(0), []
    for _ in range(30):
        image, classes, corners = examples.crop((288, 256), random)
        for x1, y1, x2, y2 in corners[classes == LABELS.index("motorcycle")].astype(int):
            bright.append(image[(y1 + y2) // 2, (x1 + x2) // 2].sum() > np.median(image.sum(2)))
    assert len(bright) > 15
    assert np.mean(bright) > 0.9


def test_training_gives_a_detector_of_what_it_was_shown(examples, tmp_path):
    pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.movers.export import export
    from cbir_nav.training.movers.fit import fit

    export(fit(examples, 60, tmp_path / "checkpoint"), examples.held_out, tmp_path / "new.onnx")
    (unseen,) = examples.held_out
    found = MoverDetector(tmp_path / "new.onnx").detect(unseen.image, 0.05)
    assert found.labels[0] == "motorcycle"
    assert overlaps(found.corners[:1], unseen.corners)[0, 0] > 0.5


def test_a_folder_with_no_set_is_refused(tmp_path):
    with pytest.raises(CbirNavError, match="no training set"):
        Examples(tmp_path)
