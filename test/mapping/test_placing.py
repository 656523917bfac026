import copy
from dataclasses import replace

import numpy as np
import pytest
from mapping.scenes import INTERVAL_S, Scene, route

from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.positions.gps import GpsLog


@pytest.fixture(scope="module")
def scene():
    return Scene(route((40, 90), (40, 0), radius_m=8))


@pytest.fixture(scope="module")
def recovered(scene):
    return scene.recover()


@pytest.fixture
def structure(recovered):
    return copy.deepcopy(recovered)


def errors(structure, scene):
    """Along a level axis in metres, and of the scale."""
    found = structure.bundle.centres
    spreads = [np.linalg.norm(np.std(points, axis=0)) for points in (found, scene.truth)]
    return np.sqrt(np.mean((found - scene.truth)[:, :2] ** 2)), spreads[0] / spreads[1] - 1


def test_the_stated_errors_are_the_true_ones(scene, recovered):
    ratios = []
    for seed in range(30):
        structure = copy.deepcopy(recovered)
        (placed,) = scene.place(structure, scene.fixes(seed)).placed
        stated = placed.accuracy.earth_sigma_m, placed.accuracy.scale_sigma
        ratios.append(np.abs(errors(structure, scene)) / stated)
    assert (np.mean(np.array(ratios) < 2, axis=0) >= 0.9).all()
    assert (np.sqrt(np.mean(np.square(ratios), axis=0)) > 0.6).all()


def test_fixes_that_are_worse_than_they_claim_widen_the_error(scene, recovered):
    stated = []
    for sigma_m in 3, 8:
        (placed,) = scene.place(copy.deepcopy(recovered), scene.fixes(0, sigma_m)).placed
        stated.append(placed.accuracy.earth_sigma_m)
    assert stated[1] > 1.3 * stated[0]


@pytest.mark.parametrize("jump_m", [(15, 0, 0), (0, 50, 0), (-300, 100, 0)])
@pytest.mark.parametrize("which", [slice(30, None), slice(10), slice(15, 28)])
def test_a_jump_of_the_fixes_does_not_stretch_the_map(scene, structure, jump_m, which):
    fixes = scene.fixes(1, sigma_m=1)
    fixes[which] += jump_m
    (placed,) = scene.place(structure, fixes).placed
    error_m, scale = errors(structure, scene)
    assert error_m < 2
    assert abs(scale) < 0.05
    assert set(range(len(fixes))[which]) <= set(placed.far_fixes)


def test_fixes_of_another_walk_are_refused(scene, structure):
    angles = np.linspace(0, 12, len(scene.poses))
    placement = scene.place(structure, 40 * np.c_[np.cos(angles), np.sin(angles), 0 * angles])
    assert not placement.placed
    assert "do not follow the path" in placement.refused[0]


@pytest.mark.parametrize("offset_s", [0, 18, -18, 45])
def test_a_clock_that_is_off_is_corrected(scene, structure, offset_s):
    """The log's bearer stands still for a minute at either end."""
    times = INTERVAL_S * np.arange(-40, len(scene.poses) + 40)
    track = np.pad(scene.fixes(2, sigma_m=1.5), ((40, 40), (0, 0)), "edge")
    stamps = 1e9 + times + offset_s
    log = GpsLog(GpsFix(STREET_FRAME.to_geo(p), 3, t) for p, t in zip(track, stamps, strict=True))
    matched = [log.at(1e9 + time_s).point for time_s in times[40:-40]]
    clocks = {}
    scene.place(structure, STREET_FRAME.to_local(matched), log=log, clocks=clocks)
    assert clocks[0].seconds == pytest.approx(offset_s, abs=1.5)
    assert errors(structure, scene)[0] < 2.5


def test_a_path_that_looks_the_same_half_a_lap_on_keeps_its_clock():
    scene = Scene(route((16, 180), (16, 180), (4, 0), radius_m=4))
    scene.place(structure := scene.recover(), scene.truth)
    assert errors(structure, scene)[0] < 0.1


