"""`cbir-nav walk` as a process, and the devices for it: all on this machine, and all our own."""

import itertools
import os
import re
import signal
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import cv2
import numpy as np

from benchmarks.support.detectors import MAGENTA
from cbir_nav.sources.pictures.jpeg import encode_jpeg

PATIENCE_S = float(os.environ.get("CBIR_NAV_TEST_PATIENCE_S", 180))
PATIENT = "--lost-after-s", 600, "--stale-after-s", 600
"""Options with which a busy machine is no fault."""


def wait_for(condition, complaint=lambda: "", pause=time.sleep):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain\n{complaint()}"
        pause(0.02)
    return result


class WalkProcess:
    """`lines` are those of its output and its log."""

    def __init__(self, *arguments, environment=None):
        command = [sys.executable, "-m", "cbir_nav", "walk", *map(str, arguments)]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, **(environment or {})},
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self._reader.join()
        self.process.__exit__(*error)

    @property
    def log(self):
        return "\n".join(self.lines)

    def hear(self, pattern, ask=lambda: None, since=None):
        """The match in the next line that has one. `ask` is repeated, as a warning may cut in."""
        since, asked_at = len(self.lines) if since is None else since, -np.inf

        def heard():
            nonlocal asked_at
            assert self.process.poll() is None, self.log
            found = next(filter(None, (re.search(pattern, s) for s in self.lines[since:])), None)
            if not found and time.monotonic() - asked_at > 4:
                ask()
                asked_at = time.monotonic()
            return found

        return wait_for(heard, lambda: f"{pattern}\n{self.log}")

    def type(self, keys):
        self.process.stdin.write(keys)
        self.process.stdin.flush()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE_S) == 0, self.log
        self._reader.join()
        assert "Traceback" not in self.log, self.log

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line.rstrip())


@contextmanager
def serving(blocks):
    """A port on loopback, where each client is sent `blocks(connection)`."""
    closing = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                for block in blocks(self.request):
                    if closing.is_set():
                        return
                    self.request.sendall(block)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server.server_address[1]
        finally:
            closing.set()
            server.shutdown()


def mjpeg(picture, rate_hz):
    """For `serving`: a network camera that shows `picture()`, and hangs up when that is None."""

    def blocks(connection):
        connection.recv(4096)
        yield b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=x\r\n\r\n"
        for count in itertools.count():
            if (image := picture()) is None:
                return
            jpeg = encode_jpeg(noisy(image, count), 90)
            head = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            yield head + jpeg + b"\r\n"
            time.sleep(1 / rate_hz)

    return blocks


def noisy(image, seed):
    """As from a sensor, which never gives one picture twice."""
    rows = np.random.default_rng(seed).integers(0, 5, (len(image), 1, 1), np.uint8)
    return np.minimum(image, 250) + rows


def with_person(frame, range_m):
    """The frame's picture with what `save_detector`'s detector takes for a person, dead ahead."""
    corners = frame.mount.pixels(frame.camera, [(range_m, 0.25, 1.7), (range_m, -0.25, 0)])
    return cv2.rectangle(frame.image.copy(), *corners.round().astype(int).tolist(), MAGENTA, -1)
