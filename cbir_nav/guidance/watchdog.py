"""The wearable's health, and the phrases that tell it, so that silence never has two meanings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.health import Fault, Health, Problem

_STARTING_S = 20.0
_STEADY_S = 1.2
_GLANCE_S = 1.5
_REMINDER_S = 30.0
_CLEAR_S = 10.0
"""The way comes and goes in a narrow place. Within this long, that is one fault."""
_PASSING_S = 5.0
"""A hazard may hide the way for as long as it takes to walk past it."""

_SUBJECTS = {
    "system": (Fault.NO_IMAGES, Fault.LATE, Fault.UNCALIBRATED, Fault.NO_MOUNT),
    "ground": (Fault.NO_SCENES,),
    "objects": (Fault.NO_OBJECTS,),
    "pose": (Fault.NO_POSE,),
    "sight": (Fault.BAD_PICTURE, Fault.NO_GROUND, Fault.TILT_UNKNOWN, Fault.WAY_HIDDEN),
}
"""The faults that are spoken of. Each subject has one phrase at a time, and one when it is over."""


@dataclass
class Stream:
    """One stage's results, by when the last came."""

    expected: bool
    lost_after_s: float
    heard_at: float = -math.inf
    """When it last gave a result that could be used."""
    reported_at: float = -math.inf
    """When it last gave any, which may only say why it is of no use."""
    health: Health = Health()  # noqa: RUF009

    def hear(self, now: float, health: Health, *, usable: bool) -> None:
        self.expected, self.reported_at, self.health = True, now, health
        if usable:
            self.heard_at = now

    def alive(self, now: float) -> bool:
        return now - self.heard_at < self.lost_after_s


@dataclass
class _Debounce:
    """A subject's trouble counts once it has mostly held for a while, and ends likewise."""

    weight: float = 0.0
    problem: Problem | None = None
    """The one that stands."""
    present: Fault | None = None
    since: float = 0.0
    end_is_told: bool = False
    """Whether the end of the last problem is put into words."""
    was_told: bool = False
    """Whether that of any has been. It then stands for "ready"."""
    unsettled_until: float = -math.inf

    def update(self, problem: Problem | None, step_s: float, grace_s: float, now: float) -> None:
        self.present = problem.fault if problem else None
        if problem is None:
            self.weight = max(self.weight - step_s / _STEADY_S, 0)
            self.problem = self.problem if self.weight else None
            return
        self.weight = min(self.weight + step_s / grace_s, 1) if grace_s else 1
        if self.weight == 1 and self.problem is None:
            self.problem, self.since = problem, now
        elif self.problem and not grace_s:
            self.problem = problem
        if self.problem:
            self.unsettled_until = now + _CLEAR_S * (self.problem.fault is Fault.WAY_HIDDEN)


class _HiddenWay:
    """When a hidden way is worth words. The tick tells of it in any case, and of its return.

    Behind a hazard that is being told of, or soon after the last time, it must last before it is.
    """

    def __init__(self) -> None:
        self.hazard_told_at = self._told_at = -math.inf

    def is_told(self, sight: _Debounce, now: float) -> bool:
        is_news = self._told_at >= sight.since or now - self._told_at > _REMINDER_S
        is_due = is_news and now - self.hazard_told_at > _PASSING_S
        is_due |= now - sight.since >= _PASSING_S
        if sight.present and (is_due or sight.present is not Fault.WAY_HIDDEN):
            self._told_at = now
        return self._told_at == now


