import functools
import tracemalloc

import numpy as np
import pytest

from benchmarks.support.walker import Walker, edge, ground, thing, view
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.routes import PathNetwork
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.surroundings import Landmark


def place(name, x, y, **details):
    return Landmark(name, "entrance", np.array([x, y, 1.0]), **details)


def path(*corners, aligned=True, z=1.5):
    return WalkPath("walk", np.array([(x, y, z) for x, y in corners], float), aligned)


CAFE = place("Café Nord", 24, 20)
CORNER = [path((0, 0), (40, 0)), path((20, 0), (20, 30))]


def going(paths, goal=CAFE, at=(0, 0, 0)):
    walker = Walker([goal], paths, at)
    walker.guide.take_me_to(goal.name, walker.now)
    return walker


def test_a_route_turns_at_a_junction_and_arrives():
    walker = going(CORNER)
    heard = walker.walk_to(20, 0) + walker.walk_to(20, 20) + walker.walk_to(22.3, 20)
    heard += walker.wait(9)
    assert heard == [
        "To Café Nord entrance, 45 metres. The path is at 12 o'clock",
        "Turn left in 8 metres",
        "Turn left now",
        "The path ends. Café Nord entrance, 3 o'clock, 4 metres",
        "Arrived. Café Nord entrance, 12 o'clock, 2 metres",
    ]
    assert walker.advices[60].cue == pytest.approx([1, 0], abs=0.01)
    assert walker.advices[-1].cue == pytest.approx([1, 0], abs=0.01)  # On to the door itself.
    walker.walk_to(*walker.guide.area.landmarks[0].position[:2] - (0.7, 0))
    assert walker.advices[-1].cue is None


def test_a_loosely_tied_walk_gives_no_fine_correction():
    walker = going(CORNER)
    situation = walker.guide.situation
    situation.see_pose = functools.partial(situation.see_pose, tie_sigma_m=3.0)
    walker.walk_to(4, 0)
    assert walker.walk_to(10, 1.8) == []
    walker.walk_to(11, 1.8)
    assert walker.advices[-1].cue == pytest.approx([1, 0], abs=0.15)  # Along it, not towards it.


def test_the_pips_tell_of_the_door_and_the_tone_stops_in_time():
    walker = going(CORNER, at=(20, 19, 90))
    walker.walk_to(20, 20)
    walker.walk_to(22.6, 20)
    assert walker.advices[-1].hazard_m == pytest.approx(1.4)
    assert walker.advices[-1].cue is None
    walker.walk_to(22.3, 20)
    assert walker.advices[-1].cue is None


def test_a_door_keeps_its_pips_under_the_next_route_until_the_wearer_turns_from_it():
    walker = going(CORNER, at=(20, 19, 90))
    walker.walk_to(20, 20)
    walker.walk_to(22.3, 20)
    walker.guide.take_me_back(walker.now)
    walker.wait(0.5)
    assert walker.advices[-1].hazard_m == pytest.approx(1.7)
    walker.at = 22.3, 20, 180
    walker.wait(0.1)
    assert walker.advices[-1].hazard_m == np.inf


@pytest.mark.parametrize(("x", "arrives"), [(20.5, False), (21.6, True)])
def test_a_pose_that_is_lost_before_the_door_s_wall_does_not_withhold_arrival(x, arrives):
    walker = going(CORNER, at=(20, 19, 90))
    walker.walk_to(20, 20)
    walker.walk_to(x, 20)
    heard = walker.wait(6, dead=["pose"])
    assert ("Arrived. Café Nord entrance is somewhere within 3 metres" in heard) == arrives


@pytest.mark.parametrize("falls", [False, True])
def test_arrived_comes_before_the_door_s_wall_and_the_lost_pose_but_after_a_fall(falls):
    walker = going(CORNER, at=(20, 19, 90))
    walker.walk_to(20, 20)
    walker.walk_to(21.6, 20)
    walker.wait(4)
    heard = walker.wait(0.8, dead=["pose"])
    wall = ground(*[edge("drop", (1, -1), (1, 1))] * falls, poles=[(2.2, 0), (2.2, 0.1)])
    heard += walker.wait(3, wall, dead=["pose"])
    assert walker.advices[-20].hazard_m < 2.5
    if falls:
        assert "Drop ahead, 1 metre" in heard
    else:
        assert [text.split(".")[0] for text in heard] == ["Arrived"]
        assert "Position lost" in walker.wait(4, wall, dead=["pose"])


def test_the_wrong_way_is_said_again_every_few_metres():
    walker = going(CORNER, at=(18, 0, 0))
    walker.wait(5)
    assert sum(text.startswith("Wrong way") for text in walker.walk_to(4, 0)) == 3


def test_the_tone_waits_for_a_new_pose():
    walker = going(CORNER)
    walker.wait(3)
    walker.wait(0.2, dead=["pose"])
    walker.wait(0.1)
    assert [advice.tone_sounds for advice in walker.advices[-4:]] == [True, False, False, True]


