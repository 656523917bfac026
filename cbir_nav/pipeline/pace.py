"""Taking an even share of a fast camera's frames."""

import math


class Pace:
    """Goes by stamps, so that two nodes at one rate choose alike and a slowed bag loses no more."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz or math.inf
        self._last = self._due = -math.inf

    def admits(self, stamp: float) -> bool:
        """A stamp that stands still or goes back is let through, to be dealt with and reported."""
        last, self._last = self._last, stamp
        if stamp <= last:
            self._due = stamp
        if stamp < self._due:
            return False
        self._due = max(self._due + 1 / self.rate_hz, stamp)
        return True
