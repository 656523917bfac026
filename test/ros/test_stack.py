"""The real nodes together, as processes over DDS."""

import importlib.util

import cv2
import numpy as np
import pytest
from std_srvs.srv import Trigger

from benchmarks.support.drives import NODES, ONE_PROCESS, Drive, in_map, real_drive
from benchmarks.support.rig import Player, frame_messages, play
from cbir_nav.messages import fields
from cbir_nav.messages.fields import NANOSECONDS, Message, read_time
from cbir_nav.simulation.street import CAMERA, Person, Street, film
from cbir_nav.sources.frame import Frame

POSE, SCAN = "geometry_msgs/msg/PoseWithCovarianceStamped", "sensor_msgs/msg/LaserScan"
CLOCK = "rosgraph_msgs/msg/Clock"
CLOUD, STRING = "sensor_msgs/msg/PointCloud2", "std_msgs/msg/String"


@pytest.fixture
def street_drive(street_map, second_steps):
    frames = film(Street(things=[Person(10, 0.8)]), second_steps)
    return Drive(street_map, list(frames), in_map(street_map, second_steps), {"camera_height": 1.5})


@pytest.fixture
def drive(request, tmp_path):
    if request.param == "real":
        return real_drive(request.getfixturevalue("data"), tmp_path)
    return request.getfixturevalue("street_drive")


def stamp_ns(message):
    return read_time(message.header.stamp)


@pytest.mark.parametrize(
    ("drive", "processes"), [("real", NODES), ("rendered", [ONE_PROCESS])], indirect=["drive"]
)
def test_three_nodes_get_a_drive_at_10_hz(network, drive, processes):
    nodes = [drive.start(network, name) for name in processes]
    poses, scans = network.record("camera_pose", POSE), network.record("obstacles/scan", SCAN)
    objects, bases = network.record("objects/points", CLOUD), network.record("pose", POSE)
    labels = network.record("objects/labels", STRING, latched=True)
    network.wait_until_ready(*NODES)
    shown = {}

    def make(count):
        index = drive.to_and_fro(count)
        messages = frame_messages(drive.frames[index])
        stamp = messages["image"].fields["header"]["stamp"]
        shown[stamp["sec"] * NANOSECONDS + stamp["nanosec"]] = index
        return messages

    def found():
        names = labels[-1].data.splitlines()
        return {names[n] for cloud in objects.copy() for n in fields.read_cloud(cloud)["label"]}

    player = Player(network, make, 10)
    network.wait_for(lambda: min(map(len, (poses, bases, scans, objects))) >= 12, "results")
    network.wait_for(lambda: found() & {"car", "person"}, "a car or a person")
    player.stop()
    assert {stamp_ns(message) for message in (*poses, *bases, *scans, *objects)} <= shown.keys()
    errors = [
        fields.read_pose(pose.pose.pose).translation - drive.truth[shown[stamp_ns(pose)]]
        for pose in poses
    ]
    # The real drive's truth is itself 0.55 m from that of the pass that was mapped.
    assert np.linalg.norm(np.array(errors)[:, :2], axis=1).max() < 1.2
    assert any(np.isfinite(scan.ranges).any() for scan in scans)
    assert network.node.count_subscribers(f"{network.namespace}/image") == len(processes)
    for node in nodes:
        node.interrupt()


def test_a_missing_map_model_or_height_is_reported(network, second_frames, tmp_path):
    (tmp_path / "damaged.onnx").write_bytes(b"not a model")
    nodes = [
        network.start("localization_node", map=tmp_path / "missing.map"),
        network.start("recognition_node", detector=tmp_path / "damaged.onnx"),
        network.start("segmentation_node"),
    ]
    scans = network.record("obstacles/scan", SCAN)
    labels = network.record("segmentation/labels", "sensor_msgs/msg/Image")
    play(network, second_frames, 5)
    network.wait_for_status("localization_node", "missing.map")
    network.wait_for_status("recognition_node", "damaged.onnx")
    network.wait_for_status("segmentation_node", "set the parameter camera_height")
    assert network.wait_for(lambda: labels)[0].width == 640
    assert not scans
    assert not network.call("objects/read_text", Trigger).success
    for node in nodes:
        node.interrupt()


@pytest.mark.skipif(not importlib.util.find_spec("rapidocr"), reason="rapidocr is not installed")
def test_read_that_reaches_the_wearer(network):
    sign = np.full((480, 640, 3), 230, np.uint8)
    cv2.putText(sign, "BAKERY", (130, 260), cv2.FONT_HERSHEY_DUPLEX, 3, (20, 20, 20), 6)
    network.start("recognition_node", camera_height=1.5, detector_size=128, notice_within_s=1)
    # Its clock stands still during the reading, for which a busy machine may take too long.
    network.publisher("/clock", CLOCK)
    network.start("guidance_node", speech="none", player="none", use_sim_time=True)
    texts, speech = (
        network.record("objects/text", STRING),
        network.record("guidance/speech", STRING),
    )
    play(network, [Frame(sign + shade, CAMERA) for shade in (0, 1)], 2)
    network.wait_for(lambda: network.call("objects/read_text", Trigger).message == "BAKERY")
    assert network.wait_for(lambda: texts)[0].data == "BAKERY"
    network.wait_for(lambda: network.call("guidance/read_that", Trigger).message == "Reading")
    network.wait_for(lambda: len(texts) == 2, "the second reading")
    Player(network, lambda n: {"/clock": Message(CLOCK, {"clock": fields.time(n * 10**8)})})
    network.wait_for(lambda: "It reads: BAKERY" in [phrase.data for phrase in speech])
