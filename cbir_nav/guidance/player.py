"""The program that plays our sound: watched, and started again when it ends or hangs."""

import fcntl
import math
import select
import shlex
import subprocess
import time
from typing import Protocol

from cbir_nav.guidance.processes import end_process
from cbir_nav.guidance.speech import RATE

STALL_S = 0.7
"""How long a player may take no sound. What it holds is then too old, and goes with it."""
STARTING_S = 5.0
RETRY_S = 1.0

_PIPE_BYTES = 4096  # What waits in the pipe would still be heard after a hazard has cut in.
_STEADY_BYTES = 4 * RATE // 2  # Half a second, so that a player which keeps failing is not "back".


class Output(Protocol):
    """Where a `Speaker` sends its sound: a `Player`, or something that behaves as one."""

    trouble: str

    @property
    def is_ready(self) -> bool:
        """It changes only in `write`."""

    def write(self, block: bytes) -> None: ...

    def close(self) -> None: ...


class Player:
    """Runs a command that plays raw sound from its standard input."""

    def __init__(self, command: str) -> None:
        self.trouble = ""
        """Why there is no sound, until a new player has been taking it steadily."""
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = -math.inf
        self._taken = 0
        """The bytes that this process has surely read: those written, less what the pipe holds."""

    @property
    def is_ready(self) -> bool:
        """Whether what is written now will be heard at once."""
        return self._taken > 0 and not self.trouble

    def write(self, block: bytes) -> None:
        """Pass on a block of at most 4096 bytes. It never raises, nor waits beyond `STALL_S`."""
        try:
            if self._process is None and time.monotonic() - self._started_at >= RETRY_S:
                self._start()
            if self._process is not None:
                self._feed(self._process, block)
        except (OSError, ValueError, IndexError) as error:
            self.close()
            self.trouble = f"no sound: {self._command!r} failed: {error}"

    def close(self) -> None:
        if self._process is not None:
            end_process(self._process)
        self._process, self._taken = None, 0

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._process = subprocess.Popen(
            shlex.split(self._command),
            stdin=subprocess.PIPE,
            bufsize=0,
            pipesize=_PIPE_BYTES,
            start_new_session=True,
        )
        assert self._process.stdin is not None
        self._taken = -fcntl.fcntl(self._process.stdin, fcntl.F_GETPIPE_SZ)

    def _feed(self, process: subprocess.Popen[bytes], block: bytes) -> None:
        assert process.stdin is not None
        starting = self._taken <= 0 and time.monotonic() - self._started_at < STARTING_S
        if select.select([], [process.stdin], [], 0 if starting else STALL_S)[1]:
            self._taken += process.stdin.write(block)
        elif not starting:
            raise TimeoutError("it has stopped taking sound")
        if self._taken > _STEADY_BYTES:
            self.trouble = ""
