"""Landmarks: which are hazards, which are worth a word, and how they are worded."""

import dataclasses
import math
from collections.abc import Iterator

from cbir_nav.guidance.body import Body, bearing_deg
from cbir_nav.guidance.hazards import HALF_WIDTH_M, hazard, in_the_way
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.recognition.result import LandmarkView, Recognition
from cbir_nav.store.surroundings import Landmark

LANDMARK_RANGE_M = 15.0

_AHEAD_DEG = 75
_BUTTON_RANGE_M = 4.0
_DOORWAY_M = 2.0
_STAIRS_HALF_WIDTH_M = 1.0  # A flight is tagged at one point, but is wider than that.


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


def _blocker(view: LandmarkView, recognition: Recognition, phrases: Phrases) -> str:
    for seen in recognition.objects:
        if seen.id in view.blocked_by and seen.place is not None:
            who = "someone" if seen.label == "person" else "something"
            gap_m = math.dist(seen.place.position[:2], view.position[:2])
            return phrases.say(f"{who}_in_{'doorway' if gap_m <= _DOORWAY_M else 'way'}")
    return ""
