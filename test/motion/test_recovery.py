"""The motion that keypoints alone give, against the rendered street's truth."""

import math

import numpy as np
import pytest

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.recovery import relative_view
from cbir_nav.motion.rectified import rectify
from cbir_nav.simulation.street import Street, film, make_walk

CAMERA, NO_MOVERS = Camera.pinhole(400, 300, 380.0), np.zeros((8, 8), bool)


@pytest.mark.parametrize("seed", [1, 4, 7, 11])
def test_a_view_of_nothing_but_ground_is_not_taken_for_a_dive(seed):
    steps = make_walk(2, 6, step_m=0.25, pitch_deg=40, seed=seed)
    frames = [rectify(f.grey, CAMERA, f.mount) for f in film(Street(seed), steps, CAMERA)]
    errors_deg = []
    for k in range(1, len(steps)):
        if view := relative_view(frames[k], frames[k - 1], NO_MOVERS):
            true = steps[k - 1].street_from_camera.inverse() @ steps[k].street_from_camera
            errors_deg.append(math.degrees((true.inverse() @ Pose(view.rotation)).angle))
    assert len(errors_deg) >= 14
    assert max(errors_deg) < 2
