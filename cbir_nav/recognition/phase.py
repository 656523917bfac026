"""What a pedestrian signal shows over time. Every doubt is settled against `walk`."""

import math
from typing import Literal

from cbir_nav.recognition.labels import SIGNAL_STOP, SIGNAL_WALK

State = Literal["walk", "stop", "unknown"]

STEADY_S = 1.0
"""Longer than any flash: a flashing figure is lit for 0.75 s at most."""
MAX_GAP_S = 0.35
"""Between frames further apart than this, the dark half of a flash could pass unseen."""
_CHANGE_WITHIN_S = 1.0
_STOP_FOR_CHANGE_S = 0.5


class SignalPhase:
    """The run of equal readings that ends at the newest frame."""

    def __init__(self) -> None:
        self._reading: str | None = None
        self._frames = 0
        self._since_stop_s = math.inf
        self._after_stop = False
        self.held_s = 0.0

    def see(self, reading: str | None, dt: float | None) -> None:
        """Take in one frame's label, and the time since the last frame if that is known."""
        self._since_stop_s += math.inf if dt is None else dt
        watched = dt is not None and dt <= MAX_GAP_S
        if reading == self._reading and (watched or reading == SIGNAL_STOP):
            self._frames += 1
            self.held_s += dt or 0.0
        else:
            self._reading, self._frames, self.held_s = reading, 1, 0.0
            self._after_stop = self._since_stop_s <= _CHANGE_WITHIN_S
        if reading == SIGNAL_STOP and self.held_s >= _STOP_FOR_CHANGE_S:
            self._since_stop_s = 0.0

    @property
    def state(self) -> State:
        if self._reading == SIGNAL_WALK and self.held_s >= STEADY_S - 1e-3:
            return "walk"
        return "stop" if self._reading == SIGNAL_STOP and self._frames >= 2 else "unknown"

    @property
    def change_seen(self) -> bool:
        """Whether this walk came straight after a stop that was seen too."""
        return self.state == "walk" and self._after_stop
