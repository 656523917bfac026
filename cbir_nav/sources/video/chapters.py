"""Videos that are chapters of one recording, and all state the time at which that began."""

import re
from collections.abc import Sequence
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.video.mp4 import read_movie_tags

# GX010042 is chapter 1 of recording 42. Older GoPros write GOPR0042, and then GP010042.
_GOPRO = re.compile(r"G(?:OPR|([PHXS])(\d\d))(\d{4})", re.IGNORECASE)


def earlier_chapters(videos: Sequence[Path], settings: InputSettings) -> dict[Path, list[Path]]:
    """For each video, the others that run between the start that it states and its own.

    Raises where a GPS log would otherwise be matched to the wrong moments.
    """
    starts = {video: read_movie_tags(video).start for video in videos}
    return {video: _before(video, starts, settings) for video in videos}


def _before(video: Path, starts: dict[Path, float | None], settings: InputSettings) -> list[Path]:
    start = starts[video]
    alike = [other for other in starts if settings.video_start or starts[other] == start]
    recording, number = _chapter(video)
    chapters = {_chapter(other)[1]: other for other in alike if _chapter(other)[0] == recording}
    # A start that the user states is that of the first chapter given.
    wanted = range(min(chapters) if settings.video_start else 0, number)
    missing = [earlier for earlier in wanted if earlier not in chapters]
    strangers = [other for other in alike if _chapter(other)[0] != recording]
    has_own_start = any(_chapter(v)[0] == recording and v not in alike for v in starts)
    if settings.gps and strangers and (start or settings.video_start):
        raise CbirNavError(
            f"{video.name} and {strangers[0].name} start at the same time: if they are parts of "
            "one recording, join them into one video; else give them one at a time, each with "
            "its --video-start"
        )
    if settings.gps and missing and not has_own_start:
        raise CbirNavError(
            f"{video.name} is a later chapter, and states the start of its whole recording: "
            "give the chapters before it too, or --video-start"
        )
    return [chapters[earlier] for earlier in wanted if earlier in chapters]


def _chapter(video: Path) -> tuple[Path, int]:
    """What tells its recording from others, and its place in that, from 0."""
    if not (name := _GOPRO.fullmatch(video.stem)):
        return video, 0
    letter, number, recording = name.groups()
    return video.with_name(recording), int(number) - (letter.upper() != "P") if letter else 0
