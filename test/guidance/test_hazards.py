from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.support.walker import Walker, edge, ground, thing, view
from cbir_nav.guidance.notice import Urgency
from cbir_nav.scenes.scene import CostGrid
from cbir_nav.store.surroundings import Landmark

PHARMACY = Landmark("Pharmacy", "entrance", np.array([10.0, -6, 1]))


def across(kind, x):
    return ground(edge(kind, (x, -2), (x, 2)))


def test_a_person_is_named_once_with_clock_range_and_motion():
    person = thing(2.9, 1.4, velocity=(-1.0, -0.5), collision_s=2.5)
    assert Walker().wait(30, objects=[person]) == ["Person, 11 o'clock, 3 metres, approaching"]


@pytest.mark.parametrize(
    ("units", "words"), [("metres", "2 metres"), ("feet", "7 feet"), ("steps", "3 steps")]
)
def test_units(units, words):
    assert Walker(units=units).wait(5, across("kerb", 2.1)) == [f"Kerb ahead, {words}"]


@pytest.mark.parametrize(
    ("kind", "words"),
    [("stairs_down", "Stairs down"), ("stairs_up", "Stairs up"), ("head_height", "Head height")],
)
def test_a_hazard_is_spoken_at_once_even_when_muted(kind, words):
    walker = Walker()
    walker.guide.mute(True, walker.now)
    assert walker.wait(0.1) == ["Muted, except for warnings"]
    assert walker.wait(0.1, across(kind, 3))[0].startswith(words)


@pytest.mark.parametrize(
    ("kind", "range_tone", "twice"),
    [("kerb", True, False), ("kerb", False, True), ("drop", True, True)],
)
def test_only_a_fall_is_named_again_while_the_tone_repeats(kind, range_tone, twice):
    walker, heard = Walker(range_tone=range_tone), []
    for x in [*np.arange(8, 0.8, -0.1), *[20] * 40, 3]:
        heard += walker.wait(0.1, across(kind, x))
    ranges = ["4 metres", *["1 metre"] * twice, "3 metres"]
    assert heard == [f"{kind.title()} ahead, {words}" for words in ranges]


def test_a_kerb_alongside_is_no_hazard_and_hides_no_pole():
    kerb = edge("kerb", (1, 0.6), (8, 0.6))
    assert Walker().wait(5, ground(kerb)) == []
    assert Walker().wait(5, ground(kerb, poles=[(3, 0.2)])) == ["Obstacle ahead, 3 metres"]


@pytest.mark.parametrize(("y", "side"), [(0.3, "left"), (-0.3, "right")])
def test_a_kerb_along_the_way_is_beside_and_one_that_slants_across_is_ahead(y, side):
    assert Walker().wait(5, ground(edge("kerb", (2, y), (8, -y)))) == [f"Kerb on your {side}"]
    slanting = edge("kerb", (2, 3 * y), (5, -3 * y))
    assert Walker().wait(5, ground(slanting)) == ["Kerb ahead, 3 metres"]


@pytest.mark.parametrize(
    ("kerb", "heard"),
    [
        (edge("kerb", (1, 0.2), (8, 0.2)), ["Obstacle ahead, 3 metres"]),
        (edge("kerb", (2.6, -2), (2.6, 2)), ["Obstacle ahead, 3 metres"]),
        (edge("kerb", (1.6, -2), (1.6, 2)), ["Kerb ahead, 2 metres", "Obstacle ahead, 3 metres"]),
    ],
)
def test_what_stands_in_the_way_outranks_a_kerb_unless_that_is_well_before_it(kerb, heard):
    scene = ground(kerb, poles=[(3, 0)])
    assert Walker().wait(5, replace(scene, upright=scene.scan.points)) == heard


def test_a_named_object_is_not_also_an_obstacle():
    heard = Walker().wait(9, ground(poles=[(3, 0)]), [thing(3.2, label="bench")])
    assert heard == ["Bench, 12 o'clock, 3 metres"]


def test_a_hazard_cuts_a_sight_short_which_is_then_said_afresh():
    walker = Walker()
    assert walker.wait(0.2, views=[view(PHARMACY, 10, -6)]) == [
        "Pharmacy entrance, 1 o'clock, 12 metres"
    ]
    assert walker.wait(5, across("drop", 2), views=[view(PHARMACY, 8, -6)]) == [
        "Drop ahead, 2 metres",
        "Pharmacy entrance, 1 o'clock, 10 metres",
    ]
    assert walker.log[-2][0] - walker.log[-3][0] == pytest.approx(0.2)


def test_what_has_gone_while_it_waited_is_not_said():
    walker = Walker()
    walker.wait(0.5, across("kerb", 3), [thing(6, 3)])
    assert walker.wait(5, across("kerb", 3)) == []


