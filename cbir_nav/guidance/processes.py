"""Ending a synthesizer or a player that may have hung."""

import os
import signal
import subprocess
from contextlib import suppress

_DYING_S = 0.5


def end_process(process: subprocess.Popen[bytes]) -> None:
    """Kill a process that was given a session of its own, with whatever it has started."""
    if process.returncode is None:  # Else its number may be another's by now.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):  # One that is stuck in a driver cannot even die.
        process.wait(_DYING_S)
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with suppress(OSError):
            pipe.close()
