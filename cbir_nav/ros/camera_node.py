"""The base of the nodes that look at pictures: from topics to one `Frame` at a time."""

import collections
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, NavSatFix

from cbir_nav.errors import CbirNavError
from cbir_nav.messages.fields import NANOSECONDS, Header, read_time
from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.ros.health import WARN
from cbir_nav.ros.node import BaseNode
from cbir_nav.ros.pace import Pace
from cbir_nav.ros.settings import CameraNodeSettings
from cbir_nav.ros.subscriptions import Source
from cbir_nav.ros.tf import Transforms
from cbir_nav.sources.calibration import read_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.sensors.assembler import FrameAssembler
from cbir_nav.sources.sensors.topic_names import camera_info_topic, is_rectified
from cbir_nav.threads import limit_threads, release_memory

_RETRY_S = 3.0
_STUCK_S = 3.0


class CameraNode(BaseNode):
    """Callbacks only store messages. One worker thread decodes the newest and calls `process`.

    A subclass overrides `load`, `process` and `reset`, which all run on that thread.
    """

    grey = False
    """Whether the node has no use for colour, which saves decoding it."""
    needs_lens = True
    settings_class = CameraNodeSettings

    def __init__(self, name: str) -> None:
        super().__init__(name)
        settings = self.camera_settings = self.read_settings(self.settings_class)
        limit_threads(settings.threads)
        self.tf = Transforms(self)
        rectified = is_rectified(self.resolve_topic_name("image"))
        self.assembler = FrameAssembler(
            None, settings.mount, rectified=rectified, fov_deg=settings.fov_deg
        )
        self.health.values.update(ready=False, received=0, processed=0, restarts=0)
        self._freeze_watch = FreezeWatch(settings.frozen_after_s)
        self._newest: collections.deque[Any] = collections.deque(maxlen=1)
        self._arrived = threading.Event()
        self._arrived_at = time.monotonic()
        self._pace = Pace(settings.max_rate_hz)
        self._busy_since: float | None = None
        self._imu_frame = ""
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._info = self.listen(
            self._info_topic(), CameraInfo, self._on_info, depth=2, polled=True
        )
        # Deep, though only the newest is used: a picture still being resent needs its place too.
        self._images = self.listen_to_any(self._image_sources(), self._on_image, depth=10)
        self.every(0.2, self._watch)

    def load(self) -> None:
        """Open maps and models. While this raises, the node says why and tries again."""

    def process(self, frame: Frame, header: Header) -> None:
        """Run the stage and send its messages. What this raises is reported."""
        raise NotImplementedError

    def reset(self) -> None:
        """Forget the past: time has gone backwards, as when a bag loops."""

    def follow_fixes(self) -> None:
        self._follow("fix", NavSatFix, lambda *fix: self.assembler.add_fix(*fix))

    def follow_odometry(self) -> None:
        self._follow("odom", Odometry, lambda *odometry: self.assembler.add_odometry(*odometry))

    def follow_imu(self) -> None:
        self._follow("imu", Imu, self._on_imu)

    def follow_depth(self) -> None:
        self._follow("depth", Image, lambda *depth: self.assembler.add_depth(*depth), depth=2)

    def start(self) -> None:
        self._worker.start()

    def close(self) -> None:
        self._arrived.set()
        self._worker.join()

    def _image_sources(self) -> list[Source]:
        # ROS remaps whole names only, so the suffix goes on after remapping.
        topic = self.resolve_topic_name("image")
        raw = [Source(topic, Image)]
        compressed = [Source(name, CompressedImage) for name in (f"{topic}/compressed", topic)]
        by_transport = {"auto": raw + compressed, "raw": raw, "compressed": compressed}
        return by_transport[self.camera_settings.image_transport]

    def _info_topic(self) -> str:
        """`camera_info` as remapped, or else the image's sibling, as image_transport has it."""
        topic = self.resolve_topic_name("camera_info")
        if topic != self.resolve_topic_name("camera_info", only_expand=True):
            return topic
        return camera_info_topic(self.resolve_topic_name("image"))

    def _follow(
        self, topic: str, kind: Any, add: Callable[[Any, float], None], depth: int = 100
    ) -> None:
        def on_message(message: Any) -> None:
            add(message, self.now_ns() / NANOSECONDS)

        self.listen(topic, kind, on_message, depth, polled=True)

    def _on_info(self, message: Any) -> None:
        if self.camera_settings.camera is None and self.camera_settings.fov_deg is None:
            self.assembler.add_camera_info(message)

    def _on_imu(self, message: Any, received: float) -> None:
        self._imu_frame = message.header.frame_id.lstrip("/")
        self.assembler.add_imu(message, received)

    def _on_image(self, message: Any) -> None:
        self._arrived_at = time.monotonic()
        self.health.values["received"] += 1
        for newer in self._images.take_waiting():
            message = newer
            self.health.values["received"] += 1
        now_ns = self.now_ns()
        if self._pace.admits((read_time(message.header.stamp) or now_ns) / NANOSECONDS):
            self.poll_inputs()
            self._newest.append((message, now_ns))
            self._arrived.set()

    def _watch(self) -> None:
        now, busy_since = time.monotonic(), self._busy_since
        dead = ""
        if (silent_s := now - self._arrived_at) > self.camera_settings.camera_timeout_s:
            cause = "its publisher is silent" if self._images.published else "nobody publishes it"
            dead = f"no image on {self._images.topic} for {silent_s:.0f} s: {cause}"
        self.health.state("camera", dead)
        busy_s = 0.0 if busy_since is None else now - busy_since
        self.health.state("stuck", f"a frame has taken {busy_s:.0f} s" if busy_s > _STUCK_S else "")
        problems = "; ".join(f"{kind}: {text}" for kind, text in self.assembler.problems.items())
        self.health.state("inputs", problems, WARN)

    def _work(self) -> None:
        while not (self._try_to_load() or self.closing.wait(_RETRY_S)):
            pass
        while not self.closing.is_set():
            self._arrived.wait()
            self._arrived.clear()
            if self._newest:
                began = self._busy_since = time.monotonic()
                with self.surviving(self._images.topic):
                    self._handle(*self._newest.pop())
                    self.health.values["processed"] += 1
                    self.health.values["frame_ms"] = round(1000 * (time.monotonic() - began), 1)
                self._busy_since = None

    def _try_to_load(self) -> bool:
        settings = self.camera_settings
        try:
            if settings.camera is not None:
                self.assembler.camera = read_camera(Path(settings.camera).expanduser())
            self.load()
        except Exception as error:
            self.health.report("load", self.explain(error))
            return False
        release_memory()
        self.health.clear("load")
        self.health.values["ready"] = True
        self.get_logger().info("ready")
        return True

    def _handle(self, message: Any, received_ns: int) -> None:
        header = Header(
            read_time(message.header.stamp) or received_ns,
            message.header.frame_id.lstrip("/") or "camera",
            self.get_fully_qualified_name().lstrip("/") + "_ground",
        )
        self._locate_sensors(header)
        try:
            received = received_ns / NANOSECONDS
            frame = self.assembler.frame(message, grey=self.grey, received=received)
        except CbirNavError as error:
            raise CbirNavError(f"dropped a frame: {error}") from error
        if self.assembler.time_jumps != self.health.values["restarts"]:
            self._start_again()
        if self._freeze_watch.check(frame, time.monotonic()):
            return  # A result under the new stamp would pass the old picture off as the present.
        missing = (
            f"no calibration on {self._info.topic}: publish one, set the parameter camera or "
            "fov_deg, or wait for a localizer to solve for the lens"
        )
        self.health.state("calibration", missing if self.needs_lens and not frame.camera else "")
        self.process(frame, header)

    def _locate_sensors(self, header: Header) -> None:
        for base in ("base_footprint", self.camera_settings.base_frame):
            if found := self.tf.lookup(base, header.camera_frame, header.stamp_ns):
                self.assembler.base_from_camera = found
                if self._imu_frame:
                    self.assembler.base_from_imu = self.tf.lookup(base, self._imu_frame)
                return

    def _start_again(self) -> None:
        self.health.values["restarts"] = self.assembler.time_jumps
        self.health.report("time", "time went backwards: starting afresh", WARN, lasts_s=_RETRY_S)
        self.tf.reset()
        self.reset()
