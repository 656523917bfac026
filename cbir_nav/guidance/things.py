"""Detected objects: which are in the wearer's way or will be, and how they are worded."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.hazards import CLOSE_M, hazard, in_the_way, object_in_the_way, standing
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.way import surfaces_ahead
from cbir_nav.recognition.labels import CYCLES, DOOR, MOVERS, SIGNALS, TEXT, VEHICLES
from cbir_nav.recognition.result import Place, SeenObject
from cbir_nav.scenes.scene import Scene

SIGHT_RANGE_M = 8.0

_SURE, _DOUBTFUL_M = 0.85, 15.0
_COLLISION_S = 3.0
_APPROACH_M_PER_S, _WALK_M_PER_S, _RUN_M_PER_S = 0.5, 1.4, 2.5
_OVERHEAD_M = 2.1
_TOGETHER_M, _ROW = 2.0, 3

Placed = tuple[SeenObject, Place]


def object_notices(
    objects: Sequence[SeenObject],
    scene: Scene | None,
    body: Body,
    phrases: Phrases,
    within_m: float,
) -> Iterator[Notice]:
    """Hazards, and as sights whatever else is nearby and has a sure name."""
    placed = [(o, o.place) for o in objects if o.place and o.label not in (*SIGNALS, TEXT)]
    placed.sort(key=lambda item: item[1].range_m)
    in_company: dict[int, str] = {}
    for seen, place in placed:
        moves = _moves(seen, place)
        company = [other.id for other, _ in _company((seen, place), placed)]
        text = in_company.get(seen.id) or _words(seen, place, len(company), moves, body, phrases)
        if moves and _will_meet(seen, place, body, within_m):
            if seen.label == "person":  # The same words, which are not said twice.
                in_company = dict.fromkeys(company, text) | in_company
            warning = hazard(("object", seen.id), text, place.range_m)
            # A car that is a second away goes before a kerb that is two.
            near_m = min(place.range_m, _WALK_M_PER_S * (seen.time_to_collision_s or math.inf))
            yield dataclasses.replace(warning, range_m=near_m, quiet=_leaves(seen, place))
        elif place.range_m <= within_m and _stands_in_the_way(seen, place, scene, body):
            yield standing(text, place.range_m, within_m)
        elif place.range_m <= SIGHT_RANGE_M and _is_sure(seen) and min(company) == seen.id:
            yield Notice(
                (DOOR if seen.from_ground else "object", seen.id),
                text,
                Urgency.SIGHT,
                place.range_m,
            )


def _words(
    seen: SeenObject, place: Place, count: int, moves: bool, body: Body, phrases: Phrases
) -> str:
    name = phrases.name(seen.label if _is_sure(seen) else "obstacle")
    detail = (
        phrases.say("approaching") if moves and _closing(seen, place) > _APPROACH_M_PER_S else ""
    )
    if seen.label == "person" and count > 1:
        name = phrases.name("people")
    elif count >= _ROW and not moves:
        detail = phrases.say("in_a_row")
    return phrases.thing(name, body.from_ground(place.position), place.range_m, detail)


def _is_sure(seen: SeenObject) -> bool:
    return seen.score >= _SURE


def _company(first: Placed, placed: Sequence[Placed]) -> list[Placed]:
    """It, and all of its kind that a chain of short gaps joins to it."""
    company, others = [first], [p for p in placed if p[0].label == first[0].label]
    for _, place in company:
        near = [p for p in others if math.dist(p[1].position, place.position) < _TOGETHER_M]
        others = [p for p in others if p not in near]
        company += [p for p in near if p[0].id != first[0].id]
    return company


def _moves(seen: SeenObject, place: Place) -> bool:
    """People and animals may at any time. A vehicle must be seen to, or close faster than a run."""
    if seen.label not in VEHICLES:
        return seen.label in MOVERS
    if seen.velocity is None and seen.label not in CYCLES:
        return place.range_m > _RUN_M_PER_S * (seen.time_to_collision_s or math.inf)
    return seen.moves


def _will_meet(seen: SeenObject, place: Place, body: Body, within_m: float) -> bool:
    if place.position[2] > _OVERHEAD_M:
        return False
    # Far away one camera cannot tell a walk from a run, and only a vehicle cannot wait.
    is_vehicle = seen.label in VEHICLES and (_is_sure(seen) or place.range_m < _DOUBTFUL_M)
    if not is_vehicle and place.range_m > max(SIGHT_RANGE_M, within_m):
        return False
    if seen.time_to_collision_s is not None and seen.time_to_collision_s <= _COLLISION_S:
        return True
    return place.range_m <= within_m and object_in_the_way(place, body)


def _leaves(seen: SeenObject, place: Place) -> bool:
    """Someone who walks on ahead, and is not being caught up."""
    walks_off = _closing(seen, place) < -_APPROACH_M_PER_S and seen.time_to_collision_s is None
    return walks_off and place.range_m > CLOSE_M


def _closing(seen: SeenObject, place: Place) -> float:
    """By its own motion: a bench that the wearer walks up to is not approaching."""
    towards = -float(np.dot(seen.velocity or (0, 0), place.position[:2]))
    return towards / max(math.hypot(*place.position[:2]), 1e-6)


def _stands_in_the_way(seen: SeenObject, place: Place, scene: Scene | None, body: Body) -> bool:
    """The ground has the last word on a doubtful thing, and on one that only its circle puts there.

    That of a long thing reaches far from its side.
    """
    if place.position[2] > _OVERHEAD_M or not object_in_the_way(place, body):
        return False
    if scene is None or (_is_sure(seen) and in_the_way(body.from_ground(place.position))):
        return True
    ranges_m, surfaces = surfaces_ahead(scene, body)
    # What is in the picture with its foot below it hides the nearest ground in view.
    ahead_m = np.maximum(body.from_ground(place.position)[0], ranges_m[:1])
    abreast = np.abs(ranges_m - ahead_m) < place.radius_m + 0.5
    return not (abreast.any() and (surfaces[abreast] == Surface.FOOTWAY).all())
