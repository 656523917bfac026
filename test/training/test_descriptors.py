"""From pictures to a dense descriptor that runs."""

import cv2
import numpy as np
import pytest

from cbir_nav.networks.descriptors import WIDTH, DenseDescriptor
from cbir_nav.training.descriptors.pairs import CROP, SPOTS, Pairs


@pytest.fixture(scope="module")
def pairs(mapping_walk):
    return Pairs([mapping_walk.pictures], [])


def test_a_pairs_spots_show_the_same_things(pairs, monkeypatch):
    monkeypatch.setattr(
        "cbir_nav.training.descriptors.pairs.in_other_light", lambda grey, *_, **__: grey
    )
    random = np.random.default_rng(0)
    for *crops, spots in (pairs.draw(random) for _ in range(5)):
        assert spots.shape == (2, SPOTS, 2)
        assert crops[0].shape == (*CROP[::-1], 3)
        levels = [
            cv2.blur(crop, (3, 3))[y, x, 0]
            for crop, (x, y) in zip(crops, spots.round().astype(int).swapaxes(1, 2), strict=True)
        ]
        assert np.corrcoef(*levels)[0, 1] > 0.6


def test_training_gives_a_descriptor_that_finds_a_shifted_spot(pairs, second_frames, tmp_path):
    pytest.importorskip("torch", reason="training needs the train extra")
    from cbir_nav.training.descriptors.export import export
    from cbir_nav.training.descriptors.fit import fit

    export(fit(pairs, 15, tmp_path / "checkpoint"), tmp_path / "new.onnx")
    grey = cv2.resize(second_frames[0].grey, (448, 256))
    first, second = map(
        DenseDescriptor(tmp_path / "new.onnx").describe, (grey, np.roll(grey, 32, 1))
    )
    assert np.linalg.norm(first, axis=2) == pytest.approx(1, abs=1e-3)
    found = (first[30, 20:80] @ second.reshape(-1, WIDTH).T).argmax(1)
    assert (found == 30 * 112 + np.arange(28, 88)).mean() > 0.8
