"""What a camera and a GPS would publish."""

import threading
import time

import numpy as np

from cbir_nav.messages import fields
from cbir_nav.messages.fields import Header, Message


def camera_info(header, camera):
    return Message(
        "sensor_msgs/msg/CameraInfo",
        {
            "header": header,
            "width": camera.width,
            "height": camera.height,
            "distortion_model": "equidistant"
            if camera.lens == "fisheye"
            else "rational_polynomial",
            "d": camera.coefficients,
            "k": camera.matrix,
            "r": np.eye(3),
            "p": np.c_[camera.matrix, np.zeros(3)],
        },
    )


def nav_sat_fix(header, gps):
    return Message(
        "sensor_msgs/msg/NavSatFix",
        {
            "header": header,
            "status": {"status": 0},
            **gps.point._asdict(),
            "position_covariance": np.eye(3) * gps.sigma_m**2,
            "position_covariance_type": 2,
        },
    )


def frame_messages(frame, stamp_ns=None):
    """A `Frame` as `camera_info`, `fix` and `image`, stamped now unless a stamp is given."""
    header = Header(time.time_ns() if stamp_ns is None else stamp_ns).within("camera_optical")
    messages = {}
    if frame.camera is not None:
        messages["camera_info"] = camera_info(header, frame.camera)
    if frame.gps is not None:
        messages["fix"] = nav_sat_fix(header, frame.gps)
    return {**messages, "image": fields.image(header, frame.image)}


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
    """Loop over frames, at least two different ones, as a live camera."""
    return Player(network, lambda n: frame_messages(frames[n % len(frames)]), rate_hz, **qos)
