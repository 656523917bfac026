"""The whole stack on one core, and as separate nodes on two; restarts; and replay's speed."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks import replay
from benchmarks.common import DATA, print_table
from benchmarks.ros_stack import (
    OUTPUTS,
    answers,
    cropped,
    memory_mb,
    peak_mb,
    use_our_profile,
    warm_up,
)
from benchmarks.support.drives import NODES, ONE_PROCESS, real_drive, rendered_stroll
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages

RATE_HZ, SIZE = 30, (640, 480)
SETTLE_S, RUN_S = 4, 12


def main():
    print(
        "A camera sends 640×480 raw colour at 30 Hz over Fast DDS. *Drive* is the middle of "
        "`second-pass`, real, played to and fro at three times the car's speed: so fast that the "
        "ground's motion is often lost, which costs most. *Walk* is rendered, at 1.4 m/s "
        "with a head's sway, among three people. Latency is from a frame's stamp until its result "
        "has arrived. All parameters are the defaults."
    )
    cores = os.sched_getaffinity(0)
    use_our_profile()
    with tempfile.TemporaryDirectory() as name:
        drive = real_drive(DATA, Path(name))
        journeys = {
            "Drive": replace(drive, frames=[cropped(frame, SIZE) for frame in drive.frames]),
            "Walk": rendered_stroll(Path(name), RATE_HZ),
        }
        warm_up(drive)
        try:
            os.sched_setaffinity(0, sorted(cores)[:2])
            live(journeys, sorted(cores)[:2])
            replay.speed(Path(name), replay.SPEEDS[:1])
        finally:
            os.sched_setaffinity(0, cores)


def live(journeys, cores):
    rows, restarts = {1: [], 2: []}, []
    for count, names in (1, [ONE_PROCESS]), (2, NODES):
        for title, journey in journeys.items():
            with private_network() as network:
                stack = Stack(network, journey, names, cores[-count:], cores[: 1 + (count > 1)])
                rows[count] += [[title, *row] for row in stack.measure()]
                if title == "Drive":
                    restarts += [[f"`{name}`", f"{stack.restart(name):.1f} s"] for name in names]
    header = ["Scene", "Topic", "Frames answered", "Rate", "Median", "95th percentile"]
    header += ["Processor, in all", "Memory, in all"]
    print_table(f"`{ONE_PROCESS}`, pinned to one core", header, rows[1])
    print("\nThe publisher has another core. Memory is the peak resident size since its start.")
    print_table("Separate nodes, on two cores with the publisher", header, rows[2])
    print("\nMemory is the sum of the proportional sizes, which counts shared libraries once.")
    print_table("From a new process, after a kill, to all its results", ["Node", "Time"], restarts)
    print("\nThe camera and any other nodes run on. The launch files wait half a second before it.")


class Stack:
    """Nodes that are held to some cores, with a camera that is held to `own_cores`."""

    def __init__(self, network, journey, names, cores, own_cores):
        self._network, self._journey, self._cores = network, journey, cores
        self._own_cores = own_cores
        self._outputs = {name: network.record(*OUTPUTS[name]) for name in NODES}
        self._nodes = {name: self._start(name) for name in names}
        network.wait_until_ready(*NODES)
        frames = journey.frames
        self._camera = Player(
            network, lambda n: frame_messages(frames[journey.to_and_fro(n)]), RATE_HZ
        )
        for thread in psutil.Process().threads():
            os.sched_setaffinity(thread.id, own_cores)

    def measure(self):
        self._network.wait_for(lambda: all(self._outputs.values()), "results")
        time.sleep(SETTLE_S)
        delays, shares = answers(self._nodes, self._outputs, RUN_S)
        nodes = list(self._nodes.values())
        size_mb = sum(memory_mb(node, "pss") for node in nodes) if nodes[1:] else peak_mb(nodes[0])
        totals = f"{sum(shares.values()):.0%} of a core", f"{size_mb:.0f} MB"
        for name, seconds in delays.items():
            yield [
                f"`{OUTPUTS[name][0]}`",
                f"{min(len(seconds) / RUN_S / RATE_HZ, 1):.1%}",
                f"{len(seconds) / RUN_S:.1f} Hz",
                *(f"{1000 * s:.0f} ms" for s in np.percentile(seconds or [np.nan], [50, 95])),
                *(totals if name == NODES[0] else ("", "")),
            ]

    def restart(self, name):
        """The seconds from starting it anew until each of its topics has had a message."""
        self._nodes[name].kill()
        time.sleep(0.5)
        outputs = [self._outputs[own] for own in (NODES if name == ONE_PROCESS else [name])]
        counts, began = list(map(len, outputs)), time.monotonic()
        self._nodes[name] = self._start(name)
        self._network.wait_for(lambda: all(map(int.__lt__, counts, map(len, outputs))), name)
        return time.monotonic() - began

    def _start(self, name):
        """A process inherits the cores of the thread that starts it."""
        os.sched_setaffinity(0, self._cores)
        node = self._journey.start(self._network, name)
        os.sched_setaffinity(0, self._own_cores)
        return node
