import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.geometry.ground import Mount
from cbir_nav.networks.boxes import clipped
from cbir_nav.recognition.labels import LABELS
from cbir_nav.recognition.ranging import box_angles, place_boxes, places_of
from cbir_nav.simulation.street import CAMERA

MOUNT = Mount(1.5)


def placed(label, low, high, mount=MOUNT):
    """From the box round a block between two corners in the ground frame."""
    corners = np.stack(np.meshgrid(*zip(low, high, strict=True)), -1).reshape(-1, 3)
    pixels = mount.pixels(CAMERA, corners) + 0.5
    box = clipped(np.concatenate([pixels.min(0), pixels.max(0)]), CAMERA.size)
    return place_boxes([label], box[None], CAMERA, mount)[0]


def person(x, y=0.0, base_m=0.0, height_m=1.7, mount=MOUNT):
    return placed("person", (x, y - 0.27, base_m), (x, y + 0.27, base_m + height_m), mount)


@given(st.floats(5, 30), st.floats(-0.4, 0.4), st.floats(0.4, 1.7), st.floats(-3, 8))
def test_an_adult_is_placed_from_any_mount(x, slope, height_m, pitch_deg):
    place = person(x, slope * x, mount=Mount(height_m, pitch_deg))
    assert place.range_m == pytest.approx(math.hypot(x, slope * x), rel=0.04)
    assert place.bearing_deg == pytest.approx(math.degrees(math.atan(slope)), abs=0.5)
    assert place.position[2] == 0


@pytest.mark.parametrize("grade", [-0.08, 0.08])
def test_a_hill_puts_nobody_much_further_than_they_are(grade):
    """By the foot point alone these would be 8 m and 75 m."""
    assert 9 < person(15, base_m=15 * grade).range_m < 16.5


def test_a_child_is_not_taken_for_a_distant_adult():
    assert person(5, height_m=1.0).range_m == pytest.approx(5, rel=0.12)


@pytest.mark.parametrize("x", [1.0, 1.5, 2.5])
def test_someone_whose_feet_are_out_of_view_is_near(x):
    place = person(x)
    assert 0.6 * x < place.range_m < 1.3 * x
    assert abs(place.range_m - x) < 2 * place.range_sigma_m


def test_a_child_who_was_seen_whole_is_ranged_by_their_own_size_up_close():
    measured = None
    for x in 5, 4, 3, 2, 1.2:
        corners = MOUNT.pixels(CAMERA, np.array([(x, 0.16, 1.1), (x, -0.16, 0)])) + 0.5
        (box,) = box_angles(["person"], clipped(corners.reshape(1, 4), CAMERA.size), CAMERA, MOUNT)
        box.measured = measured
        (place,), measured = places_of([box]), box.measured
    assert place.range_m == pytest.approx(1.2, rel=0.15)


def test_a_car_is_ranged_to_its_nearest_corner_and_when_alongside():
    ahead = placed("car", (10.6, 2, 0), (14.3, 3.75, 1.53))  # Tyres and roof, behind a bumper.
    assert ahead.range_m == pytest.approx(math.hypot(10, 2), rel=0.05)
    assert placed("car", (0.5, 1, 0), (4.8, 2.75, 1.53)).range_m < 1.6


def test_what_is_overhead_is_not_put_on_the_ground():
    assert placed("stop_sign", (8, 1, 2.2), (8, 1.75, 2.95)).position[2] == pytest.approx(2.2, 0.05)
    assert placed("bird", (6, 0, 3), (6, 0.3, 3.2)).position[2] > 2.5


@given(
    st.sampled_from(LABELS), st.lists(st.floats(0, 1), min_size=4, max_size=4), st.floats(-80, 80)
)
def test_any_box_gives_finite_numbers_or_no_place(label, shares, pitch_deg):
    box = np.sort(np.reshape(shares, (2, 2)) * CAMERA.size, axis=0).reshape(1, 4)
    (place,) = place_boxes([label], box, CAMERA, Mount(1.2, pitch_deg))
    assert place is None or (np.isfinite(place.position).all() and place.range_m > 0)


def test_without_a_lens_or_a_height_nothing_is_guessed():
    box = np.array([[300.0, 200, 340, 330]])
    assert place_boxes(["person"], box, None, MOUNT) == [None]
    assert place_boxes(["person"], box, CAMERA, None) == [None]
