"""H.264, H.265 and the like in messages: CompressedImage, FFMPEGPacket and CompressedVideo."""

from __future__ import annotations

import itertools
import re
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
        self._counter = FrameCounter()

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
            self._codec, self._context = codec, av.CodecContext.create(codec, "r")
            self._context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
            self._context.thread_count = 1
        data, number = bytes(memoryview(message.data)), next(self._numbers)
        self._headers[number] = getattr(message, "header", None) or SimpleNamespace(
            stamp=message.timestamp, frame_id=message.frame_id
        )
        self._headers.pop(number - _MOST_REORDERED, None)
        if data and (codec != "h264" or self._counter.follows(data)):
            packet = av.Packet(data)
            packet.pts = number
            with suppress(av.FFmpegError):
                return self._headed(self._context.decode(packet))
        raise CbirNavError(
            f"waiting for a keyframe of the {codec} video: it began late, or lost data"
        )

    def _headed(self, frames: list[av.VideoFrame]) -> list[VideoPicture]:
        whole = (frame for frame in frames if not frame.is_corrupt and frame.pts in self._headers)
        return [VideoPicture(self._headers[frame.pts or 0], frame) for frame in whole]
