"""Walked paths: broken wherever nobody is known to have walked, and never from a vehicle."""

import numpy as np
import pytest
from mapping.sketched_maps import line, sketch

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.sources.positions.poses import PoseRow, read_poses, write_poses
from cbir_nav.store.map import Map

WEST, EAST = (0, 0), (20, 0)


def sizes(path, **options):
    return [len(found.points) for found in mark_walked(path, "Way", **options)]


def route(path, start, goal):
    with Map(path) as opened:
        return Area.of(opened).network.route(np.array(start), np.array(goal))


def poses_file(folder, pictures):
    to_geo = STREET_FRAME.to_geo_pose
    rows = [PoseRow("", p["stamp"], to_geo(p["map_from_camera"])) for p in pictures]
    write_poses(folder / "poses.csv", rows)
    return folder / "poses.csv"


@pytest.mark.parametrize(
    "second",
    [{"at_s": 600}, {"walk": 1}, {"submap": 1}, {"folder": "other"}, {"step_m": 1}],
    ids=["time", "walk", "submap", "folder", "length"],
)
def test_each_kind_of_break_is_enough(tmp_path, second):
    steps = {"step_m": second.get("step_m", 5)}
    after = line((25, 0), (45, 0), **{"at_s": 19, **steps, **second})
    path = sketch(tmp_path / "m", line(WEST, EAST, **steps), after)
    assert sizes(path) == [len(after)] * 2
    assert route(path, (2, 0), (40, 0)) is None


@pytest.mark.parametrize("speed", [1.3, None])
@pytest.mark.parametrize("far_side", [((20, 9.7), (0, 9.7)), ((28, 6), (48, 6))])
def test_no_route_leads_over_the_road_to_the_other_sidewalk(tmp_path, speed, far_side, caplog):
    walks = line(WEST, EAST, 5, speed), line(*far_side, 5, speed, at_s=23)
    assert sizes(path := sketch(tmp_path / "m", *walks)) == [5, 5]
    assert "No path from 4.jpg to 5.jpg: it is a jump" in caplog.text
    assert route(path, (4, 0), far_side[1]) is None
    assert route(path, (4, 0), EAST) is not None


def test_without_times_a_jump_into_a_side_street_is_a_break(tmp_path, caplog):
    walks = line(WEST, EAST, 5, None), line((20, 9), (20, 29), 5, None)
    assert sizes(sketch(tmp_path / "m", *walks)) == [5, 5]
    assert "cannot be checked" in caplog.text


@pytest.mark.parametrize(
    "walk",
    [
        [line(WEST, EAST, 5), line((20, 5), (20, 25), 5, at_s=19)],
        [line(WEST, EAST, 5, None), line(EAST, (20, 20), 5, None)],
        [line(WEST, EAST, 5, None, yaw_deg=90)],
        [line(WEST, EAST, 2), line((20, 2), (20, 8), 2, at_s=17), line((20, 10), (0, 10), at_s=23)],
        [line(WEST, (60, 0), 0.2, 2.4)],
        [line(WEST, EAST, 4, 0.1)],
    ],
    ids=["corner", "corner with no times", "looking aside", "real crossing", "brisk", "slow robot"],
)
def test_an_ordinary_walk_is_one_path(tmp_path, walk):
    assert sizes(sketch(tmp_path / "m", *walk)) == [sum(map(len, walk))]


def test_two_recordings_of_one_time_are_not_mixed(tmp_path):
    walks = line(WEST, EAST, folder=None), line((0, 2.5), (20, 2.5), folder=None)
    for label, walk in zip("ab", walks, strict=True):
        for number, picture in enumerate(walk):
            picture["name"] = f"{label}-{number:06d}"
    assert sizes(sketch(tmp_path / "m", *walks)) == [11, 11]


