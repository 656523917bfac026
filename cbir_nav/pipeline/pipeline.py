"""Every part in one process: what `replay` runs, and what a program without ROS calls."""

from __future__ import annotations

import collections
import time
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from cbir_nav.messages.fields import Header, to_nanoseconds
from cbir_nav.pipeline.ground import RecognitionPart, SegmentationPart
from cbir_nav.pipeline.guidance import GuidancePart
from cbir_nav.pipeline.intake import Intake
from cbir_nav.pipeline.localization import LocalizationPart
from cbir_nav.pipeline.moment import GUIDANCE, Moment
from cbir_nav.pipeline.pace import Pace
from cbir_nav.pipeline.part import Part, ms_since
from cbir_nav.pipeline.settings import PipelineSettings
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.pictures.finding import Skipped

if TYPE_CHECKING:
    from cbir_nav.guidance.guide import Guide
    from cbir_nav.localization.localizer import Localizer
    from cbir_nav.recognition.result import Detection
    from cbir_nav.recognition.schedule import Search
    from cbir_nav.recognition.stage import Recognizer
    from cbir_nav.segmentation.stage import SceneSegmenter

T = TypeVar("T")
Stream = Generator[Moment | Skipped, None, None]

_DEFAULTS = PipelineSettings()
_FRAMES_AHEAD = 2
_POSES_AHEAD = 14
"""A lost frame costs ten that are tracked, and the later stages must not run dry meanwhile."""
_SEARCHES_AT_ONCE, _FRAMES_FOR_SEARCHES = 2, 6
"""A search costs several frames, so it starts early, and takes a second core when that idles."""


class Pipeline:
    """The stages, wired as the nodes wire them, for one camera. Any stage may be left out.

    Give it frames one at a time with `step`, or a recording with `run`. Each comes back as a
    `Moment`, with the stages' results and their health. As a context manager it closes the stages.
    """

    def __init__(
        self,
        localizer: Localizer | None = None,
        segmenter: SceneSegmenter | None = None,
        recognizer: Recognizer | None = None,
        guide: Guide | None = None,
        settings: PipelineSettings = _DEFAULTS,
    ) -> None:
        self.localizer, self.segmenter, self.recognizer = localizer, segmenter, recognizer
        self.guide = guide
        localization = LocalizationPart(localizer, settings) if localizer else None
        self.parts: list[Part] = [
            *([localization] if localization else []),
            *([SegmentationPart(segmenter)] if segmenter else []),
            *([RecognitionPart(recognizer)] if recognizer else []),
        ]
        self._intake = Intake(settings.frozen_after_s, 1 / settings.rate)
        self._pace = Pace(settings.max_rate_hz)
        self._guidance = GuidancePart(guide) if guide else None
        if guide:
            watchdog = guide.situation.watchdog
            watchdog.ground.expected &= segmenter is not None
            watchdog.objects.expected &= recognizer is not None
            if localization:
                guide.use_area(localization.area)

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *error: object) -> None:
        for part in self.parts:
            part.close()

    def step(self, frame: Frame) -> Moment:
        """The next frame, through every stage."""
        moment = self._admit(frame, in_order=False)
        for part in self.parts:
            part.run(moment)
        self._advise(moment)
        return moment

    def run(
        self, frames: Iterable[Frame | Skipped], *, parallel: bool = True, in_order: bool = False
    ) -> Stream:
        """A recording's frames, with the results that `step` would give. `Skipped` ones pass by.

        In `parallel`, reading and each stage have a thread, and run a few frames ahead. With
        `in_order`, as for a folder of pictures, a stamp that goes back is no new start.
        """
        stream = (self._admit(f, in_order) if isinstance(f, Frame) else f for f in frames)
        for part in self.parts:
            if parallel and isinstance(part, RecognitionPart):
                stream = _ahead(_searched(stream, part.recognizer), _FRAMES_FOR_SEARCHES)
            elif parallel:
                is_located = self.localizer and part is not self.parts[0]
                stream = _ahead(stream, _POSES_AHEAD if is_located else _FRAMES_AHEAD)
            stream = _through(stream, part)
        with closing(_ahead(stream, _FRAMES_AHEAD) if parallel else stream) as results:
            for moment in results:
                if isinstance(moment, Moment):
                    self._advise(moment)
                yield moment

    def _admit(self, frame: Frame, in_order: bool) -> Moment:
        moment = self._intake.admit(frame, in_order=in_order)
        moment.thinned = not self._pace.admits(moment.frame.stamp or 0.0)
        return moment

    def _advise(self, moment: Moment) -> None:
        if self._guidance is None:
            return
        if moment.area:
            self._guidance.guide.use_area(moment.area)
        header = Header(to_nanoseconds(moment.frame.stamp or 0.0))
        reports = [part.report(moment, header) for part in self.parts]
        moment.advices = self._guidance.follow(reports, moment.time_s)
        moment.health_by_part[GUIDANCE] = moment.advices[-1].health


def _through(stream: Stream, part: Part) -> Stream:
    with closing(stream):
        for moment in stream:
            if isinstance(moment, Moment):
                part.run(moment)
            yield moment


def _searched(stream: Stream, recognizer: Recognizer) -> Stream:
    """Start each search that recognition will need."""

    def timed(search: Search) -> tuple[list[Detection], float]:
        start = time.thread_time()
        return search(), ms_since(start)

    with closing(stream), ThreadPoolExecutor(_SEARCHES_AT_ONCE) as threads:
        for moment in stream:
            if isinstance(moment, Moment) and not (moment.dropped or moment.thinned):
                search = recognizer.search_ahead(moment.frame, moment.surroundings, moment.regions)
                moment.search = threads.submit(timed, search) if search else None
            yield moment


def _ahead(items: Generator[T, None, None], count: int) -> Generator[T, None, None]:
    """The same items, of which a thread keeps the next `count` ready."""
    with ThreadPoolExecutor(1) as thread:
        ready = collections.deque(thread.submit(next, items, None) for _ in range(count))
        try:
            while (item := ready.popleft().result()) is not None:
                ready.append(thread.submit(next, items, None))
                yield item
        finally:
            for future in ready:
                future.cancel()
            thread.submit(items.close)  # SQLite must be closed by the thread that opened it.
