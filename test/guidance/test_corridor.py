"""What is in the walking corridor or will be, and what only seems so."""

import math
from dataclasses import replace

import numpy as np
import pytest
from guidance.streets import street

from benchmarks.support.walker import Walker, edge, ground, thing
from cbir_nav.geometry.surface import Surface


@pytest.mark.parametrize(
    ("beside", "is_told"),
    [
        (thing(3.2, -1.2, velocity=(-0.8, 0.2), collision_s=2.6), False),
        (thing(3.2, -1.2, velocity=(-0.8, 0.6), collision_s=2.0), True),
        (thing(9, -2.5, "car", velocity=(-4, 0), collision_s=2.0), False),
        (thing(9, -2.5, "car", velocity=(-4, 1.2), collision_s=2.0), True),
        (thing(9, -2.5, "car", collision_s=2.0), True),
    ],
)
def test_what_is_beside_the_way_is_told_of_only_if_it_may_come_into_it(beside, is_told):
    assert len(Walker().wait(1, objects=[beside])) == is_told


def test_a_blip_of_time_to_collision_is_no_warning():
    walker = Walker()
    for collision_s in [2.0, None, None, 2.5, 2.5, None] * 4:
        assert walker.wait(0.1, objects=[thing(7, -2, "truck", collision_s=collision_s)]) == []


@pytest.mark.parametrize(("label", "is_told"), [("car", False), ("bicycle", True)])
def test_a_car_does_not_come_through_a_verge(label, is_told):
    scene = street(5, 0, 0)
    scene.surfaces.cells[82:90] = Surface.TERRAIN
    seeming = thing(7, -2.6, label, velocity=(-2.2, 0.9), collision_s=2.0)
    assert len(Walker().wait(2, scene, [seeming])) == is_told


@pytest.mark.parametrize(
    "other",
    [thing(3.8, 0.05, number=2), replace(thing(3.8, 0.9, number=2), box=(0, 0, 0.3, 0.3))],
    ids=["boxed twice", "far behind"],
)
def test_one_person_is_not_people(other):
    assert Walker().wait(5, objects=[thing(3.2), other]) == ["Person, 12 o'clock, 3 metres"]


def test_someone_whose_track_breaks_is_not_named_again_but_the_next_one_is():
    walker = Walker()
    assert len(walker.wait(3, objects=[thing(4)])) == 1
    walker.wait(1)
    assert walker.wait(3, objects=[thing(2.2, number=2)]) == []
    assert len(walker.wait(1, objects=[thing(4, number=3)])) == 1


def test_someone_whose_feet_are_below_the_picture_is_not_also_an_obstacle():
    scene = street(5, 0, 0, poles=[(2.6, 0.2)])
    scene.surfaces.cells[:, :125] = Surface.UNSEEN
    assert Walker().wait(5, scene, [thing(1.3, 0.1)]) == ["Person, 12 o'clock, 1 metre"]


@pytest.mark.parametrize(("x", "count"), [(3, 0), (1.8, 1)])
def test_an_obstacle_of_one_frame_gets_only_the_pips_unless_it_is_close(x, count):
    walker = Walker()
    heard = walker.wait(0.1, ground(poles=[(x, 0)]))
    assert walker.advices[-1].hazard_m == pytest.approx(x, abs=0.05)
    assert len(heard + walker.wait(3)) == count


def test_a_second_and_different_obstacle_is_named():
    walker = Walker()
    assert walker.wait(2, objects=[thing(1.6, label="bench")]) == ["Bench, 12 o'clock, 1 metre"]
    assert walker.wait(2, ground(poles=[(3, 0)])) == ["Obstacle ahead, 3 metres"]


def test_an_obstacle_that_turns_up_before_another_is_named():
    walker = Walker()
    walker.wait(2, ground(poles=[(3, 0)]))
    assert walker.wait(2, ground(poles=[(3, 0), (1.2, 0.2)])) == ["Obstacle ahead, 1 metre"]


def test_an_obstacle_that_gets_a_name_is_not_another():
    walker = Walker()
    walker.wait(2, ground(poles=[(3, 0)]))
    assert walker.wait(2, ground(poles=[(2.7, 0)]), [thing(2.9, label="bench")]) == []


