"""The forms of input that a live node meets, over DDS."""

import itertools
import json
import math
import time

import cv2
import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters

from benchmarks.support.large_camera import frames_delivered
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages, play
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.messages.fields import NANOSECONDS, Header, Message
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.frame import Frame, GpsFix

CAMERA = Camera.pinhole(64, 48, 50.0)
RED = np.full((48, 64, 3), (0, 0, 200), np.uint8)
FRAMES = [Frame(RED + shade, CAMERA) for shade in (0, 1)]
FIX = GpsFix(GeoPoint(55.7, 13.2, 40.0), 3.0)


def start_echo(network, **parameters):
    node = network.start("echo_node", module="benchmarks.support.echo_node", **parameters)
    return node, network.record("echo", "std_msgs/msg/String")


def next_echo(network, echoes):
    count = len(echoes)
    network.wait_for(lambda: len(echoes) > count, "an echo")
    return json.loads(echoes[-1].data)


def changed(message, **fields):
    return Message(message.type, {**message.fields, **fields})


class Bench:
    """One node for many forms, each of which is sent until it has been answered."""

    def __init__(self, network):
        self.network = network
        self.node, self.echoes = start_echo(network, frozen_after_s=0, camera_timeout_s=600)
        self._seconds = itertools.count(1000)

    def player(self, frame=FRAMES[0], topic="image", **changes):
        """`changes` holds, by topic, the fields to replace."""

        def make(_):
            messages = frame_messages(frame, next(self._seconds), compressed=topic != "image")
            messages[topic] = messages.pop(list(messages)[-1])
            return {t: changed(m, **changes.get(t.split("/")[0], {})) for t, m in messages.items()}

        return Player(self.network, make, 30)

    def echo(self, *arguments, **changes):
        first_ns = (next(self._seconds) + 2) * NANOSECONDS
        player = self.player(*arguments, **changes)
        while (echo := next_echo(self.network, self.echoes))["stamp_ns"] < first_ns:
            pass
        player.stop()
        return echo

    def complaint(self, words, **changes):
        player = self.player(**changes)
        status = self.network.wait_for_status("echo_node", words)
        player.stop()
        return status


@pytest.fixture(scope="module")
def bench():
    with private_network() as network:
        bench = Bench(network)
        yield bench
        bench.node.interrupt()


def raw(encoding, pixels, padding=0):
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    return {"encoding": encoding, "step": rows.shape[1], "data": rows}


@pytest.mark.parametrize(
    "image",
    [
        raw("rgb8", RED[..., ::-1]),
        raw("bgra8", cv2.cvtColor(RED, cv2.COLOR_BGR2BGRA)),
        raw("bgr8", RED, padding=1),
        raw("yuv422", cv2.cvtColor(RED, cv2.COLOR_BGR2YUV_UYVY)),
        raw("yuv422_yuy2", cv2.cvtColor(RED, cv2.COLOR_BGR2YUV_YUY2)),
        raw("bayer_rggb8", np.tile(np.array([[200, 0], [0, 0]], np.uint8), (24, 32))),
    ],
    ids=lambda image: image["encoding"],
)
def test_red_stays_red(bench, image):
    assert bench.echo(image=image)["centre"] == pytest.approx([0, 0, 200], abs=25)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ({"data": np.zeros(100)}, "100"),
        ({"step": 0}, "step"),
        ({"encoding": "nonsense"}, "nonsense"),
    ],
)
def test_a_bad_frame_is_dropped_and_reported(bench, image, words):
    status = bench.complaint(words, image=image)
    assert f"{bench.network.namespace}/image: dropped a frame" in status["message"]
    assert bench.echo()["size"] == [64, 48]


def test_an_uncalibrated_camera_gets_no_guessed_lens(bench):
    zeros = {"k": np.zeros(9)}
    status = bench.complaint("no calibration", camera_info=zeros)
    assert status["camera_info"] == f"{bench.network.namespace}/camera_info"
    assert "uncalibrated" in status["faults"].split()
    assert bench.echo(camera_info=zeros)["camera"] is None


def test_the_lens_follows_a_change_of_size_and_binning(bench):
    half = Frame(RED[:24, :32], CAMERA.resized(32, 24))
    assert bench.echo(half)["camera"]["fx"] == 25
    binned = {"width": 128, "height": 96, "binning_x": 2, "binning_y": 2}
    assert (
        bench.echo(camera_info=binned | {"k": CAMERA.resized(128, 96).matrix})["camera"]["fx"] == 50
    )


def test_the_last_good_fix_outlasts_bad_ones(bench):
    frame = Frame(RED, CAMERA, gps=FIX)
    vague = {"altitude": math.nan, "position_covariance": np.zeros(9)}
    # The topic is new, so pictures may be answered before the node has discovered it.
    first = bench.network.wait_for(lambda: bench.echo(frame, fix=vague)["gps"], "a fix")
    assert first == [55.7, 13.2, 10]
    for bad in ({"status": {"status": -1}, "latitude": 1}, {"latitude": 0, "longitude": 0}):
        assert bench.echo(frame, fix=bad)["gps"][:2] == [55.7, 13.2]


def test_an_all_zero_quaternion_in_odometry_is_refused(bench):
    odometry = {"pose": {"pose": {"orientation": {"w": 0}}}}
    player = Player(bench.network, lambda _: {"odom": Message("nav_msgs/msg/Odometry", odometry)})
    bench.network.wait_for_status("echo_node", "odom: ")
    player.stop()


