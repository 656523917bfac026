"""The guidance node alone, fed the other nodes' topics from exact truth."""

import time
from dataclasses import replace

import numpy as np
import pytest
from guidance.walker import edge, ground, signal, thing
from ros.network import private_network
from ros.rig import Player
from std_srvs.srv import SetBool, Trigger

from cbir_nav.evaluation.street import CAMERA
from cbir_nav.geometry.ground import Mount
from cbir_nav.messages import fields
from cbir_nav.messages.fields import NANOSECONDS, Header
from cbir_nav.messages.recognition import recognition_messages
from cbir_nav.messages.segmentation import scene_messages
from cbir_nav.recognition.result import Recognition
from cbir_nav.segmentation.scene import CostGrid
from cbir_nav.sources.frame import Frame

FRAME = Frame(np.zeros((480, 640), np.uint8), CAMERA, mount=Mount(1.5))
UNSEEN = CostGrid(1.0, (0.0, 0.0), np.full((1, 1), -1, np.int8))
TOPICS = ("obstacles/hazards", "obstacles/scan", "objects/signals", "objects/points")
TRIES = 8
"""A deadline must be met once in this many, so that a busy machine fails no test."""


class World:
    def __init__(self, network):
        self.network, self.scene, self.seen, self.delay_s = network, ground(), Recognition(), 0
        self.node = network.start("guidance_node", player="none", speech="none")
        self.speech = network.record("guidance/speech", "std_msgs/msg/String")
        self.player = Player(network, self.messages)
        self.hear("Ready", since=0)

    def messages(self, _=None):
        header = Header(time.time_ns() - self.delay_s * NANOSECONDS)
        of_ground = scene_messages(FRAME, replace(self.scene, costs=UNSEEN), header, TOPICS)
        return of_ground | recognition_messages(FRAME, self.seen, header, TOPICS)

    def hear(self, words, since):
        """How long after `since` a phrase with those words came."""

        def times():
            said = zip(self.speech.times, self.speech, strict=False)
            return [at for at, phrase in said if at >= since and words in phrase.data]

        return self.network.wait_for(times, repr(words))[0] - since

    def ask(self, service, kind=Trigger, **request):
        asked_at = time.time()
        answer = self.network.call(f"guidance/{service}", kind, **request)
        assert answer.success
        self.hear(answer.message, asked_at)
        return answer.message


@pytest.fixture(scope="module")
def running():
    with private_network() as network:
        world = World(network)
        yield world
        world.node.interrupt()


@pytest.fixture
def world(running):
    running.scene, running.seen, running.delay_s = ground(), Recognition(), 0
    return running


def test_a_hazard_is_published_within_100_ms(world):
    def delay_s(number):
        world.seen, sent_at = Recognition((thing(3.2, number=number),)), time.time()
        world.network.send(world.messages())
        return world.hear("Person, 12 o'clock, 3 metres", sent_at)

    assert any(delay_s(number) < 0.1 for number in range(TRIES))


def test_silence_from_the_nodes_is_announced_within_a_second(world):
    def delay_s():
        world.player.stop()
        delay_s = world.hear("Camera lost", time.time())
        world.player = Player(world.network, world.messages)
        world.hear("Ready", time.time())
        return delay_s

    assert any(delay_s() < 1 for _ in range(TRIES))


def test_what_comes_late_is_not_spoken(world):
    world.delay_s = 3
    world.network.wait_for_status("guidance_node", "s old")
    world.scene, since = ground(edge("drop", (3, -2), (3, 2))), time.time()
    world.hear("Camera lost", since - 3)
    assert not any("Drop" in phrase.data for phrase in world.speech)
    world.delay_s = 0
    world.hear("Drop ahead, 3 metres", since)


def test_a_signal_arrives(world):
    world.seen, since = Recognition(signals=(signal("walk", 3.0, True, 0.2),)), time.time()
    world.hear("Signal just changed to walk", since)
    world.seen = Recognition()
    world.hear("Signal no longer readable", since)


def test_requests(world):
    assert world.ask("where_am_i") == "Position not known"
    assert world.ask("repeat") == "Position not known"
    assert world.ask("read_that") == "Cannot read now"
    assert world.ask("mute", SetBool, data=True) == "Muted, except for warnings"
    destination = world.network.publisher("destination", "std_msgs/msg/String")
    world.network.wait_for(destination.get_subscription_count)
    since = time.time()
    world.network.send({"destination": fields.text("Bank")})
    world.hear("No place called Bank", since)


def test_a_bad_message_is_reported_and_survived(world):
    world.network.wait_for(
        lambda: (
            world.network.send({"objects/points": fields.cloud({}, [(1, 2, 3)])})
            or "has no field vx" in world.network.status("guidance_node")["message"]
        )
    )
    assert world.node.alive
