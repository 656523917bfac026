"""A simulated robot under the real Nav2, judged by the truth. See docs/simulation.md."""

import argparse
import collections
import itertools
import shutil
import signal
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.nav2_runs import SCENARIOS

_MAPS = "surveyed", "gps", "none"


def main(words=()):
    options = _parser().parse_args(words)
    if missing := _missing():
        print(f"Skipped: {missing}.")
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Ended"))  # So that the nodes end too.
    runs = [
        (name, make(seed))
        for name in options.only
        for make, count in [SCENARIOS[name]]
        for seed in options.seeds or range(count)
        if seed < count
    ]
    runs.sort(key=lambda named: _MAPS.index(named[1].street_map))
    results, used_s, simulated_s = collections.defaultdict(list), collections.Counter(), 0.0
    from benchmarks.nav2_stack import launched

    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.trace or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        for kind, group in itertools.groupby(runs, lambda named: named[1].street_map):
            with launched(kind, options.speed, folder, options.launch) as stack:
                before_s, simulated_s = stack.processor_s(), simulated_s - stack.simulated_s
                for name, result in _carry_out(stack, group, folder):
                    results[name].append(result)
                used_s += stack.processor_s() - before_s
                simulated_s += stack.simulated_s
    _summarize(results)
    costs = [(name, f"{spent / simulated_s:.2f}") for name, spent in used_s.most_common()]
    print_table("Processor time for a simulated second", ("Program", "Seconds"), costs)


def _parser():
    parser = argparse.ArgumentParser("python -m benchmarks.nav2", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), help="which scenarios")
    add("--seeds", type=_seeds, help="which runs of each, such as 0,4-7")
    add("--speed", type=float, default=1.0, help="the most simulated seconds in a real one")
    add("--trace", type=Path, help="a folder for the nodes' log, and each run step by step")
    add("--launch", nargs="+", default=[], metavar="NAME:=VALUE", help="for simulation.launch.xml")
    return parser


def _seeds(text):
    spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return [seed for span in spans for seed in range(span[0], span[-1] + 1)]


def _missing():
    if not (shutil.which("ros2") and find_spec("ament_index_python")):
        return "ROS 2 is not installed, or not sourced"
    from ament_index_python import get_packages_with_prefixes

    absent = {
        "cbir_nav",
        "nav2_bt_navigator",
        "nav2_controller",
    } - get_packages_with_prefixes().keys()
    return absent and f"ROS 2 does not have {', '.join(sorted(absent))}"


def _carry_out(stack, runs, folder):
    """A delivery that follows the one before it sets out from where that arrived."""
    last = None
    for name, run in runs:
        follows = last and last.run.kind == run.kind == "delivery" and last.arrived
        from_here = follows and last.run.scenario.seed + 1 == run.scenario.seed
        began_s, simulated_s = time.monotonic(), stack.simulated_s
        with (folder / f"{run.scenario.name}.txt").open("w", buffering=1) as trace:
            last = stack.carry_out(run, trace, from_here=from_here)
        pace = (stack.simulated_s - simulated_s) / (time.monotonic() - began_s)
        print(f"- {describe(last)}; ran at {pace:.1f} times real time", flush=True)
        yield name, last


def describe(result):
    """One line."""
    run, record = result.run, result.record
    parts = [
        f"{run.scenario.name} ({run.note}): {', '.join(result.shortfalls()).upper() or 'ok'}",
        "began with no pose" * (not result.localized),
        " then ".join(f'"{end}"' for end in result.ends),
        f"{record.driven_m:.1f} m in {record.time_s:.0f} s",
        f"ended {result.off_goal_m:.1f} m from the goal",
        f"{record.kerb_m:.2f} m from the kerb" * (result.permitted is None),
        result.crossing_ratio and f"{result.crossing_ratio:.2f} times the straight drive",
        *(f"{c.kind} at {c.speed_m_s:.2f} m/s at {c.time_s:.1f} s" for c in record.contacts),
        *(f"{f.driven_m:.2f} m {f.fault} from {f.speed_m_s:.2f} m/s" for f in record.faults),
    ]
    return "; ".join(filter(None, parts))


def _summarize(results):
    def worst(values):
        return f"{max(known):.2f}" if (known := [v for v in values if v]) else ""

    rows = [
        (
            name,
            f"{sum(not result.shortfalls() for result in group)} of {len(group)}",
            sum(result.arrived for result in group),
            f"{sum(result.record.driven_m for result in group):.0f}",
            sum(result.entered_road for result in group),
            sum(len(result.record.contacts) for result in group),
            sum(len(result.moving_contacts) for result in group),
            worst(result.blind_m for result in group),
            worst(result.crossing_ratio for result in group),
        )
        for name, group in results.items()
    ]
    header = "Scenario", "Passed", "Arrived", "Driven (m)", "In the road", "Contacts"
    header += "While moving", "Most driven blind (m)", "Slowest crossing, to a straight drive"
    print_table("A simulated robot in the rendered street", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
