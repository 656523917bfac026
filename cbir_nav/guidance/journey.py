"""Leading the wearer to one landmark: turns, drift and arrival, and the way to go."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.surface import SurfaceGrid
from cbir_nav.guidance.body import Body, bearing_deg
from cbir_nav.guidance.lanes import Lanes
from cbir_nav.guidance.notice import Notice, Urgency, Utterance
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.routes import JOIN_M, PathNetwork, Route
from cbir_nav.store.surroundings import Landmark

_ARRIVED_M, _PASSED_M, _DETOUR = 2.0, 5.0, 3.0
_LOOK_AHEAD_M, _DODGE_AHEAD_M = 2.5, 2.0
_TURN_SOON_M, _TURN_NOW_M = 8.0, 1.5
_PATH_END_M = 1.0
_DRIFT_M = 1.0
_WRONG_WAY_DEG = 120
_REPLAN_S = 2.0
_RECALLED_S = 20.0  # The tone does the repeating, and a short loss of the pose changes nothing.
_AT_DOOR_M, IN_SIGHT_M = 1.5, 3.0
_WRONG_AGAIN_M = 5.0
_LINGERS_S, _TO_THE_DOOR_S, _SPOKEN_IN_S = 6.0, 30.0, 3.5


class Journey:
    """After `follow`, `notices` and `cue` are for that pose. Without a pose there is no cue."""

    def __init__(self, goal: Landmark, network: PathNetwork, phrases: Phrases) -> None:
        self.goal = self._target = goal
        """The latter is the goal as well as it is known from the last pose."""
        self.arrived_at = self._arrival_told_at = math.inf
        self.notices: list[Notice] = []
        self.cue: np.ndarray | None = None
        """The way to go, as a unit vector of the body frame."""
        self.sidestep_m = 0.0
        """How far to the left the tone leads, to pass something that stands on the path."""
        self.door_m = math.inf
        """For the range tone: how far off the door is that the tone leads to."""
        self.straight_from_m = math.inf
        """How far off the goal was when it was first given as a bearing. Infinite on a path."""
        self._phrases, self._at_door, self._met_wall_at = phrases, False, -math.inf
        self._to_goal = np.full(2, math.inf)
        self._went_wrong_at: np.ndarray | None = None
        self.use_network(network)

    def use_network(self, network: PathNetwork) -> None:
        """The route is planned afresh at the next pose."""
        self._network = network
        self._route: Route | None = None
        self._lanes: Lanes | None = None
        self._planned_at = -math.inf
        self._on_last_stretch = False

    @property
    def seeks_door(self) -> bool:
        """Whether it has come to an entrance whose place is only roughly known."""
        return self._is_before_door and not self._target.aligned

    @property
    def is_exact(self) -> bool:
        """Whether the cue is from a walked path that is well placed against the wearer."""
        return self._lanes is not None

    @property
    def keeps_off_road(self) -> bool:
        """Whether the next few metres of the route are seen not to cross one."""
        return self._lanes is not None and not self._lanes.crosses_road

    def is_over(self, now: float) -> bool:
        """Warnings come thick at a door, and "Arrived" must have its turn after them."""
        is_told = now - self._arrival_told_at > _LINGERS_S and not self._is_before_door
        return is_told or now - self.arrived_at > _TO_THE_DOOR_S

    def has_just_met_wall(self, now: float) -> bool:
        """Whether the door's wall has cost the pose, and "Arrived" is yet to be said in full."""
        return now < min(self._met_wall_at + _LINGERS_S, self._arrival_told_at + _SPOKEN_IN_S)

    def hear(self, utterance: Utterance, now: float) -> None:
        """Give it each phrase that is spoken."""
        if utterance.subject == (self, "goal") and self.arrived_at <= now:
            self._arrival_told_at = now

    def lead_to_door(self, door: np.ndarray | None) -> None:
        """After `follow`, with the nearest door in view, which may be the wrong one."""
        if door is not None:
            text = self._phrases.thing(self._phrases.name("nearest_door"), door, math.hypot(*door))
            self.notices.append(self._notice("door", text, ""))
            self._last_metres(door)

    def see(self, surfaces: SurfaceGrid, body: Body) -> None:
        """Give it each scene once. Only on an aligned path is the ground placed well enough."""
        if self._route and body.position is not None:
            along_m, _, aligned = self._route.locate(body.position)
            self._lanes = (
                (self._lanes or Lanes(self._route)) if aligned and not body.is_loose else None
            )
            if self._lanes:
                self._lanes.see(surfaces, body, along_m)

    def follow(self, body: Body, now: float) -> None:
        self.cue, self.notices, self.sidestep_m, self.door_m = None, [], 0.0, math.inf
        if body.position is None:
            self._arrive_unseen(now)
            return
        to_goal = self._to_goal = body.from_map(self.goal.position)
        self._target = self.goal.seen_with(body.tie_sigma_m)
        doubt_m = 0.0 if self._target.aligned else self._target.sigma_m
        is_untold = self._arrival_told_at > now
        if is_untold and math.hypot(*to_goal) > _PASSED_M + doubt_m:
            self.arrived_at = math.inf  # They have walked on by, while warnings were spoken.
        if self.arrived_at > now:
            self._plan(body.position, now)
            if self._is_within(_ARRIVED_M + doubt_m, body.position):
                self.arrived_at = now
        if self.arrived_at <= now:
            self.notices = [self._notice("goal", self._arrival(to_goal), "arrived", Urgency.TURN)]
            if self.is_tagged_door:
                self._last_metres(to_goal)
            return
        if self._route is None or self._on_last_stretch:
            if math.isinf(self.straight_from_m):
                self.straight_from_m = math.hypot(*to_goal)
            key = "last_stretch" if self._on_last_stretch else "no_route"
            text = self._phrases.say(key, where=self._phrases.whereabouts(self._target, to_goal))
            # To lose the path is news. To come upon its end while going straight there is not.
            straight = self._notice("goal", text, "straight")
            self.notices = [replace(straight, stage=int(not self._on_last_stretch))]
            self.cue = _unit(to_goal) if math.hypot(*to_goal) >= 3 * doubt_m else None
            if self._on_last_stretch and self.is_tagged_door:
                self._last_metres(to_goal)
        else:
            self.straight_from_m = math.inf
            self.notices = list(self._along(self._route, body.position, body))

    @property
    def _is_before_door(self) -> bool:
        return self.goal.kind == "entrance" and self.arrived_at < math.inf and not self._at_door

    @property
    def is_tagged_door(self) -> bool:
        return self.goal.kind == "entrance" and self._target.aligned

    def _arrive_unseen(self, now: float) -> None:
        """The pose is often lost by turning to face the door, as its wall fills the picture.

        An arrival that has not had its turn to be said is not lost with the pose either.
        """
        range_m = math.hypot(*self._to_goal)
        at_door = self._on_last_stretch and self.is_tagged_door and range_m < IN_SIGHT_M
        if at_door and self._met_wall_at == -math.inf and self._arrival_told_at > now:
            self._met_wall_at = now
        if at_door or self.arrived_at <= now:
            self.arrived_at, phrases = min(self.arrived_at, now), self._phrases
            name, distance = phrases.landmark(self.goal), phrases.distance(max(range_m + 0.5, 1))
            where = phrases.say("arrived_roughly", name=name, distance=distance)
            aligned = self._target.aligned
            text = phrases.say("arrived", where=where) if aligned else self._arrival(self._to_goal)
            self.notices = [self._notice("goal", text, "arrived", Urgency.TURN)]

    def _is_within(self, reach_m: float, position: np.ndarray) -> bool:
        """Of the goal, and not across a railing from it, with a long way round still to go."""
        if math.dist(position[:2], self.goal.position[:2]) > reach_m:
            return False
        route = self._route
        return route is None or route.along_m[-1] - route.locate(position)[0] < _DETOUR * reach_m

    def _last_metres(self, door: np.ndarray) -> None:
        """The tone leads on until a cane reaches the door, and never again: people stop late."""
        range_m = math.hypot(*door)
        self._at_door |= range_m <= _AT_DOOR_M
        self.cue = None if self._at_door else _unit(door)
        self.door_m = range_m if range_m < IN_SIGHT_M else math.inf

    def _plan(self, position: np.ndarray, now: float) -> None:
        astray = self._route is None or self._route.locate(position)[1] > JOIN_M
        to_go_m = math.dist(position[:2], self.goal.position[:2])
        if self._on_last_stretch and self._route is not None:
            stretch_m = math.dist(self._route.points[-1], self.goal.position[:2])
            astray = to_go_m > stretch_m + JOIN_M
        went_straight = self._route is None and self._planned_at > -math.inf
        if astray and now - self._planned_at >= _REPLAN_S:
            self._route, self._planned_at = self._network.route(position, self.goal.position), now
            self._on_last_stretch, self._lanes = False, None
        if self._route is not None:
            left_m = self._route.along_m[-1] - self._route.locate(position)[0]
            self._on_last_stretch |= bool(left_m < (JOIN_M if went_straight else _PATH_END_M))

    def _along(self, route: Route, position: np.ndarray, body: Body) -> Iterator[Notice]:
        say, distance = self._phrases.say, self._phrases.distance
        along_m, off_m, aligned = route.locate(position)
        aligned &= not body.is_loose
        stations = along_m + np.array([_LOOK_AHEAD_M, 0])
        aim, foot = body.from_map(route.at(stations).T)
        if self._lanes and self._lanes.left_m:
            stations[0] = along_m + _DODGE_AHEAD_M
            aim, foot = body.from_map(self._lanes.beside(stations, self._lanes.left_m))
            off_m, self.sidestep_m = min(off_m, math.hypot(*foot)), float(foot[1])
        # An unaligned path may lie in the road: go the way that it runs, never towards it.
        way = aim if aligned else aim - foot
        # On a loose walk the corner may be metres from here, and a turn would lead off the kerb.
        doubt_m = _LOOK_AHEAD_M + body.tie_sigma_m if body.is_loose else -1.0
        at_corner = any(abs(turn.along_m - along_m) < doubt_m for turn in route.turns)
        self.cue = None if at_corner else _unit(way)
        last_m = math.dist(route.points[-1], self.goal.position[:2])
        whole = distance(math.hypot(route.along_m[-1] - along_m, off_m) + last_m)
        name, clock = self._phrases.landmark(self.goal), self._phrases.clock(way)
        text = say("route" if aligned else "route_rough", name=name, distance=whole, clock=clock)
        yield replace(self._notice("goal", text, "route"), recalled_s=_RECALLED_S)
        if abs(bearing_deg(way)) > _WRONG_WAY_DEG:
            if self._went_wrong_at is None:
                self._went_wrong_at = position
            wrong = self._notice("course", say("wrong_way", clock=clock), "wrong_way")
            gone_m = math.dist(position, self._went_wrong_at)
            yield replace(wrong, state=f"wrong_way {gone_m // _WRONG_AGAIN_M}")
            return
        self._went_wrong_at = None
        if aligned and off_m > _DRIFT_M + 2 * body.sigma_m:
            side = "left" if _cross(aim - foot, foot) > 0 else "right"
            drift = self._notice("course", say("drifting", side=say(side)), side)
            is_far = off_m > 2 * _DRIFT_M
            # On wide footway the tone is enough.
            quiet = not is_far and self._lanes is not None and self._lanes.is_on_open_footway
            yield replace(drift, stage=int(is_far), quiet=quiet, recalled_s=_RECALLED_S)
        yield from self._next_turn(route, along_m, aligned)

    def _next_turn(self, route: Route, along_m: float, aligned: bool) -> Iterator[Notice]:
        turn = next((turn for turn in route.turns if turn.along_m > along_m), None)
        if turn is None or (gap_m := turn.along_m - along_m) > _TURN_SOON_M:
            return
        now = aligned and gap_m <= _TURN_NOW_M
        key = "turn_now" if now else "turn_soon" if aligned else "turn_roughly"
        side = "left" if turn.angle > 0 else "right"
        distance = self._phrases.distance(max(gap_m, 1))
        text = self._phrases.say(key, side=self._phrases.say(side), distance=distance)
        corner = tuple(route.at(turn.along_m).round().tolist())
        yield Notice((self, corner), text, Urgency.TURN if now else Urgency.ROUTE, gap_m, int(now))

    def _arrival(self, to_goal: np.ndarray) -> str:
        phrases = self._phrases
        if self._target.aligned:
            return phrases.say("arrived", where=phrases.whereabouts(self.goal, to_goal))
        within = phrases.distance(math.hypot(*to_goal) + 2 * self._target.sigma_m + 1)
        return phrases.say("arrived_roughly", name=phrases.landmark(self.goal), distance=within)

    def _notice(
        self, what: object, text: str, state: str, urgency: Urgency = Urgency.ROUTE
    ) -> Notice:
        return Notice((self, what), text, urgency, range_m=0, state=state)


def _unit(vector: np.ndarray) -> np.ndarray | None:
    length = math.hypot(*vector)
    return vector / length if length > 0 else None


def _cross(a: np.ndarray, b: np.ndarray) -> float:
    return float(a[0] * b[1] - a[1] * b[0])