@pytest.mark.parametrize("apart", [False, True])
def test_paths_of_two_submaps_never_meet(tmp_path, apart):
    """GPS has laid the far sidewalk across the near one."""
    far = line((40, 6), (0, -6), at_s=900, submap=1)
    path = sketch(tmp_path / "m", line(WEST, (40, 0)), far)
    if apart:
        mark_walked(path, "Near", last="20.jpg")
    sizes(path, first="21.jpg" if apart else None)
    assert route(path, WEST, (40, 0)) is not None
    assert route(path, WEST, (40, 6)) is None


def test_a_lost_stretch_or_a_jump_of_a_poses_file_is_not_bridged(tmp_path):
    path = sketch(tmp_path / "m", line(WEST, EAST))
    walk = line(WEST, (21, 0), 0.14, 1.4) + line((21, 5), (28, 5), 0.14, 1.4, at_s=15.1)
    del walk[100:105], walk[40:80]
    assert sizes(path, poses=poses_file(tmp_path, walk)) == [40, 66, 51]


def test_poses_from_elsewhere_are_refused(tmp_path):
    path = sketch(tmp_path / "m", line(WEST, EAST))
    with pytest.raises(CbirNavError, match="no position within 100 m"):
        sizes(path, poses=poses_file(tmp_path, line((500, 0), (520, 0))))


def test_a_drive_is_refused_even_where_it_slows_but_a_walk_beside_it_is_not(tmp_path):
    drive = line((0, 5), (80, 5), 2, 8) + line((82, 5), (92, 5), 2, 2, at_s=11)
    path = sketch(tmp_path / "m", drive, line(WEST, EAST, at_s=900))
    for options in {}, {"first": "42.jpg", "last": "46.jpg"}:
        with pytest.raises(CbirNavError, match="from a vehicle, at up to 29 km/h"):
            sizes(path, **options)
    with pytest.raises(CbirNavError, match="from a vehicle"):
        sizes(path, poses=poses_file(tmp_path, drive))
    assert sizes(path, first="47.jpg") == [11]


def test_whole_seconds_do_not_make_a_walker_fast(tmp_path):
    walk = [p | {"stamp": p["stamp"] // 1} for p in line(WEST, (40, 0), 0.7, 2.6)]
    assert sizes(sketch(tmp_path / "m", walk)) == [len(walk)]


@pytest.mark.parametrize("poses", ["street-drive/first-pass-poses.csv", "street-corners/poses.csv"])
def test_real_drives_are_refused(data, tmp_path, poses):
    rows = read_poses(data / poses)
    drive = [
        {"map_from_camera": STREET_FRAME.to_local_pose(row.pose), "stamp": row.time, "path": "a"}
        for row in rows
    ]
    with pytest.raises(CbirNavError, match=f"0.jpg to {len(rows) - 1}.jpg were taken from a veh"):
        sizes(sketch(tmp_path / "m", drive))


def test_a_map_with_no_gps_takes_its_own_poses_and_no_latitudes(tmp_path):
    path = sketch(tmp_path / "m", line(WEST, EAST), frame=None)
    export_map(path, "poses", own := tmp_path / "own.csv")
    assert own.read_text().startswith("image,time,x,y,z,")
    (found,) = mark_walked(path, "Way", poses=own)
    assert found.points[[0, -1]].tolist() == [[0, 0, 1.5], [20, 0, 1.5]]
    assert route(path, (2, 0), EAST) is not None
    with pytest.raises(CbirNavError, match="built with no GPS"):
        sizes(path, poses=poses_file(tmp_path, line(WEST, EAST)))
    with pytest.raises(CbirNavError, match="of another map"):
        sizes(sketch(tmp_path / "earth", line(WEST, EAST)), poses=own)


def test_ends_of_different_walks_are_refused(tmp_path):
    path = sketch(tmp_path / "m", line(WEST, EAST), line((40, 0), (22, 0), at_s=900, walk=1))
    with pytest.raises(CbirNavError, match=r"10\.jpg and 20\.jpg are of different walks"):
        sizes(path, first="10.jpg", last="20.jpg")
    assert sizes(path, first="8.jpg") == [3, 10]
