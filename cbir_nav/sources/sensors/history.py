"""Time in a stream: the last few readings of a sensor, and a clock that may go back."""

import bisect
from collections import deque

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose

JUMP_S = 0.5
"""A stamp further back than this is a new start, such as a bag's next lap, and not a late one."""
_MAX_GAP_S, _MAX_AHEAD_S = 1.0, 0.25


class History[T]:
    """Stamped readings in order. One thread may add while another looks up."""

    def __init__(self, length: int) -> None:
        self._readings: deque[tuple[float, T]] = deque(maxlen=length)

    def add(self, stamp: float, value: T) -> None:
        newest = self.newest()
        if newest and stamp < newest[0] - JUMP_S:
            self.clear()
        elif newest and stamp < newest[0]:
            return
        self._readings.append((stamp, value))

    def clear(self) -> None:
        self._readings.clear()

    def newest(self) -> tuple[float, T] | None:
        try:
            return self._readings[-1]
        except IndexError:
            return None

    def around(self, stamp: float) -> list[tuple[float, T]]:
        """The readings on either side, or the two at the nearer end, or as many as there are."""
        readings = self._readings.copy()
        index = bisect.bisect_right(readings, stamp, key=lambda reading: reading[0])
        start = max(min(index - 1, len(readings) - 2), 0)
        return [readings[i] for i in range(start, min(start + 2, len(readings)))]

    def nearest(self, stamp: float, within_s: float) -> T | None:
        near = [(abs(time - stamp), value) for time, value in self.around(stamp)]
        gap_s, value = min(near, key=lambda pair: pair[0], default=(0.0, None))
        return value if gap_s <= within_s else None


class PoseHistory(History[Pose]):
    """A moving frame."""

    def at(self, stamp: float) -> Pose | None:
        """Between two readings, or carried a little past the last. None if they are far off."""
        readings = self.around(stamp)
        if exact := [pose for time, pose in readings if time == stamp]:
            return exact[-1]
        if len(readings) == 2:
            (start, before), (end, after) = readings
            reach_s = min(_MAX_AHEAD_S, 5 * (end - start))
            if 0 < end - start <= _MAX_GAP_S and start - reach_s <= stamp <= end + reach_s:
                return before @ (before.inverse() @ after).scaled((stamp - start) / (end - start))
        return self.nearest(stamp, 0.05)


class CameraClock:
    """The one rule for time that goes back: a late picture is dropped; a jump is a new start."""

    def __init__(self) -> None:
        self.newest: float | None = None
        self._first = 0.0
        self._late = 0

    def advance(self, stamp: float) -> float:
        """How far time has jumped back, or 0. Raises for a picture that is out of order."""
        back_s = 0.0 if self.newest is None else max(self.newest - stamp, 0.0)
        # A short bag does not jump far, but it returns to its start, or stays behind.
        if 0 < back_s <= JUMP_S and stamp > self._first and self._late < 2:
            self._late += 1
            raise CbirNavError(f"stamps are out of order: a picture came {back_s:.3f} s late")
        if back_s or self.newest is None:
            self._first = stamp
        self.newest, self._late = stamp, 0
        return back_s
