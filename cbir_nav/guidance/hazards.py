"""What the ground holds in the wearer's way: kerbs, stairs and obstacles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.guidance.body import Body
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.way import surfaces_ahead
from cbir_nav.recognition.labels import MOVERS, VEHICLES, kind_of
from cbir_nav.recognition.result import Place, SeenObject
from cbir_nav.scenes.scene import Scene

HALF_WIDTH_M = 0.4
"""Of the strip that a walking person sweeps."""
CLOSE_M = 1.5
"""From this near a hazard may be named a second time."""
NAMED, CLOSE = 1, 2
"""The stages of a hazard's notice."""
FALLS = "drop", "stairs_down"
KERBS = "kerb", "kerb_beside"
OBSTACLE = "obstacle"
"""The subject of all that stands in the way, and the kind of whatever has no sure name."""

SAME_THING_M, _ARM_M = 0.8, 0.35
_SPOKEN_SHARE, _BESIDE_M = 0.8, 3.0
BESIDE_RECALLED_S = 10.0
_SLIGHT_M = 0.3
_LEAST_BEAMS = 2
_ALONGSIDE = math.tan(math.radians(30))
_WEAVE = math.radians(15)
_OUTRANKS_M = 1.0


def in_the_way(points: np.ndarray, half_width_m: float = HALF_WIDTH_M) -> np.ndarray:
    """Which points (..., 2) of the body frame the wearer would walk into."""
    return (points[..., 0] > 0) & (np.abs(points[..., 1]) < half_width_m)


def hazard(subject: object, text: str, range_m: float) -> Notice:
    return Notice(
        subject, text, Urgency.HAZARD, range_m, stage=CLOSE if range_m < CLOSE_M else NAMED
    )


def standing(text: str, range_m: float, within_m: float, kind: str = OBSTACLE) -> Notice:
    """All that stands in the way is one subject, so that a row of things is one phrase.

    The tone comes first, since a wall at the far end of the range is often never reached.
    """
    quiet = range_m > _SPOKEN_SHARE * within_m
    return replace(hazard(OBSTACLE, text, range_m), state=kind, quiet=quiet, stands=True)


def ground_hazards(
    scene: Scene, objects: Sequence[SeenObject], body: Body, phrases: Phrases, within_m: float
) -> Iterator[Notice]:
    """The nearest of each kind. What is solid and nothing else explains is an obstacle.

    A kerb is the least of them: it is left out while another is before it, or just behind.
    """
    edges = _edges_in_the_way(scene, body)
    ranges = {
        subject: float(points[in_the_way(points), 0].min(initial=math.inf))
        for subject, points in edges.items()
    }
    if "kerb_beside" in edges:  # Its line may begin below the picture.
        ranges["kerb_beside"] = max(ranges["kerb_beside"], CLOSE_M)
    solid, upright = _unexplained(scene, edges, objects, body)
    ranges[OBSTACLE] = min(_nearest_m(solid), _nearest_m(upright))
    spoken_m = _SPOKEN_SHARE * within_m
    if min(ranges[OBSTACLE], scene.lower_edge_m) > spoken_m and _is_footless(upright, scene):
        # It will never seem nearer, and a range would be a guess.
        text = phrases.say("beside", name=phrases.name(OBSTACLE), side=phrases.say("in_front"))
        yield standing(text, spoken_m, within_m)
    for subject, range_m in ranges.items():
        if range_m > within_m or _is_outranked(subject, ranges, within_m):
            continue
        if subject == "kerb_beside":
            side = "on_left" if edges[subject][0, 1] > 0 else "on_right"
            text = phrases.say("beside", name=phrases.name("kerb"), side=phrases.say(side))
            beside = Notice(subject, text, Urgency.HAZARD, range_m, state=side)
            yield replace(beside, quiet=range_m > _BESIDE_M, recalled_s=BESIDE_RECALLED_S)
            continue
        text = phrases.say(subject, distance=phrases.distance(range_m))
        if subject == OBSTACLE:
            yield standing(text, range_m, within_m, _kind_near(range_m, objects, body))
        else:
            yield hazard(subject, text, range_m)


def is_slight(scene: Scene, body: Body, range_m: float) -> bool:
    """Whether what is in the way at that range is low and narrow, like a drain cover's corner."""
    if scene.solid_scan is None:
        return False
    solid, upright = (
        points[np.hypot(*(points - (range_m, 0)).T) < SAME_THING_M]
        for points in map(body.from_ground, (scene.solid_scan.points, scene.upright))
    )
    width_m = in_the_way(solid).sum() * scene.solid_scan.angle_increment * range_m
    return len(upright) == 0 and bool(0 < width_m < _SLIGHT_M)


def object_in_the_way(place: Place, body: Body) -> bool:
    """Of the last stride, or of the camera if that looks much the same way: a walker weaves."""
    points = [body.from_ground(place.position)]
    points += [np.array(place.position[:2])] * (abs(body.head_turn) < _WEAVE)
    return bool(in_the_way(np.array(points), HALF_WIDTH_M + place.radius_m).any())


