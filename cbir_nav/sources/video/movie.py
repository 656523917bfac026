"""A video file, through PyAV: what it says of itself, and its pictures at their own times."""

from __future__ import annotations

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

# Not playlists, which would have FFmpeg open other files and addresses. A frame that a cut goes
# through is dropped, or it would be filled up with the one before it.
_OPTIONS = {
    "format_whitelist": "mov,avi,matroska,mpeg,mpegvideo,mpegts,h264,hevc,flv,asf",
    "fflags": "+discardcorrupt",
}
_YEAR_2000 = 946_684_800  # A camera whose clock was never set states an earlier start.


class Movie:
    """`quarters` and `is_sphere` are known once the first picture has been read."""

    def __init__(self, path: Path, interval_s: float | None = None) -> None:
        """`interval_s` is the real time between the frames of a time-lapse."""
        self.path, self.quarters, self.is_sphere = path, 0, False
        with self._open() as container:
            self._tags, stream = container.metadata, container.streams.video[0]
            check_size(stream.width, stream.height)
            rate = float(stream.average_rate or stream.guessed_rate or 30)
            played_s = stream.frames / rate or (container.duration or 0) / av.time_base
        with suppress(KeyError, ValueError):  # Android's time-lapses and slow motion.
            taken = float(self._tags["com.android.capture.fps"])
            if not interval_s and taken > 0 and not 0.5 < taken / rate < 2:
                interval_s = 1 / taken
        self.is_lapse, self.period_s = bool(interval_s), interval_s or 1 / rate
        self.length_s = played_s * rate * self.period_s

    @cached_property
    def stated_start(self) -> float | None:
        """When the first frame was taken. It should be UTC, but many cameras write local time."""
        text = self._tags.get("com.apple.quicktime.creationdate") or self._tags.get("creation_time")
        with suppress(ValueError):
            at_end = any(key.startswith("com.android.") for key in self._tags)
            start = parse_time(text or "") - at_end * self.length_s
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
                for packet in (container.demux(own) if own else ())
                if packet.pts is not None
                for share, fix in read_gpmf(bytes(packet))
            ]
        return []

    def pictures(self) -> Iterator[tuple[float, np.ndarray]]:
        """Each upright BGR picture, after the seconds since the first as the video is played."""
        first_s, last_s, converter = None, -1.0, VideoReformatter()
        for frame in self._frames():
            if first_s is None:
                self.quarters = round(-frame.rotation / 90) % 4
                first_s, sphere = frame.time or 0.0, frame.side_data.get(Type.SPHERICAL)
                self.is_sphere = sphere is not None and not any(bytes(sphere)[:4])
            played_s = (frame.time or 0.0) - first_s
            last_s = played_s if played_s > last_s else last_s + self.period_s
            image = converter.reformat(frame, format="bgr24").to_ndarray()
            yield last_s, turned(np.ascontiguousarray(image), self.quarters)

    def _frames(self) -> Iterator[av.VideoFrame]:
        with self._open() as container, suppress(av.FFmpegError):
            stream = container.streams.video[0]
            stream.thread_type, stream.thread_count = "AUTO", cv2.getNumThreads()
            for packet in container.demux(stream):
                with suppress(av.FFmpegError):
                    yield from (frame for frame in stream.decode(packet) if not frame.is_corrupt)

    def _open(self) -> av.container.InputContainer:
        if not self.path.is_file():
            raise CbirNavError(f"cannot read {self.path}: it is not a file")
        with suppress(av.FFmpegError):
            # An absolute path, so that FFmpeg cannot take the name for a URL.
            name = str(self.path.resolve())
            container = av.open(name, container_options=_OPTIONS, metadata_errors="replace")
            if container.streams.video and container.streams.video[0].codec_context:
                return container
            container.close()
        raise CbirNavError(
            f"cannot read the video {self.path}: it is cut off, or of an unknown format"
        )
