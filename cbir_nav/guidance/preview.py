"""What guidance would say on the way to a landmark, found by walking there in simulation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.guidance.announcer import Announcer
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.journey import Journey
from cbir_nav.guidance.notice import Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.routes import JOIN_M, Route
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.store.surroundings import Landmark

_SPEED_M_PER_S, _TICK_S = 1.2, 0.4
_SIGMA_M = 0.1
_FACING_M = 1.0  # The walker faces the way that the last so many metres went.
_WAITS_S = 6.0  # At the end, for the last phrase to have its turn.
_TO_A_PATH_M = 15.0
_LONGEST_M = 3000.0  # The work grows with the square of the length.


@dataclass(frozen=True, eq=False)
class Spoken:
    """A phrase, and where it begins: how far along the walk, and at which x, y."""

    text: str
    along_m: float
    position: np.ndarray


@dataclass(frozen=True, eq=False)
class RoutePreview:
    route: Route | None
    """The part that follows paths. None if no path leads there."""
    length_m: float
    phrases: list[Spoken]
    pathless_m: tuple[float, float]
    """The straight stretches that follow no path: from the start, and to the goal."""

    @property
    def leaves_paths(self) -> bool:
        """Whether so much follows no path that a road, or a cut, could lie there."""
        return sum(self.pathless_m) > JOIN_M


def preview_route(
    area: Area, start: np.ndarray, goal: Landmark, settings: GuidanceSettings | None = None
) -> RoutePreview:
    """The route's own phrases. Hazards and sights depend on the day, and are left out."""
    route = area.wearers_network.route(start, goal.position) or _from_nearest_path(
        area, start, goal
    )
    stops = [start[None, :2], *([route.points] if route else []), goal.position[None, :2]]
    points = np.concatenate(stops)
    walk = Route(points, np.ones(len(points), bool))
    length_m = float(walk.along_m[-1])
    if route and length_m > _LONGEST_M:
        raise CbirNavError(
            f"the route is {length_m / 1000:.1f} km long, and a preview walks at most "
            f"{_LONGEST_M / 1000:g} km: start nearer"
        )
    phrases = _spoken(area, goal, walk, length_m if route else 0, settings or GuidanceSettings())
    last_m = math.dist(*points[-2:]) if route else 0.0
    return RoutePreview(route, length_m, list(phrases), (math.dist(*points[:2]), last_m))


def _from_nearest_path(area: Area, start: np.ndarray, goal: Landmark) -> Route | None:
    """Someone who starts at a door is led on once they have found the path outside it."""
    feet = []
    for path in area.paths:
        line = Route(path.points[:, :2], np.ones(len(path.points), bool))
        feet.append(line.at(line.locate(start)[0]))
    foot = min(feet, key=lambda point: math.dist(point, start[:2]), default=None)
    if foot is None or math.dist(foot, start[:2]) > _TO_A_PATH_M:
        return None
    return area.wearers_network.route(foot, goal.position)


def _spoken(
    area: Area, goal: Landmark, walk: Route, until_m: float, settings: GuidanceSettings
) -> Iterator[Spoken]:
    journey = Journey(goal, area.wearers_network, Phrases(settings))
    announcer, body = Announcer(settings.words_per_minute), Body(head_mounted=False)
    along_m = 0.0
    for now in np.arange(0, until_m / _SPEED_M_PER_S + _WAITS_S, _TICK_S).tolist():
        if now < journey.arrived_at:
            along_m = min(now * _SPEED_M_PER_S, until_m)
        here = walk.at(along_m)
        behind_m = max(along_m - _FACING_M, 0)
        east, north = walk.at(behind_m + _FACING_M) - walk.at(behind_m)
        pose = Pose.planar(here[0], here[1], math.atan2(north, east)) @ BODY_FROM_OPTICAL
        body.move(pose, _SIGMA_M, now)
        journey.follow(body, now)
        if utterance := announcer.choose(journey.notices, Urgency.ROUTE, now):
            yield Spoken(utterance.text, along_m, here)
