"""The nodes as processes over DDS: transport, start-up, rate, latency, processor and memory."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.ros_stack import OUTPUTS, memory_mb, processor_s, use_our_profile
from benchmarks.support.drives import NODES, real_drive
from benchmarks.support.guided import World
from benchmarks.support.large_camera import frames_delivered
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages
from cbir_nav.geometry.ground import Mount
from cbir_nav.localization.localizer import Localizer
from cbir_nav.messages.fields import NANOSECONDS, read_time
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.stage import SceneSegmenter

TRANSPORT_FRAMES = 120
RUN_S, SETTLE_S = 8, 2


def main():
    print(
        "The nodes run as processes over Fast DDS, held to two cores together with the publisher. "
        "The camera plays the mapped part of `second-pass` to and fro as raw three-channel frames, "
        "so at 30 Hz it drives three times as fast as the car did; 1280×720 is the middle of those "
        "frames, enlarged. Latency is from a frame's stamp until its result has arrived. All "
        "have default parameters and, but where it says otherwise, our Fast DDS profile."
    )
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        use_our_profile()
        transport()
        announcements()
        with tempfile.TemporaryDirectory() as folder:
            stack(real_drive(DATA, Path(folder)))
    finally:
        os.sched_setaffinity(0, cores)


def transport():
    rows = []
    for name, reliable, profile, target in [
        ("Reliable, without our profile", True, False, "5% at most"),
        ("Best effort, with it", False, True, "5% at most"),
        ("Best effort, without it", False, False, ""),
    ]:
        count = frames_delivered(TRANSPORT_FRAMES, reliable=reliable, profile=profile)
        rows.append([name, f"{1 - count / TRANSPORT_FRAMES:.0%}", target])
    print_table("1280×720 colour at 30 Hz", ["Camera", "Frames lost", "Target"], rows)


def announcements():
    with private_network() as network:
        world, hazards = World(network), []
        for number in range(5):
            time.sleep(2)
            hazards.append(world.hazard_delay_s(number))
        silences = [world.silence_delay_s() for _ in range(2)]
    rows = [
        ["A hazard, from its detection (worst of 5)", f"{1000 * max(hazards):.0f} ms", "100 ms"],
        ["A loss, from the last result (worst of 2)", f"{max(silences):.2f} s", "1 s"],
    ]
    print_table("Until the guidance node publishes the phrase", ["Of", "Time", "Target"], rows)


def start_each(network, drive, outputs):
    """The camera runs only once a node is ready, so that nothing else is at work."""
    nodes, rows = {}, []
    for name in NODES:
        began, nodes[name] = time.monotonic(), drive.start(network, name)
        network.wait_until_ready(name)
        ready_s = time.monotonic() - began
        player = Player(network, lambda n: frame_messages(drive.frames[drive.to_and_fro(n)]))
        network.wait_for(lambda name=name: outputs[name], f"a result of {name}")
        rows.append([name, f"{ready_s:.1f} s", f"{time.monotonic() - began:.1f} s", "3 s"])
        player.stop()
    header = ["Node", "Ready", "First result", "Target"]
    print_table("From the start of its process, with models downloaded and compiled", header, rows)
    return nodes


def stack(drive):
    frames = [replace(frame, image=frame.bgr) for frame in drive.frames]
    warm_up(drive)
    with private_network() as network:
        outputs = {name: network.record(*OUTPUTS[name]) for name in NODES}
        nodes = start_each(network, drive, outputs)
        rows = [
            row
            for shown, rate_hz in [(frames, 30), (list(map(enlarged, frames)), 30), (frames, 10)]
            for row in measure(network, drive, shown, rate_hz, nodes, outputs)
        ]
        header = ["Camera", "Topic", "Frames answered", "95th percentile", "Share of a core"]
        print_table("Together", header, rows)
        print("\nTargets at 1241×376 and 30 Hz: 90% of poses, 50% of the others, within 100 ms.")
        memory(nodes)


def memory(nodes):
    sizes = np.array(
        [[memory_mb(node, kind) for kind in ("pss", "rss")] for node in nodes.values()]
    )
    names, targets = [*nodes, "All three"], ["300 MB", "", "", "1,200 MB"]
    rows = [
        [name, *(f"{size:.0f} MB" for size in pair), target]
        for name, pair, target in zip(names, [*sizes, sizes.sum(0)], targets, strict=True)
    ]
    print_table("Memory after those runs", ["Node", "Proportional", "Resident", "Target"], rows)
    print(
        "\nResident memory counts the libraries and the transport's segments, which the nodes "
        "share, once for each; proportional memory divides them. The publisher is left out."
    )


def warm_up(drive):
    """The first run on a machine downloads the detector and compiles some loops."""
    localizer, segmenter, recognizer = Localizer(drive.map), SceneSegmenter(), Recognizer()
    for frame in drive.frames[:6]:
        mounted = replace(frame, mount=Mount(drive.mount["camera_height"]))
        localizer.follow(mounted)
        segmenter.segment(mounted)
        recognizer.recognise(mounted)


def measure(network, drive, frames, rate_hz, nodes, outputs):
    counts = {name: len(output) for name, output in outputs.items()}
    player = Player(network, lambda n: frame_messages(frames[drive.to_and_fro(n)]), rate_hz)
    network.wait_for(lambda: all(len(outputs[n]) > counts[n] + 3 for n in outputs), "results")
    time.sleep(SETTLE_S)
    start, before = time.time(), {name: processor_s(node) for name, node in nodes.items()}
    time.sleep(RUN_S)
    used = {name: processor_s(node) - before[name] for name, node in nodes.items()}
    time.sleep(0.5)
    player.stop()
    width, height = frames[0].size
    for name, output in outputs.items():
        stamps = np.array([read_time(m.header.stamp) / NANOSECONDS for m in output.copy()])
        delays = (output.times[: len(stamps)] - stamps)[
            (stamps >= start) & (stamps < start + RUN_S)
        ]
        yield [
            f"{width}×{height}, {rate_hz} Hz",
            f"`{OUTPUTS[name][0]}`",
            f"{min(len(delays) / (RUN_S * rate_hz), 1):.0%}",
            f"{1000 * np.percentile(delays, 95):.0f} ms" if len(delays) else "",
            f"{used[name] / RUN_S:.0%}",
        ]


def enlarged(frame):
    width = frame.size[1] * 16 // 9
    left = (frame.size[0] - width) // 2
    camera = replace(frame.camera, width=width, cx=frame.camera.cx - left).resized(1280, 720)
    image = cv2.resize(frame.image[:, left : left + width], camera.size)
    return replace(frame, image=image, camera=camera)
