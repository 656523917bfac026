"""When the slow search runs: no more often than it takes to notice a new object in time."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from cbir_nav.recognition.clock import Clock
from cbir_nav.recognition.result import Detection
from cbir_nav.threads import lower_priority

Search = Callable[[], list[Detection]]

_FLOW_HOLDS_S = 0.4
"""Frames that are further apart are each searched, since flow loses its hold between them."""
_LONGEST_WAIT = 2.0
"""Times `within_s`, and at least a second: on a slow machine that matters more than the share."""


class Schedule:
    """Runs searches in a thread, or else at once and by the frames' stamps alone."""

    def __init__(
        self, within_s: float, share: float, *, background: bool, urgent: bool = True
    ) -> None:
        """Unless it is `urgent`, as when it alone finds people, the thread yields to others."""
        self._within_s, self._share = within_s, share
        begin = None if urgent else lower_priority
        self._worker = ThreadPoolExecutor(1, "detector", begin) if background else None
        self._pending: Future[list[Detection]] | None = None
        self._takes_s = 0.0

    def is_due(self, clock: Clock) -> bool:
        """Whether the clock's present frame is to be searched."""
        since_s, dt = clock.since_mark_s, clock.dt
        if self._pending or dt is None:  # Frames without stamps may be far apart.
            return not self._pending
        # A result from the thread comes late, and then waits for the next frame.
        late_s = self._takes_s + dt / 2 if self._worker else 0.0
        # By the clock, not the processor's: the busier the machine, the less of it is taken.
        bound_s = min(self._takes_s / self._share, max(_LONGEST_WAIT * self._within_s, 1))
        period_s = max((self._within_s - late_s) * (dt < _FLOW_HOLDS_S), bound_s)
        return since_s >= period_s - dt / 2

    def start(self, search: Search) -> list[Detection] | None:
        """Its result, or None if that is to be collected later."""
        if self._worker is None:
            return search()
        self._pending = self._worker.submit(self._timed, search)
        return None

    def start_again(self, search: Search) -> list[Detection]:
        """Give up the search under way, and wait for this one."""
        self._pending = None
        return self._worker.submit(self._timed, search).result() if self._worker else search()

    def collect(self) -> list[Detection] | None:
        """The result of a search that has ended, once."""
        if self._pending is None or not self._pending.done():
            return None
        finished, self._pending = self._pending, None
        return finished.result()

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown(cancel_futures=True)

    def _timed(self, search: Search) -> list[Detection]:
        start = time.monotonic()
        found = search()
        self._takes_s = time.monotonic() - start
        return found
