"""A robot in a street that is only a plan, under a driver that heeds nothing but the guard.

The near sidewalk is y = -2 to 2, the road y = 2 to 8.5, and a crosswalk x = 26 to 30.
"""

import math

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.guidance.area import Area
from cbir_nav.health import Fault, Health
from cbir_nav.navigation.navigator import Navigator
from cbir_nav.navigation.orders import GAVE_UP
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.scenes.scene import CostGrid, Scene
from cbir_nav.sources.sensors.odometer import Odometer
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.surroundings import Landmark

STEP_S, SPEED, TURN_RATE, RADIUS_M = 0.1, 0.6, 0.8, 0.3
MAP_FROM_ODOM = Pose.planar(40, -70, 2.0)


def _street():
    x, y = np.meshgrid(np.arange(-200, 1400) * 0.1 + 0.05, np.arange(-100, 200) * 0.1 + 0.05)
    cells = np.zeros(x.shape, np.uint8)
    cells[(y > -2.1) & (y < 11.1)] = Surface.OBSTACLE
    cells[(y > -2) & (y < 11)] = Surface.FOOTWAY
    cells[(y > 2) & (y < 8.5)] = Surface.ROAD
    cells[(y > 2.3) & (y < 8.2) & (x > 26) & (x < 30) & (y % 1 > 0.4)] = Surface.CROSSWALK
    return SurfaceGrid(0.1, (-20, -10), cells)


def path(*points):
    return WalkPath("walk", np.array([(x, y, 1.0) for x, y in points]), aligned=True)


STREET = _street()
AREA = Area(
    [
        Landmark("Depot", "place", np.array([0.0, 0, 0])),
        Landmark("Bakery", "entrance", np.array([100.0, -2, 1])),
        Landmark("Bank", "entrance", np.array([36.0, 11, 1])),
    ],
    [path((-4, 0), (110, 0)), path((28, 0), (28, 9.7), (45, 9.7))],
)


def ground_of_map(centre, half_m):
    size = round(2 * half_m / 0.1)
    window = SurfaceGrid(0.1, tuple(centre[:2] - half_m), np.zeros((size, size), np.uint8))
    return SurfaceGrid(0.1, window.origin, STREET.onto(window, Pose()))


def scene_from(street, pose, person=None):
    """What a camera sees that has 70 degrees of view, and no ground nearer than 1.3 m."""
    view = SurfaceGrid(0.1, (-10.0, -10.0), np.zeros((200, 200), np.uint8))
    x, y = np.meshgrid(*[np.arange(-100, 100) * 0.1 + 0.05] * 2)
    cells = street.onto(view, pose.inverse()) * ((x > 1.3) & (abs(y) < 0.7 * x))
    if person is not None:
        feet = pose.inverse().apply([*person, 0])[:2]
        if abs(feet[1]) < 0.7 * feet[0]:
            feet *= max(1.4 / feet[0], 1)
            cells[(np.hypot(x - feet[0], y - feet[1]) < 0.15) & (cells > 0)] = Surface.MOVER
    costs = np.select([cells == Surface.UNSEEN, cells == Surface.FOOTWAY], [-1, 10], 100)
    return Scene(
        np.zeros((0, 0), np.uint8),
        (),
        costs=CostGrid(0.1, view.origin, costs.astype(np.int8)),
        surfaces=SurfaceGrid(0.1, view.origin, cells),
    )


