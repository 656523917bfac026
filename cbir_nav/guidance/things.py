"""Detected objects: which are in the wearer's way or will be, and how they are worded."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.hazards import (
    CLOSE_M,
    OBSTACLE,
    hazard,
    in_the_way,
    object_in_the_way,
    standing,
)
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.steadiness import Spells
from cbir_nav.guidance.way import surfaces_ahead
from cbir_nav.recognition.labels import CYCLES, DOOR, MOVERS, SIGNALS, TEXT, VEHICLES, kind_of
from cbir_nav.recognition.result import Place, SeenObject
from cbir_nav.scenes.scene import Scene

SIGHT_RANGE_M = 8.0

_SURE, _DOUBTFUL_M = 0.85, 15.0
_COLLISION_S, _IMMINENT_S, _STEADY_S = 3.0, 1.0, 0.5
_APPROACH_M_PER_S, _WALK_M_PER_S, _RUN_M_PER_S = 0.5, 1.4, 2.5
_OVERHEAD_M = 2.1
_TOGETHER_M, _ROW, _AS_TALL, _SHOULDERS_M = 2.0, 3, 0.7, 0.35
_EDGING_M_PER_S = 0.3
_LANE_M, _PASSING_S = 2.2, 5.0
_FENCE_M, _FENCE_STEP_M = 0.5, 0.1
_LOST_S, _SAME_LANE_M = 2.0, 0.7

Placed = tuple[SeenObject, Place]


class _Met(NamedTuple):
    """Something that moves, as it was when it was last in the way."""

    number: int
    kind: str
    position: np.ndarray
    time: float


class Things:
    """Give it each frame's objects."""

    def __init__(self, phrases: Phrases) -> None:
        self._phrases = phrases
        self._placed: list[Placed] = []
        self._courses = Spells()
        self._met: dict[int, _Met] = {}

    def see(self, objects: Sequence[SeenObject], now: float) -> None:
        placed = [(o, o.place) for o in objects if o.place and o.label not in (*SIGNALS, TEXT)]
        self._placed = sorted(placed, key=lambda item: item[1].range_m)
        # A little before it counts, so that a steady course is not told late.
        soon = (o.id for o, _ in placed if _collision_s(o) <= _COLLISION_S + _STEADY_S)
        self._courses.see(soon, now)
        self._met = {key: met for key, met in self._met.items() if now - met.time < _LOST_S}

    def notices(
        self, scene: Scene | None, body: Body, within_m: float, now: float
    ) -> Iterator[Notice]:
        """Hazards, and as sights whatever else is nearby and has a sure name."""
        for seen, place in self._placed:
            moves = _moves(seen, place)
            others = _company((seen, place), self._placed)
            company = [other.id for other, _ in others]
            text = _words(seen, place, others, moves, body, self._phrases)
            if moves and self._will_meet(seen, place, scene, body, within_m):
                together = [other.id for other, _ in others if _keep_pace(seen, other)]
                number = self._number(seen, body.from_ground(place.position), together, now)
                # A car that is a second away goes before a kerb that is two.
                yield dataclasses.replace(
                    hazard(("object", number), text, place.range_m),
                    range_m=min(place.range_m, _WALK_M_PER_S * _collision_s(seen)),
                    quiet=_leaves(seen, place),
                    stands=seen.velocity == (0, 0),
                    moves=True,
                )
            elif place.range_m <= within_m and _stands_in_the_way(seen, place, scene, body):
                kind = kind_of(seen.label) if _is_sure(seen) else OBSTACLE
                yield standing(text, place.range_m, within_m, kind)
            elif place.range_m <= SIGHT_RANGE_M and _is_sure(seen) and min(company) == seen.id:
                subject = DOOR if seen.from_ground else "object", seen.id
                yield Notice(subject, text, Urgency.SIGHT, place.range_m)

    def comes_along(self, side: str, body: Body) -> bool:
        """Whether something is approaching in the lane on that side of the wearer."""
        return any(
            _closing(seen, place) > _APPROACH_M_PER_S
            and 0 < body.from_ground(place.position)[1] * (1 if side == "on_left" else -1) < _LANE_M
            and place.range_m < _PASSING_S * (_closing(seen, place) + _WALK_M_PER_S)
            for seen, place in self._placed
        )

    def _will_meet(
        self, seen: SeenObject, place: Place, scene: Scene | None, body: Body, within_m: float
    ) -> bool:
        """It is in the corridor and near, or it holds a course that ends at the wearer."""
        if place.position[2] > _OVERHEAD_M:
            return False
        # Far away one camera cannot tell a walk from a run, and only a vehicle cannot wait.
        is_vehicle = seen.label in VEHICLES and (_is_sure(seen) or place.range_m < _DOUBTFUL_M)
        if not is_vehicle and place.range_m > max(SIGHT_RANGE_M, within_m):
            return False
        in_corridor, collision_s = object_in_the_way(place, body), _collision_s(seen)
        if in_corridor and place.range_m <= within_m:
            return True
        if collision_s > _COLLISION_S or not (in_corridor or _may_enter(seen, place, body)):
            return False
        if collision_s <= _IMMINENT_S and (in_corridor or seen.moves):
            return True
        steady_s = min(collision_s / _COLLISION_S, 1) * _STEADY_S if seen.moves else _STEADY_S
        return self._courses.lasted_s(seen.id) >= steady_s and (
            in_corridor or not _is_fenced_off(seen, place, scene)
        )

    def _number(
        self, seen: SeenObject, position: np.ndarray, company: list[int], now: float
    ) -> int:
        """People together share one, and someone whose track broke keeps theirs."""
        kind, met = kind_of(seen.label), self._met
        present = {other.id for other, _ in self._placed}
        known = [met[key] for key in (company if kind == "person" else [seen.id]) if key in met]
        lost = [
            old
            for key, old in met.items()
            if key not in present
            and old.kind == kind
            and abs(old.position[1] - position[1]) < _SAME_LANE_M
            and -_SAME_LANE_M
            < old.position[0] - position[0]
            < _SAME_LANE_M + _RUN_M_PER_S * (now - old.time)
        ]
        number = next((old.number for old in known + lost), seen.id)
        met[seen.id] = _Met(number, kind, position, now)
        return number


