"""A delivery as a sequence of orders for Nav2: legs along walked paths, and crossings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, facing
from cbir_nav.geometry.surface import Surface, SurfaceGrid, carriageway
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.routes import Route
from cbir_nav.navigation.crosswalks import Crosswalk, Permit, find_crosswalks
from cbir_nav.navigation.settings import NavigationSettings

State = Literal["idle", "driving", "waiting", "asking", "crossing", "arrived", "failed", "refused"]

DIRECT_M = 28.0
"""How far a goal may be with no walked path to it: the planner's costmap ends at 30 m."""
GAVE_UP, CANCELLED = "Nav2 gave up", "another program cancelled it in Nav2"
"""The failures of an order that Nav2 took."""
_LEG_M, _NEXT_LEG_M = 12.0, 3.0
_BEFORE_KERB_M, _PAST_KERB_M, _BEFORE_DOOR_M = 0.6, 0.9, 1.0
_CLEARANCE_M = 0.35
_RETRY_S = 2.0
_PROGRESS_M, _ARRIVED_M = 1.0, 1.0
_DETOURS = 3


@dataclass(frozen=True, eq=False)
class Order:
    """Plan a way to `poses[0]` in the map, follow `poses` in odometry's frame, or turn round."""

    kind: Literal["go", "follow", "look"]
    poses: tuple[Pose, ...] = ()


@dataclass(frozen=True, eq=False)
class Goal:
    """In the map. With no `yaw` it is a landmark, which the robot stops short of and faces."""

    name: str
    position: np.ndarray
    yaw: float | None = None


@dataclass(frozen=True, eq=False)
class Situation:
    """What a delivery goes by, at one moment."""

    stamp: float
    odom_from_base: Pose
    map_from_odom: Pose | None
    """None while the robot is lost."""
    ground: SurfaceGrid
    """Seen or mapped, in odometry's frame."""
    permit: Permit | None
    held: str
    """Why the robot may not drive just now, if it may not."""
    can_see: bool


