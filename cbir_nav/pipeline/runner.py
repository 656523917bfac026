"""One part in a thread of its own, which works on a live camera's newest picture."""

import collections
import math
import threading
import time
from collections.abc import Callable

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault, Health
from cbir_nav.messages.fields import NANOSECONDS, Header
from cbir_nav.pipeline.intake import TIME_JUMP
from cbir_nav.pipeline.moment import CAMERA, Moment
from cbir_nav.pipeline.monitor import SHOWN_S, Monitor
from cbir_nav.pipeline.pace import Pace
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.pipeline.shedding import Tally
from cbir_nav.pipeline.shots import Shot, Shots
from cbir_nav.pipeline.upstream import Upstream
from cbir_nav.sources.sensors.sensor_messages import frame_of
from cbir_nav.threads import release_memory

_RETRY_S = 3.0
_BACKLOG, _LOCK_STEP_BACKLOG = 3, 100
_CATCHING_UP_S = 0.075
"""A part that takes every frame still takes one that has waited this long, if it is quick."""
_QUICK_S, _USUAL_WEIGHT = 0.025, 0.2


class Runner[P: Part]:
    """`offer` only stores a shot. The runner's thread has it decoded, and runs the part.

    That thread calls `load` until it gives the part, and `publish` with each frame's results.
    """

    def __init__(
        self,
        shots: Shots,
        settings: CameraNodeSettings,
        monitor: Monitor,
        load: Callable[[], P],
        publish: Callable[[Moment, Header], None],
        ground_frame: str,
    ) -> None:
        self.monitor, self.upstream = monitor, Upstream(lock_step=settings.lock_step)
        self.part: P | None = None
        """None until it is loaded."""
        self.follower: Callable[[Shot], None] = lambda _: None
        """Gets each shot that the part is done with."""
        self.tally, self.max_rate_hz = Tally(), settings.max_rate_hz or math.inf
        self._shots, self._settings, self._load, self._publish = shots, settings, load, publish
        self._ground_frame = ground_frame
        self._wish, self._pace = Pace(self.max_rate_hz), Pace(self.max_rate_hz)
        self._waiting: collections.deque[Shot] = collections.deque(
            maxlen=_LOCK_STEP_BACKLOG if settings.lock_step else _BACKLOG
        )
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._newest, self._lap, self._usual_s = -1, 0, 0.0
        self._busy_since: float | None = None
        self._worker = threading.Thread(target=self._work, daemon=True)
        monitor.values.update(ready=False, received=0, processed=0, restarts=0)

    @property
    def loaded(self) -> P:
        """The part, for a request that needs it."""
        if self.part is None:
            raise CbirNavError("the node has not finished loading")
        return self.part

    @property
    def busy_s(self) -> float:
        """How long the frame in hand has taken so far."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def start(self) -> None:
        self._worker.start()

    def close(self) -> None:
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._worker.join()
        if self.part:
            self.part.close()

    def limit(self, rate_hz: float) -> None:
        """Take no more frames a second than this, nor than `max_rate_hz`."""
        self._pace.rate_hz = min(rate_hz, self.max_rate_hz)

    def count(self, shot: Shot) -> None:
        """Note that the camera has sent it, whether or not it is then offered."""
        self.tally.wanted += self._wish.admits(shot.stamp_ns / NANOSECONDS) and bool(self.part)

    def offer(self, shot: Shot) -> None:
        """Any thread may call this."""
        with self._changed:
            if shot.number > self._newest and self._pace.admits(shot.stamp_ns / NANOSECONDS):
                if not (self._settings.lock_step or self._catches_up()):
                    self._waiting.clear()
                self._newest = shot.number
                self._waiting.append(shot)
                self._changed.notify()

    def _catches_up(self) -> bool:
        return bool(self.part and self.part.takes_every_frame) and self._usual_s < _QUICK_S

    def _next(self) -> Shot | None:
        waiting = self._waiting
        with self._changed:
            self._changed.wait_for(lambda: waiting or self._closing.is_set())
            oldest = -math.inf if self._settings.lock_step else time.monotonic() - _CATCHING_UP_S
            while len(waiting) > 1 and waiting[0].arrived_at < oldest:
                waiting.popleft()
            return None if self._closing.is_set() else waiting.popleft()

    def _work(self) -> None:
        while not (self._try_to_load() or self._closing.wait(_RETRY_S)):
            pass
        while shot := self._next():
            self._busy_since = time.monotonic()
            with self.monitor.surviving(self._shots.topic):
                self._handle(shot)
            self._busy_since = None
            self.tally.done += 1
            self.follower(shot)

    def _try_to_load(self) -> bool:
        try:
            self._shots.read_calibration()
            self.part = self._load()
        except Exception as error:
            self.monitor.state("load", Fault.NOT_LOADED, self.monitor.explain(error))
            return False
        release_memory()
        self.monitor.note("load", Health())
        self.monitor.values["ready"] = True
        return True

    def _handle(self, shot: Shot) -> None:
        began, part, monitor = time.monotonic(), self.loaded, self.monitor
        header = Header(shot.stamp_ns, frame_of(shot.message) or "camera", self._ground_frame)
        moment = self._shots.moment_of(shot)
        # Time may have gone back at a frame that only another part took.
        moment.restarted, self._lap = shot.lap != self._lap, shot.lap
        if not moment.dropped:
            self.upstream.complete(moment, header)
        started = time.monotonic()
        part.run(moment)
        if moment.restarted:
            monitor.values["restarts"] += 1
            monitor.note("time", TIME_JUMP, SHOWN_S)
        monitor.note(CAMERA, moment.health_by_part[CAMERA].without(Fault.TIME_JUMP))
        if not moment.dropped:
            monitor.note(part.name, moment.health_by_part[part.name])
            self._publish(moment, header)
        ended = time.monotonic()
        self.tally.busy_s += ended - started
        self._usual_s += _USUAL_WEIGHT * (ended - started - self._usual_s)
        processed, frame_ms = monitor.values["processed"] + 1, round(1000 * (ended - began), 1)
        monitor.values.update(part.values, processed=processed, frame_ms=frame_ms)
