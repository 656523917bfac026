import math
from dataclasses import replace

import numpy as np
import pytest
from guidance.streets import street
from navigation.plaza import AREA, STREET

from benchmarks.support.walker import Walker, edge, ground, thing
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.recognition.faced_text import faced_text
from cbir_nav.recognition.result import Detection, SeenObject
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.surroundings import Landmark


def test_a_row_of_parked_bicycles_is_one_phrase_and_none_approaches():
    walker, heard = Walker(), []
    for walked_m in np.arange(0, 10, 0.14):
        places = [(n, 5 + n - walked_m) for n in range(8) if 5 + n - walked_m > 1]
        row = [thing(x, 0.3, "bicycle", n, velocity=(0, 0), collision_s=2) for n, x in places]
        heard += walker.wait(0.1, objects=row)
    assert heard == ["Bicycle, 12 o'clock, 3 metres, one of a row"]


def test_people_together_are_one_phrase_and_someone_walking_off_is_none():
    pair = [thing(3.2, 0.2, number=1), thing(3.5, -0.4, number=2)]
    assert Walker().wait(9, objects=pair) == ["People, 12 o'clock, 3 metres"]
    assert Walker().wait(9, objects=[thing(3, velocity=(1.4, 0))]) == []


def test_a_doubtful_thing_has_no_name():
    doubtful = replace(thing(3, label="train"), score=0.6)
    assert Walker().wait(5, objects=[doubtful]) == ["Obstacle, 12 o'clock, 3 metres"]


@pytest.mark.parametrize(("score", "heard"), [(0.6, []), (0.95, ["Bench"])])
def test_footway_that_is_seen_through_a_thing_outweighs_only_a_doubtful_one(score, heard):
    bench = replace(thing(3, label="bench"), score=score)
    assert [text.split(",")[0] for text in Walker().wait(5, street(5, 0, 0), [bench])] == heard


def half_hidden(**more):
    seen = ground(**more)
    ranges = np.where(seen.free_scan.angles < 0, np.nan, seen.free_scan.ranges)
    return replace(seen, free_scan=replace(seen.free_scan, ranges=ranges))


@pytest.mark.parametrize(("heartbeat_s", "back"), [(5, []), (0, ["Ground in sight"])])
def test_a_way_that_comes_and_goes_is_told_once_while_the_tick_follows_it(heartbeat_s, back):
    walker, heard, ticks = Walker(), [], []
    walker.guide = Guide(SoundSettings(heartbeat_s=heartbeat_s))
    walker.wait(3)
    for scene in [half_hidden(), ground()] * 3:
        heard += walker.wait(4, scene)
        ticks.append(walker.advices[-1].all_well)
    assert ticks == [False, True] * 3
    assert heard == ["Cannot see the way ahead"]
    assert walker.wait(10) == back


@pytest.mark.parametrize(("hidden_s", "count"), [(4, 0), (8, 1)])
def test_a_way_that_is_soon_hidden_again_is_told_of_only_if_that_lasts(hidden_s, count):
    walker = Walker()
    walker.wait(4, half_hidden())
    walker.wait(15)
    assert walker.wait(hidden_s, half_hidden()) == ["Cannot see the way ahead"] * count


def test_what_has_been_named_may_hide_the_way_for_a_while_but_the_tick_stops():
    walker, scene = Walker(), half_hidden(poles=[(2.5, 0.2)])
    assert walker.wait(6, scene) == ["Obstacle ahead, 2 metres"]
    assert not walker.advices[-1].all_well
    assert walker.wait(2, scene) == ["Cannot see the way ahead"]


def test_a_hidden_way_that_turns_into_no_ground_is_told_of_at_once():
    walker = Walker()
    walker.wait(3, half_hidden(poles=[(2.5, 0.2)]))
    assert walker.wait(0.5, ground(seen=False)) == ["Cannot see the way ahead"]


def test_stairs_that_leave_no_ground_free_stop_the_tick_and_are_all_that_is_said():
    walker, stairs = Walker(), edge("stairs_down", (2.0, -1), (2.0, 1))
    walker.wait(3)
    heard = walker.wait(1, ground(stairs, seen=False))
    assert not walker.advices[-1].all_well
    assert heard + walker.wait(5) == ["Stairs down ahead, 2 metres"]