class Delivery:
    """Call `advance` often, carry out `order`, and tell `finished` how that ended."""

    def __init__(self, goal: Goal, area: Area, settings: NavigationSettings) -> None:
        self.goal, self._area, self._settings = goal, area, settings
        self.state: State = "waiting"
        self.detail = "for the robot's pose"
        self.order: Order | None = None
        """None while the robot is to stand."""
        self.route: Route | None = None
        self.crosswalk: Crosswalk | None = None
        """The one that it is making for or is on, in odometry's frame."""
        self._blocked: list[np.ndarray] = []
        self._leg: Literal["way", "kerb", "last"] = "way"
        self._leg_from_m = 0.0
        self._outcome: tuple[Order, str] | None = None
        self._progress: tuple[float, np.ndarray] | None = None
        self._retry_at, self._trouble, self._held_at = -math.inf, "", -math.inf

    @property
    def over(self) -> bool:
        return self.state in ("arrived", "failed", "refused")

    def finished(self, order: Order, failure: str = "") -> None:
        """An order has ended: well, or with a cause. That of an earlier order is ignored."""
        if order is self.order:
            self._outcome = order, failure

    def advance(self, now: Situation) -> None:
        if self.over:
            return
        try:
            self._mind_the_time(now)
            if self._outcome:
                self._conclude(now, *self._outcome)
            if self.state in ("asking", "crossing"):
                self._cross(now)
            elif not self.over:
                self._drive(now)
        except CbirNavError as error:
            self.fail(str(error))

    def fail(self, cause: str) -> None:
        begun = self.route is not None or self._retry_at > -math.inf
        self.state, self.detail, self.order = "failed" if begun else "refused", cause, None

    def _mind_the_time(self, now: Situation) -> None:
        here = now.odom_from_base.translation
        if now.held:
            self._held_at = now.stamp
        if self._progress is None or math.dist(here, self._progress[1]) > _PROGRESS_M:
            self._progress, self._trouble = (now.stamp, here), ""
        elif now.stamp - self._progress[0] > self._settings.patience_s:
            unanswered = "nobody gave permission to cross" * (self.state == "asking")
            cause = unanswered or now.held or self._trouble or "the robot makes no headway"
            raise CbirNavError(f"{cause}, for {self._settings.patience_s:.0f} s")

    def _conclude(self, now: Situation, order: Order, failure: str) -> None:
        self.order = self._outcome = None
        if failure == CANCELLED:
            raise CbirNavError(failure)
        if failure:
            self._trouble, self._retry_at = failure, now.stamp + _RETRY_S
            # What the camera, the pose or a passer-by has spoilt is worth another try.
            if failure == GAVE_UP and order.kind == "go" and now.stamp - self._held_at > 5:
                self._go_round(now)
        elif order.kind == "follow":
            self.state, self.crosswalk = "driving", None
        elif order.kind == "go" and self._leg == "kerb":
            self.state, self._progress = "asking", None
        elif order.kind == "go" and self._leg == "last":
            self._arrive(now, order.poses[0])

    def _arrive(self, now: Situation, target: Pose) -> None:
        """Nav2 also reports success at the end of a plan that falls short of its goal."""
        if now.map_from_odom:
            here = (now.map_from_odom @ now.odom_from_base).translation
            if (short_m := math.dist(here, target.translation)) > _ARRIVED_M:
                raise CbirNavError(f"it could come no nearer than {short_m:.1f} m")
        self.state, self.detail = "arrived", self.goal.name

    def _drive(self, now: Situation) -> None:
        if now.held or now.map_from_odom is None:
            self.state, self.detail = "waiting", now.held
        else:
            self.state, self.detail = "driving", f"to {self.goal.name}"
        if now.stamp < self._retry_at:
            self.state, self.detail = "waiting", now.held or self._trouble
        elif now.map_from_odom is None:
            if not now.can_see:
                self.order = None
            elif self.order is None or self.order.kind != "look":
                self.order = Order("look")
        else:
            self._next_leg(now, now.map_from_odom)

    def _next_leg(self, now: Situation, map_from_odom: Pose) -> None:
        here = (map_from_odom @ now.odom_from_base).translation
        ground = _MapView(now.ground, map_from_odom, self._settings.robot_radius + _CLEARANCE_M)
        if self.goal.yaw is not None and not now.permit:
            ground.check_goal(self.goal.position)
        route = self.route = self.route or self._plan(here)
        along_m, end_m = route.locate(here)[0], route.along_m[-1]
        going = self.order is not None and self.order.kind == "go"
        if going and (self._leg != "way" or along_m < self._leg_from_m + _NEXT_LEG_M):
            return
        stations = np.arange(along_m, min(along_m + _LEG_M, end_m), 0.25)
        ahead = route.at(stations).T
        if crosswalk := ground.crosswalk_on(ahead, now.odom_from_base.translation):
            self._leg, self.crosswalk = "kerb", crosswalk
            stand = Pose.planar(-self._settings.robot_radius - _BEFORE_KERB_M, 0, 0)
            target = map_from_odom @ crosswalk.pose @ stand
        elif along_m + _LEG_M >= end_m:
            self._leg, target = "last", self._last_stop(route, ground)
        else:
            self._leg, last = "way", ground.last_clear(ahead)
            target = facing(ahead[last], route.at(stations[last] + 1))
        self.order, self._leg_from_m = Order("go", (target,)), along_m

    def _plan(self, here: np.ndarray) -> Route:
        route = self._area.network.route(here, self.goal.position, self._blocked)
        if route:
            return route
        if self._blocked:
            raise CbirNavError("the way is blocked, and no other walked path leads there")
        if (far_m := math.dist(here[:2], self.goal.position[:2])) > DIRECT_M:
            raise CbirNavError(
                f"{self.goal.name} is {far_m:.0f} m away, and no walked path leads there from here"
            )
        return Route(here[None, :2], np.ones(1, bool))

    def _last_stop(self, route: Route, ground: _MapView) -> Pose:
        goal, end = self.goal, route.points[-1]
        if goal.yaw is not None:
            return Pose.planar(goal.position[0], goal.position[1], goal.yaw)
        gap_m = math.dist(end, goal.position[:2])
        if gap_m <= _BEFORE_DOOR_M:
            before = route.at(route.along_m[-1] - 1)
            return facing(end, 2 * end - before)
        shares = np.arange(0, gap_m - _BEFORE_DOOR_M + 0.05, 0.1) / gap_m
        way = end + np.outer(shares, goal.position[:2] - end)
        return facing(way[ground.last_clear(way)], goal.position)

    def _go_round(self, now: Situation) -> None:
        """Take the walked paths for closed at the first obstacle on the route."""
        route, map_from_odom = self.route, now.map_from_odom
        if route is None or map_from_odom is None:
            return
        along_m = route.locate((map_from_odom @ now.odom_from_base).translation)[0]
        ahead = route.at(along_m + np.arange(0.5, _LEG_M, 0.1)).T
        surfaces = _MapView(now.ground, map_from_odom, 0).at(ahead)
        shut = np.flatnonzero(surfaces >= Surface.ROAD)
        if len(shut) == 0 or len(self._blocked) == _DETOURS:
            raise CbirNavError("Nav2 found no way there over ground that is open")
        self._blocked.append(ahead[shut[0]])
        self.route = None

    def _cross(self, now: Situation) -> None:
        """Straight ahead from where it stands, by odometry, so that no loss of pose strands it."""
        if now.permit is None:
            here = now.odom_from_base.translation
            if self.crosswalk and self.crosswalk.local(here)[0] <= 0:
                self.state, self.detail, self.order = "asking", "for permission to cross", None
            elif self.order is None:
                self.state, self.crosswalk = "driving", None
            return
        crosswalk = now.permit.crosswalk
        self.state, self.detail = "crossing", now.held
        if self.order is None and now.stamp >= self._retry_at:
            along_m, left_m = crosswalk.local(now.odom_from_base.translation)
            room_m = max(crosswalk.width_m / 2 - self._settings.robot_radius - 0.5, 0)
            end_m = crosswalk.length_m + self._settings.robot_radius + _PAST_KERB_M
            line = np.append(np.arange(along_m, end_m, 0.1), end_m)
            left_m = np.clip(left_m, -room_m, room_m)
            poses = (crosswalk.pose @ Pose.planar(x, left_m, 0) for x in line)
            self.order = Order("follow", tuple(poses))


