"""One bag, given to `replay` and to the four nodes: a replay evaluates what a robot runs."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader

from benchmarks.support.drives import NODES, ONE_PROCESS
from cbir_nav.messages.fields import read_time
from cbir_nav.ros.filling import message_class
from cbir_nav.simulation.recording import write_bag
from cbir_nav.simulation.street import Box, Person, Street, film

COMPARED = "camera_pose", "pose", "obstacles/scan", "ground/costs", "objects/points"
SPEECH, CUE = "guidance/speech", "guidance/cue"


def read(bag):
    """Each message as rclpy has it, after its topic and type."""
    with AnyReader([bag]) as reader:
        for link, _, data in reader.messages():
            if link.topic != "/tf":  # pip's ROS wheels lack its type.
                message = deserialize_message(bytes(data), message_class(link.msgtype))
                yield link.topic.lstrip("/"), link.msgtype, message


def without_frame(message):
    """A node names its ground frame after itself."""
    message.header.frame_id = ""
    if hasattr(message, "ranges"):  # NaN equals nothing, itself included.
        message.ranges = np.nan_to_num(message.ranges, nan=-1, posinf=-2).tolist()
    return message


@pytest.fixture(scope="module")
def bag(second_steps, tmp_path_factory):
    """A walk towards a person and a box, in which the camera is dark for a moment."""
    street = Street(things=[Person(8, 0.2), Box(9, -0.8, (0.5, 0.5, 0.8), (40, 40, 160))])
    frames = list(film(street, second_steps))
    frames[8] = replace(frames[8], image=frames[8].image // 40)
    return write_bag(tmp_path_factory.mktemp("lock_step") / "bag", frames)


@pytest.fixture(scope="module")
def topics(cli, bag, street_map):
    """The bag that `replay` makes of it."""
    cli("replay", bag, "--map", street_map, "--camera-height", 1.5, "--out", bag.with_name("out"))
    return bag.with_name("out") / "topics"


@pytest.mark.parametrize("processes", [NODES, [ONE_PROCESS]], ids=["separate", "in one process"])
def test_nodes_in_lock_step_give_what_replay_gives(network, bag, topics, street_map, processes):
    common = {"lock_step": True, "camera_height": 1.5, "camera_timeout_s": 600}
    for name in processes:
        own = {"map": street_map} if name == processes[0] else {}
        network.start(name, **common, **own)
    network.start("guidance_node", lock_step=True, speech="none", player="none")
    replayed, live = defaultdict(list), {}
    for topic, kind, message in read(topics):
        replayed[topic].append(message)
        if topic in (*COMPARED, SPEECH, CUE) and topic not in live:
            live[topic] = network.record(topic, kind)

    inputs = list(read(bag))
    network.wait_until_ready(*NODES)
    for name in "segmentation_node", "recognition_node", "guidance_node":
        network.wait_for(lambda n=name: network.status(n).get("has_map"), f"{name}'s map")
    for topic, kind, _ in inputs:
        publisher, listeners = (
            network.publisher(topic, kind),
            1 if topic == "fix" else len(processes),
        )
        network.wait_for(lambda p=publisher, n=listeners: p.get_subscription_count() >= n, topic)
    unproven = {topic for topic, _, _ in inputs}
    for topic, kind, message in inputs:
        (publisher := network.publisher(topic, kind)).publish(message)
        if topic in unproven:  # A reader may not have found the writer yet. This takes up to 3 s.
            publisher.wait_for_all_acked()
            unproven.remove(topic)
        if topic == "fix":  # DDS keeps no order between topics.
            network.wait_for(lambda: all(node.idle for node in network.processes), "a pause")
        elif topic.startswith("image"):
            stamp = read_time(message.header.stamp)
            network.wait_for(lambda s=stamp: any(read_time(c.header.stamp) == s for c in live[CUE]))
    network.wait_for(lambda: all(len(live[t]) >= len(replayed[t]) for t in live), "the rest")

    for topic in COMPARED:
        assert len(replayed[topic]) > 10
        assert list(map(without_frame, live[topic])) == list(map(without_frame, replayed[topic]))
    phrases = [message.data for message in replayed[SPEECH]]
    assert [message.data for message in live[SPEECH]] == phrases
    assert any("Person" in phrase for phrase in phrases)