def test_drifting_and_going_the_wrong_way():
    walker = going(CORNER)
    walker.walk_to(4, 0)
    assert walker.walk_to(10, 1.8) == ["Off the path. Bear right"]
    assert walker.advices[-1].cue[1] < 0
    walker.walk_to(10.5, 0)
    assert any(phrase.startswith("Wrong way") for phrase in walker.walk_to(5, 0))


@pytest.mark.parametrize(
    "paths",
    [
        [],
        [path((0, 7), (24, 7), (24, 20))],
        [path((0, 0), (20, 0)), path((20, 6), (20, 30))],
        [path((0, 0), (40, 0)), path((20, -10), (20, 30), z=7)],
    ],
    ids=["none", "across the road", "with a gap", "over a bridge"],
)
def test_without_a_walked_way_there_is_only_bearing_and_distance(paths):
    assert going(paths).wait(9) == [
        "No walked path. In a straight line, Café Nord entrance, 11 o'clock, 30 metres"
    ]


def test_a_path_from_outside_gives_no_correction():
    walker = going([path((0, 4), (20, 4), (20, 30), aligned=False)])
    heard = walker.walk_to(10, 0)
    assert walker.advices[-1].cue == pytest.approx([1, 0], abs=0.01)
    assert heard + walker.walk_to(19, 0) == [
        "To Café Nord entrance, 40 metres. The path is only roughly known",
        "The path turns left in about 8 metres",
    ]


def test_a_landmark_from_outside_is_never_pinned_down():
    walker = going(CORNER, place("Bank", 12, 1, sigma_m=3.0, aligned=False))
    assert walker.walk_to(9, 0)[-1] == "Bank entrance is somewhere within 12 metres"


def test_no_cue_without_a_pose():
    walker = going(CORNER)
    walker.wait(3)
    assert walker.wait(3, dead=["pose"]) == ["Position lost"]
    assert walker.advices[-1].cue is None
    assert walker.guide.where_am_i(walker.now) == "Position not known"


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("cafe nord", "Café Nord"),
        (" CAFÉ\n", "Café Nord"),
        ("Cafe Nord entrance", "Café Nord"),
        ("caffe nord", "Café Nord"),
        ("gate", "Which one: Gate 3 entrance, Gate 4 entrance"),
        ("Gate 8", "No place called Gate 8"),
        ("{name}", "No place called {name}"),
        ("", "Route cancelled"),
    ],
)
def test_names_as_people_give_them(asked, answer):
    walker = Walker([CAFE, place("Gate 3", 5, 5), place("Gate 4", 9, 5)])
    assert answer in walker.guide.take_me_to(asked, walker.now)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_destination_waits_for_the_map(cancelled):
    walker = Walker()
    assert walker.guide.take_me_to("cafe", walker.now) == "No map yet to find cafe in"
    if cancelled:
        walker.guide.take_me_to("", walker.now)
    walker.wait(9)
    walker.guide.use_area(Area([CAFE], CORNER))
    walker.at = (0, 0, 0)
    assert any(phrase.startswith("To Café Nord") for phrase in walker.wait(9)) != cancelled


@pytest.mark.parametrize(
    ("area", "heard"),
    [
        (Area([CAFE, place("Bank", 5, 5)], CORNER), []),
        (
            Area([CAFE]),
            ["No walked path. In a straight line, Café Nord entrance, 11 o'clock, 30 metres"],
        ),
        (
            Area([place(CAFE.name, 30, 0)], CORNER),
            ["To Café Nord entrance, 30 metres. The path is at 12 o'clock"],
        ),
        (Area([], CORNER), ["No place called Café Nord"]),
    ],
    ids=["another tag", "the path removed", "the goal moved", "the goal removed"],
)
def test_a_route_follows_a_change_of_map(area, heard):
    walker = going(CORNER)
    walker.wait(9)
    walker.guide.use_area(area)
    assert walker.wait(9) == heard


def test_requests_and_repeat_are_worded_afresh():
    walker = Walker([CAFE], at=(24, 8, 90))
    answer = "Facing north. Café Nord entrance, 12 o'clock, 12 metres"
    assert walker.guide.where_am_i(walker.now) == answer
    assert walker.wait(9) == [answer]
    assert walker.guide.what_is_ahead(walker.now) == "Nothing seen ahead"
    walker.wait(9)
    walker.wait(3, objects=[thing(3.2)])
    walker.guide.repeat(walker.now)
    assert walker.wait(3, objects=[thing(2.2)]) == ["Person, 12 o'clock, 2 metres"]
    assert walker.guide.read_out("OPEN\n9 to 5", walker.now) == "It reads: OPEN 9 to 5"


@pytest.mark.parametrize("far_m", [100, 4000, 5e6])
def test_the_network_costs_the_same_however_far_a_vertex_lies(far_m):
    tracemalloc.start()
    network = PathNetwork([path((0, -far_m), (0, 0), (40, 0)), CORNER[1]], 0)
    route = network.route(np.zeros(2), CAFE.position)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert route.along_m[-1] == pytest.approx(40, abs=1)
    assert peak < 200_000


