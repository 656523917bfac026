"""The four nodes on a looping drive, while the camera, the GPS and the nodes come and go.

    python -m benchmarks.soak [MINUTES [FRAMES_A_SECOND]]

It is too long for `python -m benchmarks`, and exits non-zero if a check fails.
"""

import itertools
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.common import DATA, print_table
from benchmarks.ros_stack import OUTPUTS, memory_mb, use_our_profile
from benchmarks.support.drives import NODES, real_drive
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages

ALL = (*NODES, "guidance_node")
RESTARTED = "segmentation_node"
CALM_S, OUTAGE_S = 40, 5
GROWTH_LIMIT = 1.1
CTRL_C_LIMIT_S = 2.0


class Soak:
    def __init__(self, network, drive, rate_hz):
        self._network, self._drive, self._rate_hz, self._has_gps = network, drive, rate_hz, True
        self.nodes = {name: drive.start(network, name) for name in NODES}
        self.nodes["guidance_node"] = network.start("guidance_node", player="none")
        topics = {**OUTPUTS, "guidance_node": ("guidance/cue", "geometry_msgs/msg/Vector3Stamped")}
        self._outputs = [network.record(*topic) for topic in topics.values()]
        self._camera = Player(network, self._frame, rate_hz)

    def outputs_resume(self):
        """The seconds until every node has been heard from."""
        start = time.monotonic()
        for output in self._outputs:
            output.clear()
        self._network.wait_for(lambda: all(self._outputs), "the outputs to resume")
        return time.monotonic() - start

    def stop_camera(self):
        self._camera.stop()
        self._network.withdraw("image")
        time.sleep(OUTAGE_S)
        self._camera = Player(self._network, self._frame, self._rate_hz)

    def stop_gps(self):
        self._has_gps = False
        time.sleep(OUTAGE_S)
        self._has_gps = True

    def kill_node(self):
        self.nodes[RESTARTED].kill()
        time.sleep(OUTAGE_S)
        self.nodes[RESTARTED] = self._drive.start(self._network, RESTARTED)

    def _frame(self, count):
        """With stamps that start again at each lap, as a bag's do."""
        index = count % len(self._drive.frames)
        frame = self._drive.frames[index]
        return frame_messages(
            frame if self._has_gps else replace(frame, gps=None), 1e9 + index / 10
        )


def soak(minutes=20, rate_hz=10):
    use_our_profile()
    with tempfile.TemporaryDirectory() as folder, private_network() as network:
        run = Soak(network, real_drive(DATA, Path(folder)), rate_hz)
        run.outputs_resume()
        faults = {"Camera": run.stop_camera, "GPS": run.stop_gps, f"`{RESTARTED}`": run.kill_node}
        delays, sizes, end = {name: [] for name in faults}, [], time.monotonic() + 60 * minutes
        for name in itertools.cycle(faults):
            time.sleep(CALM_S)
            sizes.append({name: memory_mb(node) for name, node in run.nodes.items()})
            if time.monotonic() > end and all(delays.values()):
                break
            faults[name]()
            delays[name].append(run.outputs_resume())
        endings = {name: node.interrupt() for name, node in run.nodes.items()}
    print(
        f"## Soak\n\nThe four nodes for {minutes:g} minutes on a looping drive at {rate_hz:g} Hz."
    )
    return report(delays, sizes, endings)


def report(delays, sizes, endings):
    rows = [[name, len(waits), f"{max(waits):.1f} s"] for name, waits in delays.items()]
    print_table(
        "Outages", ["Stopped", "Times", "Longest wait for all outputs after its return"], rows
    )
    half = len(sizes) // 2
    early, late = (
        {n: max(s[n] for s in part) for n in ALL} for part in (sizes[:half], sizes[half:])
    )
    rows = [[n, f"{early[n]:.0f} MB", f"{late[n]:.0f} MB", f"{endings[n]:.2f} s"] for n in ALL]
    print_table("Nodes", ["Node", "Peak memory, first half", "Second half", "Ctrl-C"], rows)
    return all(late[n] <= GROWTH_LIMIT * early[n] and endings[n] <= CTRL_C_LIMIT_S for n in ALL)


if __name__ == "__main__":
    if not soak(*map(float, sys.argv[1:])):
        sys.exit("memory grew, or a node was slow to end")
