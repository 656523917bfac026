"""Pictures as they are taken, from a webcam or a stream; or from a video, at its own pace."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.pipeline.pace import Pace
from cbir_nav.sources.images import check_size
from cbir_nav.sources.video.movie import Movie

WEBCAM_SIZE = 640, 480

_SCHEMES = "rtsp", "rtsps", "http", "https"
_OPENING_S, _SILENT_S = 10.0, 3.0
_STREAM_OPTIONS = {
    # Not playlists, which are seconds behind, and would have FFmpeg open other addresses.
    "format_whitelist": "rtsp,mpjpeg,mjpeg,jpeg_pipe,h264,hevc,mpegts,matroska,flv",
    "rtsp_transport": "tcp",  # With UDP it would listen on the network.
    "fflags": "nobuffer",
    "analyzeduration": "200000",
}


class Video:
    """`name` is the source without any password. A webcam is asked for `size`."""

    def __init__(self, source: str, rate_hz: float, size: tuple[int, int] = WEBCAM_SIZE) -> None:
        self._source, self._pace, self._movie = source, Pace(rate_hz), None
        scheme, is_stream, rest = source.partition("://")
        self.name = (
            f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}" if is_stream else source
        )
        self._how: dict[str, Any] = {"options": _STREAM_OPTIONS, "timeout": (_OPENING_S, _SILENT_S)}
        if is_stream:
            if scheme not in _SCHEMES:
                raise CbirNavError(f"a stream's address begins with {', '.join(_SCHEMES)}")
        elif Path(source).is_char_device():
            self._how = {"format": "v4l2", "options": {"video_size": "{}x{}".format(*size)}}
        elif Path(source).exists():
            self._movie = Movie(Path(source))
        else:
            raise CbirNavError(f"there is no camera at {source}: name one with --video")

    def pictures(self) -> Iterator[np.ndarray]:
        """BGR, at most `rate_hz` a second, until the source ends."""
        return self._played(self._movie) if self._movie else self._live()

    def _live(self) -> Iterator[np.ndarray]:
        try:
            with av.open(self._source, **self._how) as container:
                if not container.streams.video:
                    raise CbirNavError("it has no pictures")
                for frame in container.decode(video=0):
                    check_size(frame.width, frame.height)
                    if not frame.is_corrupt and self._pace.admits(time.monotonic()):
                        yield np.ascontiguousarray(frame.to_ndarray(format="bgr24"))
        except av.FFmpegError as error:  # Its own text would hold the password.
            raise CbirNavError(f"cannot read pictures: {error.strerror}") from None

    def _played(self, movie: Movie) -> Iterator[np.ndarray]:
        began = time.monotonic()
        for played_s, image in movie.pictures():
            time.sleep(max(began + played_s - time.monotonic(), 0))
            if self._pace.admits(time.monotonic()):
                yield image
