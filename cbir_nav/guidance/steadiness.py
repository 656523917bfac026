"""Telling what lasts from what is seen for a moment, and one obstacle from the next."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from cbir_nav.guidance.hazards import FALLS, OBSTACLE
from cbir_nav.guidance.notice import Notice

_APART_M, _WALK_M_PER_S = 1.0, 1.8
_RUN_S, _REACHED_M = 3.0, 2.0


class Spells:
    """For how long each thing has been seen by one stage. After two looks, one may miss it."""

    def __init__(self) -> None:
        self._since: dict[Hashable, float] = {}
        self._looked_at, self._last = -math.inf, set[Hashable]()
        self.interval_s = math.inf
        """Between the last two looks."""

    def see(self, seen: Iterable[Hashable], now: float) -> None:
        self.interval_s = now - self._looked_at
        seen = set(seen)
        missed = {key for key in self._last - seen if self._since[key] < self._looked_at}
        self._since = {key: self._since.get(key, now) for key in seen | missed}
        self._looked_at, self._last = now, seen

    def lasted_s(self, key: Hashable) -> float:
        """From the first look to the last, so one look is no time at all."""
        return self._looked_at - self._since.get(key, self._looked_at) + 1e-6


class Encounters:
    """Numbers what stands in the way, so that a row of like things is one phrase.

    A thing is another if it is at another range and of a new kind, or turns up much nearer.
    So is one with no name that lies well beyond another, which has just been reached. If the way
    was empty between the two, the metres walked meanwhile count too.
    """

    def __init__(self) -> None:
        self._count, self._kinds = 0, set[str]()
        self._range_m = self._least_m = math.inf
        self._seen_at = -math.inf
        self._seen_from: np.ndarray | None = None

    def numbered(
        self, nearest: Notice, now: float, interval_s: float, position: np.ndarray | None
    ) -> Notice:
        """It comes with its kind as its `state`, and leaves with its number there."""
        nearer_m = _APART_M + _WALK_M_PER_S * interval_s
        is_apart = not -nearer_m < nearest.range_m - self._range_m < _APART_M
        walked_m, was_empty = 0.0, now - self._seen_at > interval_s
        if was_empty and position is not None and self._seen_from is not None:
            walked_m = math.dist(position, self._seen_from)
        if now - self._seen_at > _RUN_S:
            self._kinds, self._least_m = set(), nearest.range_m
        elif nearest.range_m < self._least_m - nearer_m or (
            is_apart and nearest.state not in self._kinds
        ):
            self._count += 1
        elif nearest.state == OBSTACLE and _is_beyond(nearest.range_m + walked_m, self._range_m):
            self._count, self._least_m = self._count + 1, nearest.range_m
        self._kinds.add(nearest.state)
        self._range_m, self._seen_at, self._seen_from = nearest.range_m, now, position
        self._least_m = min(self._least_m, nearest.range_m)
        return replace(nearest, state=str(self._count))


class Edges:
    """Numbers kerbs and falls, so that the one after an island or a landing is news."""

    def __init__(self) -> None:
        self._last: dict[Hashable, tuple[int, float, float]] = {}
        """The number, range and time of each kind."""

    def numbered(self, notice: Notice, now: float) -> Notice:
        if notice.subject not in ("kerb", *FALLS):
            return notice
        count, range_m, seen_at = self._last.get(notice.subject, (0, math.inf, now))
        count += now - seen_at < _RUN_S and _is_beyond(notice.range_m, range_m)
        self._last[notice.subject] = count, notice.range_m, now
        return replace(notice, state=str(count))


def _is_beyond(range_m: float, last_m: float) -> bool:
    return last_m < _REACHED_M and range_m > last_m + _APART_M
