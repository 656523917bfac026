"""One part in a process of its own, fed with a live camera's messages."""

import collections
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault, Health
from cbir_nav.messages.fields import NANOSECONDS, Header, read_time
from cbir_nav.pipeline.intake import Intake
from cbir_nav.pipeline.moment import CAMERA, Moment
from cbir_nav.pipeline.monitor import SHOWN_S, Monitor
from cbir_nav.pipeline.pace import Pace
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.pipeline.upstream import Upstream
from cbir_nav.sources.calibration import read_camera
from cbir_nav.sources.sensors.assembler import FrameAssembler
from cbir_nav.sources.sensors.rig import Rig
from cbir_nav.sources.sensors.sensor_messages import frame_of
from cbir_nav.sources.sensors.topic_names import is_rectified
from cbir_nav.sources.sensors.video_messages import VideoDecoder
from cbir_nav.threads import limit_threads, release_memory

P = TypeVar("P", bound=Part)

_RETRY_S = 3.0
_STUCK_S = 3.0
_LOCK_STEP_BACKLOG = 100


class Runner(Generic[P]):
    """`offer` only stores a message. A thread of its own decodes the newest, and runs the part.

    That thread calls `load` until it gives the part, and `publish` with each frame's results.
    """

    def __init__(
        self,
        settings: CameraNodeSettings,
        monitor: Monitor,
        load: Callable[[], P],
        publish: Callable[[Moment, Header], None],
        *,
        ground_frame: str,
        image_topic: str,
        grey: bool,
    ) -> None:
        limit_threads(settings.threads)
        self.rig = Rig(settings.mount, settings.base_frame, settings.odom_frame)
        self.assembler = FrameAssembler(
            self.rig, rectified=is_rectified(image_topic), fov_deg=settings.fov_deg
        )
        self.upstream = Upstream(lock_step=settings.lock_step)
        self.part: P | None = None
        """None until it is loaded."""
        self.topic = image_topic
        """Where the pictures come from, for the diagnostics."""
        self._settings, self._monitor, self._load, self._publish = settings, monitor, load, publish
        # Grey is quicker to decode, but differs in its rounding from what a replay has.
        self._ground_frame, self._grey = ground_frame, grey and not settings.lock_step
        self._intake, self._pace = Intake(settings.frozen_after_s), Pace(settings.max_rate_hz)
        self._waiting: collections.deque[tuple[Any, int]] = collections.deque(
            maxlen=_LOCK_STEP_BACKLOG if settings.lock_step else 1
        )
        self._arrived, self._closing = threading.Event(), threading.Event()
        self._video = VideoDecoder()
        self._arrived_at = time.monotonic()
        self._busy_since: float | None = None
        self._worker = threading.Thread(target=self._work, daemon=True)
        monitor.values.update(ready=False, received=0, processed=0, restarts=0)

    @property
    def loaded(self) -> P:
        """The part, for a request that needs it."""
        if self.part is None:
            raise CbirNavError("the node has not finished loading")
        return self.part

    def start(self) -> None:
        self._worker.start()

    def close(self) -> None:
        self._closing.set()
        self._arrived.set()
        self._worker.join()
        if self.part:
            self.part.close()

    def add_camera_info(self, message: Any) -> None:
        if self._settings.camera is None and self._settings.fov_deg is None:
            self.assembler.add_camera_info(message)

    def offer(self, messages: list[Any], received_ns: int) -> None:
        """Images, oldest first. What the other sensors said up to now must have been added."""
        self._arrived_at = time.monotonic()
        self._monitor.values["received"] += len(messages)
        for message in self._pictures(messages):
            if self._pace.admits((read_time(message.header.stamp) or received_ns) / NANOSECONDS):
                self._waiting.append((message, received_ns))
        if self._waiting:
            self._arrived.set()

    def _pictures(self, messages: list[Any]) -> Iterator[Any]:
        """A video's packets are all decoded, also those whose pictures are then dropped."""
        for message in messages:
            with self._monitor.surviving(self.topic):
                yield from self._video.pictures(message)

    def watch(self, is_published: Callable[[], bool]) -> None:
        """Note what no frame will: that none comes, or that one never ends. Call it often."""
        now, busy_since = time.monotonic(), self._busy_since
        dead = ""
        if (silent_s := now - self._arrived_at) > self._settings.camera_timeout_s:
            cause = "its publisher is silent" if is_published() else "nobody publishes it"
            dead = f"no image on {self.topic} for {silent_s:.0f} s: {cause}"
        busy_s = 0.0 if busy_since is None else now - busy_since
        inputs = self.assembler.problems.items()
        texts = {
            Fault.NO_IMAGES: dead,
            Fault.STUCK: f"a frame has taken {busy_s:.0f} s" if busy_s > _STUCK_S else "",
            Fault.BAD_INPUT: "; ".join(f"{kind}: {text}" for kind, text in inputs),
        }
        self._monitor.note("inputs", Health.of(texts))

    def _work(self) -> None:
        while not (self._try_to_load() or self._closing.wait(_RETRY_S)):
            pass
        while not self._closing.is_set():
            self._arrived.wait()
            self._arrived.clear()
            while self._waiting and not self._closing.is_set():
                self._busy_since = time.monotonic()
                with self._monitor.surviving(self.topic):
                    self._handle(*self._waiting.popleft())
                self._busy_since = None

    def _try_to_load(self) -> bool:
        try:
            if self._settings.camera is not None:
                path, topic = Path(self._settings.camera).expanduser(), self.topic
                self.assembler.camera = read_camera(
                    path, rectified=is_rectified(topic), topic=topic
                )
            self.part = self._load()
        except Exception as error:
            self._monitor.state("load", Fault.NOT_LOADED, self._monitor.explain(error))
            return False
        release_memory()
        self._monitor.note("load", Health())
        self._monitor.values["ready"] = True
        return True

    def _handle(self, message: Any, received_ns: int) -> None:
        began, part, monitor = time.monotonic(), self.loaded, self._monitor
        stamp_ns = read_time(message.header.stamp) or received_ns
        header = Header(stamp_ns, frame_of(message) or "camera", self._ground_frame)
        try:
            received = received_ns / NANOSECONDS
            frame = self.assembler.frame(message, grey=self._grey, received=received)
        except CbirNavError as error:
            raise CbirNavError(f"dropped a frame: {error}") from error
        moment = self._intake.admit(frame)
        if not moment.dropped:
            self.upstream.complete(moment, header)
        part.run(moment)
        if moment.restarted:
            monitor.values["restarts"] += 1
            monitor.note("time", moment.health_by_part[CAMERA], SHOWN_S)
        else:
            monitor.note(CAMERA, moment.health_by_part[CAMERA])
        if not moment.dropped:
            monitor.note(part.name, moment.health_by_part[part.name])
            self._publish(moment, header)
        frame_ms = round(1000 * (time.monotonic() - began), 1)
        processed = monitor.values["processed"] + 1
        monitor.values.update(part.values, processed=processed, frame_ms=frame_ms)
