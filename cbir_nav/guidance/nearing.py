"""The range for the tone that quickens as a hazard nears, and so spares a second phrase."""

import math
from collections.abc import Iterable

from cbir_nav.guidance.notice import Notice, Urgency

_NEARER_M = 0.25
_LASTS_S = 1.5
_ANOTHER_M = 0.5


class Nearing:
    """The tone stops when the gap does not close: in a queue, or while waiting at a kerb."""

    def __init__(self) -> None:
        self._least_m, self._neared_at, self._seen_at = math.inf, -math.inf, -math.inf

    def range_m(self, notices: Iterable[Notice], now: float) -> float:
        """Of the nearest hazard; infinite for no tone."""
        hazards = (notice.range_m for notice in notices if notice.urgency == Urgency.HAZARD)
        range_m = min(hazards, default=math.inf)
        if math.isinf(range_m):
            return range_m
        is_new = now - self._seen_at > _LASTS_S
        if is_new or range_m < self._least_m - _NEARER_M:
            self._least_m, self._neared_at = range_m, now
        elif range_m > self._least_m + _ANOTHER_M:
            self._least_m = range_m
        self._seen_at = now
        return range_m if now - self._neared_at < _LASTS_S else math.inf
