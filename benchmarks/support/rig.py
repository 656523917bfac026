"""What a camera and a GPS would publish."""

import threading
import time
from dataclasses import replace

import numpy as np

from cbir_nav.simulation.recording import input_messages


def frame_messages(frame, stamp=None, *, compressed=False, noise=True):
    """A `Frame` as the drivers' messages, stamped now unless a stamp in seconds is given."""
    stamp = time.time() if stamp is None else stamp
    gps = frame.gps and replace(frame.gps, stamp=stamp)
    frame = replace(frame, stamp=stamp, gps=gps)
    if noise:  # As from a sensor, or a picture that came twice would be a frozen camera.
        grain = np.random.default_rng(round(stamp * 1000)).integers(0, 3, (61, 1), np.uint8)
        rows = np.resize(grain, (len(frame.image), *[1] * (frame.image.ndim - 1)))
        frame = replace(frame, image=np.minimum(frame.image, 253) + rows)
    return input_messages(frame, compressed=compressed)


class Player:
    """Publishes `make(0)`, `make(1)`, ... at a steady rate until it is stopped or gets None."""

    def __init__(self, network, make, rate_hz=10, **qos):
        self.count = 0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._play, args=(network, make, rate_hz, qos))
        self._thread.start()
        network.cleanup.callback(self.stop)

    def stop(self):
        self._stopped.set()
        self.wait()

    def wait(self):
        self._thread.join()

    def _play(self, network, make, rate_hz, qos):
        due = time.monotonic()
        while not self._stopped.wait(max(due - time.monotonic(), 0)):
            if (messages := make(self.count)) is None:
                return
            network.send(messages, **qos)
            self.count += 1
            due = max(due + 1 / rate_hz, time.monotonic())


def play(network, frames, rate_hz=10, **qos):
    """Loop over frames, as a live camera."""
    return Player(network, lambda n: frame_messages(frames[n % len(frames)]), rate_hz, **qos)
