"""The pedestrian signal that the wearer faces. Its state is reported; the decision is theirs."""

import math
from collections.abc import Sequence

from cbir_nav.guidance.body import Body
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.recognition.result import Signal

_FACING_DEG = 20
_FRESH_S = 0.3
_UNREADABLE_AFTER_S = 0.5
_JUST_CHANGED_S = 3.0
_LINGERS_S = 4.0


class Crossing:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases = phrases
        self._faced: Signal | None = None
        self._seen_at = self._known_at = self._walk_at = -math.inf
        self._last_state = ""

    def see(self, signals: Sequence[Signal], body: Body, now: float) -> None:
        faced = [signal for signal in signals if _is_faced(signal, body)]
        self._faced = None
        if faced:
            self._seen_at = now
            # Of two that disagree there is no telling which serves this crossing.
            states = {signal.state for signal in faced}
            if states == {"walk"} or ("stop" in states and "walk" not in states):
                known = (signal for signal in faced if signal.state != "unknown")
                self._faced = min(known, key=lambda signal: (signal.change_seen, -signal.held_s))
                self._known_at, self._last_state = now, self._faced.state
                self._walk_at = now if self._faced.state == "walk" else self._walk_at

    def is_near(self, now: float) -> bool:
        return now - self._seen_at < _LINGERS_S

    def notice(self, now: float) -> Notice | None:
        signal, unknown_s = self._faced, now - self._known_at
        # The end of a walk phase takes back what the wearer may be about to act on.
        after_walk = Urgency.FAULT if now - self._walk_at < _LINGERS_S else Urgency.SIGNAL
        if signal is not None and unknown_s < _FRESH_S:
            if signal.state == "stop":
                return self._notice("signal_stop", after_walk, "stop")
            fresh = signal.change_seen and signal.held_s < _JUST_CHANGED_S
            key = "signal_changed" if fresh else "signal_already"
            return self._notice(key, Urgency.SIGNAL, "walk")
        if self._last_state == "walk" and _UNREADABLE_AFTER_S < unknown_s < _LINGERS_S:
            return self._notice("signal_unclear", after_walk, "unknown")
        return None

    def _notice(self, key: str, urgency: Urgency, state: str) -> Notice:
        return Notice("signal", self._phrases.say(key), urgency, state=state)


def _is_faced(signal: Signal, body: Body) -> bool:
    """By the head and the body both: a glance at the other crossing's signal does not count."""
    if signal.bearing_deg is None:
        return False
    from_body = signal.bearing_deg + math.degrees(body.head_turn)
    return abs(signal.bearing_deg) <= _FACING_DEG and abs(from_body) <= _FACING_DEG
