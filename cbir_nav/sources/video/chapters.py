"""Videos that are chapters of one recording, and all state the time at which that began."""

from collections.abc import Mapping
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.names import chapter_of
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.video.movie import Movie


def leads_s(movies: Mapping[Path, Movie], settings: InputSettings) -> dict[Path, float]:
    """For each video, the length of those that run between the start that it states and its own.

    Raises where a GPS log would otherwise be matched to the wrong moments.
    """
    starts = {video: movie.stated_start for video, movie in movies.items()}
    timed = {video for video, movie in movies.items() if movie.track and not settings.video_start}
    earlier = {v: [] if v in timed else _before(v, starts, settings) for v in movies}
    return {video: sum(movies[other].length_s for other in earlier[video]) for video in movies}


def _before(video: Path, starts: dict[Path, float | None], settings: InputSettings) -> list[Path]:
    start = starts[video]
    alike = [other for other in starts if settings.video_start or starts[other] == start]
    recording, number = chapter_of(video)
    chapters = {chapter_of(other)[1]: other for other in alike if chapter_of(other)[0] == recording}
    # A start that the user states is that of the first chapter given.
    wanted = range(min(chapters) if settings.video_start else 0, number)
    missing = [earlier for earlier in wanted if earlier not in chapters]
    strangers = [other for other in alike if chapter_of(other)[0] != recording]
    has_own_start = any(chapter_of(v)[0] == recording and v not in alike for v in starts)
    if settings.gps_log and strangers and (start or settings.video_start):
        raise CbirNavError(
            f"{video.name} and {strangers[0].name} start at the same time: if they are parts of "
            "one recording, join them into one video; else give them one at a time, each with "
            "its --video-start"
        )
    if settings.gps_log and missing and not has_own_start:
        raise CbirNavError(
            f"{video.name} is a later chapter, and states the start of its whole recording: "
            "give the chapters before it too, or --video-start"
        )
    return [chapters[earlier] for earlier in wanted if earlier in chapters]