class Robot:
    """`camera` is "on", "dead" or "dark". `permits` answers each request to cross."""

    def __init__(self, x, y, yaw, *, mapped=True, area=AREA, **settings):
        self.pose, self.time_s, self.track, self.states = Pose.planar(x, y, yaw), 100.0, [], []
        self.street = SurfaceGrid(0.1, STREET.origin, STREET.cells.copy())
        self.camera, self.located, self.permits = "on", True, False
        self.person, self.pose_error = None, Pose()
        self.odom_from_map = MAP_FROM_ODOM.inverse() if mapped else Pose()
        self._odometer, self._stuck = Odometer(), 0
        self.navigator = Navigator(NavigationSettings(**settings), self._read(), has_map=mapped)
        if mapped:
            self.navigator.use_map(area, ground_of_map)
        self.stand(0.3)

    @property
    def place(self):
        return self.pose.translation[:2]

    @property
    def delivery(self):
        return self.navigator.delivery

    def block(self, x, ys):
        rows = np.rint(self.street.indices([(x, y) for y in ys])).astype(int)
        self.street.cells[rows[0, 1] : rows[1, 1], rows[0, 0] : rows[0, 0] + 3] = Surface.OBSTACLE

    def stand(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step(0, 0)

    def step(self, speed, turn_rate):
        """Move as Nav2's collision monitor would allow. True if it did."""
        points, reach = self.navigator.guard().points, speed * STEP_S
        allowed = not (np.linalg.norm(points - (reach, 0), axis=1) < RADIUS_M).any()
        if allowed:
            self.pose = self.pose @ Pose.planar(reach, 0, turn_rate * STEP_S)
        self.track.append(self.place)
        self.time_s += STEP_S
        navigator, reading = self.navigator, self._read()
        navigator.move(reading)
        if self.camera == "on":
            scene = scene_from(self.street, self.pose, self.person)
            navigator.see_ground(scene, reading, Pose(), ahead=True)
        elif self.camera == "dark":
            dark = Health.of({Fault.BAD_PICTURE: "no ground is free: too dark"})
            scene = Scene(None, (), "too dark", health=dark)
            navigator.see_ground(scene, reading, Pose(), ahead=True)
        if self.camera != "dead":
            navigator.locate(self.pose_error @ self.pose if self.located else None, reading)
        if len(self.track) % 5 == 1:
            navigator.costs(None)
            navigator.advance()
        return allowed

    def steer(self, point):
        x, y, _ = self.pose.inverse().apply([*point[:2], 0])
        off = math.atan2(y, x)
        return self.step(SPEED * (abs(off) < 0.3), np.clip(off / STEP_S, -TURN_RATE, TURN_RATE))

    def deliver(self, name, seconds):
        self.navigator.deliver(self.navigator.goal_named(name))
        return self.obey(seconds)

    def obey(self, seconds):
        """Carry out the delivery's orders in straight lines, in Nav2's place."""
        for _ in range(round(seconds / STEP_S)):
            delivery = self.delivery
            if delivery is None:
                return "idle"
            if self.states[-1:] != [delivery.state]:
                self.states.append(delivery.state)
            if delivery.over:
                break
            if delivery.state == "asking" and self.permits:
                self.navigator.permit_crosswalk()
            self._carry_out(delivery.order)
        return self.delivery.state

    def _carry_out(self, order):
        if order is None or order.kind == "look":
            self.step(0, TURN_RATE * (order is not None))
            return
        target = order.poses[-1]
        if order.kind == "follow":
            line = [self.odom_from_map.inverse() @ pose for pose in order.poses[::-1]]
            gaps = np.array([math.dist(self.place, pose.translation[:2]) for pose in line])
            target = line[max(gaps.argmin() - 8, 0)]  # Pure pursuit.
        if math.dist(self.place, target.translation[:2]) > 0.1:
            self._stuck = 0 if self.steer(target.translation) else self._stuck + 1
            if self._stuck % 60 == 59:
                self.delivery.finished(order, GAVE_UP)
            return
        off = math.remainder(target.yaw - self.pose.yaw, math.tau)
        self.step(0, np.clip(off / STEP_S, -TURN_RATE, TURN_RATE))
        if abs(off) < 0.05:
            self.delivery.finished(order)

    def _read(self):
        self._odometer.add(self.time_s, self.odom_from_map @ self.pose)
        return self._odometer.newest
