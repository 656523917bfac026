"""The three stages as a pipeline. Each sees every frame in order, so threads change no result."""

import collections
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.recognition.result import Detection
from cbir_nav.recognition.schedule import Search
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.replay.timeline import Moment
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import Skipped
from cbir_nav.store.surroundings import Surroundings
from cbir_nav.threads import limit_threads, thread_count

T = TypeVar("T")
Stream = Generator[Moment | Skipped, None, None]

STAGE_NAMES = ("Localization", "Segmentation", "Recognition")
_FRAMES_AHEAD = 2
_SEARCHES_AT_ONCE, _FRAMES_FOR_SEARCHES = 2, 16
"""The detector is half of the work, so it starts early, and takes a second core when that idles."""


@dataclass(frozen=True)
class Stages:
    """The objects that the nodes run. Any may be left out."""

    localizer: Localizer | None = None
    segmenter: SceneSegmenter | None = None
    recognizer: Recognizer | None = None

    def run(self, moments: Iterable[Moment | Skipped], *, parallel: bool) -> Stream:
        """Each moment with its results. In `parallel`, reading and each stage have a thread."""
        stream = (moment for moment in moments)
        stages = self.localizer, self.segmenter, self.recognizer
        steps = self._localize, self._segment, self._recognise
        for name, stage, step in zip(STAGE_NAMES, stages, steps, strict=True):
            if stage is None:
                continue
            if parallel and stage is self.recognizer:
                stream = _ahead(_searched(stream, self.recognizer), _FRAMES_FOR_SEARCHES)
            elif parallel:
                stream = _ahead(stream, _FRAMES_AHEAD)
            stream = _through(stream, name, step, stage.reset)
        return _ahead(stream, _FRAMES_AHEAD) if parallel else stream

    def _localize(self, moment: Moment) -> None:
        assert self.localizer
        moment.location = self.localizer.follow(moment.frame)
        moment.frame = self.localizer.with_lens(moment.frame)
        moment.solved_camera = self.localizer.solved_camera
        moment.lens_remark = self.localizer.lens_remark
        if isinstance(moment.location, Fix):
            moment.surroundings = self.localizer.surroundings(moment.location)

    def _segment(self, moment: Moment) -> None:
        assert self.segmenter
        moment.scene = self.segmenter.segment(moment.frame, moment.surroundings)

    def _recognise(self, moment: Moment) -> None:
        assert self.recognizer
        found, cost_ms = moment.search.result() if moment.search else (None, 0.0)
        moment.costs_ms["Recognition"] = cost_ms
        moment.recognition = self.recognizer.recognise(*_seen(moment), found)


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
                    moment.faults[name] = str(error)
                moment.costs_ms[name] = moment.costs_ms.get(name, 0.0) + _ms_since(start)
            yield moment
    finally:
        stream.close()


def _searched(stream: Stream, recognizer: Recognizer) -> Stream:
    """Start each search that recognition will need."""

    def timed(search: Search) -> tuple[list[Detection], float]:
        start = time.thread_time()
        return search(), _ms_since(start)

    with closing(stream), ThreadPoolExecutor(_SEARCHES_AT_ONCE) as threads:
        for moment in stream:
            if isinstance(moment, Moment) and (search := recognizer.search_ahead(*_seen(moment))):
                moment.search = threads.submit(timed, search)
            yield moment


def _seen(moment: Moment) -> tuple[Frame, Surroundings | None, np.ndarray | None]:
    return moment.frame, moment.surroundings, moment.scene.labels if moment.scene else None


def _ms_since(start: float) -> float:
    return 1000 * (time.thread_time() - start)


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
