import math

import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.simulation.pacing import LEAD_NS, Pacer
from cbir_nav.simulation.robot import MOUNT, Robot
from cbir_nav.simulation.scenario import Outage, Scenario, Walker, read_fault, read_scenario
from cbir_nav.simulation.simulator import STEP_NS, SimulationSettings, Simulator
from cbir_nav.simulation.street import KERB_HEIGHT_M, Box
from cbir_nav.simulation.street_map import DEPOT, FAR_DOOR, doors, street_map

STEP_S = STEP_NS / 1e9


@pytest.fixture(scope="module")
def simulator():
    return Simulator(SimulationSettings(camera_width=160))


def drive(simulator, scenario, seconds, speed=0.6):
    simulator.begin(scenario)
    for _ in range(round(seconds / STEP_S)):
        simulator.robot.command(speed, 0)
        simulator.step()
    return simulator.truth().record


def test_the_robot_keeps_to_its_accelerations_and_stops_when_commands_do():
    robot, speeds = Robot(Pose(), Pose()), []
    for step in range(60):
        if step < 30:
            robot.command(1.0, 0)
        robot.advance(STEP_S)
        speeds.append(robot.velocity[0])
    changes = np.diff(speeds) / STEP_S
    assert (changes.max(), changes.min()) == pytest.approx((1.0, -2.5))
    assert (speeds[38], speeds[47]) == pytest.approx((1.0, 0.0))
    true_m, counted_m = robot.street_from_base.translation[0], robot.odom_from_base.translation[0]
    assert abs(counted_m / true_m - 1) == pytest.approx(0.02, abs=1e-3)
    robot.command(1.0, 0)
    with pytest.raises(CbirNavError, match="finite"):
        robot.command(math.nan, 0)
    assert not robot.commanded.any()


@pytest.mark.parametrize(("y", "tilt_deg", "drop"), [(0, 0, 0), (1.25, 4.57, 0.5), (5, 0, 1)])
def test_the_camera_tilts_and_sinks_on_a_ramp(y, tilt_deg, drop):
    camera = Robot(Pose.planar(28, y, math.pi / 2), Pose()).street_from_camera
    pitch_deg = -math.degrees(math.asin(camera.rotation[2, 2]))
    assert pitch_deg == pytest.approx(MOUNT.pitch_deg + tilt_deg, abs=0.01)
    assert camera.translation[2] == pytest.approx(1 - drop * KERB_HEIGHT_M, abs=0.005)


@pytest.mark.parametrize(
    ("start", "in_road", "on_crosswalk"),
    [((20, 1.7, 0), False, False), ((20, 1.8, 0), True, False), ((28, 1, 90), False, True)],
)
def test_the_referee_goes_by_the_wheels(simulator, start, in_road, on_crosswalk):
    record = drive(simulator, Scenario(start=start), 3)
    assert (record.road_s > 0, record.crosswalk_s > 0) == (in_road, on_crosswalk)
    assert (record.kerb_m < 0) == (in_road or on_crosswalk)


def test_each_contact_counts_once_with_the_speed_that_it_began_at(simulator):
    record = drive(simulator, Scenario(start=(5, 0, -90), boxes=(Box(5, -1.2), Box(6, -1))), 6)
    assert [(c.kind, c.speed_m_s) for c in record.contacts] == [("box", 0.6), ("wall", 0.6)]
    walkers = Walker(7, 0, (-1, 0)), Walker(7, 0, (-1, 0), cue_m=1)
    record = drive(simulator, Scenario(start=(5, 0, 0), walkers=walkers), 3, speed=0)
    (contact,) = record.contacts
    assert (contact.kind, contact.speed_m_s) == ("person", 0)
    assert contact.time_s == pytest.approx(1.5, abs=0.11)


def test_the_way_driven_under_a_fault_is_measured(simulator):
    record = drive(simulator, Scenario(start=(5, 0, 0), outages=(Outage("dead", 0.5, 1.0),)), 3)
    ((fault, speed_m_s, driven_m),) = [vars(each).values() for each in record.faults]
    assert (fault, speed_m_s, driven_m) == ("dead", 0.6, pytest.approx(0.6, abs=0.04))


def test_being_carried_makes_the_odometry_leap(simulator):
    before = simulator.truth().odom
    simulator.begin(Scenario())
    assert simulator.truth().odom == before
    simulator.begin(Scenario(start=(0, 0, 0)))
    assert math.dist(simulator.truth().odom[:2], before[:2]) > 50


def test_pictures_are_live_at_rest_and_fail_on_demand():
    simulator = Simulator(SimulationSettings(camera_width=160))

    def pictures(fault, count=1):
        simulator.fault = fault
        sent = [simulator.step() | simulator.photograph() for _ in range(2 * count)]
        return [m["image"].fields["data"].reshape(120, 160, 3) for m in sent if "image" in m]

    live, watch = pictures("", 40), FreezeWatch()
    assert len(live) == 40
    assert not any(watch.is_stale(picture, k / 10) for k, picture in enumerate(live))
    assert pictures("dead") == []
    assert pictures("dark")[0].max() < 15
    assert np.abs(pictures("elsewhere")[0] - live[0].astype(int)).mean() > 5
    assert np.abs(pictures("")[0] - live[0].astype(int)).mean() < 2


def test_the_clock_waits_for_a_node_from_its_first_answer_until_it_falls_silent():
    pacer, second = Pacer(speed=100, patience_s=0.01), 10**9
    pacer.sent(second)
    assert pacer.awaited(2 * second) == []
    pacer.answered("localization", second)
    pacer.sent(2 * second)
    assert pacer.awaited(2 * second + LEAD_NS) == []
    assert pacer.awaited(2 * second + LEAD_NS + 1) == ["localization"]
    assert pacer.wait_until(3 * second) == ["localization"]
    assert pacer.wait_until(3 * second + STEP_NS) == []


def test_the_customer_is_100_m_from_the_depot():
    assert 100 <= math.dist(doors()[DEPOT], doors()[FAR_DOOR]) < 105


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_scenario, '{"strat": [0, 0, 0]}', "strat"),
        (read_scenario, '{"start": [1e30, 0, 0]}', "start"),
        (read_scenario, "go", "not a scenario"),
        (read_fault, "foggy", "dead, dark"),
        (street_map, "best", "surveyed or gps"),
    ],
)
def test_bad_input_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(CbirNavError, match=cause):
        read(text)
