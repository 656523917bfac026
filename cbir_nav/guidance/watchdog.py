"""Saying what has stopped working, so that silence never has two meanings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.settings import GuidanceSettings

_STARTING_S = 20.0
_STEADY_S = 1.0
_REMINDER_S = 30.0


@dataclass
class Stream:
    """One input, by when it was heard."""

    expected: bool
    lost_after_s: float
    heard_at: float = -math.inf
    unbroken_since: float = -math.inf
    lost_since: float | None = None
    was_lost: bool = False

    def hear(self, now: float) -> None:
        if not self.alive(now):
            self.unbroken_since = now
        self.expected, self.heard_at = True, now

    def alive(self, now: float) -> bool:
        return now - self.heard_at < self.lost_after_s

    @property
    def has_begun(self) -> bool:
        return self.heard_at > -math.inf

    def judge(self, now: float) -> None:
        """Lost at once, but back only when steady, so that a flicker is not narrated."""
        if not self.alive(now):
            self.lost_since = now if self.lost_since is None else self.lost_since
            self.was_lost = True
        elif now - self.unbroken_since >= _STEADY_S:
            self.lost_since = None


class Watchdog:
    def __init__(self, settings: GuidanceSettings, phrases: Phrases) -> None:
        self._phrases = phrases
        timeout_s = settings.lost_after_s
        self.ground = Stream(settings.watch_ground, timeout_s)
        self.objects = Stream(settings.watch_objects, timeout_s)
        self.pose = Stream(False, timeout_s)
        self.ground_in_sight = Stream(False, timeout_s)
        """Scenes in which some ground could be made out."""
        self._warners = (self.ground, self.objects, self.ground_in_sight)
        self._camera = Stream(True, timeout_s)
        self._started_at: float | None = None
        self._starting_until = math.inf

    def all_well(self, now: float) -> bool:
        """Whether silence now means that nothing is seen in the way."""
        watched = [s for s in self._warners if s.expected]
        return bool(watched) and all(stream.alive(now) for stream in watched)

    def blind_spots(self, now: float) -> list[str]:
        """In words, which warnings cannot be given, be it by choice or by a fault."""
        keys = [] if self.objects.alive(now) else ["objects_lost"]
        if not self.ground_in_sight.alive(now):
            keys.append("sight_lost" if self.ground.alive(now) else "ground_lost")
        return [self._phrases.say(key) for key in keys]

    def notices(self, now: float) -> Iterator[Notice]:
        if self._is_starting(now):
            yield self._notice("system", "starting", Urgency.ROUTE)
        elif self._camera_is_lost(now):
            for stream in self._warners:
                stream.was_lost = False  # Their return will be one "ready".
            yield self._fault("system", "camera_lost", self._camera, now)
        else:
            yield from self._of_streams(now)

    def _is_starting(self, now: float) -> bool:
        self._started_at = now if self._started_at is None else self._started_at
        watched = [stream for stream in (self.ground, self.objects) if stream.expected]
        if all(stream.has_begun for stream in watched) or now - self._started_at > _STARTING_S:
            self._starting_until = min(self._starting_until, now)
        return now < self._starting_until

    def _camera_is_lost(self, now: float) -> bool:
        """When the camera stops, the nodes fall silent a moment apart: that is one fault."""
        streams = [s for s in (self.ground, self.objects, self.pose) if s.expected]
        working = [s for s in streams if s.lost_since is None] or streams
        quiet = all(now - stream.heard_at > stream.lost_after_s / 2 for stream in streams)
        if self.ground.expected or self.objects.expected:
            if quiet and not all(stream.alive(now) for stream in working):
                self._camera.heard_at = -math.inf
            else:
                self._camera.hear(now)
            self._camera.judge(now)
        return self._camera.lost_since is not None

    def _of_streams(self, now: float) -> Iterator[Notice]:
        self.ground_in_sight.expected = self.ground.alive(now)
        streams = {
            "ground": self.ground,
            "objects": self.objects,
            "pose": self.pose,
            "sight": self.ground_in_sight,
        }
        for name, stream in streams.items():
            if not stream.expected:
                continue
            if stream is self.pose and not stream.has_begun:
                # The first pose may come a moment after the first scan.
                if now - self._starting_until >= stream.lost_after_s:
                    stream.was_lost = True
                    yield self._notice(name, "position_unknown", Urgency.ROUTE)
                continue
            stream.judge(now)
            if stream.lost_since is not None:
                yield self._fault(name, f"{name}_lost", stream, now)
            elif stream.was_lost:
                yield self._notice(name, f"{name}_back", Urgency.ROUTE)
        if self.all_well(now) and not any(stream.was_lost for stream in self._warners):
            yield self._notice("system", "ready", Urgency.ROUTE)

    def _fault(self, subject: str, key: str, stream: Stream, now: float) -> Notice:
        """Repeated now and then while warnings are missing, since one word is easily missed."""
        lost_s = 0 if stream is self.pose else now - (stream.lost_since or 0)
        state = f"{key} {lost_s // _REMINDER_S}"
        return Notice(subject, self._phrases.say(key), Urgency.FAULT, state=state)

    def _notice(self, subject: str, key: str, urgency: Urgency) -> Notice:
        return Notice(subject, self._phrases.say(key), urgency, range_m=0, state=key)
