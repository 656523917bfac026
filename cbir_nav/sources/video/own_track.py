"""The GPS that a camera recorded with its video: inside a GoPro's file, or beside a drone's."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.names import is_video_file
from cbir_nav.sources.positions.gps import GpsLog
from cbir_nav.sources.positions.subtitles import read_subtitles
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.video.movie import Movie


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
