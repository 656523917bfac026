"""From nothing to a keypoint descriptor that runs."""

import cv2
import numpy as np
import pytest

from cbir_nav.features import rings
from cbir_nav.features.keypoints import Detection
from cbir_nav.features.matching import match
from cbir_nav.training.rings.__main__ import main


def test_training_gives_a_descriptor_that_matches_a_squeezed_picture(second_frames, tmp_path):
    pytest.importorskip("torch", reason="training needs the train extra")
    main(tmp_path / "new.npz", scenes=12, steps=30)
    grey, described = second_frames[0].grey, []
    for image in grey, cv2.resize(grey, None, fx=0.8, fy=1, interpolation=cv2.INTER_AREA):
        found = Detection(image)
        pixels, scales = found.pixels[:400], found.scales[:400]
        values = rings.samples(cv2.integral(image), pixels, scales)
        described.append((pixels, rings.encode(values, tmp_path / "new.npz")))
    (before, first), (after, second) = described
    pairs = match(first, second)
    misses = np.linalg.norm(before[pairs.query] * (0.8, 1) - after[pairs.train], axis=1)
    assert (misses < 2).sum() > max(120, 0.8 * len(misses))
