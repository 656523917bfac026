"""Navigation in the pipeline: it hears the other parts' reports, and keeps time by odometry."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import SurfaceGrid
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.routes import Route
from cbir_nav.health import Fault, Health
from cbir_nav.messages import fields, navigation
from cbir_nav.messages.fields import NANOSECONDS, Header, Messages, to_nanoseconds
from cbir_nav.messages.reports import Report
from cbir_nav.messages.segmentation import grid_message, scan_message
from cbir_nav.navigation.delivery import Delivery
from cbir_nav.navigation.drivable import static_costs
from cbir_nav.navigation.navigator import Navigator
from cbir_nav.navigation.orders import Goal, Order
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.pipeline.moment import LOCALIZATION
from cbir_nav.pipeline.settings import NavigationNodeSettings
from cbir_nav.sources.sensors.odometer import OdometryReading
from cbir_nav.sources.sensors.rig import Rig
from cbir_nav.store.map import Map

_PLANNING_PERIOD_S = 0.45
_SHOWN_POSES = 100
_SILENT_S, _SILENT = 1.0, "odometry has stopped"


class NavigationPart:
    """Fill `rig` with odometry, `hear` the reports, and send what `tick` gives, often."""

    def __init__(self, settings: NavigationSettings, wiring: NavigationNodeSettings) -> None:
        self.rig = Rig(None, wiring.base_frame, wiring.odom_frame)
        self.planned_goal: np.ndarray | None = None
        """Where Nav2's plan for its present goal ends, in the map."""
        self._settings, self._wiring = settings, wiring
        self._navigator: Navigator | None = None
        self._map: tuple[Area, Map] | None = None
        self._refusal = ""
        self._planned_at = self._moved_at = -math.inf
        self._guarded: OdometryReading | None = None
        self._silent = False
        self._sent_ground: tuple[SurfaceGrid | None, object] = None, None
        self._sent_route: Route | None = None

    @property
    def navigator(self) -> Navigator:
        if self._navigator is None:
            raise CbirNavError("there is no odometry")
        return self._navigator

    @property
    def delivery(self) -> Delivery | None:
        return self._navigator.delivery if self._navigator else None

    @property
    def order(self) -> Order | None:
        """What Nav2 is to be doing for the delivery."""
        return self.delivery.order if self.delivery else None

    @property
    def state(self) -> str:
        delivery = self.delivery
        if self._refusal:
            return f"refused: {self._refusal}"
        if self._silent and delivery and not delivery.over:
            return f"waiting: {_SILENT}"
        if delivery is None:
            return "idle: there is no goal"
        return f"{delivery.state}: {delivery.detail or 'on its way'}"

    @property
    def health(self) -> Health:
        failed = self.state.startswith(("failed", "refused")) * f"the goal: {self.state}"
        held = self._navigator.hold.cause if self._navigator else "there is no odometry"
        held = _SILENT if self._silent else held
        return Health.of({Fault.GOAL_FAILED: failed, Fault.HELD: held and f"held: {held}"})

    def use_area(self, area: Area) -> None:
        """The localizer has opened the map, or a newer file in its place."""
        if self._wiring.map is None:
            raise CbirNavError("a localizer has a map, but this node's parameter map is not set")
        opened = Map(Path(self._wiring.map).expanduser())
        self.close()
        self._map = area, opened
        if self._navigator:
            self._navigator.use_map(area, opened.ground)

    def hear(self, report: Report, *, ahead: bool = True) -> None:
        """A report from a time with no odometry cannot be placed, and is left out."""
        at, navigator = self.rig.odometer.at(report.stamp_ns / NANOSECONDS), self._moved()
        if at is None or navigator is None:
            return
        if report.part == LOCALIZATION:
            navigator.locate(report.map_from_base, at)
        if report.scene:
            navigator.see_ground(report.scene, at, report.base_from_ground, ahead=ahead)
        if report.recognition:
            navigator.see_objects(report.recognition, at, report.base_from_ground)

    def deliver(self, goal: Callable[[Navigator], Goal]) -> None:
        """A goal that is refused ends the delivery before it, but never one that is in the road."""
        self._refusal = ""
        try:
            self.navigator.deliver(goal(self.navigator))
        except CbirNavError as error:
            if self._navigator and self._navigator.crossing:
                raise
            self.cancel()
            self._refusal = str(error)

    def cancel(self) -> None:
        self._refusal = ""
        if self._navigator:
            self._navigator.cancel()

    def tick(self, now_s: float) -> Messages:
        """Without odometry the guard is not sent, or grows old, and the collision monitor halts.

        `now_s` is on the node's clock, by which odometry is noticed to have stopped.
        """
        navigator = self._moved()
        if navigator is None:
            return {"delivery/state": fields.text(self.state)}
        if navigator.reading is not self._guarded:
            self._guarded, self._moved_at = navigator.reading, now_s
        self._silent = now_s - self._moved_at > _SILENT_S
        if now_s - self._moved_at > self._settings.patience_s:
            navigator.give_up(_SILENT)
        stamp = navigator.reading.stamp
        header = Header(to_nanoseconds(stamp))
        on_base = header.within(self.rig.base_frame)
        messages = {"ground/guard": scan_message(on_base, navigator.guard())}
        if abs(stamp - self._planned_at) > _PLANNING_PERIOD_S:
            self._planned_at = stamp
            messages |= self._plan(navigator, header)
        return messages | {"delivery/state": fields.text(self.state)}

    def close(self) -> None:
        if self._map:
            self._map[1].close()

    def _moved(self) -> Navigator | None:
        reading = self.rig.odometer.newest
        if reading and self._navigator is None:
            self._navigator = Navigator(self._settings, reading, has_map=bool(self._wiring.map))
            if self._map:
                self._navigator.use_map(self._map[0], self._map[1].ground)
        if reading and self._navigator:
            self._navigator.move(reading)
        return self._navigator

    def _plan(self, navigator: Navigator, header: Header) -> Messages:
        in_map, order = header.within(self._wiring.map_frame), self.order
        ordered = order.poses[0].translation if order and order.kind == "go" else None
        costs = navigator.costs(self.planned_goal if ordered is None else ordered)
        navigator.advance()
        messages = {
            "ground/drivable": grid_message(header.within(self.rig.odom_frame), costs),
            "ground/crosswalk_open": navigation.flag(navigator.permit is not None),
        }
        ground, opened = navigator.map_ground, navigator.permit and navigator.permit.crosswalk
        if ground and (ground, opened) != self._sent_ground:
            self._sent_ground = ground, opened
            messages["ground/map"] = grid_message(in_map, static_costs(ground))
            messages["ground/keepout"] = grid_message(in_map, navigator.keepout(ground))
        route = self.delivery.route if self.delivery and not self.delivery.over else None
        if route is not self._sent_route:
            self._sent_route = route
            points = route.at(np.linspace(0, route.along_m[-1], _SHOWN_POSES)).T if route else ()
            poses = (Pose.planar(x, y, 0) for x, y in points)
            messages["delivery/route"] = navigation.path(in_map, poses)
        return messages
