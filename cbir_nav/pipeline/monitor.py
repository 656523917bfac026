"""The health of a running process: problems that come and go, for its log and its diagnostics."""

import math
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault, Health, Level

SHOWN_S = 3.0
"""How long a passing problem stays in the diagnostics."""
_LOGGED_EVERY_S = 5.0


class Monitor:
    """Problems by their source, and figures by name. Any thread may use it."""

    def __init__(self, log: Callable[[Level, str], None]) -> None:
        self.values: dict[str, Any] = {}
        self._log = log
        self._sources: dict[str, tuple[Health, float]] = {}
        self._logged_at: dict[tuple[str, Fault], float] = {}
        self._traced: set[str] = set()
        self._lock = threading.Lock()

    def note(self, source: str, health: Health, lasts_s: float = math.inf) -> None:
        """A source's problems, which stand until its next note or until `lasts_s` is over."""
        now = time.monotonic()
        with self._lock:
            self._sources[source] = health, now + lasts_s
            self._log_problems(source, health, now)

    def state(self, source: str, fault: Fault, text: str, lasts_s: float = math.inf) -> None:
        """`note` one problem, or with no text that the source has none."""
        self.note(source, Health.of({fault: text}), lasts_s)

    def health(self) -> Health:
        """All that stands now. What goes on standing is logged again now and then."""
        now, total = time.monotonic(), Health()
        with self._lock:
            for source, (health, until) in self._sources.items():
                if until == math.inf:
                    self._log_problems(source, health, now)
                if until > now:
                    total |= health
        return total

    @contextmanager
    def surviving(self, source: str, fault: Fault = Fault.FAILED) -> Iterator[None]:
        """Note what the block raises, naming its source, and go on."""
        try:
            yield
        except Exception as error:
            self.note_error(source, error, fault)

    def note_error(self, source: str, error: Exception, fault: Fault = Fault.FAILED) -> None:
        """As a passing problem."""
        self.state(source, fault, f"{source}: {self.explain(error)}", SHOWN_S)

    def explain(self, error: Exception) -> str:
        """One line. An error that is no fault of the user's has its traceback logged, once."""
        if isinstance(error, CbirNavError):
            return str(error)
        place = str(traceback.extract_tb(error.__traceback__)[-1])
        if place not in self._traced:
            self._traced.add(place)
            self._log(Level.ERROR, "".join(traceback.format_exception(error)))
        return f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"

    def _log_problems(self, source: str, health: Health, now: float) -> None:
        for problem in (p for p in health.problems if p.fault.level > Level.OK):
            if now - self._logged_at.get((source, problem.fault), -math.inf) >= _LOGGED_EVERY_S:
                self._logged_at[source, problem.fault] = now
                self._log(problem.fault.level, problem.text)
