"""A video as frames, placed by its own GPS track, or by a log and the time at which it began."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.sources.calibration import fit_camera, read_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.sources.pictures.spheres import has_sphere_shape, looks_like_sphere
from cbir_nav.sources.positions.gps import GpsLog, read_gps
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.text.values import format_time, parse_time
from cbir_nav.sources.video.movie import Movie
from cbir_nav.sources.video.own_track import own_track, satellite_clock

_SAME_LENGTH_S = 1.0


def video_frames(
    movie: Movie,
    label: str,
    settings: InputSettings,
    mount: Mount | None,
    grey: bool,
    lead_s: float,
) -> Iterator[Frame | Skipped]:
    """Every frame, upright. Stamps count from zero if nothing says when the video began.

    `lead_s` is the length of the chapters before it, if it states their whole recording's start.
    """
    log = read_gps(Path(settings.gps_log)) if settings.gps_log else None
    track, duration_s = None if log else own_track(movie, settings), movie.length_s - movie.period_s
    if movie.track and not settings.video_start:
        start, pace = satellite_clock(movie)
        start += settings.clock_offset_s or 0.0
    else:
        start, pace = _start(movie, settings, log, lead_s, duration_s), 1.0
    camera, shape, elapsed_s = None, None, None
    for index, (played_s, image) in enumerate(movie.pictures()):
        if image.shape != shape:
            camera, shape = _camera(image, movie, settings), image.shape
        elapsed_s = index * movie.period_s if movie.is_even else pace * played_s
        stamp = start + elapsed_s
        fix = log.at(stamp) if log else track.at(played_s) if track else None
        pixels = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image
        fix = fix and (fix if log else replace(fix, stamp=stamp))
        yield Frame(pixels, camera, stamp, f"{label}-{index:06d}", fix, mount)
    if elapsed_s is None:
        raise CbirNavError(f"no frame of the video {movie.path} can be decoded")
    if elapsed_s < 0.95 * duration_s - 2 * movie.period_s:
        reason = f"it can be decoded for only {elapsed_s:.1f} s of {duration_s:.1f} s"
        yield Skipped(f"part of {movie.path.name}", reason)
    elif movie.lost_packets:
        yield Skipped(f"part of {movie.path.name}", f"{movie.lost_packets} frames are damaged")


def _start(
    movie: Movie, settings: InputSettings, log: GpsLog | None, lead_s: float, duration_s: float
) -> float:
    """The first frame's time on the GPS log's clock."""
    try:
        start = parse_time(settings.video_start) if settings.video_start else movie.stated_start
    except ValueError as error:
        raise CbirNavError(f"--video-start {settings.video_start!r} {error}") from error
    if log and not log.stamps:
        raise CbirNavError(f"{settings.gps} has no times to match the video's frames by")
    if log and start is None:
        # A log that is just as long as the video was cut to it, or recorded with it.
        if abs(log.stamps[-1] - log.stamps[0] - lead_s - duration_s) > _SAME_LENGTH_S:
            raise CbirNavError(
                f"{movie.path} does not say when it began: give --video-start "
                f"(the GPS log begins at {format_time(log.stamps[0])})"
            )
        start = log.stamps[0]
    start = (start or 0.0) + (settings.clock_offset_s or 0.0) + lead_s
    if log:
        is_stated = bool(settings.video_start) or settings.clock_offset_s is not None
        log.check_clock((start + np.linspace(0, duration_s, 1000)).tolist(), zone_known=is_stated)
    return start


def _camera(image: np.ndarray, movie: Movie, settings: InputSettings) -> Camera | None:
    size = image.shape[1], image.shape[0]
    if settings.projection == "equirectangular":
        return Camera.panorama(*size)
    if settings.fov_deg:
        return Camera.from_fov(*size, settings.fov_deg)
    if settings.camera:
        return fit_camera(
            read_camera(Path(settings.camera), size=size), size, movie.quarters, movie.mirrored
        )
    may_be_sphere = settings.projection == "auto" and has_sphere_shape(size)
    if may_be_sphere and (
        movie.is_sphere or looks_like_sphere(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
    ):
        return Camera.panorama(*size)
    return None
