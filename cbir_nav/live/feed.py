"""The sensors' readings as messages: the stages and a recording get the very same."""

import time
from typing import Any

import numpy as np

from cbir_nav.live.recorder import Recorder
from cbir_nav.messages import fields
from cbir_nav.messages.bag import filled
from cbir_nav.messages.fields import Fields, Header, Message
from cbir_nav.messages.sensors import fix_message, jpeg_message, tilt_message
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.sources.frame import GpsFix

_FRAME = "camera_optical"


class Feed:
    """Each sensor may have a thread of its own. Nothing here waits."""

    def __init__(self, dispatcher: Dispatcher, recorder: Recorder | None = None) -> None:
        self._dispatcher, self.recorder = dispatcher, recorder
        self._epoch_ns = time.time_ns() - time.monotonic_ns()

    def now_ns(self) -> int:
        """Unix time that never leaps, as a small computer's does when it finds a network."""
        return self._epoch_ns + time.monotonic_ns()

    def add_picture(self, picture: np.ndarray | bytes, stamp_ns: int) -> None:
        """Upright BGR pixels, or a JPEG."""
        header = _header(stamp_ns)
        if isinstance(picture, bytes):
            message = jpeg_message(header, picture)
        else:
            message = fields.image(header, picture)
        image = self._recorded("image/compressed", message, stamp_ns)
        self._dispatcher.offer([image], stamp_ns)

    def add_fix(self, fix: GpsFix) -> None:
        """It is stamped as it comes, since the receiver's clock need not agree with ours."""
        stamp_ns = self.now_ns()
        message = self._recorded("fix", fix_message(_header(stamp_ns, "gps"), fix), stamp_ns)
        self._dispatcher.assembler.add_fix(message)

    def add_tilt(self, up: np.ndarray, stamp_ns: int) -> None:
        """The up direction (3,) in the camera's optical frame."""
        message = self._recorded("imu", tilt_message(_header(stamp_ns), up), stamp_ns)
        self._dispatcher.assembler.add_imu(message)

    def _recorded(self, topic: str, message: Message, stamp_ns: int) -> Any:
        if self.recorder:
            self.recorder.add(topic, message, stamp_ns)
        return filled(message)


def _header(stamp_ns: int, frame: str = _FRAME) -> Fields:
    return Header(stamp_ns).within(frame)