def test_two_walks_that_a_lookalike_joins_are_split_by_their_fixes():
    scene = Scene(route((80, 0)))
    walks, fixes = np.repeat([0, 1], 20), scene.fixes(3, sigma_m=0.5)
    fixes[20:] = Pose.planar(0, 70, 1).apply(fixes[20:])
    structure = scene.recover(walks=walks)
    assert len(structure.models) == 1
    placed = scene.place(structure, fixes, walks).placed
    assert sorted(submap.pictures.tolist() for submap in placed) == [[*range(20)], [*range(20, 40)]]
    assert np.abs(structure.bundle.centres - fixes)[:, :2].max() < 2


@pytest.mark.parametrize(
    ("matches", "with_gps", "sizes"), [(50, False, [24]), (50, True, [36]), (999, False, [36])]
)
def test_a_weak_link_is_not_believed_to_make_the_walk_leap(matches, with_gps, sizes):
    """The last twelve pictures join the walk only at a place that it passed 30 m earlier."""
    branch = [Pose.planar(14, 1, 0.4) @ pose for pose in route((24, 0))]
    scene = Scene(route((48, 0)) + branch)
    scene.pairs = [
        replace(p, matches=p.matches[:matches], costs=p.costs[:matches])
        if p.first < 24 <= p.second
        else p
        for p in scene.pairs
        if not p.first < 24 <= p.second or p.second == 24
    ]
    fixes = scene.truth if with_gps else None
    placement = scene.place(scene.recover(), fixes, height_m=1.5)
    assert [len(submap.pictures) for submap in placement.placed] == sizes


def test_a_log_that_is_minutes_off_and_fits_in_part_is_refused():
    """At that time its bearer went straight on, where the pictures show two sharp corners."""
    scene = Scene(route((60, 90), (40, -90), (60, 0), radius_m=8))
    track = np.linspace(scene.truth[0], scene.truth[-1], len(scene.truth))
    structure = scene.recover()
    stamps = 1e9 + INTERVAL_S * np.arange(len(track))
    log = GpsLog(GpsFix(STREET_FRAME.to_geo(p), 3, t) for p, t in zip(track, stamps, strict=True))
    placement = scene.place(structure, track, log=log)
    assert not placement.placed
    assert "--clock-offset-s" in placement.refused[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("height_m", [1.0, 1.5, 2.2])
def test_a_stated_height_is_tested_against_ordinary_fixes(scene, structure, height_m, seed):
    (placed,) = scene.place(structure, scene.fixes(seed), height_m=height_m).placed
    assert abs(errors(structure, scene)[1]) < 2.5 * placed.accuracy.scale_sigma


@pytest.mark.parametrize(
    ("is_geotagged", "size", "is_placed"),
    [(True, 1.15, True), (True, 0.5, False), (False, 1, False)],
)
def test_only_a_phones_photos_whose_fixes_agree_are_taken_as_hand_held(
    is_geotagged, size, is_placed
):
    scene = Scene(route((24, 0)))
    structure = scene.recover()
    placed = scene.place(
        structure, size * scene.truth, claimed_m=15, is_geotagged=is_geotagged
    ).placed
    assert bool(placed) == is_placed
    if is_placed:
        assert abs(errors(structure, scene)[1]) < 0.1 < placed[0].accuracy.scale_sigma


def test_a_height_that_good_fixes_contradict_is_dropped():
    scene = Scene(route((300, 0), step_m=3))
    (placed,) = scene.place(structure := scene.recover(), scene.truth, height_m=0.9).placed
    assert abs(errors(structure, scene)[1]) < 0.02
    assert "the camera is 1.5" in placed.notes[0]


def test_fixes_that_falsely_claim_centimetres_do_not_tear_the_model(scene, structure):
    placement = scene.place(structure, scene.fixes(4, sigma_m=0.5), claimed_m=0.02)
    steps_m = [
        np.linalg.norm(np.diff(p, axis=0), axis=1) for p in (structure.bundle.centres, scene.truth)
    ]
    assert steps_m[0] == pytest.approx(steps_m[1], rel=0.05)
    assert errors(structure, scene)[0] < 3 * placement.placed[0].accuracy.earth_sigma_m
