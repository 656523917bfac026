"""People who set off across the way of a simulated robot. It needs no Nav2."""

import collections
import math
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from benchmarks.nav2_runs import crossing_walker
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages.bag import filled
from cbir_nav.messages.fields import NANOSECONDS
from cbir_nav.navigation.navigator import Navigator
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.robot import MOUNT, RADIUS_M
from cbir_nav.simulation.scenario import Scenario
from cbir_nav.simulation.simulator import SimulationSettings, Simulator
from cbir_nav.simulation.street import CAMERA
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.sensors.image_messages import decode_message
from cbir_nav.sources.sensors.odometer import OdometryReading

_SPEED_M_S, _APPROACH_S = 0.6, 1.0  # As in config/nav2.yaml.
_LATENCY_S, _RUN_UP_M, _MOVING_M_S, _LONGEST_S = 0.14, 1.2, 0.05, 12


class Meeting(NamedTuple):
    in_view: bool
    """Whether the walker's waist was in the picture as they set off."""
    gap_m: float
    """The least between their middles, while the robot moved."""
    touched: bool
    """While it moved."""


def allowed_speed(navigator):
    """Straight on, as the collision monitor would allow."""
    if navigator.hold.stop:
        return 0.0
    guard = navigator.guard()
    seen = np.isfinite(guard.ranges)
    points = guard.ranges[seen] * np.exp(1j * guard.angles[seen])
    points = points[(np.abs(points.imag) < RADIUS_M) & (points.real > 0)]
    free_m = (points.real - np.sqrt(RADIUS_M**2 - points.imag**2)).min(initial=math.inf)
    return float(np.clip(free_m / _APPROACH_S, 0, _SPEED_M_S))


def scenario(seed):
    """A delivery's crossing walker, and a robot that is a little aside and askew."""
    rng, way, side = np.random.default_rng([9, seed]), (1, -1)[seed % 2], (1, -1)[seed // 2 % 2]
    walker = crossing_walker(rng, rng.uniform(20, 100), way, side)
    x, y = walker.x - way * (walker.cue_m + _RUN_UP_M), rng.uniform(-0.5, 0.5)
    return Scenario("crosser", (x, y, 90 - 90 * way + rng.uniform(-4, 4)), seed, (), (walker,))


def meet(simulator, pipeline, given):
    simulator.begin(given)
    robot, [walker], late = simulator.robot, given.walkers, collections.deque()
    reading = OdometryReading(
        simulator.stamp_ns / NANOSECONDS, robot.odom_from_base, np.zeros(2), 0
    )
    navigator = Navigator(NavigationSettings(), reading, has_map=False)
    in_view, gap_m = False, math.inf
    while (truth := simulator.truth()).people and truth.record.time_s < _LONGEST_S:
        [person] = truth.people
        if person == [walker.x, walker.y]:
            waist = robot.street_from_camera.inverse().apply([*person, 1.0])
            in_view = bool(CAMERA.contains(CAMERA.project(waist)))
        if robot.velocity[0] > _MOVING_M_S:
            gap_m = min(gap_m, math.dist(person, (truth.x, truth.y)))
        simulator.step()
        reading = reading.moved_to(simulator.stamp_ns / NANOSECONDS, robot.odom_from_base)
        navigator.move(reading)
        if picture := simulator.photograph():
            odometry = robot.odom_from_base @ MOUNT.ground_from_camera
            image = decode_message(filled(picture["image"]))
            frame = Frame(image, CAMERA, reading.stamp, mount=MOUNT, odom_from_camera=odometry)
            late.append((pipeline.step(frame), reading))
        while late and late[0][1].stamp + _LATENCY_S <= reading.stamp:
            moment, then = late.popleft()
            navigator.see_ground(moment.scene, then, Pose(), ahead=True)
            navigator.see_objects(moment.recognition, then, Pose())
        robot.command(allowed_speed(navigator), 0)
    touched = any(contact.speed_m_s > _MOVING_M_S for contact in truth.record.contacts)
    return Meeting(in_view, gap_m, touched)


def main(seeds=range(60)):
    simulator, meetings, rows = Simulator(SimulationSettings()), [], []
    for seed in seeds:
        with Pipeline(None, SceneSegmenter(), Recognizer()) as pipeline:
            meetings.append(meet(simulator, pipeline, scenario(seed)))
    for name, in_view in ("In the picture", True), ("Beyond its side", False):
        own = [meeting for meeting in meetings if meeting.in_view == in_view]
        gap_m = min((meeting.gap_m for meeting in own), default=math.nan)
        rows.append([name, len(own), sum(meeting.touched for meeting in own), f"{gap_m:.2f} m"])
    header = ["On setting off", "Walkers", "Touched while moving", "Nearest while moving"]
    print_table("A robot that drives straight on at 0.6 m/s, with a 70° camera", header, rows)