def test_the_nearer_of_two_hazards_is_first_and_is_heard_out():
    walker = Walker()
    assert walker.wait(1, across("kerb", 3.5), [thing(2.2)]) == ["Person, 12 o'clock, 2 metres"]
    assert walker.wait(5, across("kerb", 3), [thing(2.2)]) == ["Kerb ahead, 3 metres"]


def test_a_run_of_hazards_does_not_cut_every_one_short():
    walker = Walker()
    cars = [thing(4.2 - n / 5, label="car", number=n, velocity=(0, 2)) for n in range(7)]
    heard = [text for car in cars for text in walker.wait(0.1, objects=[car])]
    assert heard == ["Car, 12 o'clock, 4 metres"]


def test_only_a_vehicle_is_a_hazard_from_far_away():
    fast = {"velocity": (-5.0, 0.0), "collision_s": 2.5}
    assert Walker().wait(1, objects=[thing(14.2, **fast)]) == []
    assert Walker().wait(1, objects=[thing(14.2, label="bicycle", **fast)]) == [
        "Bicycle, 12 o'clock, 14 metres, approaching"
    ]


def test_a_fast_car_goes_before_a_nearer_kerb():
    walker, car = Walker(), thing(9, 5, "car", velocity=(-9, -5), collision_s=1.0)
    walker.wait(0.2, across("kerb", 3.5))
    assert walker.wait(0.1, across("kerb", 3.4), [car])[0].startswith("Car, 11 o'clock, 10 metres")


def test_someone_who_is_given_a_new_number_is_not_named_again():
    walker = Walker()
    assert len(walker.wait(2, objects=[thing(3.2)])) == 1
    assert walker.wait(9, objects=[thing(3.2, number=2)]) == []


def test_someone_in_the_doorway_and_the_crossing_button():
    blocked = view(PHARMACY, 10, -6, blocked_by=(1,))
    assert Walker().wait(9, objects=[thing(9.5, -5.5)], views=[blocked]) == [
        "Pharmacy entrance, 1 o'clock, 12 metres, someone is in the doorway"
    ]
    button = Landmark("Main St button", "crossing_button", np.zeros(3))
    assert Walker().wait(9, views=[view(button, 1, -1.5)]) == ["Crossing button on your right"]


def test_the_destination_s_doorway_is_spoken_of_even_when_brief():
    walker, blocked = Walker([PHARMACY], verbosity="brief"), view(PHARMACY, 10, -6, (1,))
    assert walker.wait(5, objects=[thing(9.5, -5.5)], views=[blocked]) == []
    walker.guide.take_me_to("pharmacy", walker.now)
    heard = walker.wait(9, objects=[thing(9.5, -5.5)], views=[blocked])
    assert heard[1:] == ["Pharmacy entrance, 1 o'clock, 12 metres, someone is in the doorway"]


def test_a_landmark_from_outside_gets_no_bearing_from_nearby():
    shop = Landmark("Bakery", "other", np.zeros(3), sigma_m=4.0, aligned=False)
    assert Walker().wait(5, views=[view(shop, 6, 3)]) == ["Bakery, about 7 metres"]


@pytest.mark.parametrize(("verbosity", "count"), [("brief", 0), ("normal", 0), ("full", 2)])
def test_verbosity(verbosity, count):
    sights = [thing(6, 3), thing(6, -3, "bench", 2)]
    assert len(Walker(verbosity=verbosity).wait(9, objects=sights)) == count


def test_bearings_are_from_the_way_of_travel_while_the_head_is_turned():
    # The head looks 60 degrees to the left, straight at someone.
    for head_mounted, hour in [(True, 10), (False, 12)]:
        walker = Walker([], head_mounted=head_mounted, verbosity="full")
        unseen = walker.walk_to(8, 0, look_deg=60)
        assert unseen == ["Cannot see the way ahead"] * head_mounted
        heard = walker.walk_to(8.3, 0, look_deg=60, objects=[thing(6.2)])
        assert heard == [f"Person, {hour} o'clock, 6 metres"]


def test_walking_in_the_road_is_announced_with_the_sidewalk_s_side():
    costs = np.full((80, 80), 100, np.int8)
    costs[:25] = 0
    assert Walker().wait(5, ground(costs=CostGrid(0.1, (0, -4), costs))) == [
        "Off the sidewalk. It is on your right"
    ]
    assert Walker().wait(5, ground(costs=CostGrid(0.1, (0, -1), costs))) == []


@given(st.lists(st.lists(st.tuples(st.floats(0.5, 9), st.floats(-4, 4)), max_size=4), max_size=12))
def test_in_any_crowd_only_hazards_come_faster_than_one_in_two_seconds(crowds):
    walker = Walker()
    for crowd in crowds:
        walker.wait(0.7, objects=[thing(x, y, number=n) for n, (x, y) in enumerate(crowd)])
    for (before, _), (after, utterance) in zip(walker.log, walker.log[1:], strict=False):
        assert utterance.urgency == Urgency.HAZARD or after - before > 1.999
