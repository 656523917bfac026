"""All four nodes on a rendered walk to a tagged entrance, in whose doorway someone stands.

The walk runs on simulated time, which waits for the nodes: a busy machine changes no phrase.
"""

import itertools
import math
import re
import time
from pathlib import Path

import pytest
from guidance.hearing import heard_at, needs_espeak, read_wav

from benchmarks.support.drives import NODES, rendered_walk
from benchmarks.support.network import private_network
from benchmarks.support.rig import frame_messages
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.speech import RATE, open_voice
from cbir_nav.messages import fields
from cbir_nav.messages.fields import NANOSECONDS, Message, read_time

START_S, PERIOD_S = 1000, 0.1
HAZARD, ANSWER = r"Person, .*|.* ahead, .*", r"To Pharmacy entrance, .*"
ANSWERS = {
    "localization_node": ("camera_pose", "geometry_msgs/msg/PoseWithCovarianceStamped"),
    "segmentation_node": ("obstacles/scan", "sensor_msgs/msg/LaserScan"),
    "recognition_node": ("objects/points", "sensor_msgs/msg/PointCloud2"),
    "guidance_node": ("guidance/cue", "geometry_msgs/msg/Vector3Stamped"),
}


class Wearer:
    def __init__(self, network, walk, wav):
        self._network, self._ticks = network, 0
        self.said = []
        """Simulated seconds, and the phrase that began then."""
        shared = {"use_sim_time": True}
        network.publisher("/clock", "rosgraph_msgs/msg/Clock")
        self.nodes = {
            name: walk.start(network, name, notice_within_s=1.5, **shared) for name in NODES
        }
        self.nodes["guidance_node"] = network.start(
            "guidance_node", player="none", wav=wav, **shared
        )
        self.answers = {name: network.record(*topic) for name, topic in ANSWERS.items()}
        self._speech = network.record("guidance/speech", "std_msgs/msg/String")
        network.wait_until_ready(*self.nodes)

    @property
    def now_s(self):
        return round(self._ticks * PERIOD_S, 3)

    def connect(self, frame):
        """Discovery takes a moment, and what is sent before that is lost."""
        counts = {"/clock": 4, "destination": 1, "image": 3, "camera_info": 3, "fix": 1}
        types = {topic: message.type for topic, message in frame_messages(frame).items()}
        for topic, count in counts.items():
            output = self._network.publisher(topic, types.get(topic, "std_msgs/msg/String"))
            self._network.wait_for(lambda o=output, n=count: o.get_subscription_count() >= n, topic)
        time.sleep(1)
        for _ in range(3):  # Time for "Starting" to be said.
            self.step(ticks=10)

    def step(self, frame=None, ticks=1):
        """A tenth of a second. It is never quicker than that, since the sound is in real time."""
        network, due = self._network, time.monotonic() + PERIOD_S
        self._ticks += ticks
        stamp_ns = round((START_S + self.now_s) * 10) * NANOSECONDS // 10
        clock = Message("rosgraph_msgs/msg/Clock", {"clock": fields.time(stamp_ns)})
        network.send({"/clock": clock})
        if frame is not None:
            network.send(frame_messages(frame, stamp_ns / NANOSECONDS))
        for name in self.nodes if frame is not None else ["guidance_node"]:
            network.wait_for(lambda n=name: self._has_answered(n, stamp_ns), f"{name}'s answer")
        network.wait_for(lambda: all(node.idle for node in self.nodes.values()), "a pause")
        time.sleep(max(due - time.monotonic(), 0))
        self.said += [(self.now_s, phrase.data) for phrase in self._speech[len(self.said) :]]

    def until(self, words, frames):
        """The simulated seconds until that is said."""
        start_s = self.now_s
        for frame in itertools.islice(itertools.cycle(frames), 80):
            self.step(frame)
            if any(at > start_s and text.startswith(words) for at, text in self.said):
                return self.now_s - start_s
        raise AssertionError(f"{words!r} is not among {self.said}")

    def _has_answered(self, name, stamp_ns):
        answers = self.answers[name]
        return answers and read_time(answers[-1].header.stamp) > stamp_ns - NANOSECONDS // 100


