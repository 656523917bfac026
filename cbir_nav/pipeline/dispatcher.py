"""One live camera, and the parts that look at it in this process: one in a node, or all three."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cbir_nav.health import Fault, Health
from cbir_nav.messages.fields import Header
from cbir_nav.pipeline.moment import LOCALIZATION, RECOGNITION, SEGMENTATION, Moment
from cbir_nav.pipeline.monitor import SHOWN_S, Monitor
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.runner import Runner
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.pipeline.shedding import Governor, Tally
from cbir_nav.pipeline.shots import Shots
from cbir_nav.sources.sensors.video_messages import VideoDecoder
from cbir_nav.threads import core_count, limit_threads

_STUCK_S = 3.0
_LEADS_FOR_S = 0.5
"""Objects wait no longer than this for segmentation to finish a frame."""
_GOVERNED_EVERY_S = 1.0


class Dispatcher:
    """Hands the pictures to a `Runner` for each part, and each part's results to the later ones.

    Each part has a thread, so a slow search for the position never holds up a warning.
    Recognition takes the frames that segmentation has finished, with the motion found in them.
    """

    def __init__(self, settings: CameraNodeSettings, image_topic: str) -> None:
        limit_threads(settings.threads)
        self.shots = Shots(settings, image_topic)
        self.assembler = self.shots.assembler
        """Takes the other sensors' messages."""
        self.runners: dict[str, Runner[Any]] = {}
        self.settings, self._video = settings, VideoDecoder()
        self._arrived_at = self._governed_at = time.monotonic()
        self._governor, self._tallies = Governor(core_count()), dict[str, Tally]()

    @property
    def needs_labels(self) -> bool:
        """Whether a part here has a use for segmentation's labels at the frame's size."""
        return any(runner.upstream.labels for runner in self.runners.values())

    def add[P: Part](
        self,
        name: str,
        monitor: Monitor,
        load: Callable[[], P],
        publish: Callable[[Moment, Header], None],
        *,
        max_rate_hz: float = 0.0,
        ground_frame: str = "ground",
    ) -> Runner[P]:
        """A runner for the part of that name, not yet started. Add them in the pipeline's order."""

        def load_and_tell() -> P:
            part = load()
            for later in self._after(name) if part.area else ():
                later.upstream.area, later.monitor.values["has_map"] = part.area, True
            return part

        def pass_on_and_publish(moment: Moment, header: Header) -> None:
            if later := self._after(name):
                report = runner.loaded.report(moment, header)
                for other in later:
                    other.upstream.hear(moment, report)
            publish(moment, header)

        settings = replace(self.settings, max_rate_hz=max_rate_hz)
        runner = Runner(
            self.shots, settings, monitor, load_and_tell, pass_on_and_publish, ground_frame
        )
        self.runners[name], self._tallies[name] = runner, Tally()
        self.shots.grey &= name == LOCALIZATION
        if leader := self._leader_of(name):
            leader.follower, runner.upstream.is_led = runner.offer, True
        return runner

    def add_camera_info(self, message: Any) -> None:
        if self.settings.camera is None and self.settings.fov_deg is None:
            self.assembler.add_camera_info(message)

    def offer(self, messages: list[Any], received_ns: int) -> None:
        """Images, oldest first. What the other sensors said up to now must have been added."""
        self._arrived_at = time.monotonic()
        for runner in self.runners.values():
            runner.monitor.values["received"] += len(messages)
        for message in self._pictures(messages):
            shot = self.shots.add(message, received_ns)
            for name, runner in self.runners.items():
                runner.count(shot)
                if not self._is_led(name):
                    runner.offer(shot)
        if self._arrived_at - self._governed_at >= _GOVERNED_EVERY_S:
            self._govern()

    def watch(self, is_published: Callable[[], bool]) -> None:
        """Note what no frame will: that none comes, or that one never ends. Call it often."""
        dead = ""
        if (silent_s := time.monotonic() - self._arrived_at) > self.settings.camera_timeout_s:
            cause = "its publisher is silent" if is_published() else "nobody publishes it"
            dead = f"no image on {self.shots.topic} for {silent_s:.0f} s: {cause}"
        bad = "; ".join(f"{kind}: {text}" for kind, text in self.assembler.problems.items())
        for runner in self.runners.values():
            stuck = f"a frame has taken {runner.busy_s:.0f} s" * (runner.busy_s > _STUCK_S)
            texts = {Fault.NO_IMAGES: dead, Fault.STUCK: stuck, Fault.BAD_INPUT: bad}
            runner.monitor.note("inputs", Health.of(texts))

    def _after(self, name: str) -> list[Runner[Any]]:
        return list(self.runners.values())[list(self.runners).index(name) + 1 :]

    def _leader_of(self, name: str) -> Runner[Any] | None:
        """Not one whose `max_rate_hz` would hold the other to fewer frames than its own."""
        leader = self.runners.get(SEGMENTATION) if name == RECOGNITION else None
        return leader if leader and leader.max_rate_hz >= self.runners[name].max_rate_hz else None

    def _is_led(self, name: str) -> bool:
        """A leader that has not loaded, or hangs, must not take the objects with it."""
        leader = self._leader_of(name)
        if leader is None or leader.part is None:
            return False
        return self.settings.lock_step or leader.busy_s < _LEADS_FOR_S

    def _pictures(self, messages: list[Any]) -> Iterator[Any]:
        """A video's packets are all decoded, also those whose pictures are then dropped."""
        for message in messages:
            try:
                yield from self._video.pictures(message)
            except Exception as error:
                for runner in self.runners.values():
                    runner.monitor.note_error(self.shots.topic, error)

    def _govern(self) -> None:
        span_s, self._governed_at = self._arrived_at - self._governed_at, self._arrived_at
        if self.settings.lock_step:
            return
        before = self._tallies
        self._tallies = {name: replace(runner.tally) for name, runner in self.runners.items()}
        recent = {name: tally - before[name] for name, tally in self._tallies.items()}
        for name, rate_hz in self._governor.rates_hz(recent, span_s).items():
            runner = self.runners[name]
            runner.limit(rate_hz)
            runner.monitor.values["rate_hz"] = round(recent[name].done / span_s, 1)
            runner.monitor.note("shedding", recent[name].health(name, span_s), SHOWN_S)
