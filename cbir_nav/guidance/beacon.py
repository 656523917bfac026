"""With no pose: the straight line to the destination by GPS and a compass, said to be rough."""

import math

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.sources.frame import GpsFix
from cbir_nav.store.surroundings import Landmark

FIX_LASTS_S = 5.0

_COMPASS_LASTS_S = 1.0
_WORST_SIGMA_M = 30.0
_AFTER_POSE_S = 10.0
"""A route that has only just lost its pose is better than a line that may lead off the path."""
_SAID_AGAIN_M = (800, 400, 200, 100, 50)
_STRAYED_M = 20.0
_NO_SIDE_SIGMAS = 3
"""A place that is nearer than this may be on any side."""


class Beacon:
    """Tell it of fixes, poses and the compass as they come."""

    def __init__(self, phrases: Phrases) -> None:
        self.first_fix: GpsFix | None = None
        self._phrases = phrases
        self._fix: GpsFix | None = None
        self._yaw = 0.0
        self._fixed_at = self._yaw_at = self._pose_at = -math.inf
        self._frame: tuple[GeoPoint, LocalFrame] | None = None
        self._goal: Landmark | None = None
        """That it has last led to."""
        self._least_m, self._strayings = math.inf, 0

    def see_fix(self, fix: GpsFix, now: float) -> None:
        """The same fix may come with many frames. It is as old as its first."""
        is_new = self._fix is None or fix.stamp is None or fix.stamp != self._fix.stamp
        if is_new and fix.sigma_m <= _WORST_SIGMA_M:
            self._fix, self._fixed_at, self.first_fix = fix, now, self.first_fix or fix

    def see_compass(self, heading_deg: float, now: float) -> None:
        """Where the camera looks, clockwise from north."""
        self._yaw, self._yaw_at = math.radians(90 - heading_deg), now

    def see_pose(self, now: float) -> None:
        self._pose_at = now

    def nearest_place(self, area: Area, now: float) -> str:
        """Where the wearer is, in words. Nothing without a fresh fix and a place to tell it by."""
        fix, origin = self._fix, area.origin
        if not (fix and origin and area.landmarks) or now - self._fixed_at > FIX_LASTS_S:
            return ""
        here = self._local(fix, origin)
        place = min(area.landmarks, key=lambda mark: math.dist(mark.position[:2], here))
        return self._line_to(place, here, _sigma_m(fix, place, area.earth_sigma_m), now)[0]

    def lead(
        self, goal: Landmark, origin: GeoPoint, earth_sigma_m: float, now: float
    ) -> tuple[Notice | None, np.ndarray | None]:
        """What to say, and the way to go as a unit vector of the body frame, if they are known.

        The goal is in the frame at `origin`, which is itself `earth_sigma_m` out.
        """
        fix = self._fix
        if not fix or now - self._pose_at < _AFTER_POSE_S:
            return None, None
        if now - self._fixed_at > FIX_LASTS_S:
            lost = Notice((self, goal), self._phrases.say("gps_lost"), Urgency.TURN, state="lost")
            return lost if goal is self._goal else None, None
        here, sigma_m = self._local(fix, origin), _sigma_m(fix, goal, earth_sigma_m)
        range_m = math.dist(goal.position[:2], here)
        if goal is not self._goal or range_m > 1.2 * self._least_m + max(3 * sigma_m, _STRAYED_M):
            self._goal, self._least_m, self._strayings = goal, range_m, self._strayings + 1
        self._least_m = min(self._least_m, range_m)
        text, way = self._line_to(goal, here, sigma_m, now)
        stage = sum(range_m < step_m for step_m in _SAID_AGAIN_M)
        if range_m < _NO_SIDE_SIGMAS * sigma_m:
            stage = len(_SAID_AGAIN_M) + 1
        return Notice((self, goal), text, Urgency.ROUTE, 0, stage, str(self._strayings)), way

    def _local(self, fix: GpsFix, origin: GeoPoint) -> np.ndarray:
        if self._frame is None or self._frame[0] is not origin:
            self._frame = origin, LocalFrame(origin)
        return self._frame[1].to_local(fix.point)[:2]

    def _line_to(
        self, place: Landmark, here: np.ndarray, sigma_m: float, now: float
    ) -> tuple[str, np.ndarray | None]:
        """In words, and with a compass as a unit vector of the body frame."""
        phrases, (east, north) = self._phrases, place.position[:2] - here
        range_m, yaw = math.hypot(east, north), math.atan2(north, east)
        name, way = phrases.landmark(place), None
        if range_m < _NO_SIDE_SIGMAS * sigma_m:
            within = phrases.distance(range_m + 2 * sigma_m)
            return phrases.say("arrived_roughly", name=name, distance=within), None
        if now - self._yaw_at < _COMPASS_LASTS_S:
            way = np.array([math.cos(yaw - self._yaw), math.sin(yaw - self._yaw)])
        direction = phrases.compass(yaw) if way is None else phrases.clock(way)
        distance = phrases.distance(range_m)
        return phrases.say("beacon", name=name, direction=direction, distance=distance), way


def _sigma_m(fix: GpsFix, place: Landmark, earth_sigma_m: float) -> float:
    return math.hypot(fix.sigma_m, place.sigma_m, earth_sigma_m if place.aligned else 0)
