"""The guidance node alone, over DDS."""

import time
from dataclasses import replace

import pytest
from std_srvs.srv import SetBool

from benchmarks.support.guided import World
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player
from benchmarks.support.walker import edge, ground, signal
from cbir_nav.guidance.area import Area
from cbir_nav.health import Fault, Health
from cbir_nav.messages import fields
from cbir_nav.messages.localization import map_messages
from cbir_nav.messages.reports import PACKET
from cbir_nav.recognition.result import Recognition
from cbir_nav.store.map import Map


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


def test_a_hazard_is_published(world):
    """How soon is for `benchmarks.nodes` to measure."""
    count = len(world.speech)
    world.hazard_delay_s(0)
    assert "Person, 12 o'clock, 3 metres" in [phrase.data for phrase in world.speech[count:]]


def test_silence_from_the_nodes_is_announced(world):
    """`test_wearable` counts how soon, in simulated time."""
    count = len(world.speech)
    world.silence_delay_s()
    assert any("Camera lost" in phrase.data for phrase in world.speech[count:])


@pytest.mark.parametrize(("delay_s", "words"), [(3, "s old"), (90, "s old"), (-90, "s ahead")])
def test_what_comes_late_is_not_spoken(world, delay_s, words):
    world.delay_s, since, count = delay_s, time.time(), len(world.speech)
    world.hear("Pictures come too late", since)
    world.scene = ground(edge("drop", (3, -2), (3, 2)))
    sent = world.player.count
    world.network.wait_for(lambda: world.player.count > sent + 5)
    assert world.network.wait_for_status("guidance_node", words)["level"] == 2
    assert not any("Drop" in phrase.data for phrase in world.speech[count:])
    world.delay_s, since = 0, time.time()
    world.hear("Drop ahead, 3 metres", since)
    world.scene = ground()
    world.hear("Ready", since)


def test_a_covered_lens_is_announced_though_an_obstacle_is_remembered(world):
    dark = Health.of({Fault.BAD_PICTURE: "too dark"})
    world.scene, since = replace(ground(poles=[(5, 2)]), health=dark), time.time()
    world.hear("Cannot see the ground", since)
    assert world.network.wait_for_status("guidance_node", "too dark")["all_well"] == "False"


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
    world.hear("No map yet to find Bank in", since)


def test_a_map_with_no_datum_is_taken(world, map_without_gps):
    with Map(map_without_gps) as opened:
        world.network.send(map_messages(Area.of(opened), fields.Header(0)), latched=True)
    since = time.time()
    asking = Player(world.network, lambda _: {"destination": fields.text("Moon")}, 0.5)
    world.hear("No place called Moon", since)
    asking.stop()


def test_a_bad_message_is_reported_and_survived(world):
    world.network.wait_for(
        lambda: (
            world.network.send({"recognition/report": fields.Message(PACKET, {"data": [1, 2, 3]})})
            or "not from this release" in world.network.status("guidance_node")["message"]
        )
    )
    assert world.node.alive