def _words(
    seen: SeenObject, place: Place, company: list[Placed], moves: bool, body: Body, phrases: Phrases
) -> str:
    name = phrases.name(seen.label if _is_sure(seen) else OBSTACLE)
    detail = (
        phrases.say("approaching") if moves and _closing(seen, place) > _APPROACH_M_PER_S else ""
    )
    if seen.label == "person" and any(_are_abreast((seen, place), other) for other in company):
        name = phrases.name("people")
    elif len(company) >= _ROW and not moves:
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


def _keep_pace(one: SeenObject, other: SeenObject) -> bool:
    if one.velocity is None or other.velocity is None:
        return True
    return math.dist(one.velocity, other.velocity) < _WALK_M_PER_S


def _are_abreast(one: Placed, other: Placed) -> bool:
    """Side by side, and as tall in the picture: someone far behind may have no feet to range by."""
    shorter, taller = sorted(seen.box[3] - seen.box[1] for seen, _ in (one, other))
    across_m = one[1].range_m * math.radians(abs(one[1].bearing_deg - other[1].bearing_deg))
    gap_m = math.dist(one[1].position, other[1].position)
    return across_m > _SHOULDERS_M and gap_m < _TOGETHER_M and shorter >= _AS_TALL * taller


def _moves(seen: SeenObject, place: Place) -> bool:
    """People and animals may at any time. A vehicle must be seen to, or close faster than a run."""
    if seen.label not in VEHICLES:
        return seen.label in MOVERS
    if seen.velocity is None and seen.label not in CYCLES:
        return place.range_m > _RUN_M_PER_S * _collision_s(seen)
    return seen.moves


def _collision_s(seen: SeenObject) -> float:
    return math.inf if seen.time_to_collision_s is None else seen.time_to_collision_s


def _may_enter(seen: SeenObject, place: Place, body: Body) -> bool:
    """Of something beside the corridor. What only edges towards it is told of once it is in."""
    if seen.velocity is None:
        return True
    side = np.sign(body.from_ground(place.position)[1])
    return bool(-side * body.from_ground(seen.velocity)[1] >= _EDGING_M_PER_S)


def _is_fenced_off(seen: SeenObject, place: Place, scene: Scene | None) -> bool:
    """Whether a motor vehicle would have to come through a verge, a hedge or a wall.

    A parked one that comes out from behind those grows in the picture as if it came nearer.
    """
    if scene is None or scene.surfaces is None or seen.label not in VEHICLES - CYCLES:
        return False
    start = np.array(place.position[:2])
    course = np.multiply(seen.velocity, _collision_s(seen)) if seen.velocity else -start
    length_m = math.hypot(*course)
    steps_m = np.arange(place.radius_m, length_m, _FENCE_STEP_M)
    found = scene.surfaces.at(start + np.outer(steps_m / length_m, course))
    ground = found[np.isin(found, (Surface.UNSEEN, Surface.MOVER), invert=True)]
    is_on_gravel = Surface.TERRAIN in ground[:1]  # That is then its drive, and no verge.
    fences = [Surface.OBSTACLE] if is_on_gravel else [Surface.OBSTACLE, Surface.TERRAIN]
    return bool(
        np.isin(found[steps_m > place.radius_m + _FENCE_M], fences).sum() * _FENCE_STEP_M
        >= _FENCE_M
    )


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
