"""What the ground holds in the wearer's way: kerbs, stairs, obstacles, and the road."""

from collections.abc import Iterator, Sequence

import numpy as np

from cbir_nav.guidance.body import Body
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.recognition.result import Place, SeenObject
from cbir_nav.segmentation.classes import LETHAL, UNKNOWN
from cbir_nav.segmentation.scene import Scene

HALF_WIDTH_M = 0.4
"""Of the strip that a walking person sweeps."""
CLOSE_M = 1.5
"""A hazard is named a second time from this near."""

_SAME_THING_M = 0.8
_LEAST_BEAMS = 2
_FOOTING = np.stack(np.meshgrid(np.arange(0.5, 5, 0.2), [-0.3, 0, 0.3], indexing="ij"), -1)
_FOOTING_ROWS = 5
_AROUND = np.stack(np.meshgrid(np.arange(0.5, 8, 0.3), np.arange(-4, 4.1, 0.3)), -1).reshape(-1, 2)
_LEAST_SIDEWALK_SAMPLES = 10


def in_the_way(points: np.ndarray, half_width_m: float = HALF_WIDTH_M) -> np.ndarray:
    """Which points (..., 2) of the body frame the wearer would walk into."""
    return (points[..., 0] > 0) & (np.abs(points[..., 1]) < half_width_m)


def hazard(subject: object, text: str, range_m: float) -> Notice:
    return Notice(subject, text, Urgency.HAZARD, range_m, stage=int(range_m < CLOSE_M))


def ground_hazards(
    scene: Scene, objects: Sequence[SeenObject], body: Body, phrases: Phrases, within_m: float
) -> Iterator[Notice]:
    """The nearest of each kind. What the scan holds and nothing else explains is an obstacle."""
    by_kind: dict[str, np.ndarray] = {}
    for found in scene.hazards:
        by_kind[found.kind] = np.r_[by_kind.get(found.kind, np.empty((0, 3))), found.points]
    by_kind["obstacle"] = _unexplained(scene, objects, body)
    for kind, points in by_kind.items():
        ahead = body.from_ground(points)
        ranges = np.sort(ahead[in_the_way(ahead), 0])
        needed = _LEAST_BEAMS if kind == "obstacle" else 1
        if len(ranges) >= needed and (range_m := float(ranges[needed - 1])) <= within_m:
            yield hazard(kind, phrases.say(kind, distance=phrases.distance(range_m)), range_m)


def off_sidewalk(scene: Scene, body: Body, phrases: Phrases) -> Notice | None:
    """Whether the nearest ground in sight is road, and on which side the sidewalk lies."""
    if scene.costs is None or scene.scan is None:
        return None
    costs = scene.costs.at(body.to_ground(_FOOTING))
    rows = np.flatnonzero((costs != UNKNOWN).all(1))[:_FOOTING_ROWS]
    if len(rows) < _FOOTING_ROWS or (costs[rows] < LETHAL).any():
        return None
    # The foot of a wall is lethal too, and road beyond a kerb is not yet underfoot.
    edges = body.from_ground(
        np.concatenate([scene.scan.points, *(h.points[:, :2] for h in scene.hazards)])
    )
    if (in_the_way(edges) & (edges[:, 0] < _FOOTING[rows[-1], 0, 0] + _SAME_THING_M)).any():
        return None
    around = scene.costs.at(body.to_ground(_AROUND))
    sidewalk = _AROUND[(around != UNKNOWN) & (around < LETHAL)]
    text = phrases.say("off_sidewalk")
    if len(sidewalk) >= _LEAST_SIDEWALK_SAMPLES:
        across_m = sidewalk[np.argmin(np.hypot(*sidewalk.T)), 1]
        side = (
            "in_front"
            if abs(across_m) < HALF_WIDTH_M
            else "on_left"
            if across_m > 0
            else "on_right"
        )
        text = phrases.say("sidewalk_side", side=phrases.say(side))
    return Notice("off_sidewalk", text, Urgency.HAZARD)


def object_in_the_way(place: Place, body: Body) -> bool:
    return bool(in_the_way(body.from_ground(place.position), HALF_WIDTH_M + place.radius_m))


def _unexplained(scene: Scene, objects: Sequence[SeenObject], body: Body) -> np.ndarray:
    """Only what is itself in the way explains a return: a kerb alongside must not hide a pole."""
    points = np.empty((0, 2)) if scene.scan is None else scene.scan.points
    known = [
        (found.points[in_the_way(body.from_ground(found.points)), :2], 0.0)
        for found in scene.hazards
    ]
    known += [
        (np.array([seen.place.position[:2]]), seen.place.radius_m)
        for seen in objects
        if seen.place and object_in_the_way(seen.place, body)
    ]
    for centres, radius_m in known:
        gaps = np.linalg.norm(points[:, None] - centres, axis=-1).min(1, initial=np.inf)
        points = points[gaps > radius_m + _SAME_THING_M]
    return points
