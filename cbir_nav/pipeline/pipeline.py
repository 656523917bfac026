"""Every part in one process: what `replay` runs, and what a program without ROS calls."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TYPE_CHECKING

from cbir_nav.messages.fields import Header, to_nanoseconds
from cbir_nav.pipeline.ground import RecognitionPart, SegmentationPart
from cbir_nav.pipeline.guidance import GuidancePart
from cbir_nav.pipeline.intake import Intake
from cbir_nav.pipeline.localization import LocalizationPart
from cbir_nav.pipeline.moment import GUIDANCE, LOCALIZATION, RECOGNITION, SEGMENTATION, Moment
from cbir_nav.pipeline.pace import Pace
from cbir_nav.pipeline.part import Part, ms_since
from cbir_nav.pipeline.settings import PipelineSettings
from cbir_nav.sources.ahead import ahead
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.pictures.finding import Skipped

if TYPE_CHECKING:
    from cbir_nav.guidance.guide import Guide
    from cbir_nav.localization.localizer import Localizer
    from cbir_nav.recognition.stage import Recognizer
    from cbir_nav.segmentation.stage import SceneSegmenter

Stream = Generator[Moment | Skipped, None, None]

_DEFAULTS = PipelineSettings()
_FRAMES_AHEAD = {LOCALIZATION: 2, SEGMENTATION: 14, RECOGNITION: 6, GUIDANCE: 2}
"""How many wait for each part. A lost frame costs ten that are tracked, and a search of DETR's
several, and the later parts must not run dry meanwhile."""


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

        In `parallel`, reading, each stage and its networks have threads, and run a few frames
        ahead. With `in_order`, as for a folder of pictures, a stamp that goes back is no new start.
        """
        stream = (self._admit(f, in_order) if isinstance(f, Frame) else f for f in frames)
        for part in self.parts:
            if parallel:
                stream = _prepared(stream, part) if part.prepares_at_once else stream
                stream = ahead(stream, _FRAMES_AHEAD[part.name])
            stream = _through(stream, part)
        with closing(ahead(stream, _FRAMES_AHEAD[GUIDANCE]) if parallel else stream) as results:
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


def _prepared(stream: Stream, part: Part) -> Stream:
    """Start each preparation that the part will need. Networks run without Python's lock."""

    def timed[T](work: Callable[[], T]) -> tuple[T, float]:
        start = time.thread_time()
        return work(), ms_since(start)

    with closing(stream), ThreadPoolExecutor(part.prepares_at_once) as threads:
        for moment in stream:
            if isinstance(moment, Moment) and part.takes(moment):
                moment.preparations[part.name] = threads.submit(timed, part.preparation(moment))
            yield moment
