"""The range for the tone that quickens as a hazard nears, and so spares a second phrase."""

import math
from collections.abc import Iterable

import numpy as np

from cbir_nav.guidance.body import Body
from cbir_nav.guidance.journey import IN_SIGHT_M, Journey
from cbir_nav.guidance.notice import Notice, Urgency

_NEARER_M = 0.25
_LASTS_S, _BLIND_LASTS_S = 1.5, 4.0
_ANOTHER_M = 0.5
_FILLS_THE_VIEW_M = 2.0


class Pips:
    """Follows what moves apart from what stands, lest a companion who keeps pace hide a wall."""

    def __init__(self) -> None:
        self._standing, self._moving = _Nearing(), _Nearing()

    def range_m(
        self, notices: Iterable[Notice], door_m: float, now: float, *, blind: bool, led: bool
    ) -> float:
        """Of the nearest hazard that is being neared. Infinite for no tone."""
        standing_m, moving_m = [door_m], [math.inf]
        for notice in notices:
            if notice.urgency == Urgency.HAZARD:
                (moving_m if notice.moves else standing_m).append(notice.range_m)
        return min(
            self._standing.range_m(min(standing_m), now, blind=blind, led=led),
            self._moving.range_m(min(moving_m), now, blind=blind, led=led),
        )


class Door:
    """The door that a route has led to. It is still there when another route begins."""

    def __init__(self) -> None:
        self._position: np.ndarray | None = None

    def range_m(self, journey: Journey | None, body: Body) -> float:
        """For the pips. After its route, it is infinite unless the wearer is near and faces it."""
        if journey and math.isfinite(journey.door_m):
            self._position = journey.goal.position if journey.is_tagged_door else None
            return journey.door_m
        if self._position is None or body.position is None:
            return math.inf
        door = body.to_ground(body.from_map(self._position))
        if (range_m := math.hypot(*door)) >= IN_SIGHT_M:
            self._position = None
        return range_m if self._position is not None and door[0] > abs(door[1]) else math.inf


class _Nearing:
    """The tone stops when the gap does not close: in a queue, or while waiting at a kerb."""

    def __init__(self) -> None:
        self._least_m, self._neared_at, self._seen_at = math.inf, -math.inf, -math.inf
        self._at_wall = False

    def range_m(self, nearest_m: float, now: float, *, blind: bool, led: bool) -> float:
        """Given the nearest hazard's. Infinite for no tone.

        A wall that is walked up to leaves the camera `blind`, and seems no nearer, or gone.
        It is told of for a while, and for as long as the wearer is `led` on.
        """
        if math.isfinite(nearest_m):
            is_new = now - self._seen_at > _LASTS_S
            if is_new or nearest_m < self._least_m - _NEARER_M:
                self._least_m, self._neared_at = nearest_m, now
            elif nearest_m > self._least_m + _ANOTHER_M and not blind:
                self._least_m = nearest_m
            self._seen_at = now
        since_s = now - self._neared_at
        lately = self._least_m < _FILLS_THE_VIEW_M and since_s < _BLIND_LASTS_S
        self._at_wall = blind and (self._at_wall or lately)
        if self._at_wall and led:
            self._neared_at = now
        if self._at_wall and (lately or led):
            return min(nearest_m, self._least_m)
        return nearest_m if since_s < _LASTS_S else math.inf
