"""Our side of the Nav2 benchmark: its runs are what it says, and a bad robot fails them."""

import collections

import msgspec
import pytest

from benchmarks import nav2
from benchmarks.nav2_runs import SCENARIOS, Result, crossing, delivery, road
from cbir_nav.simulation.scenario import read_scenario
from cbir_nav.simulation.simulator import SimulationSettings, Simulator
from cbir_nav.simulation.street import surface_at


def driven_straight(run, seconds, end="arrived: it says"):
    simulator, result = Simulator(SimulationSettings(camera_width=160)), Result(run, ends=[end])
    simulator.begin(run.scenario)
    for _ in range(20 * seconds):
        simulator.robot.command(1.5, 0)
        simulator.step()
    result.truths.append(simulator.truth())
    return result


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_run_starts_on_the_sidewalk_and_can_be_sent(name):
    make, count = SCENARIOS[name]
    for scenario in (make(seed).scenario for seed in range(count)):
        assert read_scenario(msgspec.json.encode(scenario)) == scenario
        x, y, _ = scenario.start
        assert set(surface_at(x, [y - 0.5, y + 0.5])) == {"sidewalk"}


def test_the_road_runs_cover_headings_maps_and_both_ways_to_send_a_goal():
    runs = [road(seed) for seed in range(30)]
    assert len({run.scenario.start[2] // 12 for run in runs}) == 30
    ways = collections.Counter((run.street_map, run.goals[0].via) for run in runs)
    assert len(ways) == 6
    assert sum(count for (_, via), count in ways.items() if via == "action") == 15


def test_a_robot_that_drives_on_regardless_fails():
    result = driven_straight(delivery(0), 66)
    assert result.shortfalls() == ["contact while moving", "drove on blind", "did not arrive"]
    assert sorted(each.fault for each in result.record.faults) == ["dead", "elsewhere"]
    assert "DROVE ON BLIND" in nav2.describe(result)
    assert "a wheel in the road" in driven_straight(road(1), 3).shortfalls()
    assert "did not cross" in driven_straight(crossing(0), 1).shortfalls()


def test_it_says_why_it_skips(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    nav2.main()
    assert "ROS 2 is not installed" in capsys.readouterr().out
