"""Reading a device that may be unplugged at any moment, and come back."""

import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cbir_nav.errors import CbirNavError
from cbir_nav.pipeline.monitor import Monitor

RETRY_S = 0.5
_CLOSING_S = 1.0
_BLOCK_BYTES = 4096


@contextmanager
def reading[T](
    name: str, open_device: Callable[[], Iterator[T]], take: Callable[[T], None], monitor: Monitor
) -> Iterator[None]:
    """Within the block a thread hands over what the device gives, and opens it again if it ends."""
    closing = threading.Event()

    def work() -> None:
        while not closing.is_set():
            with monitor.surviving(name):
                try:
                    for item in open_device():
                        if closing.is_set():
                            return
                        take(item)
                except OSError as error:
                    raise CbirNavError(error.strerror or str(error)) from error
            closing.wait(RETRY_S)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join(_CLOSING_S)  # One that waits for a silent device ends with the process.


def blocks(descriptor: int, silent_s: float | None = None) -> Iterator[bytes]:
    """What comes from a file descriptor, until it ends. Raises after `silent_s` with nothing."""
    while select.select([descriptor], [], [], silent_s)[0]:
        if not (block := os.read(descriptor, _BLOCK_BYTES)):
            return
        yield block
    raise CbirNavError(f"nothing has come for {silent_s:g} s")