@dataclass(frozen=True, eq=False)
class _MapView:
    """The ground near the robot, asked about points of the map."""

    ground: SurfaceGrid
    map_from_odom: Pose
    clearance_m: float

    def in_odom(self, points: np.ndarray) -> np.ndarray:
        pose = self.map_from_odom
        return (points[..., :2] - pose.translation[:2]) @ pose.rotation[:2, :2]

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.ground.at(self.in_odom(points))

    def check_goal(self, position: np.ndarray) -> None:
        around = position[:2] + 0.3 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        if carriageway(self.at(around)).all():
            raise CbirNavError("the goal lies in the road")

    def last_clear(self, points: np.ndarray) -> int:
        """The last of the points (n, 2) with room for the robot; the very last if none has."""
        offsets = np.dstack(np.meshgrid(*[np.linspace(-1, 1, 11) * self.clearance_m] * 2))
        clear = (self.at(points[:, None, None] + offsets) < Surface.ROAD).all((1, 2))
        return len(points) - 1 - int(np.flip(clear).argmax())

    def crosswalk_on(self, points: np.ndarray, robot: np.ndarray) -> Crosswalk | None:
        """The first crosswalk that a way (n, 2) leads over, from the robot's side of it."""
        on_road = carriageway(self.at(points))
        crosswalks = find_crosswalks(self.ground) if on_road.any() else []
        for point in self.in_odom(points[on_road]):
            for crosswalk in crosswalks:
                ahead = crosswalk.starting_near(robot)
                if ahead.gap_m(point) < 1 and ahead.local(point)[0] > 1:
                    return ahead
        return None
