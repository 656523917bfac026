from concurrent.futures import Future

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.support.walker import Walker, edge, ground
from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.controls import Controls
from cbir_nav.guidance.trail import Trail
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.surroundings import Landmark

SPOTS = {"Bank": (30, 0), "Zoo": (0, -10), "Kiosk": (0, 20), "Pier": (-90, 0)}
PLACES = [Landmark(name, "other", np.array([*at, 1.0])) for name, at in SPOTS.items()]


class Wearer(Walker):
    def __init__(self, landmarks=PLACES, paths=()):
        super().__init__(landmarks, paths)
        self.errands = []
        self.controls = Controls(self.guide, self._errand, self._errand)

    def _errand(self):
        self.errands.append(Future())
        return self.errands[-1]

    def ask(self, *requests):
        return [self.controls.requests[name](self.now) for name in requests][-1]

    def collected(self, **world):
        self.controls.collect(self.now)
        return self.wait(3, **world)


def test_places_are_listed_nearest_first_and_one_is_chosen_by_stepping():
    wearer = Wearer()
    wearer.ask("list_places")
    assert wearer.wait(0.1) == [
        "Nearest first. Zoo, 3 o'clock, 10 metres. Kiosk, 9 o'clock, 20 metres. "
        "Bank, 12 o'clock, 30 metres"
    ]
    for request, name in ("next", "Kiosk"), ("next", "Bank"), ("previous", "Kiosk"):
        wearer.ask(request)
        assert [text.split(",")[0] for text in wearer.wait(0.1)] == [name]
    setting_out = wearer.ask("go")
    assert "Kiosk" in setting_out
    assert (wearer.wait(0.1), wearer.wait(9)) == ([setting_out], [])
    assert wearer.advices[-1].cue == pytest.approx([0, 1])
    assert wearer.ask("stop") == "Route cancelled"
    wearer.wait(1)
    assert wearer.advices[-1].cue is None


def test_an_old_or_empty_list_leads_nowhere():
    wearer = Wearer()
    wearer.ask("list_places")
    wearer.wait(31, dead=["pose"])
    assert wearer.ask("go") == "List the places first"
    assert wearer.ask("list_places") == "Position not known. Bank. Kiosk. Pier"
    wearer = Wearer(None)
    assert wearer.ask("list_places") == "No named places"
    assert wearer.ask("go") == "List the places first"


def test_three_buttons_reach_every_request():
    wearer = Wearer()
    assert wearer.ask("select") == wearer.ask("what_is_ahead")
    assert wearer.ask("previous") == "Less talk"
    assert wearer.ask("select") == "Brief"
    assert wearer.ask(*["next"] * 5) == "Places"
    assert "Pier" in wearer.ask("select", "previous", "select")
    assert len({wearer.ask("next") for _ in range(20)}) == 10


def test_more_and_less_talk_stop_at_the_ends():
    wearer = Wearer()
    assert wearer.ask("more_talk", "more_talk") == "Full detail"
    assert wearer.ask("less_talk") == "Normal detail"
    assert wearer.ask("less_talk", "less_talk") == "Brief"


def test_a_place_is_said_to_be_saved_only_once_it_is():
    wearer = Wearer()
    wearer.ask("add_place", "add_place")
    assert (len(wearer.errands), wearer.collected()) == (1, ["Saving"])
    wearer.errands[0].set_result("Place 1")
    assert wearer.collected() == ["Saved as Place 1"]
    wearer.ask("add_place")
    wearer.errands[1].set_exception(CbirNavError("the disk is full"))
    assert wearer.collected(dead=["pose"])[0] == "Could not save the place"
    assert wearer.ask("add_place") == "Cannot save a place: position not known"


@pytest.mark.parametrize("heard_s", [0, 0.2])
def test_no_other_answer_swallows_a_failure_to_save(heard_s):
    wearer = Wearer()
    wearer.ask("add_place")
    wearer.wait(3)
    wearer.errands[0].set_exception(CbirNavError("the disk is full"))
    wearer.controls.collect(wearer.now)
    wearer.wait(heard_s)
    answer = wearer.ask("list_places")
    assert wearer.wait(40) == [answer, "Could not save the place"]


def test_a_reading_that_never_ends_is_given_up():
    wearer = Wearer()
    wearer.ask("read_that")
    assert wearer.wait(11) == ["Reading"]
    assert wearer.collected() == ["Cannot read now"]
    assert wearer.errands[0].cancelled()


def test_the_way_back_is_the_way_that_was_walked_less_its_dead_ends():
    short_cut = WalkPath("lane", np.array([(0, 0, 1.5), (12, 12, 1.5)]), True)
    wearer = Wearer(paths=[short_cut])
    for corner in (18, 0), (12, 0), (12, 12), (12, 11):
        wearer.walk_to(*corner)
    assert wearer.ask("take_me_back").startswith("To Start, 25 metres")
    wearer.guide.use_area(Area(PLACES[:1], [short_cut]))  # As when a place has been saved.
    heard = wearer.walk_to(12, 0) + wearer.walk_to(0, 0)
    assert "Turn right now" in heard
    assert heard[-1].startswith("Arrived. Start")


@pytest.mark.parametrize(("mapped", "words"), [(True, "To Start, 20"), (False, "No walked")])
def test_only_a_path_of_the_map_bridges_a_stretch_with_no_pose(mapped, words):
    wearer = Wearer(paths=[WalkPath("lane", np.array([(4, 0, 1.5), (16, 0, 1.5)]), True)] * mapped)
    wearer.walk_to(5, 0)
    wearer.walk_to(15, 0, dead=["pose"])
    wearer.walk_to(20, 0)
    assert wearer.ask("take_me_back").startswith(words)


def test_there_is_no_way_back_without_poses_or_in_a_map_that_was_placed_anew():
    assert Wearer(None).ask("take_me_back") == "The way back is not known"
    wearer = Wearer()
    wearer.walk_to(8, 0)
    wearer.ask("take_me_back")
    wearer.guide.use_area(Area(PLACES, frame_id="rebuilt"))
    assert wearer.wait(3) == ["The way back is not known"]
    assert wearer.advices[-1].cue is None


@given(st.lists(st.floats(-np.pi, np.pi), min_size=1, max_size=200))
def test_a_trail_joins_the_start_to_the_wearer_and_never_passes_a_spot_twice(headings):
    steps = 0.3 * np.column_stack([np.cos(headings), np.sin(headings), np.zeros(len(headings))])
    trail, positions = Trail(), np.cumsum(steps, axis=0)
    for position in positions:
        trail.add(position)
    (path,) = trail.paths()
    assert (path.points[0] == positions[0]).all()
    assert np.linalg.norm(path.points[-1] - positions[-1]) < 0.5
    gaps = np.linalg.norm(path.points[:, None] - path.points, axis=2)
    assert (gaps + np.eye(len(gaps)) >= 0.5).all()


def test_a_key_is_answered_as_soon_as_a_warning_has_ended():
    wearer, drop = Wearer(), ground(edge("drop", (3, -1), (3, 1)))
    assert wearer.wait(0.1, drop) == ["Drop ahead, 3 metres"]
    wearer.ask("less_talk")
    assert wearer.wait(1.5, drop) == ["Brief"]


def test_setting_out_is_confirmed_though_a_warning_comes_first():
    wearer, drop = Wearer(), ground(edge("drop", (3, -1), (3, 1)))
    wearer.ask("list_places")
    wearer.wait(0.1)
    setting_out = wearer.ask("go")
    assert wearer.wait(1.6, drop) == ["Drop ahead, 3 metres", setting_out]
