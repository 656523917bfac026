"""Later walks in a map: the walk back, loose ties, and a map that stays bounded."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.walk_back import PLAIN, there_and_back, third_walk
from cbir_nav.guidance.area import Area
from cbir_nav.mapping import upkeep
from cbir_nav.mapping.build import add_to_map, build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.placing import placement
from cbir_nav.mapping.summary import MapInfo
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.store.map import Map


def test_the_walk_back_is_tied_by_the_turn_alone(tmp_path):
    path, summary = there_and_back(tmp_path, 7, "At the end of the walk out", 18)
    assert (summary.pieces, summary.loose) == (1, [])
    for _, errors_m in third_walk(path, 7, 18):
        assert errors_m.max() < 0.3


def test_one_picture_ties_a_walk_whose_points_do_not_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "extended", lambda anchors, *_: anchors)
    path, summary = there_and_back(tmp_path, 7, "At the end of the walk out", 15)
    _, (back, errors_m) = third_walk(path, 7, 15)
    assert (summary.pieces, summary.loose[-1]) == (1, summary.used[-1])
    assert all(errors_m < [3 * fix.whole_sigma_m + 0.05 for fix in back])


def test_a_walk_back_with_no_turn_is_known_to_be_loose(tmp_path):
    path, summary = there_and_back(tmp_path, 7, "None", 18)
    assert summary.loose == summary.used == MapInfo.of(path).loose
    assert "guidance is rough there" in str(summary)
    (out, _), (back, errors_m) = third_walk(path, 7, 18)
    assert {fix.tie_sigma_m for fix in out} == {0}
    assert all(errors_m < [3 * fix.whole_sigma_m for fix in back])
    assert min(fix.tie_sigma_m for fix in back) > 1

    mark_walked(path, "Back", first=summary.used[0], last=summary.used[-1])
    with Map(path) as opened:
        area, ends = Area.of(opened), opened.paths()[0].points[[0, -1]]
    assert not area.wearers_network.route(*ends).aligned.any()


@pytest.fixture
def walk_again(tmp_path):
    """Adds a walk of four pictures, with true poses, to a map that it first builds."""
    path, hours = tmp_path / "m", iter(range(100))

    def add(street, hour=None):
        hour = next(hours) if hour is None else hour
        steps = [replace(s, name=f"{hour}-{s.name}") for s in make_walk(0, 3, step_m=1, seed=hour)]
        walk = save_walk(tmp_path / str(hour), steps, film(street, steps))
        if not path.exists():
            return build_map([walk.pictures], path, walk.settings, PLAIN, poses=walk.poses)
        return add_to_map(path, [walk.pictures], walk.settings, PLAIN, poses=walk.poses)

    return add


def test_walks_in_one_light_stop_adding_pictures_and_drop_points_never_found(walk_again):
    path = walk_again(Street(0)).path
    before = shutil.copyfile(path, path.with_name("before"))
    summaries = [walk_again(Street(0)) for _ in range(4)]
    assert [len(summary.used) for summary in summaries] == [4, 4, 0, 0]
    assert [len(summary.known) for summary in summaries] == [0, 0, 4, 4]
    assert [summary.dropped_points > 0 for summary in summaries] == [False, False, True, True]
    assert "Not stored, as the map has enough like them" in str(summaries[-1])
    with Map(path) as opened, Map(before) as earlier:
        opened.check()
        assert opened.picture_count == 12
        assert np.isin(opened.points(1).keys, earlier.points(1).keys).all()
        assert 150 <= len(opened.points(1)) < len(earlier.points(1))
        assert len(opened.sightings(1).misses) == len(opened.points(1))


def test_one_recording_added_again_and_again_drops_nothing(walk_again, monkeypatch):
    monkeypatch.setattr(upkeep, "ENOUGH_LOOKS", 1)
    walk_again(Street(0))
    assert [walk_again(Street(0), hour=9).dropped_points for _ in range(3)] == [0, 0, 0]


def test_another_look_replaces_the_one_that_was_found_longest_ago(walk_again, monkeypatch):
    monkeypatch.setattr(upkeep, "MOST_LOOKS", 2)
    monkeypatch.setattr(upkeep, "_SAME_LIGHT", 2)  # No look is like another.
    *_, third = (walk_again(Street(0)) for _ in range(3))
    assert third.replaced > 0
    with Map(third.path) as opened:
        opened.check()
        walks = [picture.name[0] for picture in opened.pictures()]
    assert (walks.count("0"), walks.count("1"), walks.count("2")) == (4 - third.replaced, 4, 4)