def test_ready_is_not_said_after_a_hidden_way_if_ground_in_sight_stood_for_it():
    walker = Walker()
    walker.guide = Guide()
    heard = walker.wait(3, ground(seen=False)) + walker.wait(5)
    heard += walker.wait(3, half_hidden()) + walker.wait(15)
    assert heard == ["Cannot see the ground", "Ground in sight", "Cannot see the way ahead"]


def test_text_that_a_warning_cuts_short_goes_on_from_there():
    walker, words = Walker(), [f"word{k}" for k in range(40)]
    walker.guide.read_out(" ".join(words), walker.now)
    walker.wait(10)
    warning, rest = walker.wait(20, objects=[thing(2.2)])
    assert warning.startswith("Person")
    assert 15 < len(rest.split()) < 25
    assert " ".join(words).endswith(" " + rest.lower())


@pytest.mark.parametrize(("y", "pole_y", "side"), [(1.3, -0.1, "right"), (-1.3, 0.1, "left")])
def test_room_is_never_towards_the_road_or_a_wall(y, pole_y, side):
    scene = street(5, y, 0, poles=[(3, pole_y)])
    scene.surfaces.cells[97:104, 130] = Surface.OBSTACLE
    assert Walker().wait(5, scene) == [f"Obstacle ahead, 3 metres. Room on your {side}"]


@pytest.mark.parametrize(("ys", "side"), [((-0.6, 0.2), 1), ((-0.2, 1.2), -1)])
def test_the_tone_leads_round_a_box_even_once_it_is_below_the_picture(ys, side):
    plan = SurfaceGrid(0.1, STREET.origin, STREET.cells.copy())
    (column, first), (_, last) = np.rint(plan.indices([(8, y) for y in ys])).astype(int)
    plan.cells[first : last + 1, column : column + 2] = Surface.OBSTACLE
    walker, place = Walker(AREA.landmarks, AREA.paths, head_mounted=False), np.array([2.0, 0])
    walker.guide.take_me_to("Bakery", walker.now)
    track = []
    while place[0] < 14:
        walker.at = (*place, 0)
        walker.wait(0.1, street(*place, 0, plan))
        track.append(place := place + 0.15 * walker.advices[-1].cue)
    abreast = [y for x, y in track if 7.8 < x < 8.5]
    assert min(side * y for y in abreast) > max(side * y for y in ys) + 0.4
    assert abs(place[1]) < 0.3


def test_the_range_tone_follows_the_gap_and_stops_for_someone_who_waits():
    walker = Walker()
    for x in np.arange(5, 1, -0.1):
        walker.wait(0.1, ground(edge("kerb", (x, -2), (x, 2))))
    ranges = [advice.hazard_m for advice in walker.advices[-25:]]
    assert ranges == pytest.approx(np.arange(3.5, 1.05, -0.1))
    walker.wait(2, ground(edge("kerb", (1.1, -2), (1.1, 2))))
    assert walker.advices[-1].hazard_m == math.inf


def test_what_is_ahead_gives_the_way_first():
    walker = Walker()
    walker.wait(1, street(28, -1, 60), [thing(4, 2)])
    assert walker.guide.what_is_ahead(walker.now).split(". ")[:3] == [
        "Path for 3 metres",
        "Crosswalk ahead, 3 metres",
        "It runs to 11 o'clock",
    ]
    walker.wait(1, street(10, -1, 90))
    assert walker.guide.what_is_ahead(walker.now) == "Path for 3 metres. Road ahead, 3 metres"


@pytest.mark.parametrize(
    ("x", "yaw_deg", "bear"),
    [(28, 90, None), (28, 100, None), (29, 70, "left"), (27, 110, "right")],
)
def test_veering_off_a_crosswalk_gets_a_word_and_the_tone(x, yaw_deg, bear):
    walker = Walker()
    heard = walker.wait(6, street(x, 2.2, yaw_deg))
    assert "Off the sidewalk" not in " ".join(heard)
    assert [t for t in heard if "Bear" in t] == [f"Leaving the crosswalk. Bear {bear}"] * bool(bear)
    cue = walker.advices[-1].cue
    assert (cue is not None and ("left" if cue[1] > 0 else "right")) == (bear or False)


def test_stripes_in_one_frame_or_on_stairs_are_no_crosswalk():
    stripes, walker = street(28, 2.2, 90), Walker()
    heard = walker.wait(3) + walker.wait(0.1, stripes) + walker.wait(3)
    heard += walker.wait(5, replace(stripes, hazards=(edge("stairs", (2, -1), (2, 1)),)))
    assert heard == ["Stairs ahead, 2 metres"]
    assert "Crosswalk" in " ".join(walker.wait(5, stripes))


