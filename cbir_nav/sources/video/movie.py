"""A video file, through PyAV: what it says of itself, and its pictures at their own times."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import VideoReformatter

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.images import check_size, turned
from cbir_nav.sources.text.values import parse_time
from cbir_nav.sources.video.gopro import read_gpmf

# Not playlists, which would have FFmpeg open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegvideo,mpegts,h264,hevc,mjpeg,flv,asf"}
_SLOW_MOTION_HZ = 100
_YEAR_2000 = 946_684_800  # A camera whose clock was never set states an earlier start.


class Movie:
    """`quarters`, `mirrored` and `is_sphere` are known once the first picture has been read."""

    def __init__(self, path: Path, interval_s: float | None = None) -> None:
        """`interval_s` is the real time between the frames of a time-lapse."""
        self.path, self.quarters, self.mirrored, self.is_sphere = path, 0, False, False
        self.lost_packets = 0
        with self._open() as container:
            self._tags, stream = container.metadata, container.streams.video[0]
            check_size(stream.cctx.width, stream.cctx.height)
            is_bare = container.format.name in ("h264", "hevc")
            rate = float((None if is_bare else stream.average_rate) or stream.guessed_rate or 30)
            self._first_s = (
                None if stream.start_time is None else _seconds(stream.start_time, stream)
            )
            played_s = _played_s(container, rate)
        with suppress(KeyError, ValueError):  # Android's time-lapses and slow motion.
            taken = float(self._tags["com.android.capture.fps"])
            if not interval_s and (0 < taken < rate / 2 or taken > max(3 * rate, _SLOW_MOTION_HZ)):
                interval_s = 1 / taken
        self.is_even, self.period_s = bool(interval_s) or is_bare, interval_s or 1 / rate
        self.length_s = played_s * rate * self.period_s

    @cached_property
    def stated_start(self) -> float | None:
        """When the first frame was taken. It should be UTC, but many cameras write local time."""
        text = self._tags.get("com.apple.quicktime.creationdate") or self._tags.get("creation_time")
        first = (text or "").partition(";")[0]  # FFmpeg joins the values of a repeated tag.
        with suppress(ValueError):
            at_end = any(key.startswith("com.android.") for key in self._tags)
            start = parse_time(first) - at_end * self.length_s
            return start if start > _YEAR_2000 else None
        return None

    @cached_property
    def track(self) -> list[tuple[float, GpsFix]]:
        """A GoPro's own fixes, each after its time into the video."""
        with self._open() as container, suppress(av.FFmpegError):
            streams = container.streams
            own = [s for s in streams.data if "GoPro MET" in s.metadata.get("handler_name", "")]
            for stream in set(streams) - set(own):
                stream.discard = av.stream.Discard.all
            return [
                (float((packet.pts + share * (packet.duration or 0)) * packet.time_base), fix)
                for packet in (container.demux(tuple(own)) if own else ())
                if packet.pts is not None
                for share, fix in read_gpmf(bytes(packet))
            ]
        return []

    def pictures(self) -> Iterator[tuple[float, np.ndarray]]:
        """Each upright BGR picture, after its seconds into the video as that is played."""
        first_s, last_s, converter = self._first_s, -self.period_s, VideoReformatter()
        for index, frame in enumerate(self._frames()):
            if index == 0:
                self._note_the_view(frame)
                first_s = frame.time if first_s is None else first_s
            played_s = (frame.time or 0.0) - (first_s or 0.0)
            last_s = played_s if played_s > last_s else last_s + self.period_s
            image = np.ascontiguousarray(converter.reformat(frame, format="bgr24").to_ndarray())
            yield last_s, turned(cv2.flip(image, 1) if self.mirrored else image, self.quarters)

    def _note_the_view(self, frame: av.VideoFrame) -> None:
        sphere, display = (frame.side_data.get(k) for k in (Type.SPHERICAL, Type.DISPLAYMATRIX))
        self.is_sphere = sphere is not None and not any(bytes(sphere)[:4])
        if display is not None:
            matrix = np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2]
            self.mirrored = bool(np.linalg.det(matrix) < 0)
            cosine, sine = matrix[0] * (-1 if self.mirrored else 1)
            self.quarters = round(math.atan2(sine, cosine) / (math.pi / 2)) % 4

    def _frames(self) -> Iterator[av.VideoFrame]:
        """After damage there are none until the next keyframe, or it would be painted over."""
        with self._open() as container, suppress(av.FFmpegError):
            stream = container.streams.video[0]
            decoder = stream.cctx
            decoder.thread_type, decoder.thread_count = "AUTO", cv2.getNumThreads()
            decoder.options, is_waiting = {"err_detect": "explode"}, False
            for packet in container.demux(stream):
                frames = None
                if not packet.is_corrupt and (packet.is_keyframe or not is_waiting):
                    with suppress(av.FFmpegError):
                        frames = stream.decode(packet)
                if is_waiting := frames is None or any(frame.is_corrupt for frame in frames):
                    decoder.flush_buffers()
                    self.lost_packets += 1
                else:
                    yield from frames or ()

    def _open(self) -> av.container.InputContainer:
        if not self.path.is_file():
            raise CbirNavError(f"cannot read {self.path}: it is not a file")
        with suppress(av.FFmpegError):
            # An absolute path, so that FFmpeg cannot take the name for a URL.
            name = str(self.path.resolve())
            container = av.open(name, container_options=_OPTIONS)
            if container.streams.video and container.streams.video[0].cctx:
                return container
            container.close()
        raise CbirNavError(
            f"cannot read the video {self.path}: it is cut off, or of an unknown format"
        )


def _seconds(ticks: int, stream: av.VideoStream) -> float:
    return float(ticks * (stream.time_base or 0))


def _played_s(container: av.container.InputContainer, rate: float) -> float:
    """As its header has it, which a file that was cut off does not live up to."""
    stream, name = container.streams.video[0], container.format.name
    if "mov" in name and stream.duration:  # An edit may hide some of the frames.
        return _seconds(stream.duration, stream)
    start = (container.start_time or 0) if "matroska" in name else 0
    return stream.frames / rate or max((container.duration or 0) - start, 0) / av.time_base
