from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.messages.bag import new_bag
from cbir_nav.messages.fields import Message
from cbir_nav.simulation.recording import write_bag
from cbir_nav.sources.inputs import list_pictures, read_frames


@pytest.mark.parametrize("compressed", [True, False])
def test_a_bag_gives_its_frames_back(second_frames, second_steps, tmp_path, compressed):
    lens = Camera(640, 480, 300, 301, 320, 240, (0.1, 0.01, 0, 0), "fisheye")
    written = [
        replace(frame, camera=lens, odom_from_camera=step.odom_from_camera)
        for frame, step in zip(second_frames[:3], second_steps, strict=False)
    ]
    bag = write_bag(tmp_path / "bag", written, compressed=compressed)
    read = read_frames([bag], mount=Mount(1.5))
    for ours, theirs in zip(written, read, strict=True):
        assert cv2.absdiff(ours.image, theirs.image).mean() <= (3 if compressed else 0)
        assert theirs.camera == lens
        assert theirs.stamp == pytest.approx(ours.stamp, abs=1e-6, rel=0)
        assert (theirs.gps.point, theirs.gps.sigma_m) == (ours.gps.point, ours.gps.sigma_m)
        assert (theirs.odom_from_camera.inverse() @ ours.odom_from_camera).angle < 0.02


def test_a_saved_walk_gives_its_truth_back(mapping_walk, mapping_steps):
    walk = mapping_walk
    pictures, skipped = list_pictures([walk.pictures], walk.settings, poses=walk.poses)
    assert not skipped
    for picture, step in zip(pictures, mapping_steps, strict=True):
        assert np.allclose(picture.pose.rotation, step.geo.rotation, atol=1e-6)
        assert picture.gps.point == pytest.approx(step.gps.point, abs=1e-8, rel=0)


def test_fields_left_out_are_zero_and_unknown_ones_are_refused(tmp_path):
    kind = "sensor_msgs/msg/NavSatFix"
    with new_bag(tmp_path / "bag", zstd=True) as bag:
        bag.write("fix", Message(kind, {"latitude": 1.5}), 7, latched=True)
        with pytest.raises(TypeError, match="lattitude"):
            bag.write("fix", Message(kind, {"lattitude": 1.5}), 8)
    with AnyReader([tmp_path / "bag"]) as reader:
        ((connection, stamp, data),) = reader.messages()
        fix = reader.deserialize(data, kind)
    assert (stamp, fix.latitude, fix.longitude, fix.header.frame_id) == (7, 1.5, 0, "")
    assert fix.position_covariance.tolist() == [0] * 9
    assert connection.ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
