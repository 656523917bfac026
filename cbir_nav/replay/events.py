"""Losses of the pose, faults and hazards, each as a stretch of time."""

import heapq
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from cbir_nav.guidance.notice import Advice
from cbir_nav.health import Fault, Health
from cbir_nav.localization.result import NoFix
from cbir_nav.pipeline.moment import RECOGNITION, SEGMENTATION, Moment
from cbir_nav.replay.findings import clipped, is_closing, words

Kind = Literal["loss", "fault", "hazard"]
Key = tuple[Kind, object]
"""What makes an event the same one from moment to moment."""
KINDS: tuple[Kind, ...] = ("loss", "fault", "hazard")
MOST_OF_A_KIND = 300
_LOSS: Key = "loss", None
_HAZARD_LAPSE_S = 1.0  # A hazard that is missed for a few frames is still the same one.


@dataclass(order=True)
class Event:
    """Of two, the lesser is the one to leave out."""

    length_s: float = field(default=0.0, init=False)
    kind: Kind
    text: str
    start_s: float
    first_m: float = math.inf
    least_m: float = math.inf
    ticked: bool = False
    """Whether guidance said at some time during it that all was well."""
    silenced: bool = False
    """Whether at some time it did not."""

    @property
    def end_s(self) -> float:
        """When it was first absent, or the recording's end."""
        return self.start_s + self.length_s


class Events:
    """Keeps the longest of each kind, and counts them all."""

    def __init__(self) -> None:
        self.begun: Counter[Kind] = Counter()
        self.time_s = 0.0
        """Of the last moment."""
        self._ended: dict[Kind, list[Event]] = {kind: [] for kind in KINDS}
        self._open: dict[Key, Event] = {}
        self._lapsed: set[Key] = set()
        self._worked: Moment | None = None
        self._unread = ""

    def add(self, moment: Moment) -> None:
        for advice in moment.advices[:-1]:
            still_lost = {key: event for key, event in self._open.items() if key == _LOSS}
            self._observe(advice.time, _faults(advice.health, advice.time) | still_lost, advice)
        if not (moment.thinned or moment.dropped):
            self._worked = moment
        # A frame that the last two stages left out changes nothing that they had found.
        worked = (self._worked if moment.thinned else None) or moment
        health, time_s = moment.health, moment.time_s
        for part in SEGMENTATION, RECOGNITION:
            health |= worked.health_by_part.get(part, Health())
        standing = _faults(health, time_s) | _hazards(worked, time_s)
        if isinstance(moment.location, NoFix):
            standing[_LOSS] = Event("loss", f"No pose: {moment.location.reason}", time_s)
        if reason := moment.dropped or self._unread:
            key = re.sub(r"\d[\d.]*", "", reason)
            standing["fault", key] = Event("fault", f"Skipped: {reason}", time_s)
        self._unread = ""
        self._observe(time_s, standing, moment.advices[-1] if moment.advices else None)

    def skip(self, reason: str) -> None:
        """A frame that could not be read has no time, so it is noted at the next one's."""
        self._unread = reason

    def close(self) -> list[Event]:
        """By their beginnings."""
        if self._unread:
            self._end(Event("fault", clipped(f"Skipped: {self._unread}"), self.time_s))
            self.begun["fault"] += 1
        for event in self._open.values():
            self._end(event)
        self._open, self._worked, self._unread = {}, None, ""
        return sorted((e for kept in self._ended.values() for e in kept), key=lambda e: e.start_s)

    def _observe(self, time_s: float, standing: dict[Key, Event], advice: Advice | None) -> None:
        self.time_s = time_s
        for key, event in list(self._open.items()):
            if key in standing or key not in self._lapsed:
                event.length_s = time_s - event.start_s
            lapse_s = _HAZARD_LAPSE_S if event.kind == "hazard" else 0
            if key not in standing and time_s - event.end_s >= lapse_s - 1e-9:
                self._end(self._open.pop(key))
        self._lapsed = self._open.keys() - standing.keys()
        for key, now in standing.items():
            if key not in self._open:
                now.text = clipped(now.text[:1].upper() + now.text[1:])
                self.begun[now.kind] += 1
            event = self._open.setdefault(key, now)
            event.least_m = min(event.least_m, now.first_m)
            if advice:
                event.ticked |= advice.all_well
                event.silenced |= not advice.all_well

    def _end(self, event: Event) -> None:
        heapq.heappush(kept := self._ended[event.kind], event)
        if len(kept) > MOST_OF_A_KIND:
            heapq.heappop(kept)


def _faults(health: Health, time_s: float) -> dict[Key, Event]:
    """Not `NO_POSE`, which guidance holds for longer than the frames lack a pose."""
    return {
        ("fault", problem.fault): Event("fault", problem.text, time_s)
        for problem in reversed(health.problems)
        if problem.fault is not Fault.NO_POSE
    }


def _hazards(moment: Moment, time_s: float) -> dict[Key, Event]:
    """The nearest of each kind, and what is about to reach the user."""
    seen = [(words(h.kind), h.range_m) for h in (moment.scene.hazards if moment.scene else ())]
    for thing in moment.recognition.objects if moment.recognition else ():
        if thing.place and is_closing(thing):
            seen.append((f"{words(thing.label)} closing in", thing.place.range_m))
    seen.sort(key=lambda one: -one[1])
    return {("hazard", text): Event("hazard", text, time_s, range_m) for text, range_m in seen}
