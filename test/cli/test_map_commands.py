import json
import shutil

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.sources.positions.poses import read_poses


def test_localize_prints_one_object_a_picture(
    cli, street_map, mapping_walk, mapping_steps, tmp_path
):
    step, folder = mapping_steps[3], tmp_path / "pictures"
    folder.mkdir()
    shutil.copy(mapping_walk.pictures / step.name, folder)
    (folder / "z-empty.jpg").touch()
    options = "--camera", mapping_walk.camera, "--json", "--out", tmp_path / "poses.csv"
    fix, lost = map(json.loads, cli("localize", street_map, folder, *options).stdout.splitlines())
    assert (fix["image"], fix["status"], fix["reason"]) == (step.name, "fix", None)
    position = STREET_FRAME.to_local([fix[name] for name in ("latitude", "longitude", "altitude")])
    turn = Pose.from_quaternion([fix[name] for name in ("qx", "qy", "qz", "qw")])
    assert np.linalg.norm(position - step.street_from_camera.translation) < 0.03
    assert (turn.inverse() @ step.street_from_camera).angle < 0.003
    assert abs(fix["heading_deg"] - 90) < 10
    assert (lost["status"], lost["latitude"], lost.keys()) == ("lost", None, fix.keys())
    assert [row.image for row in read_poses(tmp_path / "poses.csv")] == [step.name]


def test_a_bag_is_a_sequence(cli, street_map, second_bag):
    lines = cli("localize", street_map, second_bag, "--json").stdout.splitlines()
    assert [json.loads(line)["status"] for line in lines[:3]] == ["fix", "tracked", "tracked"]


def test_a_map_is_tagged_inspected_and_exported(cli, street_map, mapping_steps, tmp_path):
    path = shutil.copyfile(street_map, street_map.with_name("commands.map"))
    cli("map", "tag", path, "--image", mapping_steps[4].name, "--at", "520, 200", "--name", "Spot")
    cli("map", "walked", path)
    info = json.loads(cli("map", "info", path, "--json").stdout)
    assert (info["pictures"], info["landmarks"], info["paths"]) == (15, ["Spot"], ["walk"])
    cli("map", "remove", path, "Spot")
    assert "Landmarks" not in cli("map", "info", path).stdout
    cli("map", "export", path, "--format", "poses", "--out", tmp_path / "poses.csv")
    exported = read_poses(tmp_path / "poses.csv")[4]
    assert np.allclose(exported.pose.point, mapping_steps[4].geo.point, rtol=0, atol=1e-4)
    cli("map", "export", path, "--format", "ply", "--out", tmp_path / "points.ply")
    header, _, rows = (tmp_path / "points.ply").read_bytes().partition(b"end_header\n")
    assert f"element vertex {len(rows) // 16}\n".encode() in header
    refusal = cli("map", "export", path, "--format", "ply", "--out", path, fails=True)
    assert "would be replaced" in refusal.stderr


def test_bad_input_is_one_line(cli, mapping_walk, tmp_path):
    missing = cli("localize", tmp_path / "none.map", mapping_walk.pictures, fails=True)
    assert missing.stderr == f"error: there is no map at {tmp_path / 'none.map'}\n"
    build = "map", "build", mapping_walk.pictures, "--out", tmp_path / "m"
    assert "has a position" in cli(*build, "--camera", mapping_walk.camera, fails=True).stderr
    assert "give --camera" in cli(*build, "--poses", mapping_walk.poses, fails=True).stderr
    assert not list(tmp_path.iterdir())
