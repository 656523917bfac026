"""Guidance on a live walk. One thread has the guide; the others hand it results and requests."""

import functools
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from cbir_nav.guidance.controls import Controls
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.notice import Advice
from cbir_nav.guidance.speaker import SpeakerSettings
from cbir_nav.health import Fault
from cbir_nav.live.stages import Stages
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.guidance import PERIOD_S, GuidancePart


class Walk:
    """`clock_ns` is the clock by which the pictures are stamped."""

    def __init__(
        self, guide: Guide, stages: Stages, settings: SpeakerSettings, clock_ns: Callable[[], int]
    ) -> None:
        self.guide = guide
        self.controls = Controls(guide, lambda: self._errand(stages.read_text), self._saving)
        self._stages, self._settings, self._clock_ns = stages, settings, clock_ns
        self._part = GuidancePart(guide)
        self._jobs: queue.SimpleQueue[Callable[[float], object]] = queue.SimpleQueue()
        self._errands = ThreadPoolExecutor(2)

    def call(self, job: Callable[[float], object]) -> None:
        """Have the guide's thread call `job` with the time. Any thread may use all but `run`."""
        self._jobs.put(job)

    def hear(self, report: Report) -> None:
        """A part's result."""
        stale_s = self._settings.stale_after_s
        self.call(lambda now: self._part.hear_live(report, self._clock_ns(), stale_s, now))

    def request(self, name: str) -> None:
        """One of `Controls.requests`."""
        self.call(self.controls.requests[name])

    def go_to(self, place: str) -> None:
        self.call(functools.partial(self.guide.take_me_to, place))

    def add_place(self, name: str) -> None:
        self.call(lambda now: self.controls.add_place(now, lambda: self._saving(name)))

    def see_compass(self, heading_deg: float) -> None:
        self.call(functools.partial(self.guide.situation.beacon.see_compass, heading_deg))

    def say_afresh(self) -> None:
        self.call(lambda _: self.guide.say_afresh())

    def on_sound_fault(self, what: str, text: str) -> None:
        """For the `Speaker` to report to."""
        self._stages.monitor.state(what, Fault.FAILED if what == "wav" else Fault.NO_SOUND, text)

    def run(self, *listeners: Callable[[Advice], None]) -> NoReturn:
        """Advise after every result and request, and at least every `PERIOD_S`, until a signal."""
        stages, monitor = self._stages, self._stages.monitor
        while True:
            jobs = self._waiting_jobs()
            now = time.monotonic()
            if stages.area:
                self.guide.use_area(stages.area)
            for job in jobs:
                with monitor.surviving("guidance"):
                    job(now)
            with monitor.surviving("guidance"):
                stages.watch()
                self.controls.collect(now)
                advice = self.guide.advise(now, monitor.health().only(Fault.NO_SOUND))
                for listener in listeners:
                    listener(advice)

    def _waiting_jobs(self) -> list[Callable[[float], object]]:
        jobs = []
        with suppress(queue.Empty):
            jobs.append(self._jobs.get(timeout=PERIOD_S))
            jobs += [self._jobs.get_nowait() for _ in range(self._jobs.qsize())]
        return jobs

    def _saving(self, name: str = "") -> Future[str]:
        return self._errand(lambda: self._stages.add_place(name))

    def _errand(self, work: Callable[[], str]) -> Future[str]:
        def log_failure(result: Future[str]) -> None:
            if not result.cancelled():
                with self._stages.monitor.surviving("a request"):
                    result.result()

        result = self._errands.submit(work)
        result.add_done_callback(log_failure)
        return result
