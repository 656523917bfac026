"""Edits of landmarks and paths, their undoing, and the routes that they leave."""

import numpy as np
import pytest
from mapping.sketched_maps import line, sketch

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.preview import preview_route
from cbir_nav.mapping.editing import Editor, StaleEditError
from cbir_nav.mapping.spots import Spot
from cbir_nav.store.checksums import pack
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import NameInUseError


def spot(x, y):
    return Spot(np.array([x, y, 1.5]), 0.1, 5, ())


def held(editor):
    with Map(editor.path) as opened:
        return pack([opened.landmarks(), opened.paths()])


def preview(editor, start, name):
    with Map(editor.path) as opened:
        return preview_route(Area.of(opened), np.array(start), editor.landmark(name))


def phrases(editor, start, name):
    return [said.text for said in preview(editor, start, name).phrases]


def lay(editor, name, *corners, z=1.5):
    with edit_map(editor.path) as (_, writer):
        writer.set_path(WalkPath(name, np.array([(*xy, z) for xy in corners], float), True))


@pytest.fixture
def editor(tmp_path):
    """A path 20 m east and then 20 m north, in pictures 0 to 20, with a door beside its end."""
    walk = line((0, 0), (20, 0)), line((20, 2), (20, 20), at_s=17)
    other = line((22, 20), (30, 20), at_s=900, submap=1)
    editor = Editor(sketch(tmp_path / "a.map", *walk, other))
    editor.add_path("Street", "0.jpg", "20.jpg")
    editor.add_landmark(spot(16, 20), "Door", "entrance", "Ring")
    return editor


def test_every_edit_is_undone_and_redone_exactly(editor):
    states = [held(editor)]
    for edit in (
        lambda: editor.add_landmark(spot(1, 1), "Street"),
        lambda: editor.relabel_landmark("Street", "door", "stairs", overwrite=True),
        lambda: editor.move_landmark("door", (3, 4)),
        lambda: editor.cut_path("Street", [(9, 1)]),
        lambda: editor.rename_path("Street 2", "door"),
        lambda: editor.join_paths("door", "Street"),
        lambda: editor.remove_path("door"),
        lambda: editor.remove_landmark("door"),
    ):
        edit()
        states.append(held(editor))
    assert len(set(states)) == len(states)
    for act, expected in (editor.undo, states[-2::-1]), (editor.redo, states[1:]):
        for state in expected:
            act()
            assert held(editor) == state


def test_a_name_in_use_is_refused_but_a_name_may_change_its_case(editor):
    editor.add_landmark(spot(1, 1), "Gate")
    before = held(editor)
    with pytest.raises(NameInUseError, match="landmark named Door"):
        editor.relabel_landmark("Gate", " DOOR")
    with pytest.raises(NameInUseError, match="path named Street"):
        editor.add_path("street", "0.jpg", "3.jpg")
    assert held(editor) == before
    editor.relabel_landmark("Door", "DOOR")
    assert editor.landmark("DOOR").note == "Ring"


def test_undo_never_destroys_what_another_writer_did(editor):
    Editor(editor.path).relabel_landmark("Door", note="Knock")
    with pytest.raises(StaleEditError, match="Door has been changed"):
        editor.undo()
    assert editor.undo().label == "Marked Street"
    editor.remove_landmark("Door")
    Editor(editor.path).add_landmark(spot(0, 0), "door")
    with pytest.raises(NameInUseError, match=r"Removed Door.*named door.*map rename"):
        editor.undo()
    Editor(editor.path).relabel_landmark("door", "Gate")
    assert editor.undo().label == "Removed Door"


def test_a_route_is_spoken_until_its_path_is_cut(editor):
    said = phrases(editor, (0, 0), "Door")
    beginnings = "To Door entrance, 45 metres", "Turn left", "Turn left now", "The path ends", "Arr"
    assert len(said) == len(beginnings)
    assert all(map(str.startswith, said, beginnings)), said
    from_a_door = phrases(editor, (0, -6), "Door")
    assert from_a_door[0].startswith("No walked path")
    assert from_a_door[-1].startswith("Arrived")
    editor.cut_path("Street", [(12, 0), (6, 0)])
    assert editor.walk_path("Street").points[-1, :2] == pytest.approx((6, 0))
    assert [text[:14] for text in phrases(editor, (0, 0), "Door")] == ["No walked path"]


def test_paths_are_not_joined_where_a_road_could_lie(editor):
    editor.cut_path("Street", [(5, 0), (13, 0)])
    with pytest.raises(CbirNavError, match=r"8\.0 m apart"):
        editor.join_paths("Street", "Street 2")
    editor.add_path("Square", "21.jpg", "25.jpg")
    with pytest.raises(CbirNavError, match="different submaps"):
        editor.join_paths("Street 2", "Square")
    with pytest.raises(CbirNavError, match="leave nothing"):
        editor.cut_path("Street", [(0, 0), (9, 0)])


@pytest.mark.parametrize("places", [[(10, 0)], [(8.5, 0), (12, 0)]])
def test_a_cut_takes_every_path_along_it_in_one_edit_but_none_that_crosses(editor, places):
    editor.add_path("Again", "3.jpg", "8.jpg")
    lay(editor, "Beside", (15, 0.6), (5, 0.4))
    lay(editor, "Short", (9.2, 0), (10.8, 0))
    lay(editor, "Across", (10, -5), (10.3, 5))
    lay(editor, "Bridge", (5, 0), (15, 0), z=7)
    lay(editor, "Far side", (5, 2), (9, 2))
    before, cut = held(editor), editor.preview_cut("Street", places)
    assert [path.name for path in cut.kept] == ["Street", "Again", "Beside", "Short"]
    assert [path.name for path in cut.crossing] == ["Across"]
    assert editor.cut_path("Street", places).label.endswith("Beside 2, and all of Short")
    assert preview(editor, (0, 0), "Door").route is None
    editor.undo()
    assert held(editor) == before


def test_a_path_that_comes_back_the_same_way_is_cut_both_ways(editor):
    lay(editor, "Loop", (0, 9), (12, 9), (12, 9.3), (0, 9.3))
    parts = editor.cut_path("Loop", [(6, 9)]).added
    assert [part.name for part in parts] == ["Loop", "Loop 2", "Loop 3"]
    assert not any(part.points[:, 0].min() < 6 < part.points[:, 0].max() for part in parts)


def test_a_preview_gives_what_follows_no_path_at_both_ends(editor):
    editor.add_landmark(spot(19, 20), "Gate")
    assert not preview(editor, (0, 1), "Gate").leaves_paths
    assert preview(editor, (0, -6), "Gate").leaves_paths
    editor.cut_path("Street", [(20, 10), (20, 20)])
    found = preview(editor, (0, 1), "Gate")
    assert found.pathless_m == pytest.approx((1, 10), abs=0.1)
    assert found.leaves_paths


def test_a_cancelled_edit_cannot_be_redone(editor):
    assert editor.cancel().label == "Tagged Door"
    assert (len(editor.done), editor.undone) == (1, [])
