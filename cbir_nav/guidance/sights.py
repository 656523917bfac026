"""Objects and landmarks: which are hazards, which are worth a word, and how they are worded."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from cbir_nav.guidance.body import Body, bearing_deg
from cbir_nav.guidance.hazards import HALF_WIDTH_M, hazard, in_the_way, object_in_the_way
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.recognition.labels import MOVERS, SIGNALS, TEXT
from cbir_nav.recognition.result import LandmarkView, Place, Recognition, SeenObject
from cbir_nav.store.surroundings import Landmark

SIGHT_RANGE_M = 8.0
LANDMARK_RANGE_M = 15.0

_COLLISION_S = 3.0
_APPROACH_M_PER_S = 0.5
_WALK_M_PER_S = 1.4
_OVERHEAD_M = 2.1
_AHEAD_DEG = 75
_BUTTON_RANGE_M = 4.0
_DOORWAY_M = 2.0
_STAIRS_HALF_WIDTH_M = 1.0  # A flight is tagged at one point, but is wider than that.


def object_notices(
    recognition: Recognition, body: Body, phrases: Phrases, within_m: float, everything: bool
) -> Iterator[Notice]:
    """Hazards, and as sights the movers nearby, or with `everything` any object."""
    for seen in recognition.objects:
        if (place := seen.place) is None or seen.label in (*SIGNALS, TEXT):
            continue
        point = body.from_ground(place.position)
        detail = phrases.say("approaching") if _approaches(seen, place) else ""
        text = phrases.thing(phrases.name(seen.label), point, place.range_m, detail)
        if _is_hazard(seen, place, body, within_m):
            warning = hazard(("object", seen.id), text, place.range_m)
            # A car that is a second away goes before a kerb that is two.
            near_m = min(place.range_m, _WALK_M_PER_S * (seen.time_to_collision_s or math.inf))
            yield dataclasses.replace(warning, stage=warning.stage + 1, range_m=near_m)
        elif place.range_m <= SIGHT_RANGE_M and (everything or seen.label in MOVERS):
            yield Notice(("object", seen.id), text, Urgency.SIGHT, place.range_m)


def landmark_notices(
    recognition: Recognition, body: Body, phrases: Phrases, within_m: float, notes: bool
) -> Iterator[Notice]:
    for view in recognition.landmarks:
        landmark = dataclasses.replace(view.landmark, sigma_m=view.sigma_m)
        subject = landmark_subject(landmark)
        point, range_m = body.from_ground(view.position), view.range_m
        if landmark.kind == "stairs" and landmark.aligned and range_m <= within_m:
            if in_the_way(point, HALF_WIDTH_M + _STAIRS_HALF_WIDTH_M):
                text = phrases.say("stairs", distance=phrases.distance(range_m))
                yield hazard((*subject, "hazard"), text, range_m)
        elif landmark.kind == "crossing_button" and landmark.aligned:
            if range_m <= _BUTTON_RANGE_M:
                name, side = phrases.name(landmark.kind), phrases.side(point)
                text = phrases.say("beside", name=name, side=side)
                yield Notice(subject, text, Urgency.ROUTE, range_m)
        elif range_m <= LANDMARK_RANGE_M and abs(bearing_deg(point)) <= _AHEAD_DEG:
            blocked = _blocker(view, recognition, phrases)
            text = phrases.whereabouts(landmark, point, blocked)
            text = phrases.join(text, landmark.note) if notes and landmark.note else text
            yield Notice(subject, text, Urgency.SIGHT, range_m, stage=int(bool(blocked)))


def landmark_subject(landmark: Landmark) -> tuple[object, ...]:
    return "landmark", landmark.kind, *landmark.position.round(1).tolist()


def _is_hazard(seen: SeenObject, place: Place, body: Body, within_m: float) -> bool:
    if place.position[2] > _OVERHEAD_M:
        return False
    # Far away one camera cannot tell a walk from a run, and only a vehicle cannot wait.
    if seen.label == "person" and place.range_m > max(SIGHT_RANGE_M, within_m):
        return False
    if seen.time_to_collision_s is not None and seen.time_to_collision_s <= _COLLISION_S:
        return True
    return place.range_m <= within_m and object_in_the_way(place, body)


def _approaches(seen: SeenObject, place: Place) -> bool:
    """By its own motion: a bench that the wearer walks up to is not approaching."""
    if seen.velocity is None:
        return False
    closing = -float(np.dot(seen.velocity, place.position[:2]))
    return closing > _APPROACH_M_PER_S * math.hypot(*place.position[:2])


def _blocker(view: LandmarkView, recognition: Recognition, phrases: Phrases) -> str:
    for seen in recognition.objects:
        if seen.id in view.blocked_by and seen.place is not None:
            who = "someone" if seen.label == "person" else "something"
            gap_m = math.dist(seen.place.position[:2], view.position[:2])
            return phrases.say(f"{who}_in_{'doorway' if gap_m <= _DOORWAY_M else 'way'}")
    return ""
