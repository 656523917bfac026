"""H.264, H.265 and the like in messages: CompressedImage, FFMPEGPacket and CompressedVideo."""

from __future__ import annotations

import itertools
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.images import MAX_PIXELS
from cbir_nav.sources.sensors.h264 import FrameCounter

if TYPE_CHECKING:
    import av

# A message names its codec, or the encoder that made it: libx264, h264_nvenc, hevc;nv12;bgr8.
_CODECS = {"h264": r"[hx]\.?264|\bavc", "hevc": r"[hx]\.?265|hevc", "vp9": "vp9", "av1": "av1"}
_MOST_REORDERED = 32
# H.265's decoder finds every loss. H.264's frame numbers wrap round, and VP9 has none.
_GAP_STEPS = {"h264": 5.5, "vp9": 1.7, "av1": 1.7}


@dataclass(frozen=True)
class VideoPicture:
    """A decoded picture, with the header of the message that carried it."""

    header: Any
    frame: av.VideoFrame

    def bgr(self) -> np.ndarray:
        return np.ascontiguousarray(self.frame.to_ndarray(format="bgr24"))


class VideoDecoder:
    """Give it every message of a topic in order, since a packet builds on those before it."""

    def __init__(self) -> None:
        self._context: Any = None
        self._codec, self._numbers = "", itertools.count()
        self._headers: dict[int, Any] = {}
        self._counter, self._is_waiting = FrameCounter(), False
        self._stamps: deque[float] = deque(maxlen=_MOST_REORDERED)

    def pictures(self, message: Any) -> list[Any]:
        """The `VideoPicture`s that a packet completes; or the message itself, if it is a picture.

        Raises for each packet from the start, or from a loss, up to the next keyframe.
        """
        is_packet = hasattr(message, "pts") or hasattr(message, "timestamp")
        named = getattr(message, "format", None) or getattr(message, "encoding", "")
        codec = next((c for c, names in _CODECS.items() if re.search(names, named.lower())), "")
        if is_packet and not codec:
            raise CbirNavError(f"the video's codec {named[:40]!r} is not H.264, H.265, VP9 or AV1")
        return self._decode(message, codec) if codec else [message]

    def flush(self) -> list[VideoPicture]:
        """At the end of the stream: the pictures that were held back to be put in order."""
        with suppress(ValueError, OSError):  # FFmpeg's errors are among these.
            return self._headed(self._context.decode(None)) if self._context else []
        return []

    def _decode(self, message: Any, codec: str) -> list[VideoPicture]:
        import av  # Only now: it takes a while to load.

        if codec != self._codec:
            self._codec = codec
            self._context = av.CodecContext.create(codec.replace("av1", "libdav1d"), "r")
            self._context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
            self._context.thread_count = 1
        data, number = bytes(memoryview(message.data)), next(self._numbers)
        header = self._headers[number] = getattr(message, "header", None) or SimpleNamespace(
            stamp=message.timestamp, frame_id=message.frame_id
        )
        self._headers.pop(number - _MOST_REORDERED, None)
        is_gap = self._is_gap(header.stamp.sec + header.stamp.nanosec * 1e-9)
        if (codec == "h264" and not self._counter.follows(data)) or is_gap:
            self._context.flush_buffers()  # It then gives nothing until it has a whole picture.
            self._is_waiting = True
        packet = av.Packet(data or b"\0")
        packet.pts = number
        with suppress(av.FFmpegError):
            pictures = self._headed(self._context.decode(packet))
            self._is_waiting &= not pictures
            if not self._is_waiting:
                return pictures
        raise CbirNavError(
            f"waiting for a keyframe of the {codec} video: it began late, or lost data"
        )

    def _is_gap(self, stamp: float) -> bool:
        """Whether the stamps leap by more than the codec itself would notice."""
        stamps, is_gap = self._stamps, False
        if stamps and stamp < min(stamps):
            stamps.clear()
        if len(stamps) > 2:
            step_s = float(np.median(np.diff(sorted(stamps))))
            is_gap = stamp - max(stamps) > _GAP_STEPS.get(self._codec, np.inf) * step_s > 0
        stamps.append(stamp)
        return is_gap

    def _headed(self, frames: list[av.VideoFrame]) -> list[VideoPicture]:
        whole = (frame for frame in frames if not frame.is_corrupt and frame.pts in self._headers)
        return [VideoPicture(self._headers[frame.pts or 0], frame) for frame in whole]
