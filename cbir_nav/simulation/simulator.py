"""A robot in the rendered street, step by step, with the messages that its drivers would send."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import NANOSECONDS, STRING, Header, Message, Messages, Topic
from cbir_nav.messages.sensors import fix_message, odometry_message
from cbir_nav.messages.transforms import Link, transforms
from cbir_nav.settings import Settings, setting
from cbir_nav.simulation.referee import Record, Referee
from cbir_nav.simulation.robot import MOUNT, Robot
from cbir_nav.simulation.scenario import CameraFault, Scenario
from cbir_nav.simulation.sensors import Receiver, StreetCamera
from cbir_nav.simulation.street import Person, Street, ground_height
from cbir_nav.simulation.street.walk import START_STAMP

STEP_NS = NANOSECONDS // 20
_STEP_S = STEP_NS / NANOSECONDS
_TRUTH_EVERY_NS = 2 * STEP_NS
_LEAP = Pose.planar(100, 0, 0)
"""Of the odometry, when the robot is carried: the nodes then forget where they were."""
_DRAWN_WITHIN_M = 25.0
_CLOCK = "rosgraph_msgs/msg/Clock"

TOPICS = {
    "/clock": Topic(_CLOCK, "Simulated time, in steps of 0.05 s"),
    "odom": Topic("nav_msgs/msg/Odometry", "Level wheel odometry"),
    "fix": Topic("sensor_msgs/msg/NavSatFix", "A rough GPS, once a second"),
    "camera_info": Topic(fields.CAMERA_INFO, "The true lens"),
    "image": Topic(fields.IMAGE, "The camera's pictures"),
    "simulation/truth": Topic(STRING, "JSON: the true pose, and the referee's record"),
}


@dataclass(frozen=True)
class SimulationSettings(Settings):
    speed: float = setting(
        1.0, "The most simulated seconds that pass in a real one", low=0.01, high=100
    )
    camera_rate_hz: float = setting(10.0, "Pictures a simulated second", unit="Hz", low=1, high=20)
    camera_width: int = setting(640, "Width of the pictures", unit="px", low=160, high=1920)
    waits_for: str = setting(
        "segmentation localization", "The nodes whose report on each picture the clock waits for"
    )


@dataclass(frozen=True)
class Truth:
    """The robot's real state in the street's frame. Velocities are metres and radians a second."""

    scenario: str
    x: float
    y: float
    yaw_deg: float
    velocity: list[float]
    commanded: list[float]
    odom: list[float]
    """The x, y and yaw in degrees that the odometry gives."""
    fault: CameraFault
    people: list[list[float]]
    record: Record


class Simulator:
    """It starts at the street's origin, facing east. Call it from one thread at a time."""

    def __init__(self, settings: SimulationSettings) -> None:
        self.stamp_ns = fields.to_nanoseconds(START_STAMP)
        self.fault: CameraFault = ""
        """One that stands until it is taken back, beside the scenario's own."""
        self.robot = Robot(Pose(), Pose())
        self._street = Street()
        self._camera = StreetCamera(self._street, settings.camera_width)
        self._picture_every_ns = round(NANOSECONDS / settings.camera_rate_hz)
        self._picture_due_ns = self.stamp_ns + STEP_NS
        self.begin(Scenario())

    def begin(self, scenario: Scenario) -> None:
        """Clear the street of the last scenario, and start a new record."""
        if scenario.start:
            x, y, yaw_deg = scenario.start
            start = Pose.planar(x, y, math.radians(yaw_deg))
            self.robot = Robot(start, _LEAP @ self.robot.odom_from_base, scenario.seed)
        self._scenario, self.fault = scenario, ""
        self._receiver = Receiver(scenario.seed)
        self._referee = Referee(self._street, scenario.boxes)
        self._box_faces = [face for box in scenario.boxes for face in box.faces()]
        self._set_off_s: dict[int, float] = {}
        self._failed_s: dict[int, float] = {}

    def mount_messages(self) -> Messages:
        link = Link("base_link", Header(0).camera_frame, MOUNT.ground_from_camera)
        return {"/tf_static": transforms([link], 0)}

    def step(self) -> Messages:
        """Let `STEP_NS` pass, and give all but the camera's messages."""
        robot, fault = self.robot, self._fault()
        self.stamp_ns += STEP_NS
        robot.advance(_STEP_S)
        feet = {k: person.position(time_s) for k, (person, time_s) in self._people().items()}
        self._referee.watch(_STEP_S, robot.street_from_base, float(robot.velocity[0]), feet, fault)
        header, odometry = Header(self.stamp_ns), robot.odom_from_base
        messages = {
            "/tf": transforms([Link("odom", "base_link", odometry)], self.stamp_ns),
            "odom": odometry_message(header, odometry, np.insert(robot.measured_velocity, 1, 0.0)),
            "/clock": Message(_CLOCK, {"clock": fields.time(self.stamp_ns)}),
        }
        if self.stamp_ns % NANOSECONDS == STEP_NS:
            fix = self._receiver.fix(
                robot.street_from_camera.translation, self.stamp_ns / NANOSECONDS
            )
            messages["fix"] = fix_message(header.within(header.camera_frame), fix)
        if self.stamp_ns % _TRUTH_EVERY_NS == 0:
            messages["simulation/truth"] = fields.text(msgspec.json.encode(self.truth()).decode())
        return messages

    def photograph(self) -> Messages:
        """The camera's messages for the last step, if a picture is due and the camera is alive."""
        if self.stamp_ns < self._picture_due_ns:
            return {}
        self._picture_due_ns += self._picture_every_ns
        pose = self.robot.street_from_camera
        cards = [
            person.card(time_s, pose.translation) for person, time_s in self._people().values()
        ]
        picture = self._camera.picture(pose, self._box_faces + cards, self._fault())
        if picture is None:
            return {}
        header = Header(self.stamp_ns)
        seen = header.within(header.camera_frame)
        return {
            "camera_info": fields.camera_info(seen, self._camera.lens),
            "image": fields.image(seen, picture),
        }

    def truth(self) -> Truth:
        robot = self.robot
        x, y, yaw_deg = _planar(robot.street_from_base)
        return Truth(
            self._scenario.name,
            x,
            y,
            yaw_deg,
            robot.velocity.tolist(),
            robot.commanded.tolist(),
            _planar(robot.odom_from_base),
            self._fault(),
            [person.position(time_s)[:2].tolist() for person, time_s in self._people().values()],
            self._referee.record,
        )

    def _fault(self) -> CameraFault:
        record = self._referee.record
        for number, outage in enumerate(self._scenario.outages):
            if record.driven_m >= outage.after_m:
                began_s = self._failed_s.setdefault(number, record.time_s)
                if record.time_s < began_s + outage.lasts_s:
                    return self.fault or outage.fault
        return self.fault

    def _people(self) -> dict[int, tuple[Person, float]]:
        """The walkers near the robot, by number, each with the time that they have walked."""
        now_s, place = self._referee.record.time_s, self.robot.street_from_base.translation[:2]
        people = {}
        for number, walker in enumerate(self._scenario.walkers):
            if math.dist((walker.x, walker.y), place) <= walker.cue_m:
                self._set_off_s.setdefault(number, now_s)
            walked_s = now_s - self._set_off_s.get(number, now_s)
            velocity = walker.velocity if number in self._set_off_s else (0.0, 0.0)
            x, y = walker.x + velocity[0] * walked_s, walker.y + velocity[1] * walked_s
            if walked_s < walker.walks_s and math.dist((x, y), place) < _DRAWN_WITHIN_M:
                base_m = float(ground_height(x, y))
                person = Person(walker.x, walker.y, velocity, look=walker.look, base_m=base_m)
                people[number] = person, walked_s
        return people


def _planar(pose: Pose) -> list[float]:
    return [*np.asarray(pose.translation[:2], float).tolist(), math.degrees(pose.yaw)]
