"""The four nodes on a looping drive, while the camera, the GPS and the nodes come and go.

    python -m benchmarks soak [--minutes 20] [--rate-hz 10] [--one-process]

It is too long to run with all the others, and exits non-zero if a check fails.
"""

import argparse
import itertools
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.common import DATA, print_table
from benchmarks.ros_stack import OUTPUTS, memory_mb, use_our_profile, warm_up
from benchmarks.support.drives import NODES, ONE_PROCESS, real_drive
from benchmarks.support.network import private_network
from benchmarks.support.rig import Player, frame_messages

CALM_S, OUTAGE_S = 40, 5
GROWTH_LIMIT = 1.1
CTRL_C_LIMIT_S, RETURN_LIMIT_S = 2.0, 5.0


class Soak:
    def __init__(self, network, drive, rate_hz, processes):
        self._network, self._drive, self._rate_hz, self._has_gps = network, drive, rate_hz, True
        self.nodes = {name: drive.start(network, name) for name in processes}
        self.restarted = ONE_PROCESS if ONE_PROCESS in processes else "segmentation_node"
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
        self.nodes[self.restarted].kill()
        time.sleep(OUTAGE_S)
        self.nodes[self.restarted] = self._drive.start(self._network, self.restarted)

    def _frame(self, count):
        """With stamps that start again at each lap, as a bag's do."""
        index = count % len(self._drive.frames)
        frame = self._drive.frames[index]
        return frame_messages(
            frame if self._has_gps else replace(frame, gps=None), 1e9 + index / 10
        )


def soak(minutes, rate_hz, one_process):
    use_our_profile()
    with tempfile.TemporaryDirectory() as folder, private_network() as network:
        warm_up(drive := real_drive(DATA, Path(folder)))
        run = Soak(network, drive, rate_hz, [ONE_PROCESS] if one_process else NODES)
        run.outputs_resume()
        faults = {
            "Camera": run.stop_camera,
            "GPS": run.stop_gps,
            f"`{run.restarted}`": run.kill_node,
        }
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
        f"The four nodes in {len(endings)} processes, for {minutes:g} minutes on a looping drive "
        f"at {rate_hz:g} Hz."
    )
    return report(delays, sizes, endings)


def report(delays, sizes, endings):
    rows = [[name, len(waits), f"{max(waits):.1f} s"] for name, waits in delays.items()]
    print_table(
        "Outages", ["Stopped", "Times", "Longest wait for all outputs after its return"], rows
    )
    half = len(sizes) // 2
    early, late = (
        {n: max(s[n] for s in part) for n in endings} for part in (sizes[:half], sizes[half:])
    )
    rows = [[n, f"{early[n]:.0f} MB", f"{late[n]:.0f} MB", f"{endings[n]:.2f} s"] for n in endings]
    print_table("Nodes", ["Node", "Peak memory, first half", "Second half", "Ctrl-C"], rows)
    is_steady = all(late[n] <= GROWTH_LIMIT * early[n] for n in endings)
    is_back = max(map(max, delays.values())) <= RETURN_LIMIT_S
    return is_steady and is_back and max(endings.values()) <= CTRL_C_LIMIT_S


def main(arguments):
    parser = argparse.ArgumentParser("python -m benchmarks soak")
    parser.add_argument("--minutes", type=float, default=20, help="each outage comes at least once")
    parser.add_argument("--rate-hz", type=float, default=10)
    parser.add_argument("--one-process", action="store_true", help=f"run {ONE_PROCESS}")
    if not soak(**vars(parser.parse_args(arguments))):
        sys.exit("memory grew, or a node was slow to come back or to end")