def _edges_in_the_way(scene: Scene, body: Body) -> dict[str, np.ndarray]:
    """The points (n, 2) of each kind of hazard. A kerb that runs along the way is `kerb_beside`."""
    edges: dict[str, np.ndarray] = {}
    for found in scene.hazards:
        subject, points = str(found.kind), body.from_ground(found.points)
        met = points[in_the_way(points)]
        if not len(met):
            continue
        if subject == "kerb" and (line := _line_alongside(points, met)) is not None:
            subject, met = "kerb_beside", line
        edges[subject] = np.vstack([edges.get(subject, met[:0]), met])
    return edges


def _line_alongside(points: np.ndarray, met: np.ndarray) -> np.ndarray | None:
    """If an edge (n, 2) runs nearly along the way where it is `met`, its line up to there."""
    near = points[np.hypot(*(points - met[met[:, 0].argmin()]).T) < 2.0]
    middle = near.mean(0)
    along, across = np.linalg.svd(near - middle, full_matrices=False)[2][0]
    if abs(across) >= _ALONGSIDE * abs(along) or np.ptp(near[:, 0]) < HALF_WIDTH_M:
        return None
    x = np.arange(0, met[:, 0].max() + 0.2, 0.2)
    return np.column_stack([x, middle[1] + (x - middle[0]) * across / along])


def _is_outranked(subject: str, ranges: dict[str, float], within_m: float) -> bool:
    """Whether something graver, or better known, is said in its place."""
    rivals = {
        "kerb": ranges.keys() - {*KERBS, "head_height"},
        "kerb_beside": ranges.keys() - {"kerb_beside"},
        "stairs": ranges.keys() & {"stairs_up", "stairs_down", "drop"},
    }.get(subject, ())
    reach_m = within_m if subject == "kerb_beside" else ranges[subject] + _OUTRANKS_M
    return any(ranges[rival] <= min(reach_m, within_m) for rival in rivals)


def _unexplained(
    scene: Scene, edges: dict[str, np.ndarray], objects: Sequence[SeenObject], body: Body
) -> tuple[np.ndarray, np.ndarray]:
    """The solid and the upright points (n, 2) in the way that are none of those edges and objects.

    No kerb explains what is taller than a kerb.
    """
    scan = scene.solid_scan or scene.scan
    solid = body.from_ground(scan.points if scan else np.empty((0, 2)))
    # What is abreast of a shoulder is being passed.
    solid, upright = (
        p[in_the_way(p) & (p[:, 0] > np.abs(p[:, 1]))]
        for p in (solid, body.from_ground(scene.upright))
    )
    known = [(subject, points, 0.0) for subject, points in edges.items()]
    in_view_m = surfaces_ahead(scene, body)[0][:1].sum()
    known += [
        (seen.label, _seems_to_stand(seen.place, in_view_m, body), seen.place.radius_m)
        for seen in objects
        if seen.place and object_in_the_way(seen.place, body)
    ]
    for kind, centres, radius_m in known:
        # Someone's range is rough, but not their bearing: what is beside them is something else.
        reach_m = (
            radius_m + SAME_THING_M,
            radius_m + (_ARM_M if kind in MOVERS - VEHICLES else SAME_THING_M),
        )
        solid = _away_from(solid, centres, reach_m)
        upright = upright if kind in KERBS else _away_from(upright, centres, reach_m)
    return solid, upright


def _nearest_m(points: np.ndarray) -> float:
    """How far ahead points (n, 2) begin. One alone is noise."""
    ahead_m = np.sort(points[:, 0])
    return float(ahead_m[_LEAST_BEAMS - 1]) if len(ahead_m) >= _LEAST_BEAMS else math.inf


def _is_footless(upright: np.ndarray, scene: Scene) -> bool:
    """Whether something tall is in the middle of the way, with its foot at the picture's edge.

    A level camera may see no ground within the warning range.
    """
    middle = upright[in_the_way(upright, HALF_WIDTH_M / 2)]
    return len(middle[np.abs(middle[:, 0] - scene.lower_edge_m) < SAME_THING_M]) >= _LEAST_BEAMS


def _seems_to_stand(place: Place, in_view_m: float, body: Body) -> np.ndarray:
    """Points (2, 2): its place, and the nearest ground in view if its foot is below the picture."""
    position = body.from_ground(place.position)
    return np.outer([1, max(in_view_m / math.hypot(*position), 1)], position)


def _kind_near(range_m: float, objects: Sequence[SeenObject], body: Body) -> str:
    """That of an object beside an obstacle, which is likely to be one more of its row."""
    for seen in objects:
        if seen.place and seen.label not in MOVERS - VEHICLES:
            gap_m = math.dist(body.from_ground(seen.place.position), (range_m, 0))
            if gap_m < seen.place.radius_m + SAME_THING_M:
                return kind_of(seen.label)
    return OBSTACLE


def _away_from(points: np.ndarray, centres: np.ndarray, reach_m: tuple[float, float]) -> np.ndarray:
    """The points (n, 2) outside an ellipse round each centre, that long and that wide."""
    gaps = np.linalg.norm((points[:, None] - centres) / reach_m, axis=-1)
    return points[gaps.min(1, initial=np.inf) > 1]
