"""The nodes as processes over DDS: transport, start-up, rate, latency, processor and memory."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.ros_stack import OUTPUTS, answers, cropped, memory_mb, use_our_profile, warm_up
from benchmarks.support.drives import NODES, real_drive
from benchmarks.support.guided import World
from benchmarks.support.large_camera import frames_delivered
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages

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
    for name, reliable, profile in [
        ("Reliable, without our profile", True, False),
        ("Best effort, with it", False, True),
        ("Best effort, without it", False, False),
    ]:
        count = frames_delivered(TRANSPORT_FRAMES, reliable=reliable, profile=profile)
        rows.append([name, f"{1 - count / TRANSPORT_FRAMES:.0%}"])
    print_table("1280×720 colour at 30 Hz", ["Camera", "Frames lost"], rows)


def announcements():
    with private_network() as network:
        world, hazards = World(network), []
        for number in range(5):
            time.sleep(3.5)  # Or it is taken for the last one, whose track broke.
            hazards.append(world.hazard_delay_s(number))
        silences = [world.silence_delay_s() for _ in range(2)]
    rows = [
        ["A hazard, from its detection (worst of 5)", f"{1000 * max(hazards):.0f} ms"],
        ["A loss, from the last result (worst of 2)", f"{max(silences):.2f} s"],
    ]
    print_table("Until the guidance node publishes the phrase", ["Of", "Time"], rows)


def start_each(network, drive, outputs):
    """The camera runs only once a node is ready, so that nothing else is at work."""
    nodes, rows = {}, []
    for name in NODES:
        began, nodes[name] = time.monotonic(), drive.start(network, name)
        network.wait_until_ready(name)
        ready_s = time.monotonic() - began
        player = Player(network, lambda n: frame_messages(drive.frames[drive.to_and_fro(n)]))
        network.wait_for(lambda name=name: outputs[name], f"a result of {name}")
        rows.append([name, f"{ready_s:.1f} s", f"{time.monotonic() - began:.1f} s"])
        player.stop()
    header = ["Node", "Ready", "First result"]
    print_table("From the start of its process, with models downloaded and compiled", header, rows)
    return nodes


def stack(drive):
    frames = [replace(frame, image=frame.bgr) for frame in drive.frames]
    large = [cropped(frame, (1280, 720)) for frame in frames]
    warm_up(drive)
    with private_network() as network:
        outputs = {name: network.record(*OUTPUTS[name]) for name in NODES}
        nodes = start_each(network, drive, outputs)
        rows = [
            row
            for shown, rate_hz in [(frames, 30), (large, 30), (frames, 10)]
            for row in measure(network, drive, shown, rate_hz, nodes, outputs)
        ]
        header = ["Camera", "Topic", "Frames answered", "95th percentile", "Share of a core"]
        print_table("Together", header, rows)
        memory(nodes)


def memory(nodes):
    sizes = np.array(
        [[memory_mb(node, kind) for kind in ("pss", "rss")] for node in nodes.values()]
    )
    names = [*nodes, "All three"]
    rows = [
        [name, *(f"{size:.0f} MB" for size in pair)]
        for name, pair in zip(names, [*sizes, sizes.sum(0)], strict=True)
    ]
    print_table("Memory after those runs", ["Node", "Proportional", "Resident"], rows)
    print(
        "\nResident memory counts the libraries and the transport's segments, which the nodes "
        "share, once for each; proportional memory divides them. The publisher is left out."
    )


def measure(network, drive, frames, rate_hz, nodes, outputs):
    counts = {name: len(output) for name, output in outputs.items()}
    player = Player(network, lambda n: frame_messages(frames[drive.to_and_fro(n)]), rate_hz)
    network.wait_for(lambda: all(len(outputs[n]) > counts[n] + 3 for n in outputs), "results")
    time.sleep(SETTLE_S)
    answered, shares = answers(nodes, outputs, RUN_S)
    player.stop()
    width, height = frames[0].size
    for name, delays in answered.items():
        yield [
            f"{width}×{height}, {rate_hz} Hz",
            f"`{OUTPUTS[name][0]}`",
            f"{min(len(delays) / (RUN_S * rate_hz), 1):.0%}",
            f"{1000 * np.percentile(delays, 95):.0f} ms" if len(delays) else "",
            f"{shares[name]:.0%}",
        ]