def test_a_footway_that_ends_at_a_road_with_no_kerb():
    walker = Walker()
    assert walker.wait(5, street(10, -1, 90)) == ["Road ahead, 3 metres"]
    kerbed = replace(street(10, -1, 90), hazards=(edge("kerb", (3, -2), (3, 2)),))
    assert walker.wait(5, kerbed) == []
    assert Walker().wait(5, kerbed) == ["Kerb ahead, 3 metres"]


def from_5_m_on(scene):
    """As a level camera sees it."""
    scene.surfaces.cells[:, :150], scene.costs.costs[:, :150] = Surface.UNSEEN, -1
    return scene


def test_road_that_may_begin_below_the_picture_gets_no_distance():
    walker = Walker()
    assert walker.wait(5, from_5_m_on(street(5, 5, 0))) == ["Road in front of you"]
    assert walker.guide.what_is_ahead(walker.now) == "Road in front of you"
    assert Walker().wait(5, from_5_m_on(street(5, -2, 45))) == ["Road ahead, 6 metres"]


def test_a_wearer_is_off_the_sidewalk_until_other_ground_is_seen():
    walker = Walker()
    assert walker.wait(5, street(5, 5, 0))[0].startswith("Off the sidewalk")
    assert walker.wait(5, from_5_m_on(street(5, 5, 0))) == []
    assert "Off the sidewalk" in walker.guide.what_is_ahead(walker.now)
    walker.wait(5, street(5, 0, 0))
    assert walker.wait(5, from_5_m_on(street(5, 5, 0))) == ["Road in front of you"]


def test_a_band_of_other_paving_is_no_road():
    scene = street(5, 0, 0)
    scene.surfaces.cells[:, 125:133] = Surface.ROAD
    assert Walker().wait(5, scene) == []


def test_there_is_room_beside_someone_who_stands():
    scene = street(5, 1.3, 0)
    scene.surfaces.cells[98:103, 130] = Surface.MOVER
    heard = Walker().wait(5, scene, [thing(3.2, velocity=(0, 0))])
    assert heard == ["Person, 12 o'clock, 3 metres. Room on your right"]


def test_ground_that_was_seen_a_step_ago_keeps_the_tick():
    seen, walker = ground(), Walker()
    patchy = np.where(seen.free_scan.angles < 0, np.nan, seen.free_scan.ranges)
    patchy = replace(seen, free_scan=replace(seen.free_scan, ranges=patchy))
    for _ in range(5):
        walker.wait(0.5, patchy)
        walker.wait(0.1, seen)
    assert all(advice.all_well for advice in walker.advices[-30:])
    walker.wait(0.8, patchy)
    assert not walker.advices[-1].all_well


def test_the_pips_go_on_while_a_wall_fills_the_picture():
    walker = Walker()
    for x in np.arange(3, 1.4, -0.1):
        walker.wait(0.1, ground(poles=[(x, 0)]))
    walker.wait(3, ground(seen=False))
    assert walker.advices[-1].hazard_m < 1.8
    walker.wait(2, ground(seen=False))
    assert walker.advices[-1].hazard_m == math.inf


@pytest.mark.parametrize(("x", "is_tall", "count"), [(3, False, 0), (3, True, 1), (1.9, False, 1)])
def test_something_low_and_narrow_gets_only_the_pips_until_it_is_close(x, is_tall, count):
    scene = ground(poles=[(x, 0)])
    upright = scene.scan.points if is_tall else scene.upright
    assert len(Walker().wait(3, replace(scene, solid_scan=scene.scan, upright=upright))) == count


def test_one_obstacle_is_one_phrase_however_slow_the_camera():
    walker, heard = Walker(lost_after_s=1.5), []
    for x in 4.5, 3.0, 1.5, 0.5:
        heard += walker.wait(0.1, ground(poles=[(x, 0)])) + walker.wait(0.9, dead=["ground"])
    assert heard == ["Obstacle ahead, 3 metres"]


def heard_while_walking(seconds, world, walker=None):
    """`world` gives the keywords of `Walker.wait` for the metres walked."""
    walker = walker or Walker()
    return [s for k in range(10 * seconds) for s in walker.wait(0.1, **world(0.13 * k))]


def across(kind, range_m):
    return [edge(kind, (range_m, -2), (range_m, 2))] if range_m > 1.3 else []


def posts(*places):
    return [place for place in places if place[0] > 1.3]


