"""The GPS that a camera recorded with its video: inside a GoPro's file, or beside a drone's."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.names import is_video_file
from cbir_nav.sources.positions.gps import GpsLog
from cbir_nav.sources.positions.subtitles import read_subtitles
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.video.movie import Movie

_SLOWEST_LAPSE = 1.7  # Cameras offer 2 and more.


def own_track(movie: Movie, settings: InputSettings) -> GpsLog | None:
    """Fixes whose stamps are seconds into the video. Raises if `--gps` names what has none."""
    named = Path(settings.gps) if settings.gps else None
    if named and not is_video_file(named):
        return GpsLog(read_subtitles(named))
    if movie.track:
        return GpsLog(replace(fix, stamp=played_s) for played_s, fix in movie.track)
    for suffix in ".SRT", ".srt":
        with suppress(CbirNavError):  # It is not there, or holds ordinary subtitles.
            return GpsLog(read_subtitles(movie.path.with_suffix(suffix)))
    if named:
        raise CbirNavError(
            f"{movie.path} is a video with no GoPro GPS track, or none with a lock: give a log as "
            "--gps (`exiftool -ee -p gpx.fmt` extracts other cameras' tracks)"
        )
    return None


def satellite_clock(movie: Movie) -> tuple[float, float]:
    """By a GoPro's fixes: when the video began, and the real seconds to each that it plays.

    Their times hold through chapters and time-lapses, but single ones are a second or two off.
    """
    played_s, stamps = np.array([(played_s, fix.stamp) for played_s, fix in movie.track]).T
    lag = max(len(stamps) // 2, 1)
    paces = (stamps[lag:] - stamps[:-lag]) / np.maximum(played_s[lag:] - played_s[:-lag], 1e-3)
    pace = float(np.median(paces)) if len(paces) else 1.0
    pace = pace if pace > _SLOWEST_LAPSE else 1.0
    return float(np.median(stamps - pace * played_s)), pace
