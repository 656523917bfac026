"""A bag as the frames that a node would have assembled from it."""

import itertools
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import Mount
from cbir_nav.sources.bags.bag import Bag, Message
from cbir_nav.sources.bags.topics import choose_topics
from cbir_nav.sources.calibration import SizeMismatchError, read_camera
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.sources.positions.gps import GpsLog, read_gps
from cbir_nav.sources.sensors.assembler import FrameAssembler
from cbir_nav.sources.sensors.rig import Rig
from cbir_nav.sources.sensors.sensor_messages import fix_of, stamp_of
from cbir_nav.sources.sensors.topic_names import camera_info_topic, is_rectified
from cbir_nav.sources.sensors.video_messages import VideoDecoder
from cbir_nav.sources.settings import InputSettings

# A picture waits this long for what was published with it, but recorded just after it.
_WAIT_S, _MAX_WAITING = 0.025, 3

_log = logging.getLogger("cbir_nav")


def bag_frames(
    paths: Sequence[Path],
    label: str,
    settings: InputSettings,
    mount: Mount | None,
    *,
    grey: bool,
    hindsight: bool,
) -> Iterator[Frame | Skipped]:
    """Each picture of the bag's camera, and last a `Skipped` for each file that is damaged."""
    with Bag(paths) as bag:
        yield from _Player(bag, settings, mount, grey, hindsight).frames(label)
        for line in bag.damage:
            yield Skipped(f"part of {paths[0].name}", line)


class _Player:
    def __init__(
        self, bag: Bag, settings: InputSettings, mount: Mount | None, grey: bool, hindsight: bool
    ) -> None:
        self._bag, self._settings, self._grey = bag, settings, grey
        self._topics = choose_topics(bag, settings)
        topic, camera = self._topics.image, None
        if settings.camera:
            camera = read_camera(Path(settings.camera), rectified=is_rectified(topic), topic=topic)
        rig = Rig(mount, settings.base_frame or "base_link")
        self._assembler = FrameAssembler(
            rig, camera, rectified=is_rectified(topic), fov_deg=settings.fov_deg
        )
        self._gps = read_gps(Path(settings.gps)) if settings.gps else None
        self._track = GpsLog(self._all_fixes()) if hindsight else None
        self._video = VideoDecoder()
        self._warned: set[str] = set()
        self._any_frame = False

    def frames(self, label: str) -> Iterator[Frame | Skipped]:
        """Hand the other messages to the assembler, and have it make a frame of each picture."""
        self._read_latched()
        names = (f"{label}-{index:06d}" for index in itertools.count())
        waiting: deque[Message] = deque()
        for message in self._bag.messages(set(astuple(self._topics)) - {""}):
            while waiting and (
                message.received > waiting[0].received + _WAIT_S or len(waiting) > _MAX_WAITING
            ):
                yield from self._frames_of(waiting.popleft(), names)
            if message.topic == self._topics.image:
                waiting.append(message)
            else:
                self._add(message)
        for message in waiting:
            yield from self._frames_of(message, names)
        yield from (self._frame(last, None, next(names)) for last in self._video.flush())

    def _read_latched(self) -> None:
        """What holds from the start, though the recorder may have come to it late."""
        for message in itertools.islice(self._bag.messages({self._topics.tf_static} - {""}), 100):
            self._add(message)
        for message in itertools.islice(self._bag.messages({self._topics.camera_info} - {""}), 1):
            self._add(message)
        if not (self._topics.camera_info or self._settings.camera or self._settings.fov_deg):
            topic = camera_info_topic(self._topics.image)
            self._warn("camera_info", f"no CameraInfo on {topic}; give --info-topic or --camera")

    def _all_fixes(self) -> Iterator[GpsFix]:
        for message in self._bag.messages({self._topics.fix} - {""}):
            with suppress(CbirNavError):
                fix = message.decode()
                yield fix_of(fix, stamp_of(fix) or message.received)

    def _add(self, recorded: Message) -> None:
        topics, assembler = self._topics, self._assembler
        try:
            message = recorded.decode()
        except CbirNavError as error:
            self._warn(recorded.topic, str(error))
            return
        if recorded.topic == topics.camera_info:
            assembler.add_camera_info(message)
        elif recorded.topic == topics.fix:
            assembler.add_fix(message, recorded.received)
        elif recorded.topic == topics.odom:
            assembler.add_odometry(message, recorded.received)
        elif recorded.topic == topics.imu:
            assembler.add_imu(message, recorded.received)
        elif recorded.topic == topics.depth:
            assembler.add_depth(message, recorded.received)
        else:
            static = recorded.topic == topics.tf_static
            assembler.add_transforms(message, recorded.received, static=static)
        self._warn_of_problems()

    def _frames_of(self, recorded: Message, names: Iterator[str]) -> list[Frame | Skipped]:
        try:
            pictures = self._video.pictures(recorded.decode())
        except CbirNavError as error:
            return [Skipped(next(names), str(error))]
        return [self._frame(picture, recorded.received, next(names)) for picture in pictures]

    def _frame(self, picture: Any, received: float | None, name: str) -> Frame | Skipped:
        try:
            frame = self._assembler.frame(picture, grey=self._grey, received=received)
        except CbirNavError as error:
            if (
                isinstance(error, SizeMismatchError)
                and self._settings.camera
                and not self._any_frame
            ):
                raise CbirNavError(f"{self._settings.camera}: {error}") from error
            return Skipped(name, str(error))
        self._warn_of_problems()
        frame = replace(frame, name=name, gps=self._fix_for(frame, name))
        self._any_frame = True
        return frame

    def _fix_for(self, frame: Frame, name: str) -> GpsFix | None:
        if self._gps is None or frame.stamp is None:
            return (self._track and self._track.at(frame.stamp)) or frame.gps
        stamp = frame.stamp + (self._settings.clock_offset_s or 0.0)
        fix = self._gps.fix_for(name, stamp)
        if not (fix or self._any_frame):
            span = stamp + np.linspace(0, self._bag.duration_s + 1, 1000)
            self._gps.check_clock(span.tolist(), zone_known=True)
        return fix and replace(fix, stamp=frame.stamp)

    def _warn_of_problems(self) -> None:
        for kind, problem in self._assembler.problems.items():
            self._warn(kind, problem)

    def _warn(self, kind: str, problem: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            _log.warning("%s: %s", self._bag.path, problem)
