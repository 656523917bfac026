"""A map that is not on the Earth gives x, y, z and no latitude."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sources.command import refusal, run

from cbir_nav.errors import CbirNavError
from cbir_nav.localization.goals import goal_in_map
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.positions.poses import PoseRow, read_poses, write_poses
from cbir_nav.store.map import Map


@pytest.fixture(scope="module")
def true_poses(street_map, second_steps):
    with Map(street_map) as opened:
        return [opened.frame.to_local_pose(step.geo) for step in second_steps]


def test_a_gps_fix_is_ignored_and_a_goal_refused(map_without_gps, second_frames, true_poses):
    far = replace(second_frames[0], gps=GpsFix(STREET_FRAME.to_geo((5000, 0, 0))))
    with Localizer(map_without_gps) as localizer:
        fix = localizer.locate(far)
        with pytest.raises(CbirNavError, match="built with no GPS"):
            goal_in_map(localizer.map, far.gps.point)
    assert fix.geo is None
    assert fix.map_from_camera.translation == pytest.approx(true_poses[0].translation, abs=0.05)


def test_a_coarse_place_is_given_in_the_map(map_without_gps, second_frames, true_poses):
    with Localizer(map_without_gps, LocalizationSettings(max_sigma_m=0.001)) as localizer:
        result = localizer.locate(second_frames[0])
    assert (result.status, result.near) == ("coarse", None)
    assert np.linalg.norm(result.position - true_poses[0].translation) < result.radius_m < 45
    assert " m of x " in result.whereabouts


def test_localize_gives_x_y_z_in_either_kind_of_map(
    map_without_gps, street_map, mapping_walk, tmp_path
):
    given = mapping_walk.pictures / "000003.jpg", "--camera", mapping_walk.camera
    on_earth = json.loads(run("localize", street_map, *given, "--json"))
    found = json.loads(run("localize", map_without_gps, *given, "--json"))
    assert [found[name] for name in ("latitude", "heading_deg", "earth_sigma_m")] == [None] * 3
    assert [found[axis] for axis in "xyz"] == [on_earth[axis] for axis in "xyz"]
    line = run("localize", map_without_gps, *given, "--out", tmp_path / "poses.csv")
    assert f"fix at x {found['x']:.2f}, y {found['y']:.2f}" in line
    (row,) = read_poses(tmp_path / "poses.csv", local=True)
    assert row.pose.translation == pytest.approx([found[axis] for axis in "xyz"], abs=1e-4)


def test_replay_takes_a_truth_of_either_kind(
    map_without_gps, second_bag, second_steps, true_poses, tmp_path
):
    def errors(truth):
        printed = run(*replay, "--map", map_without_gps, "--truth", truth).splitlines()
        cells = (line.split("  ") for line in printed if line.endswith("unknown"))
        return {name: float(next(filter(None, rest)).split()[0]) for name, *rest in cells}

    out, local = tmp_path / "out", tmp_path / "truth.csv"
    replay = "replay", second_bag, "--out", out, "--no-ground", "--no-objects"
    rows = (PoseRow("", s.stamp, pose) for s, pose in zip(second_steps, true_poses, strict=True))
    write_poses(local, rows)
    assert errors(local)["In the map's frame"] < 0.03
    assert len(read_poses(out / "poses.csv", local=True)) == len(second_steps)
    assert "built with no GPS" in (out / "report.html").read_text()
    assert errors(second_bag.with_name("truth.csv")) == {
        "Within the map (fitted)": pytest.approx(0, abs=0.03)
    }
    assert "needs --map" in refusal(*replay, "--truth", local)