@pytest.mark.parametrize(("kind", "words"), [("kerb", "Kerb"), ("stairs_down", "Stairs down")])
def test_the_edge_after_an_island_or_a_landing_is_named_too(kind, words):
    heard = heard_while_walking(
        5, lambda m: {"scene": ground(*across(kind, 4.5 - m), *across(kind, 8.5 - m))}
    )
    assert heard.count(f"{words} ahead, 4 metres") == 2


def test_a_companion_hides_neither_a_post_nor_the_one_after_it():
    def world(m):
        scene = ground(poles=posts((4 - m, -0.25), (8 - m, -0.1)))
        return {"scene": scene, "objects": [thing(1.8, 0.6, velocity=(1.3, 0))]}

    walker = Walker()
    assert heard_while_walking(5, world, walker).count("Obstacle ahead, 3 metres") == 2
    assert walker.advices[-1].hazard_m == pytest.approx(1.65, abs=0.15)


def test_one_missed_look_does_not_put_off_the_warning_of_a_car():
    walker, heard = Walker(), []
    for collision_s in [2.9, 2.8, 2.7, None] * 2:
        car = thing(25, 0.2, "car", velocity=(-8, 0), collision_s=collision_s)
        heard += walker.wait(0.1, objects=[car])
    assert len(heard) == 1


def test_a_car_may_come_out_of_a_gravel_drive():
    scene = street(5, 0, 0)
    scene.surfaces.cells[:90] = Surface.TERRAIN
    car = thing(7, -2.6, "car", velocity=(-2.2, 0.9), collision_s=2.0)
    assert len(Walker().wait(2, scene, [car])) == 1


def test_a_child_who_darts_from_beside_a_parent_is_news():
    walker, parent = Walker(), thing(3.5, 0.3, velocity=(0, 0))
    assert len(walker.wait(4, objects=[parent])) == 1
    child = thing(2.8, -0.5, number=2, velocity=(-2, 0.5), collision_s=1.0)
    assert len(walker.wait(0.3, objects=[parent, child])) == 1


@pytest.mark.parametrize("danger", ["", "overhead", "cyclist"])
def test_room_is_not_under_a_branch_or_in_a_cyclists_way(danger):
    branch = [edge("head_height", (3, 0.45), (3, 2))] * (danger == "overhead")
    scene = street(5, 0, 0, poles=[(3, 0)])
    scene = replace(scene, hazards=tuple(branch))
    x, y = np.moveaxis(
        scene.surfaces.centres(np.indices(scene.surfaces.cells.shape[::-1]).T), -1, 0
    )
    scene.surfaces.cells[(abs(x - 3.1) < 0.15) & (y < 0.1)] = Surface.OBSTACLE
    cyclist = [thing(12, 1.2, "bicycle", velocity=(-4, 0))] * (danger == "cyclist")
    assert ("Room on your left" in Walker().wait(1, scene, cyclist)[0]) == (not danger)


@pytest.mark.parametrize(("x", "y", "count"), [(4.8, 0, 1), (4.8, 0.35, 0), (7, 0, 0)])
def test_a_level_camera_names_what_stands_with_its_foot_below_the_picture(x, y, count):
    scene = ground(poles=[(x, y)])
    scene = replace(scene, solid_scan=scene.scan, upright=scene.scan.points, lower_edge_m=4.8)
    assert Walker().wait(3, scene) == ["Obstacle in front of you"] * count


@pytest.mark.parametrize(("x", "count"), [(0.1, 0), (0.5, 1)])
def test_what_is_abreast_of_a_shoulder_is_not_ahead(x, count):
    scene = replace(ground(), upright=np.array([(x, -0.35), (x, -0.37)]))
    assert len(Walker().wait(3, scene)) == count


def test_a_wall_is_not_taken_for_the_door_post_that_was_passed_before_it():
    walker = Walker([])
    assert walker.walk_to(0.5, 0, scene=ground(poles=[(1.8, 0.3)])) == ["Obstacle ahead, 2 metres"]
    walker.walk_to(3, 0)
    assert walker.walk_to(4, 0, scene=ground(poles=[(2.6, -0.2)])) == ["Obstacle ahead, 3 metres"]


@pytest.mark.parametrize(("y", "heard"), [(1.85, ["Road on your left"]), (1.5, [])])
def test_road_under_one_shoulder_is_named_with_no_kerb_made_out(y, heard):
    assert Walker().wait(5, street(5, y, 0)) == heard
