"""Holding simulated time back for the nodes, so that a slow computer drops no pictures."""

import collections
import threading
import time

from cbir_nav.messages.fields import NANOSECONDS

LEAD_NS = 150_000_000
"""How far the clock may get past a picture that has not been answered."""

_PATIENCE_S = 5.0


class Pacer:
    """A node is waited for from its first answer on, until it has kept silent for `patience_s`.

    One thread runs the clock, and any may bring the answers.
    """

    def __init__(self, speed: float, patience_s: float = _PATIENCE_S) -> None:
        self._speed, self._patience_s = speed, patience_s
        self._pictures: collections.deque[int] = collections.deque(maxlen=100)
        self._answered: dict[str, int] = {}
        self._changed = threading.Condition()
        self._last: tuple[int, float] | None = None

    def sent(self, stamp_ns: int) -> None:
        self._pictures.append(stamp_ns)

    def answered(self, node: str, stamp_ns: int) -> None:
        """An answer stands for all earlier pictures too, which the node has passed over."""
        with self._changed:
            self._answered[node] = stamp_ns
            self._changed.notify()

    def awaited(self, stamp_ns: int) -> list[str]:
        """The nodes that keep the clock from reaching that time."""
        due_ns = max((sent for sent in self._pictures if sent + LEAD_NS < stamp_ns), default=0)
        with self._changed:
            return [node for node, answered_ns in self._answered.items() if answered_ns < due_ns]

    def wait_until(self, stamp_ns: int) -> list[str]:
        """Return once the clock may reach that time, with the nodes that were given up on."""
        with self._changed:
            self._changed.wait_for(lambda: not self.awaited(stamp_ns), self._patience_s)
            for node in (silent := self.awaited(stamp_ns)):
                del self._answered[node]
        now = time.monotonic()
        last_ns, last_due = self._last or (stamp_ns, now)
        step_s = (stamp_ns - last_ns) / NANOSECONDS / self._speed
        # A step that rendered a picture may be made up for by the next, but a long wait is not.
        due = max(last_due + step_s, now - step_s)
        time.sleep(max(due - now, 0))
        self._last = stamp_ns, due
        return silent