def interfaces(network, nodes):
    """The topics and services that the nodes really have, but for those that any node has."""
    probe = network.node
    listers = (
        probe.get_publisher_names_and_types_by_node,
        probe.get_subscriber_names_and_types_by_node,
        probe.get_service_names_and_types_by_node,
    )
    return {
        name.removeprefix(f"{network.namespace}/")
        for node, lister in itertools.product(nodes, listers)
        for name, _ in lister(node, network.namespace)
        if name.startswith(network.namespace) and f"/{node}/" not in name
    }


@pytest.fixture(scope="module")
def outing(tmp_path_factory):
    """The walk, and then at the door a killed localizer and a stopped camera."""
    folder = tmp_path_factory.mktemp("wearable")
    walk = rendered_walk(folder)
    standing = walk.frames[-5:]
    with private_network() as network:
        wearer = Wearer(network, walk, folder / "heard.wav")
        wearer.connect(walk.frames[0])
        wearer.interfaces = interfaces(network, wearer.nodes)
        for count, frame in enumerate(walk.frames):
            wearer.step(frame)
            if count == 3:
                network.send({"destination": fields.text("pharmacy")})
        if not any(text.startswith("Arrived") for _, text in wearer.said):
            wearer.until("Arrived", standing)
        wearer.walked = wearer.said.copy()
        wearer.nodes.pop("localization_node").kill()
        wearer.localizer_missed_s = wearer.until("Position lost", standing)
        wearer.camera_missed_s = wearer.until("Camera lost", [None])
        time.sleep(3)
        network.wait_for(lambda: wearer.nodes["guidance_node"].idle)
        for node in wearer.nodes.values():
            node.interrupt()
    print(*wearer.said, sep="\n")  # Shown if a test fails.
    wearer.wav = folder / "heard.wav"
    return wearer


def test_the_right_phrases_come_in_order(outing):
    phrases = iter(text for _, text in outing.walked)
    for pattern in [
        "Ready",
        r"To Pharmacy entrance, 1[6-8] metres\. The path is at 12 o'clock",
        r"Pharmacy entrance, (12|1) o'clock, \d+ metres, someone is in the doorway",
        r"Arrived\. Pharmacy entrance, [2-4] o'clock, 2 metres",
    ]:
        assert any(re.fullmatch(pattern, text) for text in phrases), (pattern, outing.walked)
    assert not any("lost" in text or "Off the" in text for _, text in outing.walked), outing.walked


def test_only_hazards_and_answers_come_faster_than_one_in_two_seconds(outing):
    for (before_s, _), (after_s, text) in itertools.pairwise(outing.walked):
        if not re.fullmatch(f"{HAZARD}|{ANSWER}", text):
            # A phrase may be seen here a step after it began.
            assert after_s - before_s > 2 - 1.5 * PERIOD_S, outing.walked


def test_the_cue_points_along_the_sidewalk(outing):
    cues = [cue.vector for cue in outing.answers["guidance_node"] if cue.vector.x or cue.vector.y]
    assert len(cues) > 50
    assert all(cue.x > 0.9 for cue in cues[:50])


def test_a_killed_localizer_and_a_stopped_camera_are_announced_within_a_second(outing):
    assert outing.localizer_missed_s <= 1
    assert outing.camera_missed_s <= 1


def test_every_topic_and_service_is_in_the_docs(outing):
    page = (Path(__file__).parents[2] / "docs" / "nodes.md").read_text(encoding="utf-8")
    assert "guidance/mute" in outing.interfaces
    assert [name for name in outing.interfaces if f"`{name}`" not in page] == []


@needs_espeak
def test_the_wav_holds_the_phrases(outing):
    sound, voice, at_s = read_wav(outing.wav), open_voice(SoundSettings(), "en-gb"), 0.0
    heard = []
    for (began_s, text), (next_s, _) in itertools.pairwise([*outing.said, (math.inf, "")]):
        # Those that had the time to end: the others were cut short.
        if began_s > 3 and next_s - began_s > len(spoken := voice(text)) / RATE + 0.5:
            at_s = heard_at(sound, spoken, at_s)
            assert at_s is not None, text
            heard.append(text)
    assert len(heard) >= 2, outing.said
