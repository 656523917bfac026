"""How far a thing has come over the last seconds, which shows a slow approach."""

import math
from collections import deque

from cbir_nav.motion.odometry import GroundStep
from cbir_nav.recognition.result import Place

_KEPT_S, _LEAST_S, _LEAST_DOUBT_M = 2.5, 0.55, 0.08


class Trail:
    def __init__(self) -> None:
        self._rows = deque[tuple[float, float, float]]()
        """A time, the range, and how much of that the camera's own travel has closed so far."""

    def add(self, place: Place, step: GroundStep, dt: float) -> None:
        time_s, _, closed_m = self._rows[-1] if self._rows else (0.0, 0.0, 0.0)
        closed_m += step.closed_m(place.bearing_deg)
        self._rows.append((time_s + dt, place.range_m, closed_m))
        while time_s - self._rows[0][0] > _KEPT_S:
            self._rows.popleft()

    def sigmas(self, swelling: float, travel_doubt: float) -> float:
        """How clearly it has drawn near by itself, in each third of that time.

        A box swells by the share `swelling` once, and not on and on. `travel_doubt` is a share too.
        """
        rows = self._rows
        if len(rows) < 4 or rows[-1][0] - rows[0][0] < _LEAST_S:
            return 0.0
        marks = [rows[round(third * (len(rows) - 1) / 3)] for third in range(4)]
        gaps_m = [range_m + closed_m for _, range_m, closed_m in marks]
        least_m = min(gaps_m[k] - gaps_m[k + 1] for k in range(3))
        (_, first_m, before_m), (_, last_m, closed_m) = marks[0], marks[-1]
        come_m = min(gaps_m[0] - gaps_m[-1], 6 * least_m)
        swollen_m = swelling * (first_m + last_m) / 2
        return come_m / math.hypot(swollen_m, travel_doubt * (closed_m - before_m), _LEAST_DOUBT_M)
