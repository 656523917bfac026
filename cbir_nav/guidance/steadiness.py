"""Telling what lasts from what is seen for a moment, and one obstacle from the next."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

from cbir_nav.guidance.notice import Notice

_APART_M, _WALK_M_PER_S = 1.0, 1.8
_RUN_S = 3.0


class Spells:
    """For how long each thing has been seen in every look of one stage."""

    def __init__(self) -> None:
        self._since: dict[Hashable, float] = {}
        self._looked_at = -math.inf
        self.interval_s = math.inf
        """Between the last two looks."""

    def see(self, seen: Iterable[Hashable], now: float) -> None:
        self.interval_s = now - self._looked_at
        self._since, self._looked_at = {key: self._since.get(key, now) for key in seen}, now

    def lasted_s(self, key: Hashable) -> float:
        """From the first look to the last, so one look is no time at all."""
        return self._looked_at - self._since.get(key, self._looked_at) + 1e-6


class Encounters:
    """Numbers what stands in the way, so that a row of like things is one phrase.

    A thing is another if it is at another range and of a new kind, or turns up much nearer.
    """

    def __init__(self) -> None:
        self._count, self._kinds = 0, set[str]()
        self._range_m = self._least_m = math.inf
        self._seen_at = -math.inf

    def numbered(self, nearest: Notice, now: float, interval_s: float) -> Notice:
        """It comes with its kind as its `state`, and leaves with its number there."""
        nearer_m = _APART_M + _WALK_M_PER_S * interval_s
        is_apart = not -nearer_m < nearest.range_m - self._range_m < _APART_M
        if now - self._seen_at > _RUN_S:
            self._kinds, self._least_m = set(), nearest.range_m
        elif nearest.range_m < self._least_m - nearer_m or (
            is_apart and nearest.state not in self._kinds
        ):
            self._count += 1
        self._kinds.add(nearest.state)
        self._range_m, self._seen_at = nearest.range_m, now
        self._least_m = min(self._least_m, nearest.range_m)
        return replace(nearest, state=str(self._count))