def test_a_crosswalk_beside_the_way_is_not_spoken_of():
    assert Walker().wait(5, street(22, 0, 0)) == []


def test_at_a_roughly_known_entrance_it_leads_to_the_nearest_door():
    bank = Landmark("Bank", "entrance", np.array([3.0, 0, 1]), sigma_m=4.0, aligned=False)
    walker = Walker([bank])
    walker.guide.take_me_to("Bank", walker.now)
    doors = np.r_[np.linspace((4, -3), (4, -2), 9), np.linspace((8, 2), (8, 3), 9)]
    heard = walker.wait(9, replace(ground(), doors=doors))
    assert heard[-1] == "Nearest door, 1 o'clock, 5 metres"
    assert walker.advices[-1].cue == pytest.approx((0.85, -0.53), abs=0.01)


def test_read_this_takes_the_faced_bus_or_the_middle_block_without_fragments():
    def line(text, x, y, score=0.95):
        return Detection("text", score, (x, y, x + 90, y + 20), text)

    lines = [line("42 Station", 280, 60), line("Push", 290, 220), line("to open", 290, 245)]
    lines += [line("xq", 290, 268), line("Opn", 290, 198, 0.5), line("kery", 0, 230)]
    bus = SeenObject(1, "bus", 0.9, (250, 40, 420, 150))
    for objects, words in ([], ["Push", "to open"]), ([bus], ["42 Station"]):
        assert [found.text for found in faced_text(lines, objects, (640, 480))] == words


def test_footway_at_one_shoulder_does_not_hide_the_road_ahead():
    (phrase,) = Walker().wait(5, street(5, 2.15, 0))
    assert phrase == "Off the sidewalk. It is on your right"


def test_a_goal_across_a_railing_is_not_reached():
    ramp = WalkPath("ramp", np.array([(0, 0, 1), (16, 0, 1), (16, 1.8, 1), (0, 1.8, 1.0)]), True)
    walker = Walker([Landmark("Home", "other", np.array([0, 1.8, 1.0]))], [ramp])
    walker.guide.take_me_to("Home", walker.now)
    assert not any(text.startswith("Arrived") for text in walker.wait(6))
    heard = walker.walk_to(16, 0) + walker.walk_to(16, 1.8) + walker.walk_to(1, 1.8)
    assert any(text.startswith("Arrived") for text in heard + walker.wait(3))


def test_a_crosswalk_that_the_route_does_not_take_is_not_spoken_of():
    assert "Crosswalk ahead" in " ".join(Walker().wait(3, street(26, 0, 45)))
    walker = Walker(AREA.landmarks, AREA.paths, at=(26, 0, 45))
    walker.guide.take_me_to("Bakery", walker.now)
    assert "Crosswalk" not in " ".join(walker.wait(9, street(26, 0, 45)))


def test_a_kerb_that_the_route_keeps_off_does_not_hush_the_tone():
    walker = Walker(AREA.landmarks, AREA.paths, at=(5, 0, 0))
    walker.guide.take_me_to("Bakery", walker.now)
    walker.wait(3, replace(street(5, 0, 0), hazards=(edge("kerb", (2, 1), (4, -1)),)))
    assert walker.advices[-1].tone_sounds


def test_one_stray_mark_on_ground_that_was_seen_does_not_move_the_tone():
    walker, marked = Walker(AREA.landmarks, AREA.paths, at=(5, 0, 0)), street(5, 0, 0)
    walker.guide.take_me_to("Bakery", walker.now)
    for _ in range(5):
        walker.wait(0.1, street(5, 0, 0))
    marked.surfaces.cells[98:103, 130] = Surface.OBSTACLE
    walker.wait(0.1, marked)
    assert walker.advices[-1].cue == pytest.approx([1, 0], abs=0.01)


@pytest.mark.parametrize(("y", "count"), [(-1.2, 0), (1.6, 1)])
def test_drift_on_open_footway_is_left_to_the_tone_but_not_beside_the_road(y, count):
    walker = Walker(AREA.landmarks, AREA.paths, at=(5, y, 0))
    walker.guide.take_me_to("Bakery", walker.now)
    heard = [text for _ in range(80) for text in walker.wait(0.1, street(5, y, 0))]
    assert sum(text.startswith("Off the path") for text in heard) == count
    assert walker.advices[-1].cue[1] * y < 0
