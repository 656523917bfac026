"""Poses by the dense descriptor, where keypoints fail."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from placing import error_m

from benchmarks.staying_found import CAMPUS, campus_map, campus_row
from cbir_nav.localization import localizer as stage
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.simulation.street import Street, film, make_walk


def at_night(frame):
    """The sky is black, what was dark is lit, and the sensor is noisy."""
    curve = np.interp(np.arange(256), (0, 60, 110, 170, 200, 255), (90, 60, 25, 60, 5, 5))
    grey = cv2.GaussianBlur(cv2.LUT(frame.grey, curve), (0, 0), 1)
    grain = np.random.default_rng(0).normal(0, 3, grey.shape)
    return replace(frame, image=(grey + grain).clip(0, 255).astype(np.uint8))


def test_a_sequence_stays_found_when_the_light_turns(
    street_map, second_frames, second_steps, monkeypatch
):
    def statuses():
        with Localizer(street_map) as localizer:
            results = [
                localizer.follow(f) for f in [*second_frames[:2], *map(at_night, second_frames[2:])]
            ]
        for fix, step in zip(results, second_steps, strict=True):
            assert not isinstance(fix, Fix) or error_m(fix, step) < min(0.3, 4 * fix.sigma_m + 0.02)
        return [result.status in ("fix", "tracked") for result in results[2:]]

    assert np.mean(statuses()) > 0.8
    monkeypatch.setattr(stage.DenseSearch, "search", lambda *_: None)
    assert not any(statuses())


@pytest.mark.parametrize("seed", [11, 15])
def test_a_street_from_the_same_parts_gets_no_pose_by_day_or_night(street_map, seed):
    frames = list(film(Street(seed), make_walk(0, 9, step_m=3)))
    with Localizer(street_map) as localizer:
        results = [localizer.locate(frame) for frame in (*frames, *map(at_night, frames))]
    assert not any(isinstance(result, Fix) for result in results)


def test_a_real_night_walk_in_a_map_made_by_day(data, tmp_path):
    pytest.importorskip("pycolmap")
    placed, _, far, _ = campus_row(
        campus_map(tmp_path / "day.map"), [CAMPUS / "night_right"], sequence=True
    )
    assert int(placed.split()[0]) >= 60
    assert far == 0
