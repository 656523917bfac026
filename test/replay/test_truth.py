import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.replay.truth import Errors, Truth
from cbir_nav.simulation.recording import save_truth
from cbir_nav.simulation.street import STREET_FRAME, make_walk

ALONG = np.linspace(0, 30, 100)
TRUTH = np.column_stack([ALONG, np.sin(ALONG / 5)])


@given(st.floats(-3, 3), st.floats(0.8, 1.2), st.floats(-20, 20))
def test_a_maps_own_error_is_fitted_away_and_wrong_poses_are_not(angle, scale, shift):
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    track = TRUTH @ [[cos, sin], [-sin, cos]] + shift
    track[90:] += (0, 3)
    track[:5] = np.nan
    fitted = Errors.between(track, TRUTH).fitted
    assert np.isnan(fitted[:5]).all()
    assert fitted[5:90].max() < 0.01
    assert fitted[90:] == pytest.approx(3, abs=0.01)


def test_a_stuck_track_does_not_fit():
    assert np.median(Errors.between(np.zeros_like(TRUTH), TRUTH).fitted) > 4


def test_a_few_poses_are_not_fitted():
    errors = Errors.between(np.add(TRUTH[:3], (3, 4)), TRUTH[:3])
    assert errors.on_earth == pytest.approx(5)
    assert np.isnan(errors.fitted).all()


def test_truth_is_interpolated_but_not_across_a_gap_or_past_its_ends(tmp_path):
    steps = make_walk(0, 5, sway=0)
    save_truth(tmp_path / "truth.csv", steps[:5] + steps[20:])
    truth, start = Truth(tmp_path / "truth.csv", by_name=True), steps[0].stamp
    between, named = truth.at("bag-000003", start + 0.25), truth.at(steps[2].name, None)
    assert STREET_FRAME.to_local([between, named])[:, 0] == pytest.approx([0.35, 0.28], abs=1e-3)
    assert truth.at("bag-000010", start + 1) is None
    assert truth.at("bag-000000", start - 1) is None
