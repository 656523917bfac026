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
from cbir_nav.geometry.ground import Mount
from cbir_nav.messages.fields import NANOSECONDS, Header, read_time
from cbir_nav.ros.health import WARN
from cbir_nav.ros.node import BaseNode
from cbir_nav.ros.settings import CameraNodeSettings
from cbir_nav.ros.subscriptions import Input, Source
from cbir_nav.ros.tf import Transforms
from cbir_nav.sources.assembler import FrameAssembler
from cbir_nav.sources.calibration import read_camera
from cbir_nav.sources.continuity import Continuity
from cbir_nav.sources.frame import Frame
from cbir_nav.threads import limit_threads

_RETRY_S = 3.0
_STUCK_S = 3.0
_PREVIOUS_LAP_S = 1.0
_STRAIGHT_UP_DEG = -80.0

Add = Callable[[FrameAssembler, Any], None]


class CameraNode(BaseNode):
    """Callbacks only store messages. One worker thread decodes the newest and calls `process`.

    A subclass overrides `load`, `process` and `reset`, which all run on that thread.
    """

    grey = False
    """Whether the node has no use for colour, which saves decoding it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.camera_settings = self.read_settings(CameraNodeSettings)
        limit_threads(self.camera_settings.threads)
        self.tf = Transforms(self)
        self.health.values.update(ready=False, received=0, processed=0)
        self._counts: collections.Counter[str] = collections.Counter()
        self._continuity = Continuity(self.camera_settings.frozen_after_s)
        self._newest: collections.deque[Any] = collections.deque(maxlen=1)
        self._arrived = threading.Event()
        self._arrived_at = time.monotonic()
        self._busy_since: float | None = None
        self._pending: list[tuple[Input, collections.deque[Any], Add]] = []
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._images = self.listen_to_any(self._image_sources(), self._on_image, depth=2)
        self._info = self._follow(self._info_topic(), CameraInfo, FrameAssembler.add_camera_info, 1)
        self.every(0.2, self._watch)

    def load(self) -> None:
        """Open maps and models. While this raises, the node says why and tries again."""

    def process(self, frame: Frame, header: Header) -> None:
        """Run the stage and send its messages. What this raises is reported."""
        raise NotImplementedError

    def reset(self) -> None:
        """Forget the past: time has gone backwards, as when a bag loops."""

    def follow_fixes(self) -> None:
        self._follow("fix", NavSatFix, FrameAssembler.add_fix, 100)

    def follow_odometry(self) -> None:
        self._follow("odom", Odometry, FrameAssembler.add_odometry, 200)

    def follow_imu(self) -> None:
        self._follow("imu", Imu, FrameAssembler.add_imu, 200)

    def follow_depth(self) -> None:
        self._follow("depth", Image, FrameAssembler.add_depth, 2)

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
        image = self.resolve_topic_name("image").removesuffix("/compressed")
        return f"{image.rpartition('/')[0]}/camera_info"

    def _follow(self, topic: str, kind: Any, add: Add, kept: int) -> Input:
        queue: collections.deque[Any] = collections.deque(maxlen=kept)
        subscription = self.listen(topic, kind, queue.append, depth=min(kept, 20))
        self._pending.append((subscription, queue, add))
        return subscription

    def _on_image(self, message: Any) -> None:
        self._arrived_at = time.monotonic()
        if read_time(message.header.stamp) == 0:
            message.header.stamp = self.get_clock().now().to_msg()
            text = f"the images on {self._images.topic} have zero stamps: using the time of arrival"
            self.health.report("stamps", text, WARN, lasts_s=_RETRY_S)
        self._count("received")
        self._newest.append(message)
        self._arrived.set()

    def _count(self, name: str) -> None:
        self._counts[name] += 1
        self.health.values[name] = self._counts[name]

    def _watch(self) -> None:
        now, busy_since = time.monotonic(), self._busy_since
        if (silent_s := now - self._arrived_at) > self.camera_settings.camera_timeout_s:
            cause = "its publisher is silent" if self._images.published else "nobody publishes it"
            text = f"no image on {self._images.topic} for {silent_s:.0f} s: {cause}"
            self.health.report("camera", text)
        else:
            self.health.clear("camera")
        if busy_since is not None and now - busy_since > _STUCK_S:
            self.health.report("stuck", f"one frame has taken {now - busy_since:.0f} s so far")
        else:
            self.health.clear("stuck")

    def _work(self) -> None:
        while not (self._try_to_load() or self.closing.wait(_RETRY_S)):
            pass
        while not self.closing.is_set():
            self._arrived.wait()
            self._arrived.clear()
            if self._newest:
                self._busy_since = time.monotonic()
                with self.surviving(self._images.topic):
                    self._handle(self._newest.pop())
                    self.health.values["frame_ms"] = round(
                        1000 * (time.monotonic() - self._busy_since), 1
                    )
                self._busy_since = None

    def _try_to_load(self) -> bool:
        settings = self.camera_settings
        try:
            camera = read_camera(Path(settings.camera).expanduser()) if settings.camera else None
            self._assembler = FrameAssembler(camera, settings.mount)
            self.load()
        except Exception as error:
            self.health.report("load", self.explain(error))
            return False
        self.health.clear("load")
        self.health.values["ready"] = True
        self.get_logger().info("ready")
        return True

    def _handle(self, message: Any) -> None:
        header = self._header(message)
        stamp = header.stamp_ns / NANOSECONDS
        restarted = self._continuity.restarted(stamp)
        if restarted:
            self._start_again()
        self._feed_assembler(stamp + _PREVIOUS_LAP_S if restarted else None)
        if self.camera_settings.mount is None:
            self._assembler.mount = self._mount_from_tf(header)
        frame = self._assembler.frame(message, grey=self.grey)
        self._continuity.check_live(frame.image, stamp)
        if frame.camera is None:
            text = f"no calibration on {self._info.topic}: publish one, or set the parameter camera"
            self.health.report("calibration", text)
        else:
            self.health.clear("calibration")
        self.process(frame, header)
        self._count("processed")

    def _header(self, message: Any) -> Header:
        ground = self.get_fully_qualified_name().lstrip("/") + "_ground"
        camera = message.header.frame_id.lstrip("/") or "camera"
        return Header(read_time(message.header.stamp), camera, ground)

    def _start_again(self) -> None:
        self._count("restarts")
        self.health.report("time", "time went backwards: starting afresh", WARN, lasts_s=_RETRY_S)
        self._assembler.reset()
        self.tf.reset()
        self.reset()

    def _feed_assembler(self, not_after: float | None) -> None:
        """Hand over what came beside the images, but for leftovers from before a restart."""
        for subscription, queue, add in self._pending:
            while queue:
                message = queue.popleft()
                stamp = read_time(message.header.stamp) / NANOSECONDS
                if not_after is None or stamp <= not_after or subscription is self._info:
                    with self.surviving(subscription.topic, WARN):
                        add(self._assembler, message)

    def _mount_from_tf(self, header: Header) -> Mount | None:
        for base in ("base_footprint", self.camera_settings.base_frame):
            for stamp_ns in (header.stamp_ns, None):
                if base_from_camera := self.tf.lookup(base, header.camera_frame, stamp_ns):
                    height_m = float(base_from_camera.translation[2])
                    if height_m <= 0:
                        return None
                    mount = Mount.from_up(height_m, base_from_camera.rotation[2])
                    if mount.pitch_deg < _STRAIGHT_UP_DEG:
                        raise CbirNavError(
                            f"in TF, z of {header.camera_frame} points up: the images must be "
                            "in an optical frame, whose z points forward"
                        )
                    return mount
        return None
