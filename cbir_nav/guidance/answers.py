"""Answers to "where am I" and "what is ahead"."""

import math
from collections.abc import Iterable

from cbir_nav.guidance.area import Area
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.notice import Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.situation import Situation
from cbir_nav.guidance.things import SIGHT_RANGE_M
from cbir_nav.guidance.way import nearest_door, path_ahead
from cbir_nav.recognition.labels import DOOR
from cbir_nav.store.surroundings import Landmark

_NEARBY_M = 100.0
_LISTED = 3
_OF_THE_WAY = "signal", "crosswalk", "stairs", "stairs_up", "stairs_down", "drop"


def nearest_first(body: Body, landmarks: Iterable[Landmark]) -> list[Landmark]:
    """With no pose, they are in the order of their names."""
    if body.position is None:
        return sorted(landmarks, key=lambda mark: mark.name.casefold())
    return sorted(landmarks, key=lambda mark: math.hypot(*body.from_map(mark.position)))


def where_am_i(situation: Situation, area: Area, phrases: Phrases, now: float) -> str:
    body = situation.body
    if body.position is None:
        return situation.beacon.nearest_place(area, now) or phrases.say("position_unknown")
    places = [
        (mark.seen_with(body.tie_sigma_m), body.from_map(mark.position)) for mark in area.landmarks
    ]
    nearest = min(places, key=lambda place: math.hypot(*place[1]), default=None)
    near = nearest is not None and math.hypot(*nearest[1]) <= _NEARBY_M
    where = phrases.whereabouts(*nearest) if nearest and near else phrases.say("no_landmark")
    if math.isinf(area.earth_sigma_m):  # A map that was built with no GPS has no north.
        return phrases.join(where)
    return phrases.join(phrases.say("facing", heading=phrases.compass(body.yaw)), where)


def what_is_ahead(situation: Situation, phrases: Phrases, now: float) -> str:
    """A word on whatever is not being watched, the way itself, and then the nearest things."""
    notices = list(situation.notices(now, SIGHT_RANGE_M, in_full=True))
    notices = [n for n in notices if not (isinstance(n.subject, tuple) and n.subject[0] == DOOR)]
    notices.sort(key=lambda notice: (notice.urgency != Urgency.SIGNAL, notice.range_m))
    way = [notice.text for notice in notices if notice.subject in _OF_THE_WAY]
    if scene := situation.scene:
        way = path_ahead(scene, situation.body, phrases) + way
        if (door := nearest_door(scene, situation.body)) is not None:
            way.append(phrases.thing(phrases.name("door"), door, math.hypot(*door)))
    nearest: dict[object, str] = {}
    for notice in notices:
        nearest.setdefault(notice.subject, notice.text)
    things = [text for text in dict.fromkeys(nearest.values()) if text not in way]
    parts = situation.watchdog.blind_spots(now) + way + things[:_LISTED]
    return phrases.join(*parts or [phrases.say("nothing_ahead")])
