"""The range for the tone that quickens as a hazard nears, and so spares a second phrase."""

import math

_NEARER_M = 0.25
_LASTS_S, _BLIND_LASTS_S = 1.5, 4.0
_ANOTHER_M = 0.5
_FILLS_THE_VIEW_M = 2.0


class Nearing:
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
