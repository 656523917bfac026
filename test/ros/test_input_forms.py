"""The encodings and lenses that test_camera_node.py leaves out, through a live node."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from ros.test_camera_node import CAMERA, RED, Bench, next_echo, start_echo
from sources.encoded import packets

from benchmarks.support.message_forms import compressed_forms, raw, raw_forms
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages
from cbir_nav.geometry.camera import Camera
from cbir_nav.sources.frame import Frame

RAW, COMPRESSED = raw_forms(RED, padding=3), compressed_forms(RED)
GREY = cv2.cvtColor(RED, cv2.COLOR_BGR2GRAY)[0, 0]


@pytest.fixture(scope="module")
def benches():
    """A node keeps to the transport that it hears first, so each has its own."""
    with private_network() as first, private_network() as second:
        yield Bench(first), Bench(second)


def expected(name):
    return pytest.approx([GREY] * 3 if "mono" in name else [0, 0, 200], abs=6)


@pytest.mark.parametrize("name", RAW)
def test_red_stays_red_in_every_raw_encoding(benches, name):
    assert benches[0].echo(image=RAW[name])["centre"] == expected(name)


@pytest.mark.parametrize("name", COMPRESSED)
def test_a_compressed_image_is_decoded_by_its_content(benches, name):
    echo = benches[1].echo(topic="image/compressed", image=COMPRESSED[name])
    assert echo["centre"] == expected(name)


def test_an_empty_compressed_image_is_dropped_and_the_node_lives(benches):
    empty = {"data": np.zeros(0, np.uint8)}
    benches[1].complaint("the picture is empty", topic="image/compressed", image=empty)
    assert benches[1].echo(topic="image/compressed")["size"] == [64, 48]


def test_641_wide_with_step_1924(benches):
    frame = Frame(cv2.resize(RED, (641, 8)), Camera.pinhole(641, 8, 500))
    image = raw("bgr8", frame.image, padding=1)
    assert image["step"] == 1924
    assert benches[0].echo(frame, image=image)["centre"] == [0, 0, 200]


@pytest.mark.parametrize(
    "camera",
    [
        replace(CAMERA, distortion=(5.3, 3.4, 0.001, -0.001, 0.17, 5.6, 5.2, 0.93)),
        replace(CAMERA, distortion=(0.05, -0.01, 0.0, 0.0), lens="fisheye"),
    ],
    ids=["rational_polynomial", "equidistant"],
)
def test_each_lens_model_arrives(benches, camera):
    told = benches[0].echo(Frame(RED, camera))["camera"]
    assert Camera(**told | {"distortion": tuple(told["distortion"])}) == camera


def test_a_region_of_interest_moves_the_centre(benches):
    roi = {"x_offset": 10, "y_offset": 4, "width": 40, "height": 30}
    told = benches[0].echo(camera_info={"roi": roi}, image=raw("bgr8", RED[4:34, 10:50]))["camera"]
    assert (told["width"], told["cx"], told["cy"]) == (40, CAMERA.cx - 10, CAMERA.cy - 4)


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_live_video_is_decoded_from_its_first_keyframe(network, codec):
    stream = [data for _, data in packets([RED] * 6, codec)]
    _, echoes = start_echo(network, frozen_after_s=0)

    def make(count):
        messages = frame_messages(Frame(RED, CAMERA), compressed=True)
        data = np.frombuffer(stream[(count + 3) % len(stream)], np.uint8)
        messages["image/compressed"].fields.update(format=codec, data=data)
        return messages

    Player(network, make, 20)
    assert next_echo(network, echoes)["centre"] == expected(codec)
