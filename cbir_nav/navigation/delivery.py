"""A delivery as a sequence of orders for Nav2: legs along walked paths, and crossings."""

import math
from typing import Literal

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, facing
from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.routes import Route
from cbir_nav.navigation.crosswalks import Crosswalk, find_crosswalks
from cbir_nav.navigation.map_view import MapView
from cbir_nav.navigation.memory import LONGEST_BLIND_M
from cbir_nav.navigation.orders import CANCELLED, GAVE_UP, Goal, Order, Situation
from cbir_nav.navigation.settings import NavigationSettings

State = Literal["idle", "driving", "waiting", "asking", "crossing", "arrived", "failed", "refused"]

DIRECT_M = 28.0
"""How far a goal may be with no walked path to it: the planner's costmap ends at 30 m."""
_LEG_M, _NEXT_LEG_M = 12.0, 3.0
_BEFORE_KERB_M, _PAST_KERB_M, _BEFORE_DOOR_M = 0.6, 0.9, 1.0
_CLEARANCE_M = 0.35
_RETRY_S = 2.0
_PROGRESS_M, _ARRIVED_M, _AT_LANDMARK_M = 1.0, 1.0, 2.5
_SWERVE_M, _SAME_LINE_M = 2.5, 0.1
_PERMISSION = "for permission to cross"
_DETOURS, _TRIES = 3, 4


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
        self._leg_from_m, self._tries = 0.0, 0
        self._outcome: tuple[Order, str] | None = None
        self._progress: tuple[float, np.ndarray] | None = None
        self._retry_at, self._trouble, self._held_at = -math.inf, "", -math.inf
        self._advanced_at = math.inf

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
            if self.crosswalk and self.state in ("asking", "crossing"):
                self._cross(now, self.crosswalk)
            elif not self.over:
                self._drive(now)
        except CbirNavError as error:
            self.fail(str(error), in_road=now.in_road)

    def fail(self, cause: str, *, in_road: bool = False) -> None:
        cause += "; the robot stands in the road" * in_road
        begun = self.route is not None or self._retry_at > -math.inf
        self.state, self.detail, self.order = "failed" if begun else "refused", cause, None

    def _mind_the_time(self, now: Situation) -> None:
        here = now.odom_from_base.translation
        if now.held or now.stamp - self._advanced_at > _RETRY_S:  # Odometry paused.
            self._held_at = now.stamp
        self._advanced_at = now.stamp
        if self._progress is None or math.dist(here, self._progress[1]) > _PROGRESS_M:
            self._progress, self._trouble, self._tries = (now.stamp, here), "", 0
        elif now.stamp - self._progress[0] > self._settings.patience_s:
            cause = now.held or self._trouble or "the robot makes no headway"
            if self.state == "asking":
                cause = "nobody gave permission" if self.detail == _PERMISSION else self.detail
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
        elif order.kind == "go" and self._leg == "kerb":
            self.state = "asking"
        elif order.kind == "go" and self._leg == "last" and now.map_from_odom:
            self._arrive((now.map_from_odom @ now.odom_from_base).translation)

    def _arrive(self, here: np.ndarray) -> None:
        """Nav2 also reports success at the end of a plan that falls short of its goal."""
        short_m = math.dist(here[:2], self.goal.position[:2])
        if short_m > (_AT_LANDMARK_M if self.goal.yaw is None else _ARRIVED_M):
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
        ground = MapView(now.ground, map_from_odom, self._settings.robot_radius + _CLEARANCE_M)
        if self.goal.yaw is not None:
            ground.check_goal(self.goal.position)
        route = self.route = self.route or self._plan(here)
        along_m, end_m = route.locate(here)[0], route.along_m[-1]
        going = self.order is not None and self.order.kind == "go"
        if going and (self._leg != "way" or along_m < self._leg_from_m + _NEXT_LEG_M):
            return
        stations = np.arange(along_m, min(along_m + _LEG_M, end_m), 0.25)
        ahead = route.at(stations).T
        if crosswalk := ground.crosswalk_on(ahead):
            self._leg, self.crosswalk = "kerb", crosswalk
            if crosswalk.gap_m(now.odom_from_base.translation) == 0:
                self._cross(now, crosswalk)
                return
            stand = -self._settings.robot_radius - _BEFORE_KERB_M, 0.0
            if self._is_at_kerb(now, crosswalk):  # Too near to see the ground between.
                stand = tuple(crosswalk.local(now.odom_from_base.translation))
            target = map_from_odom @ crosswalk.pose @ Pose.planar(*stand, 0)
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

    def _last_stop(self, route: Route, ground: MapView) -> Pose:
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
        """Take the walked paths for closed at the first obstacle on the route.

        With none on it, what stopped Nav2 may be a person who has since walked on.
        """
        route, map_from_odom = self.route, now.map_from_odom
        if route is None or map_from_odom is None:
            return
        along_m = route.locate((map_from_odom @ now.odom_from_base).translation)[0]
        ahead = route.at(along_m + np.arange(0.5, _LEG_M, 0.1)).T
        surfaces = MapView(now.ground, map_from_odom, 0).at(ahead)
        shut = np.flatnonzero(surfaces >= Surface.ROAD)
        self._tries += 1
        if len(shut) == 0 and self._tries < _TRIES:
            return
        if len(shut) == 0 or len(self._blocked) == _DETOURS:
            raise CbirNavError("Nav2 found no way there over ground that is open")
        self._blocked.append(ahead[shut[0]])
        self.route = None

    def _cross(self, now: Situation, crosswalk: Crosswalk) -> None:
        """Straight over, by odometry, so that no loss of pose leaves the robot in the road."""
        here, permit = now.odom_from_base.translation, now.permit
        if permit and permit.crosswalk.is_at(crosswalk):
            self.crosswalk = crosswalk = permit.crosswalk.leading(crosswalk.direction)
        else:
            permit = None
        if permit is None and crosswalk.local(here)[0] > crosswalk.length_m:
            if self.order is None:
                self.state, self.detail, self.crosswalk = "driving", f"to {self.goal.name}", None
        elif now.map_from_odom is None and not now.in_road:
            self.state, self.detail, self.order = "waiting", now.held, None
        elif permit is None:
            self._ask(now, crosswalk)
        elif now.stamp >= self._retry_at:
            self._follow(now, crosswalk)

    def _ask(self, now: Situation, crosswalk: Crosswalk) -> None:
        """The crosswalk is found afresh, since the pose may have moved on the way to it."""
        self.state, self.detail, self.order = "asking", _PERMISSION, None
        found = next((c for c in find_crosswalks(now.ground) if c.is_at(crosswalk)), None)
        self.crosswalk = found.leading(crosswalk.direction) if found else crosswalk
        if not self._is_at_kerb(now, self.crosswalk):
            self.state, self.detail = "driving", f"to {self.goal.name}"

    def _is_at_kerb(self, now: Situation, crosswalk: Crosswalk) -> bool:
        along_m, left_m = crosswalk.local(now.odom_from_base.translation)
        radius_m = self._settings.robot_radius
        near = along_m > -max(LONGEST_BLIND_M, radius_m + _BEFORE_KERB_M + _ARRIVED_M)
        return bool(near and abs(left_m) < max(crosswalk.width_m / 2 - radius_m, radius_m))

    def _follow(self, now: Situation, crosswalk: Crosswalk) -> None:
        """It sets out only on a line that is clear, and takes another if that one shuts."""
        radius_m = self._settings.robot_radius
        along_m, left_m = crosswalk.local(now.odom_from_base.translation)
        lines = crosswalk.clear_lines(now.ground, along_m, radius_m)
        if not (len(lines) or now.in_road):
            self.state, self.detail, self.order = "asking", "the crosswalk is blocked", None
            return
        if self.state == "asking":
            self._progress = None
        self.state, self.detail = "crossing", now.held
        if self.order:
            left_m = crosswalk.local(self.order.poses[-1].translation)[1]
            soon = crosswalk.clear_lines(now.ground, along_m, radius_m, _SWERVE_M)
            if len(lines) == 0 or np.abs(soon - left_m).min() < _SAME_LINE_M:
                return
        if len(lines):
            left_m = lines[np.abs(lines - left_m).argmin()]
        end_m = crosswalk.length_m + radius_m + _PAST_KERB_M
        line = np.append(np.arange(along_m, end_m, 0.1), end_m)
        poses = (crosswalk.pose @ Pose.planar(x, left_m, 0) for x in line)
        self.order = Order("follow", tuple(poses))