class Watchdog:
    """Tell its streams what comes. `judge` then gives the health, and `notices` what to say."""

    def __init__(self, settings: GuidanceSettings, phrases: Phrases) -> None:
        self._phrases = phrases
        timeout_s = self._timeout_s = settings.lost_after_s
        self.ground = Stream(settings.watch_ground, timeout_s)
        self.objects = Stream(settings.watch_objects, timeout_s)
        self.pose = Stream(False, timeout_s)
        self._subjects: dict[str, _Debounce] = defaultdict(_Debounce)
        self._hidden_way = _HiddenWay() if settings.has_tick else None
        self._late = -math.inf, ""
        self._started_at = self._judged_at = math.nan
        self._starting_until = math.inf
        self._warnings_work = False

    def hear_late(self, text: str, now: float) -> None:
        """A result was too old to use. If that leaves none, the camera is not to blame."""
        self._late = now, text

    def hear_hazard(self, now: float) -> None:
        """The wearer is being told of one, in words or by the range tone."""
        if self._hidden_way:
            self._hidden_way.hazard_told_at = now

    def judge(self, now: float) -> Health:
        """What is wrong now, and what has been wrong too lately to be over."""
        if math.isnan(self._started_at):
            self._started_at = self._judged_at = now
        step_s, self._judged_at = now - self._judged_at, now
        health = self._present(now)
        if not self._is_starting(now):
            self._debounce(health, step_s, now)
        lasting = (subject.problem for subject in self._subjects.values() if subject.problem)
        health |= Health(tuple(problem for problem in lasting if problem.fault not in health))
        self._warnings_work = health.may_tick
        return health

    def blind_spots(self, now: float) -> list[str]:
        """In words, which warnings cannot be given, be it by choice or by a fault."""
        faults = [] if self.objects.alive(now) else [Fault.NO_OBJECTS]
        unseen = [fault for fault in _SUBJECTS["sight"] if fault in self.ground.health]
        faults += unseen[:1] if self.ground.alive(now) else [Fault.NO_SCENES]
        return [self._phrases.say(fault.phrase) for fault in faults]

    def notices(self, now: float) -> Iterator[Notice]:
        """Of the last judgement."""
        if now < self._starting_until:
            yield self._notice("system", "starting")
            return
        for name, subject in self._subjects.items():
            if subject.problem:
                hidden_way = self._hidden_way if subject.problem.fault is Fault.WAY_HIDDEN else None
                subject.end_is_told = hidden_way is None
                subject.was_told |= subject.end_is_told
                if hidden_way is None or hidden_way.is_told(subject, now):
                    yield self._fault(name, subject.problem.fault, now - subject.since)
            elif subject.end_is_told and name != "system" and now >= subject.unsettled_until:
                yield self._notice(name, f"{name}_back")
        told = any(self._subjects[name].was_told for name in ("ground", "objects", "sight"))
        if self._warnings_work and not told:
            yield replace(self._notice("system", "ready"), recalled_s=math.inf)

    def _present(self, now: float) -> Health:
        ground, objects, pose = self.ground, self.objects, self.pose
        health = Health()
        for stream in ground, objects:
            if now - stream.reported_at < self._timeout_s:
                health |= stream.health
        no_scenes = not ground.alive(now) and (ground.expected or not objects.expected)
        silences = {
            Fault.NO_SCENES: no_scenes and "no ground comes from segmentation",
            Fault.NO_OBJECTS: objects.expected
            and not objects.alive(now)
            and "no objects come from recognition",
            Fault.NO_POSE: pose.expected and not pose.alive(now) and "there is no pose",
        }
        if self._all_are_silent(now):
            late_at, late = self._late
            is_late = now - late_at < 2 * self._timeout_s
            silences = {Fault.LATE: late} if is_late else {Fault.NO_IMAGES: "no results come"}
        return health | Health.of({fault: text or "" for fault, text in silences.items()})

    def _all_are_silent(self, now: float) -> bool:
        """When the camera stops, the stages fall silent a moment apart: that is one fault."""
        streams = {"ground": self.ground, "objects": self.objects, "pose": self.pose}
        silent_s = {name: now - s.reported_at for name, s in streams.items() if s.expected}
        working = [s for name, s in silent_s.items() if not self._subjects[name].problem]
        return (
            (self.ground.expected or self.objects.expected)
            and min(silent_s.values()) > self._timeout_s / 2
            and max(working or silent_s.values()) >= self._timeout_s
        )

    def _is_starting(self, now: float) -> bool:
        begun = (s.reported_at > -math.inf for s in (self.ground, self.objects) if s.expected)
        if all(begun) or self._late[1] or now - self._started_at > _STARTING_S:
            self._starting_until = min(self._starting_until, now)
        return now < self._starting_until

    def _debounce(self, health: Health, step_s: float, now: float) -> None:
        for name, faults in _SUBJECTS.items():
            found = (p for fault in faults for p in health.problems if p.fault is fault)
            problem, subject = next(found, None), self._subjects[name]
            if self._is_explained(name):
                if name != "pose":
                    self._subjects[name] = _Debounce()  # Its return will be one "ready".
            elif name != "ground" or self.ground.expected:
                subject.update(problem, step_s, self._grace_s(name, problem), now)

    def _is_explained(self, name: str) -> bool:
        """Whether a wider fault already says that this subject has stopped."""
        wider = self._subjects["system"].problem
        if name == "system" or wider is None:
            return name == "sight" and self._subjects["ground"].problem is not None
        return name != "pose" or wider.fault in (Fault.NO_IMAGES, Fault.LATE)

    def _grace_s(self, name: str, problem: Problem | None) -> float:
        """Silence has had its grace in the timeout. A glance aside hides the way for a moment."""
        if name == "sight":
            glance = problem and problem.fault in (Fault.WAY_HIDDEN, Fault.TILT_UNKNOWN)
            return _GLANCE_S if glance else self._timeout_s
        # The first pose may come a moment after the first scan.
        return self._timeout_s if name == "pose" and self.pose.heard_at == -math.inf else 0.0

    def _fault(self, subject: str, fault: Fault, lasted_s: float) -> Notice:
        """Repeated now and then while warnings are missing, since one word is easily missed."""
        if fault is Fault.NO_POSE and self.pose.heard_at == -math.inf:
            return self._notice(subject, "position_unknown")
        state = f"{fault.phrase} {0 if fault is Fault.NO_POSE else lasted_s // _REMINDER_S}"
        notice = Notice(subject, self._phrases.say(fault.phrase), Urgency.FAULT, state=state)
        return replace(notice, recalled_s=_CLEAR_S) if fault is Fault.WAY_HIDDEN else notice

    def _notice(self, subject: str, key: str) -> Notice:
        return Notice(subject, self._phrases.say(key), Urgency.ROUTE, range_m=0, state=key)
