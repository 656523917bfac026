"""What is wrong with a node at the moment, for its log and for `/diagnostics`."""

import math
import threading
import time
from dataclasses import dataclass
from typing import Any

from cbir_nav.messages.fields import Fields, Message

OK, WARN, ERROR = 0, 1, 2
"""An error means that the node's outputs have stopped or are incomplete."""

REPEAT_S = 5.0


@dataclass(frozen=True)
class _Problem:
    text: str
    level: int
    until: float


class Health:
    """Problems by key, and figures by name. Any thread may use it."""

    def __init__(self, logger: Any) -> None:
        self.values: dict[str, Any] = {}
        self._logger = logger
        self._problems: dict[str, _Problem] = {}
        self._logged_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def report(self, key: str, text: str, level: int = ERROR, lasts_s: float = math.inf) -> None:
        """State a problem, which stands until it is cleared or `lasts_s` is over."""
        now = time.monotonic()
        with self._lock:
            self._problems[key] = _Problem(text, level, now + lasts_s)
            self._log(key, now)

    def clear(self, key: str) -> None:
        with self._lock:
            self._problems.pop(key, None)

    def state(self, key: str, text: str, level: int = ERROR) -> None:
        """Report the problem, or with no text clear it."""
        if text:
            self.report(key, text, level)
        else:
            self.clear(key)

    def message(self, name: str, header: Fields) -> Message:
        """The node's status, worst problem first. Standing problems are logged again by and by."""
        now = time.monotonic()
        with self._lock:
            self._problems = {key: p for key, p in self._problems.items() if p.until > now}
            for key, problem in self._problems.items():
                if problem.until == math.inf:
                    self._log(key, now)
            problems = sorted(self._problems.values(), key=lambda problem: -problem.level)
        status = {
            "level": bytes([problems[0].level if problems else OK]),
            "name": name,
            "message": "; ".join(problem.text for problem in problems) or "OK",
            "hardware_id": "cbir_nav",
            "values": [{"key": k, "value": str(v)} for k, v in self.values.copy().items()],
        }
        return Message(
            "diagnostic_msgs/msg/DiagnosticArray", {"header": header, "status": [status]}
        )

    def _log(self, key: str, now: float) -> None:
        if now - self._logged_at.get(key, -math.inf) < REPEAT_S:
            return
        self._logged_at[key] = now
        problem = self._problems[key]
        # Two calls, since rclpy refuses a change of severity at one place in the code.
        if problem.level == ERROR:
            self._logger.error(problem.text)
        else:
            self._logger.warning(problem.text)
