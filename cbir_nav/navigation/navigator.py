"""A robot's navigation as a whole, from the stages' results and odometry. It knows no ROS."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.guidance.area import Area
from cbir_nav.health import Fault
from cbir_nav.navigation import drivable
from cbir_nav.navigation.crosswalks import Crosswalk, Permit, find_crosswalks
from cbir_nav.navigation.delivery import Delivery
from cbir_nav.navigation.guard import Hold, Stop, guard_scan
from cbir_nav.navigation.memory import HALF_M, GroundMemory
from cbir_nav.navigation.orders import Goal, Situation
from cbir_nav.navigation.people import Traffic
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.recognition.result import Recognition
from cbir_nav.scenes.scene import CostGrid, Scan, Scene
from cbir_nav.sources.sensors.odometer import OdometryReading

GroundOfMap = Callable[[np.ndarray, float], SurfaceGrid]
"""As `Map.ground`."""

_BLIND_S, _BLIND_RAD = 1.0, 0.5
_SLOW = "the next picture is late"
_UNLOCATED_M = 1.0  # Of driving with no word from the localizer.
_PERMIT_WITHIN_M = 8.0
_MAP_MARGIN_M, _MAP_STEP_M = 10.0, 8.0


class Navigator:
    """Give it each reading of odometry, and each result with the reading at its picture's stamp.

    With `has_map` false the map's frame is odometry's, and the robot is never lost.
    """

    def __init__(
        self, settings: NavigationSettings, reading: OdometryReading, *, has_map: bool
    ) -> None:
        self.settings, self._has_map = settings, has_map
        self.delivery: Delivery | None = None
        self._cancelled = False
        self._area = Area()
        self._ground_of_map: GroundOfMap | None = None
        self._start_afresh(reading)

    def _start_afresh(self, reading: OdometryReading) -> None:
        self.reading = reading
        self.memory, self._traffic = GroundMemory(reading, self.settings.robot_radius), Traffic()
        self.permit: Permit | None = None
        self.map_ground: SurfaceGrid | None = None
        """The map's ground round the robot: the same object until it has driven some way."""
        self._sight: tuple[OdometryReading, Hold] | None = None
        self._located: OdometryReading | None = None
        self._last_map_from_odom: Pose | None = None

    def use_map(self, area: Area, ground: GroundOfMap) -> None:
        self._area, self._ground_of_map, self.map_ground = area, ground, None

    def move(self, reading: OdometryReading) -> None:
        """After a leap of odometry, nothing that was remembered is in its place."""
        if reading.run != self.reading.run:
            self.give_up("odometry leapt")
            self._start_afresh(reading)
        self.reading = reading
        if self.memory.follow(reading):
            self._lay_map()
        here, radius_m = reading.odom_from_base.translation, self.settings.robot_radius
        if self.permit and not self.permit.holds(here, radius_m, reading.stamp):
            self.permit = None

    def see_ground(self, scene: Scene, at: OdometryReading, ground: Pose, *, ahead: bool) -> None:
        """`ground` is under the camera, in the base's frame. Only the one `ahead` lets it drive."""
        usable = scene.health.may_clear and not scene.fault
        if usable and scene.surfaces and scene.costs:
            self.memory.see(scene.surfaces, scene.costs, at, ground)
        if ahead and usable and scene.surfaces:
            self._traffic.see_feet(scene.surfaces, at.odom_from_base @ ground, at.stamp)
        if ahead:
            only_tilt = scene.health.without(Fault.TILT_UNKNOWN).may_clear
            fault = Hold(Stop.DRIVING if only_tilt else Stop.ALL, scene.health.summary)
            self._sight = at, Hold() if usable else fault

    def see_objects(self, recognition: Recognition, at: OdometryReading, ground: Pose) -> None:
        self._traffic.see(recognition.objects, at.odom_from_base @ ground, at.stamp)

    def locate(self, map_from_base: Pose | None, at: OdometryReading) -> None:
        """The localizer's word on a picture; None if it is lost."""
        self._located = at if map_from_base else None
        if map_from_base:
            self._last_map_from_odom = map_from_base @ at.odom_from_base.inverse()

    @property
    def map_from_odom(self) -> Pose | None:
        """None while the robot is lost."""
        if not self._has_map:
            return Pose()
        at = self._located
        fresh = at and self.reading.travelled[0] - at.travelled[0] < _UNLOCATED_M
        return self._last_map_from_odom if fresh else None

    @property
    def in_road(self) -> bool:
        return self.permit is not None and self.permit.entered

    @property
    def hold(self) -> Hold:
        reading = self.reading
        if (blind := self._blindness()).stop:
            return blind
        here = reading.odom_from_base.translation
        if threat := self._traffic.threat(here, self.settings.robot_radius, reading.stamp):
            return Hold(Stop.ALL, threat)
        if self.map_from_odom is None and not self.in_road:
            return Hold(Stop.DRIVING, "the robot is lost")
        return Hold()

    def guard(self) -> Scan:
        """For the collision monitor, in the base's frame."""
        reading, settings = self.reading, self.settings
        ground = drivable.barriers(self.memory, reading, self._opened, settings)
        points = np.concatenate([ground, self._traffic.outlines(reading.stamp)])
        return guard_scan(points, reading.odom_from_base, settings.robot_radius, self.hold.stop)

    def costs(self, goal: np.ndarray | None) -> CostGrid:
        """For the costmaps, in odometry's frame. `goal` is the planner's, in the map, if known."""
        self._lay_map()
        odom_from_map = (self._last_map_from_odom or Pose()).inverse()
        goal = None if goal is None else odom_from_map.apply(goal)
        return drivable.planning_costs(self.memory, self.reading, self._opened, goal, self.settings)

    def keepout(self, ground: SurfaceGrid) -> CostGrid:
        """Of `map_ground`, in the map's frame."""
        opened, pose = self._opened, self._last_map_from_odom
        if opened and pose:
            opened = replace(opened, ends=pose.apply(np.c_[opened.ends, (0, 0)])[:, :2])
        return drivable.keepout(ground, opened)

    def permit_crosswalk(self) -> str:
        """Open the crosswalk that a delivery waits at, or else the nearest, and say so."""
        here, delivery = self.reading.odom_from_base.translation, self.delivery
        if self.in_road:
            return "the robot is already crossing"
        awaited = delivery.crosswalk if delivery and not delivery.over else None
        found = [awaited] if awaited else find_crosswalks(self._known_ground())
        crosswalk = min(found, key=lambda crosswalk: crosswalk.gap_m(here), default=None)
        if crosswalk is None or crosswalk.gap_m(here) > _PERMIT_WITHIN_M:
            raise CbirNavError(
                f"no crosswalk is known from kerb to kerb within {_PERMIT_WITHIN_M:.0f} m"
            )
        lasts_s, gap_m = self.settings.permit_s, crosswalk.gap_m(here)
        self.permit = Permit(crosswalk, self.reading.stamp + lasts_s, gap_m)
        return f"the crosswalk {gap_m:.1f} m away is open for {lasts_s:.0f} s"

    def close_crosswalk(self) -> str:
        if self.in_road:
            return "the crosswalk closes as soon as the robot is off it"
        self.permit = None
        return "crosswalks are closed"

    def goal_named(self, name: str) -> Goal:
        found = self._area.find(name, lambda landmark: landmark.name)
        if len(found) != 1:
            names = ", ".join(mark.name for mark in (found or self._area.landmarks)[:10])
            problem = "fits several landmarks" if found else "is none of the map's landmarks"
            raise CbirNavError(f"{name[:80]!r} {problem}: {names or 'there are none'}")
        return Goal(found[0].name, found[0].position)

    def deliver(self, goal: Goal) -> None:
        if self.crossing:
            raise CbirNavError("the robot is crossing a road: send the goal once it is across")
        self.delivery, self._cancelled = Delivery(goal, self._area, self.settings), False

    @property
    def crossing(self) -> bool:
        return self.in_road and self.delivery is not None and self.delivery.state == "crossing"

    def cancel(self) -> None:
        """End the delivery: at once, or as soon as the robot is out of the road."""
        self._cancelled = self.crossing
        if self.delivery and not self.crossing:
            self.delivery = None
            self.close_crosswalk()

    def give_up(self, cause: str) -> None:
        if self.delivery and not self.delivery.over:
            self.delivery.fail(cause, in_road=self.in_road)

    def advance(self) -> None:
        """Take the delivery a step further."""
        ground = self._known_ground()
        if self.permit:
            self.permit.crosswalk = self.permit.crosswalk.stretched(ground)
        if self._cancelled and not self.in_road:
            self.cancel()
        if self.delivery and not self.delivery.over:
            reading, blind = self.reading, self._blindness()
            self.delivery.advance(
                Situation(
                    reading.stamp,
                    reading.odom_from_base,
                    self.map_from_odom,
                    ground,
                    self.permit,
                    "" if self.hold.cause == _SLOW else self.hold.cause,
                    can_see=blind.stop < Stop.ALL or blind.cause == _SLOW,
                )
            )

    @property
    def _opened(self) -> Crosswalk | None:
        return self.permit.crosswalk if self.permit else None

    def _blindness(self) -> Hold:
        """By the way gone since the last picture, so that a slow board makes a slow robot."""
        if self._sight is None or self.reading.stamp - self._sight[0].stamp > _BLIND_S:
            return Hold(Stop.ALL, "no pictures of the ground arrive")
        at, fault = self._sight
        gone = self.reading.travelled - at.travelled
        if (gone > (self.settings.blind_m, _BLIND_RAD)).any():
            return Hold(Stop.ALL, _SLOW)
        return fault

    def _known_ground(self) -> SurfaceGrid:
        cells = drivable.known_ground(self.memory)
        cells[self.memory.movers(self.reading.stamp)] = Surface.MOVER
        return replace(self.memory.seen, cells=cells)

    def _lay_map(self) -> None:
        map_from_odom, ground = self._last_map_from_odom, self.map_ground
        if self._ground_of_map is None or map_from_odom is None:
            return
        here = (map_from_odom @ self.reading.odom_from_base).translation
        half_m = HALF_M + _MAP_MARGIN_M
        if ground is None or math.dist(np.add(ground.origin, half_m), here[:2]) > _MAP_STEP_M:
            ground = self.map_ground = self._ground_of_map(here, half_m)
        self.memory.lay_map(ground, map_from_odom.inverse())