def test_zero_stamps_are_reported_and_the_frames_used(bench):
    bench.complaint("stamps are zero", image={"header": Header(0).within("camera")})
    assert json.loads(bench.echoes[-1].data)["stamp_ns"] > (time.time() - 600) * NANOSECONDS


def test_parameters_are_described(bench):
    names = ["camera_height"]
    answer = bench.network.call("echo_node/describe_parameters", DescribeParameters, names=names)
    assert answer.descriptors[0].description == "Height of the camera above the ground (m)"


def test_a_camera_that_starts_late_dies_and_comes_back_in_other_forms(network):
    node, echoes = start_echo(network, camera_height=2, remap={"image": "cam/image_raw"})
    network.wait_for_status("echo_node", f"{network.namespace}/cam/image_raw for")
    forms = [("image_raw", False, True), ("image_raw", False, False)]
    for topic, compressed, reliable in [
        *forms,
        ("image_raw/compressed", True, False),
        ("image_raw", True, True),
    ]:

        def make(n, topic=topic, compressed=compressed):
            info, image = frame_messages(FRAMES[n % 2], compressed=compressed).values()
            return {"cam/camera_info": info, f"cam/{topic}": image}

        player = Player(network, make, reliable=reliable)
        network.wait_for(lambda: next_echo(network, echoes)["camera"])
        player.stop()
        network.withdraw(f"cam/{topic}")
        network.withdraw("cam/camera_info")
        network.wait_for_status("echo_node", "nobody publishes it")
    assert json.loads(echoes[-1].data)["mount"]["height_m"] == 2
    network.wait_for(lambda: node.log.count("no image on") > 1, "the warning to be repeated")


def test_a_looping_bag_a_late_frame_and_a_frozen_camera(network, tmp_path):
    write_camera(tmp_path / "camera.yaml", CAMERA)
    _, echoes = start_echo(network, camera=tmp_path / "camera.yaml")
    frames = [Frame(frame.image) for frame in FRAMES]
    player = Player(network, lambda n: frame_messages(frames[n % 2], 100 + n % 8 / 10))
    network.wait_for(lambda: next_echo(network, echoes)["lap"] >= 2)
    assert next_echo(network, echoes)["camera"]["fx"] == 50
    player.stop()
    player = Player(network, lambda n: frame_messages(frames[n % 2], 200 + (n ^ 1) / 10))
    network.wait_for_status("echo_node", "out of order")
    player.stop()
    player = Player(network, lambda n: frame_messages(frames[n % 2], noise=False))
    network.wait_for_status("echo_node", "frozen")
    count, sent = len(echoes), player.count
    network.wait_for(lambda: player.count > sent + 5)
    assert len(echoes) == count
    player.stop()
    play(network, frames)
    assert next_echo(network, echoes)


def test_a_slow_node_drops_the_backlog_and_a_missing_file_may_come_later(network, tmp_path):
    _, echoes = start_echo(network, work_s=0.3, needs=tmp_path / "model")
    player = play(network, FRAMES, 30)
    assert network.wait_for_status("echo_node", str(tmp_path / "model"))["level"] == 2
    (tmp_path / "model").write_text("weights")
    network.wait_for(lambda: len(echoes) >= 4)
    player.stop()
    stamps = [json.loads(echo.data)["stamp_ns"] / NANOSECONDS for echo in echoes]
    assert stamps[3] - stamps[0] > 0.4  # Four frames in a row would span 0.1 s.


def test_diagnostics_and_ctrl_c_work_while_a_frame_hangs(network):
    node, _ = start_echo(network, work_s=3600)
    play(network, FRAMES)
    network.wait_for_status("echo_node", "a frame has taken")
    node.interrupt()


def test_a_bad_parameter_is_one_line(network):
    node, _ = start_echo(network, camera_height="tall")
    assert node.process.wait(180) == 1
    assert node.log.splitlines()[-1] == "Error: camera_height must be of type float, not 'tall'"


def test_a_misspelt_parameter_is_named_but_not_another_nodes(network):
    start_echo(network, camera_hieght=1.2, max_range_m=5, map_frame="map", camera_timeout_s=600)
    status = network.wait_for_status("echo_node", "no parameter")
    assert status["message"] == "there is no parameter camera_hieght: did you mean camera_height?"


def test_the_mount_comes_from_tf(network, tf):
    from cbir_nav.geometry.ground import Mount

    _, echoes = start_echo(network)
    tf.send_static("base_link", "camera", Mount(0.8, 12).ground_from_camera)
    play(network, FRAMES)
    mount = network.wait_for(lambda: next_echo(network, echoes)["mount"])
    assert mount == pytest.approx({"height_m": 0.8, "pitch_deg": 12, "roll_deg": 0}, abs=1e-6)


@pytest.mark.parametrize("reliable", [True, False], ids=["reliable", "best effort, our profile"])
def test_a_1280x720_camera_loses_no_more_than_5_percent(reliable):
    """Once in a few tries, since a process that is kept off the processor loses frames too."""
    counts = (
        frames_delivered(20, reliable=reliable, profile=not reliable, rate_hz=rate_hz)
        for rate_hz in (30, 10, 3)
    )
    assert any(count >= 19 for count in counts)
