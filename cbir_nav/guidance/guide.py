"""The guidance stage: from what the other stages see to one phrase at a time, and a direction."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.guidance import answers
from cbir_nav.guidance.announcer import Announcer
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.body import bearing_deg
from cbir_nav.guidance.hazards import FALLS, KERBS, NAMED, OBSTACLE
from cbir_nav.guidance.journey import Journey
from cbir_nav.guidance.nearing import Door, Pips
from cbir_nav.guidance.notice import Advice, Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.routes import PathNetwork
from cbir_nav.guidance.settings import VERBOSITIES, GuidanceSettings
from cbir_nav.guidance.sights import LANDMARK_RANGE_M, landmark_subject
from cbir_nav.guidance.situation import Situation
from cbir_nav.guidance.steadiness import Edges, Encounters
from cbir_nav.guidance.trail import Trail
from cbir_nav.guidance.way import leads_off_footway, nearest_door
from cbir_nav.health import Health
from cbir_nav.scenes.scene import Scene
from cbir_nav.store.surroundings import Landmark

_ANSWER_WAITS_S, _OUTCOME_WAITS_S = 6.0, 30.0
_NAME_LETTERS, _TEXT_LETTERS = 80, 400
_NAMES_OFFERED = 3
_STRAIGHT_ON_DEG, _TURNING_DEG, _AVOIDED_M = 15, 35, 2.2
_FRESH_S = 0.08
_WELL = Health()

Wording = Callable[[float], str]


class _Answer(NamedTuple):
    subject: tuple[str, int]
    wording: Wording
    asked_at: float
    resumes: bool = False
    """Whether it is text, which stays true: after a warning it goes on from where it was cut."""


class Guide:
    """Tell its `situation` what is seen, as it comes, and call `advise` ten times a second or more.

    `now` is in seconds, on any clock that does not go back. A request returns its answer as it
    stands, and has it spoken, worded afresh, at the next chance.
    """

    def __init__(self, settings: GuidanceSettings | None = None, area: Area | None = None) -> None:
        self._settings = settings or GuidanceSettings()
        self._area: Area | None = None
        self.phrases = Phrases(self._settings)
        self.situation = Situation(self._settings, self.phrases)
        self.verbosity, self.muted = self._settings.verbosity, False
        self._announcer = Announcer(self._settings.words_per_minute)
        self._pips, self._encounters, self._edges = Pips(), Encounters(), Edges()
        self._door = Door()
        self._numbers = itertools.count()
        self._answer: _Answer | None = None
        self._outcomes: list[_Answer] = []
        self._journey: Journey | None = None
        self._scene: Scene | None = None
        """The last that the journey was shown."""
        self._advised_at = -math.inf
        self._to_look_up = ""
        self._trail = Trail()
        self._way_back: Journey | None = None
        self._way_is_lost = False
        self._cuts_in: object = None
        """The subject of a route's first phrase, which ranks as an answer until it is said."""
        self._say_again: Wording = lambda _: self.phrases.say("nothing_to_repeat")
        if area is not None:
            self.use_area(area)

    @property
    def area(self) -> Area:
        """The map's places and paths. Empty until there is a map."""
        return self._area or Area()

    def use_area(self, area: Area) -> None:
        """With a map, a pose is expected. A route that is under way moves to the new map."""
        if area is self._area:
            return
        if self._area is None or area.frame_id != self._area.frame_id:
            self._trail = Trail()
            if self._area:
                self.situation.body.lose()
                self._door = Door()
            if self._journey and self._journey is self._way_back:
                self._journey, self._way_is_lost = None, True
        self._area, self.situation.watchdog.pose.expected = area, True
        if (journey := self._journey) and journey is not self._way_back:
            if area.holds(journey.goal):
                journey.use_network(area.wearers_network)
            else:  # It was moved or removed, or the map has another origin.
                self._journey, self._to_look_up = None, journey.goal.name

    def advise(self, now: float, health: Health = _WELL) -> Advice:
        """What to say and sound now. `health` adds problems that the stages cannot know of."""
        self.situation.forget_stale(now)
        health |= self.situation.watchdog.judge(now)
        if self._to_look_up and self._area:
            self.take_me_to(self._to_look_up, now)
            self._cuts_in = None  # No button has just asked for it.
        if self._way_is_lost:
            self._way_is_lost = False
            self._reply_with("no_way_back", now)
        if (position := self.situation.body.position) is not None:
            self._trail.add(position)
        scene, seen = self.situation.scene, self._scene
        if self._journey and scene and scene.surfaces and scene is not seen:
            self._journey.see(scene.surfaces, self.situation.body)
        self._scene = scene
        self._follow_journey(now)
        self.situation.sidestep_m = self._journey.sidestep_m if self._journey else 0.0
        notices = list(self._notices(now))
        cue, veer = self._journey.cue if self._journey else None, self.situation.stripes.cue(now)
        leads_off, at_kerb = self._against_the_kerb(cue, notices)
        if cue is not None and self.situation.stripes.leads_elsewhere(cue, now):
            notices = [notice for notice in notices if notice.subject != "crosswalk"]
        listening = at_kerb or self.situation.crossing.is_near(now)
        hazard_m = math.inf
        if self._settings.range_tone:
            door_m = self._door.range_m(self._journey, self.situation.body)
            blind, led = not health.may_tick, cue is not None
            hazard_m = self._pips.range_m(notices, door_m, now, blind=blind, led=led)
            hazard_m = hazard_m if cue is None else min(hazard_m, door_m)
            steers = leads_off and health.may_tick and not self.muted
            notices = [_named_once(n) for n in notices if not (n.quiet or (steers and _avoided(n)))]
        else:
            notices = [n for n in notices if n.urgency == Urgency.HAZARD or not n.quiet]
        if self._journey and self._journey.has_just_met_wall(now):
            # "Arrived" is what stops the wearer, and it explains both. The pips go on.
            explained = ("pose", OBSTACLE) if self._settings.range_tone else ("pose",)
            notices = [notice for notice in notices if notice.subject not in explained]
        notices = self._one_obstacle(notices, now)
        answer = self._answer
        unsaid = self._announcer.unsaid(answer.subject, now) if answer and answer.resumes else ""
        utterance = self._announcer.choose(notices, self._least_urgency(listening), now)
        if utterance is not None:
            self._keep_for_repeating(utterance.subject)
            self._cuts_in = None if utterance.subject == self._cuts_in else self._cuts_in
            if self._journey:
                self._journey.hear(utterance, now)
            if unsaid and utterance.urgency > Urgency.ANSWER:
                self._read(unsaid, now)
        if math.isfinite(hazard_m) or (utterance and utterance.urgency == Urgency.HAZARD):
            self.situation.watchdog.hear_hazard(now)
        body = self.situation.body
        is_fresh = body.moved_at > self._advised_at or now - body.moved_at < _FRESH_S
        self._advised_at = now
        return Advice(
            now,
            utterance,
            cue=cue if veer is None else veer,
            head_turn=body.head_turn,
            hushed=self.muted or (listening and veer is None),
            all_well=health.may_tick,
            checked=self.situation.way_is_checked,
            health=health,
            hazard_m=hazard_m,
            cue_is_fresh=is_fresh or veer is not None or body.position is None,
        )

    def say_afresh(self) -> None:
        """Sound was lost, so take nothing as heard: whatever is still true is said again."""
        self._announcer.forget()

    def where_am_i(self, now: float) -> str:
        situation, phrases = self.situation, self.phrases
        return self._reply(lambda at: answers.where_am_i(situation, self.area, phrases, at), now)

    def what_is_ahead(self, now: float) -> str:
        return self._reply(lambda at: answers.what_is_ahead(self.situation, self.phrases, at), now)

    def read_out(self, text: str | None, now: float) -> str:
        """Text that recognition has read, or None if it could not look."""
        words = " ".join((text or "").split())[:_TEXT_LETTERS]
        if not words:
            return self._reply_with("cannot_read" if text is None else "no_text", now)
        return self._read(self.phrases.say("text", text=words), now)

    def set_destination(self, name: str) -> None:
        """`take_me_to` at the next `advise`, which knows what has been seen by then."""
        self._to_look_up = name

    def take_me_to(self, name: str, now: float) -> str:
        """Any new request ends the old route, lest the wearer follow it to the wrong place."""
        self._journey, name = None, " ".join(name.split())[:_NAME_LETTERS]
        self._to_look_up = "" if self._area else name
        if not name:
            return self._reply_with("route_cancelled", now)
        if self._area is None:
            return self._reply_with("no_map", now, name=name)
        found = self._area.find(name, self.phrases.landmark)
        names = sorted({self.phrases.landmark(mark) for mark in found})
        if len(names) != 1:
            key = "which_place" if names else "unknown_place"
            return self._reply_with(key, now, name=name, names=", ".join(names[:_NAMES_OFFERED]))
        goal = answers.nearest_first(self.situation.body, found)[0]
        return self._set_out(Journey(goal, self._area.wearers_network, self.phrases), now)

    def take_me_back(self, now: float) -> str:
        """To the first pose, the way that the wearer came. The map's paths bridge its gaps.

        If there has been no pose, it is to the first GPS fix.
        """
        self._journey, self._to_look_up = None, ""
        name, paths = self.phrases.say("start"), self._trail.paths()
        if paths:
            start = Landmark(name, "other", self._trail.points[0])
        elif (fix := self.situation.beacon.first_fix) and self._origin:
            position = LocalFrame(self._origin).to_local(fix.point)
            sigma_m = math.hypot(fix.sigma_m, self.area.earth_sigma_m)
            start = Landmark(name, "other", position, sigma_m=sigma_m, aligned=False)
        else:
            return self._reply_with("no_way_back", now)
        network = self.area.wearers_network
        if not self._trail.keeps_to(network):
            paths += self.area.paths if len(paths) != 1 else []
            network = PathNetwork(paths, self.area.earth_sigma_m)
        self._way_back = Journey(start, network, self.phrases)
        return self._set_out(self._way_back, now)

    def tell(self, text: str, now: float) -> str:
        """Speak this as the answer to a request."""
        return self._reply(lambda _: text, now)

    def tell_outcome(self, text: str, now: float, in_place_of: str) -> str:
        """Speak this too, whatever else is asked meanwhile: how an earlier request has ended."""
        if self._answer and self._answer.wording(now) == in_place_of:
            self._answer = None
        self._outcomes.append(_Answer(("answer", next(self._numbers)), lambda _: text, now))
        return text

    def repeat(self, now: float) -> str:
        return self._reply(self._say_again, now)

    def mute(self, muted: bool, now: float) -> str:
        """Hazards and faults are still spoken: silence must go on meaning "nothing seen"."""
        self.muted = muted
        return self._reply_with("muted" if muted else "unmuted", now)

    def next_verbosity(self, now: float) -> str:
        self.verbosity = VERBOSITIES[(VERBOSITIES.index(self.verbosity) + 1) % len(VERBOSITIES)]
        return self._reply_with(f"verbosity_{self.verbosity}", now)

    def change_verbosity(self, steps: int, now: float) -> str:
        """More talk or less, as far as there is any."""
        index = min(max(VERBOSITIES.index(self.verbosity) + steps, 0), len(VERBOSITIES) - 1)
        self.verbosity = VERBOSITIES[index]
        return self._reply_with(f"verbosity_{self.verbosity}", now)

    def _set_out(self, journey: Journey, now: float) -> str:
        self._journey, self.muted, self._answer = journey, False, None
        self._follow_journey(now)
        if journey.notices:
            self._cuts_in = journey.notices[0].subject
            return journey.notices[0].text
        return self._reply_with("route_waits", now, name=self.phrases.landmark(journey.goal))

    def _follow_journey(self, now: float) -> None:
        if self._journey is not None:
            if self._journey.is_over(now):
                self._journey = None
            else:
                self._journey.follow(body := self.situation.body, now)
                if body.position is None:
                    self._follow_beacon(self._journey, now)
                elif (scene := self.situation.scene) and self._journey.seeks_door:
                    self._journey.lead_to_door(nearest_door(scene, body))

    def _follow_beacon(self, journey: Journey, now: float) -> None:
        if origin := self._origin:
            beacon, sigma_m = self.situation.beacon, self.area.earth_sigma_m
            notice, journey.cue = beacon.lead(journey.goal, origin, sigma_m, now)
            journey.notices = [notice] if notice else journey.notices

    @property
    def _origin(self) -> GeoPoint | None:
        """Where goals are measured from: the map's origin, or with no map the first fix."""
        fix = self.situation.beacon.first_fix
        return self._area.origin if self._area else fix.point if fix else None

    def _notices(self, now: float) -> Iterator[Notice]:
        yield from self._of_the_world(now)
        if answer := self._answer:
            waits_s = _OUTCOME_WAITS_S if answer.resumes else _ANSWER_WAITS_S
            if now - answer.asked_at < waits_s:
                yield Notice(answer.subject, answer.wording(now), Urgency.ANSWER, 0)
        self._outcomes = [o for o in self._outcomes if now - o.asked_at < _OUTCOME_WAITS_S]
        for outcome in self._outcomes:
            yield Notice(outcome.subject, outcome.wording(now), Urgency.ANSWER, patient=True)

    def _against_the_kerb(self, cue: np.ndarray | None, notices: list[Notice]) -> tuple[bool, bool]:
        """Whether the cue leads away from what is ahead, and whether the tone must stop.

        It goes on for someone who has strayed towards a kerb that the route does not cross, and
        while it turns them onto a crossing. A rough one never leads off the footway.
        """
        journey, scene, body = self._journey, self.situation.scene, self.situation.body
        faces_kerb = any(notice.subject == "kerb" for notice in notices)
        if cue is None or journey is None:
            return False, faces_kerb
        off_deg = abs(bearing_deg(cue))
        if scene and not journey.keeps_off_road and leads_off_footway(scene, body, cue):
            return False, not journey.is_exact or (faces_kerb and off_deg < _TURNING_DEG)
        leads_off = off_deg > _STRAIGHT_ON_DEG
        return leads_off, faces_kerb and not (leads_off or journey.keeps_off_road)

    def _one_obstacle(self, notices: list[Notice], now: float) -> list[Notice]:
        """Of all that stands in the way, only the nearest is spoken of."""
        stand = sorted((n for n in notices if n.subject == OBSTACLE), key=lambda n: n.range_m)
        others = [self._edges.numbered(n, now) for n in notices if n.subject != OBSTACLE]
        interval_s = self.situation.scene_interval_s
        return others + [
            self._encounters.numbered(nearest, now, interval_s, self.situation.body.position)
            for nearest in stand[:1]
        ]

    def _of_the_world(self, now: float) -> Iterator[Notice]:
        in_full = self.verbosity == "full"
        yield from self.situation.watchdog.notices(now)
        for notice in self._journey.notices if self._journey else ():
            cuts_in = notice.subject == self._cuts_in
            yield replace(notice, urgency=Urgency.ANSWER) if cuts_in else notice
        goal = self._journey and landmark_subject(self._journey.goal)
        bearing_is_told = self._journey and self._journey.straight_from_m < LANDMARK_RANGE_M
        for notice in self.situation.notices(now, self._settings.warning_range_m, in_full):
            if notice.subject != goal:
                yield notice
            elif notice.stage or not bearing_is_told:
                # The destination coming into sight is part of the route, at any verbosity.
                yield replace(notice, urgency=Urgency.ROUTE)

    def _least_urgency(self, listening: bool) -> Urgency:
        if self.muted:
            return Urgency.ANSWER
        return Urgency.ROUTE if listening or self.verbosity == "brief" else Urgency.SIGHT

    def _reply(self, wording: Wording, now: float) -> str:
        self._answer = _Answer(("answer", next(self._numbers)), wording, now)
        return wording(now)

    def _read(self, text: str, now: float) -> str:
        self._answer = _Answer(("answer", next(self._numbers)), lambda _: text, now, resumes=True)
        return text

    def _reply_with(self, key: str, now: float, **parts: str) -> str:
        return self._reply(lambda _: self.phrases.say(key, **parts), now)

    def _keep_for_repeating(self, subject: object) -> None:
        """A repeat tells how that subject stands now: an old "walk" is never said again."""

        def as_it_stands(now: float) -> str:
            notices = (notice for notice in self._of_the_world(now) if notice.subject == subject)
            nearest = min(notices, key=lambda notice: notice.range_m, default=None)
            return nearest.text if nearest else self.phrases.say("nothing_to_repeat")

        told = (a.wording for a in (self._answer, *self._outcomes) if a and a.subject == subject)
        self._say_again = next(told, as_it_stands)


def _avoided(notice: Notice) -> bool:
    """Whether it needs no word yet, from someone who is being led another way."""
    return notice.subject in (*KERBS, OBSTACLE) and notice.range_m > _AVOIDED_M


def _named_once(notice: Notice) -> Notice:
    """The range tone does the repeating, but a fall is worth a second word."""
    once = notice.urgency == Urgency.HAZARD and notice.subject not in FALLS
    return replace(notice, stage=min(notice.stage, NAMED)) if once else notice
