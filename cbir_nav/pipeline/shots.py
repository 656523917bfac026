"""A live camera's pictures, each decoded once, and only if some part gets round to it."""

import itertools
import threading
import time
import weakref
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.messages.fields import NANOSECONDS, read_time
from cbir_nav.pipeline.intake import Intake
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.sources.calibration import read_camera
from cbir_nav.sources.sensors.assembler import FrameAssembler
from cbir_nav.sources.sensors.rig import Rig
from cbir_nav.sources.sensors.topic_names import is_rectified


@dataclass(eq=False)
class Shot:
    """One picture's message, and once it is decoded the outcome."""

    number: int
    message: Any
    received_ns: int
    arrived_at: float = field(default_factory=time.monotonic)
    outcome: Moment | Exception | None = None
    lap: int = 0
    """How often time had gone backwards by then."""

    @property
    def stamp_ns(self) -> int:
        return read_time(self.message.header.stamp) or self.received_ns


class Shots:
    """Any thread may ask for a shot's moment. The first to do so decodes it."""

    def __init__(self, settings: CameraNodeSettings, topic: str) -> None:
        self.rig = Rig(settings.mount, settings.base_frame, settings.odom_frame)
        self.assembler = FrameAssembler(
            self.rig, rectified=is_rectified(topic), fov_deg=settings.fov_deg
        )
        self.topic = topic
        """Where the pictures come from, for the diagnostics."""
        # Grey is quicker to decode, but differs in its rounding from what a replay has.
        self.grey = not settings.lock_step
        """Whether no part has a use for colour."""
        self._calibration, self._intake = settings.camera, Intake(settings.frozen_after_s)
        self._numbers, self._decoded, self._lap = itertools.count(), -1, 0
        self._held = weakref.WeakValueDictionary[int, Shot]()
        self._lock = threading.Lock()

    def read_calibration(self) -> None:
        """From the file that the settings name, if any."""
        if self._calibration is not None:
            path, topic = Path(self._calibration).expanduser(), self.topic
            self.assembler.camera = read_camera(path, rectified=is_rectified(topic), topic=topic)

    def add(self, message: Any, received_ns: int) -> Shot:
        shot = Shot(next(self._numbers), message, received_ns)
        self._held[shot.number] = shot
        return shot

    def moment_of(self, shot: Shot) -> Moment:
        """A moment of the caller's own, round the frame that all share. Raises for a bad one."""
        with self._lock:
            # In order, or a part that lags would turn time back: first those that others hold.
            for number in range(self._decoded + 1, shot.number + 1):
                if held := self._held.get(number):
                    held.outcome, held.lap = self._decode(held), self._lap
                self._decoded = number
        shared = shot.outcome
        if shared is None or isinstance(shared, CbirNavError):
            raise CbirNavError(f"dropped a frame: {shared}")
        if isinstance(shared, Exception):
            raise shared
        return replace(shared, health_by_part={**shared.health_by_part}, costs_ms={}, advices=[])

    def _decode(self, shot: Shot) -> Moment | Exception:
        try:
            received = shot.received_ns / NANOSECONDS
            frame = self.assembler.frame(shot.message, grey=self.grey, received=received)
            moment = self._intake.admit(frame)
        except CbirNavError as error:
            return CbirNavError(str(error))  # Its traceback would keep the picture in memory.
        except Exception as error:
            return error
        self._lap += moment.restarted
        return moment