def test_no_route_goes_by_way_of_a_stray_vertex():
    network = PathNetwork([path((0, 0), (9, 0), (5e6, 0), (20, 20), (24, 20))], 0)
    assert network.route(np.zeros(2), CAFE.position) is None


@pytest.mark.parametrize("seed", range(8))
def test_long_legs_give_the_routes_that_many_short_ones_do(seed):
    rng = np.random.default_rng(seed)
    # Two ways each way, which cross steeply: short legs would cut an acute corner.
    east = [np.column_stack([(0, 160, 300), y + rng.uniform(-30, 30, 3)]) for y in (80, 220)]
    lines = [*east, *(line[:, ::-1] for line in east)]
    lines.append(lines[0][:2].mean(0) + np.array([(0.3, 0.3), (20, 20)]))
    fine = [np.concatenate(np.linspace(c[:-1], c[1:], 20, axis=1)) for c in lines]
    few, many = (PathNetwork([path(*line) for line in each], 0) for each in (lines, fine))
    start = lines[0][:2].T @ (0.7, 0.3) + 1
    for line in lines:
        goal = line[:2].T @ (0.2, 0.8) + 2
        found, expected = few.route(start, goal), many.route(start, goal)
        assert found.along_m[-1] == pytest.approx(expected.along_m[-1], abs=4)
        assert found.locate(found.at(7))[:2] == pytest.approx((7, 0), abs=1e-6)


def test_the_pips_of_a_wall_go_on_while_the_tone_turns_the_wearer_from_it():
    walker = going(CORNER, at=(5, 0, 90))
    walker.wait(1, ground(poles=[(1.2, 0)]))
    walker.wait(9, ground(seen=False))
    assert walker.advices[-1].tone_sounds
    assert walker.advices[-1].hazard_m == pytest.approx(1.2, abs=0.05)


@pytest.mark.parametrize("aside_m", [0, 0.8])
def test_a_kerb_that_the_route_crosses_stops_the_tone_from_beside_the_path_too(aside_m):
    walker = going(CORNER)
    walker.walk_to(4, aside_m)
    walker.walk_to(6, aside_m)
    kerb = ground(edge("kerb", (3.8, -3), (3.8, 3)))
    assert walker.wait(0.3, kerb) == ["Kerb ahead, 4 metres"]
    assert not walker.advices[-1].tone_sounds


def test_on_a_loosely_tied_walk_the_tone_turns_nobody_at_a_corner():
    walker = going(CORNER)
    situation = walker.guide.situation
    situation.see_pose = functools.partial(situation.see_pose, tie_sigma_m=3.0)
    walker.walk_to(12, 0)
    assert walker.advices[-1].tone_sounds
    walker.walk_to(18, 0)
    assert walker.advices[-1].cue is None


def test_an_arrival_that_waits_its_turn_outlasts_the_pose():
    walker = going([], at=(21.5, 20, 0))
    walker.walk_to(22.3, 20)
    assert any(text.startswith("Arrived") for text in walker.wait(5, dead=["pose"]))


def test_an_arrival_outlasts_a_run_of_warnings():
    walker = going([], at=(20, 20, 0))
    walker.wait(5)
    for k in range(8):
        walker.at = (22.8, 20, 0)
        walker.wait(1, objects=[thing(2.5, 0.3 * (-1) ** k, ("person", "dog")[k % 2], k)])
        walker.wait(0.4, ground(edge(("drop", "head_height")[k % 2], (1, -1), (1, 1))))
    walker.wait(5)
    (told_s,) = (at for at, utterance in walker.log if utterance.text.startswith("Arrived"))
    assert told_s > 16  # It arrived at 10 s.


def test_whoever_has_walked_on_by_during_warnings_has_not_arrived():
    walker = going([], at=(20, 20, 0))
    walker.wait(5)
    for k in range(8):
        walker.at = (22.8 + 2 * k, 20, 0)
        walker.wait(1, objects=[thing(2.5, 0.3 * (-1) ** k, ("person", "dog")[k % 2], k)])
        walker.wait(0.4, ground(edge(("drop", "head_height")[k % 2], (1, -1), (1, 1))))
    walker.wait(5)
    told = [said.text for _, said in walker.log if "entrance" in said.text]
    assert [text.split(".")[0] for text in told] == ["No walked path"] * 2
    assert "6 o'clock" in told[1]
    assert (walker.walk_to(24.5, 20) + walker.wait(3))[-1].startswith("Arrived")


def test_the_end_of_a_path_is_no_news_to_someone_who_goes_straight_to_the_goal():
    walker = going([path((24, 0), (24, 20))], at=(14, 18, 0))
    heard = walker.walk_to(23.5, 18.5) + walker.wait(3)
    assert [text.split(".")[0] for text in heard] == ["No walked path", "Arrived"]


@pytest.mark.parametrize(("start_x", "count"), [(12, 0), (0, 1)])
def test_a_goal_in_sight_is_news_unless_its_bearing_has_just_been_given(start_x, count):
    walker = going([], at=(start_x, 20, 0))
    walker.walk_to(14, 20)
    walker.wait(3)
    assert len(walker.wait(5, views=[view(CAFE, 10, 0)])) == count
