"""The three stages as a pipeline. Each sees every frame in order, so threads change no result."""

import collections
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from cbir_nav.errors import CbirNavError
from cbir_nav.evaluation.replay.timeline import Moment
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.sources.inputs import Skipped
from cbir_nav.threads import limit_threads, thread_count

T = TypeVar("T")
Stream = Generator[Moment | Skipped, None, None]

STAGE_NAMES = ("Localization", "Segmentation", "Recognition")
_FRAMES_AHEAD = 3
"""Enough to even out the detector, which runs on only some frames."""


@dataclass(frozen=True)
class Stages:
    """The objects that the nodes run. Any may be left out."""

    localizer: Localizer | None = None
    segmenter: SceneSegmenter | None = None
    recognizer: Recognizer | None = None

    def run(self, moments: Iterable[Moment | Skipped], *, parallel: bool) -> Stream:
        """Each moment with its results. In `parallel`, reading and each stage have a thread."""
        pace = _ahead if parallel else lambda stream: stream
        stream = pace(moment for moment in moments)
        stages = self.localizer, self.segmenter, self.recognizer
        steps = self._localize, self._segment, self._recognise
        for name, stage, step in zip(STAGE_NAMES, stages, steps, strict=True):
            if stage is not None:
                stream = pace(_through(stream, name, step, stage.reset))
        return stream

    def _localize(self, moment: Moment) -> None:
        assert self.localizer
        moment.location = self.localizer.follow(moment.frame)
        if isinstance(moment.location, Fix):
            moment.surroundings = self.localizer.surroundings(moment.location)

    def _segment(self, moment: Moment) -> None:
        assert self.segmenter
        moment.scene = self.segmenter.segment(moment.frame, moment.surroundings)

    def _recognise(self, moment: Moment) -> None:
        assert self.recognizer
        moment.recognition = self.recognizer.recognise(moment.frame, moment.surroundings)


def share_cores() -> bool:
    """Leave each stage half of the cores, as two are busy at a time. False if there is only one."""
    cores = thread_count()
    limit_threads(max(cores // 2, 1))
    return cores > 1


def _through(
    stream: Stream, name: str, step: Callable[[Moment], None], reset: Callable[[], None]
) -> Stream:
    """As in a node, a frame that a stage refuses is reported, and the next one is tried."""
    try:
        reset()
        for moment in stream:
            if isinstance(moment, Moment):
                if moment.restarted:
                    reset()
                start = time.thread_time()
                try:
                    step(moment)
                except CbirNavError as error:
                    moment.faults.append(f"{name}: {error}")
                moment.costs_ms[name] = 1000 * (time.thread_time() - start)
            yield moment
    finally:
        stream.close()


def _ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The same items, of which a thread keeps the next few ready."""
    with ThreadPoolExecutor(1) as thread:
        ready = collections.deque(thread.submit(next, items, None) for _ in range(_FRAMES_AHEAD))
        try:
            while (item := ready.popleft().result()) is not None:
                ready.append(thread.submit(next, items, None))
                yield item
        finally:
            for future in ready:
                future.cancel()
            thread.submit(items.close)  # SQLite must be closed by the thread that opened it.
