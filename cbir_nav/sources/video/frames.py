"""A video as frames, placed by a GPS log and the time at which it began."""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.sources.calibration import fit_camera, read_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import check_size
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.sources.pictures.spheres import has_sphere_shape, looks_like_sphere
from cbir_nav.sources.positions.gps import GpsLog, read_gps
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.text.values import format_time, parse_time
from cbir_nav.sources.video.mp4 import MovieTags, read_movie_tags

_SAME_LENGTH_S = 1.0


def video_frames(
    path: Path,
    label: str,
    settings: InputSettings,
    mount: Mount | None,
    *,
    grey: bool,
    earlier: Sequence[Path] = (),
) -> Iterator[Frame | Skipped]:
    """Every frame, upright. Stamps count from zero if nothing says when the video began.

    `earlier` are the chapters before it, if it states the start of their whole recording.
    """
    lead_s = sum(_length_s(chapter, settings) for chapter in earlier)
    capture = _open(path)
    try:
        tags = read_movie_tags(path)
        period_s = _period_s(capture, settings)
        duration_s = max(capture.get(cv2.CAP_PROP_FRAME_COUNT) - 1, 0) * period_s
        log = read_gps(Path(settings.gps)) if settings.gps else None
        start = _start(path, settings, tags, log, lead_s + np.array([0, duration_s]))
        camera, elapsed_s = None, None
        frames = _decoded(capture, period_s, evenly=bool(settings.frame_interval_s))
        for index, (elapsed_s, image) in enumerate(frames):
            if index == 0:
                quarters = round(capture.get(cv2.CAP_PROP_ORIENTATION_META) / 90)
                camera = _camera(image, quarters, settings, tags)
            pixels = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image
            stamp = start + elapsed_s
            fix = log.at(stamp) if log else None
            yield Frame(pixels, camera, stamp, f"{label}-{index:06d}", fix, mount)
        if elapsed_s is None:
            raise CbirNavError(f"no frame of the video {path} can be decoded")
        if elapsed_s < 0.95 * duration_s - 2 * period_s:
            reason = f"it can be decoded for only {elapsed_s:.1f} s of {duration_s:.1f} s"
            yield Skipped(f"part of {path.name}", reason)
    finally:
        capture.release()


def _open(path: Path) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Quiet: the error below is the one line.
    # Or else the frame that a cut goes through is filled up with the one before it.
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "fflags;+discardcorrupt")
    if not path.is_file():
        raise CbirNavError(f"cannot read {path}: it is not a file")
    # An absolute path, so that FFmpeg cannot take the name for a URL.
    options = [cv2.CAP_PROP_N_THREADS, cv2.getNumThreads()]
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, options)
    if not capture.isOpened():
        raise CbirNavError(f"cannot read the video {path}: it is cut off, or of an unknown format")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    check_size(
        *(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    )
    return capture


def _period_s(capture: cv2.VideoCapture, settings: InputSettings) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return settings.frame_interval_s or (1 / rate if 0 < rate < math.inf else 1 / 30)


def _length_s(path: Path, settings: InputSettings) -> float:
    capture = _open(path)
    length_s = capture.get(cv2.CAP_PROP_FRAME_COUNT) * _period_s(capture, settings)
    capture.release()
    return length_s


def _decoded(
    capture: cv2.VideoCapture, period_s: float, *, evenly: bool
) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame at its own time, for a phone's frame rate changes with the light."""
    last_s = -period_s
    for index in itertools.count():
        is_read, image = capture.read()
        if not is_read:
            return
        elapsed_s = 0 if evenly else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        last_s = elapsed_s if index and elapsed_s > last_s else last_s + period_s
        yield last_s, image


def _start(
    path: Path, settings: InputSettings, tags: MovieTags, log: GpsLog | None, span_s: np.ndarray
) -> float:
    """The first frame's time on the GPS log's clock. `span_s` is the video within its recording."""
    start = tags.start
    if settings.video_start:
        try:
            start = parse_time(settings.video_start)
        except ValueError as error:
            raise CbirNavError(f"--video-start {settings.video_start!r} {error}") from error
    if log and not log.stamps:
        raise CbirNavError(f"{settings.gps} has no times to match the video's frames by")
    if log and start is None:
        # A log that is just as long as the video was cut to it, or recorded with it.
        if abs(log.stamps[-1] - log.stamps[0] - span_s[1]) > _SAME_LENGTH_S:
            raise CbirNavError(
                f"{path} does not say when it began: give --video-start "
                f"(the GPS log begins at {format_time(log.stamps[0])})"
            )
        start = log.stamps[0]
    start = (start or 0.0) + (settings.clock_offset_s or 0.0)
    if log:
        is_stated = bool(settings.video_start) or settings.clock_offset_s is not None
        log.check_clock(
            (start + np.linspace(span_s[0], span_s[1], 1000)).tolist(), zone_known=is_stated
        )
    return start + float(span_s[0])


def _camera(
    image: np.ndarray, quarters: int, settings: InputSettings, tags: MovieTags
) -> Camera | None:
    size = image.shape[1], image.shape[0]
    if settings.projection == "equirectangular":
        return Camera.panorama(*size)
    if settings.fov_deg:
        return Camera.from_fov(*size, settings.fov_deg)
    if settings.camera:
        return fit_camera(read_camera(Path(settings.camera)), size, quarters)
    may_be_sphere = settings.projection == "auto" and has_sphere_shape(size)
    if may_be_sphere and (
        tags.is_sphere or looks_like_sphere(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
    ):
        return Camera.panorama(*size)
    return None
