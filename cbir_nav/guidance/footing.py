"""What the wearer walks on, or is about to: footway, road or unpaved ground."""

from dataclasses import replace

import numpy as np

from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.hazards import (
    BESIDE_RECALLED_S,
    HALF_WIDTH_M,
    SAME_THING_M,
    hazard,
    in_the_way,
)
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.way import ground_ahead, surfaces_ahead
from cbir_nav.scenes.classes import LETHAL, UNKNOWN
from cbir_nav.scenes.scene import CostGrid, Scene

_EDGE_ROWS, _LANE_ROWS, _ROAD_SHARE = 5, 15, 0.8
_FOOTING = np.stack(np.meshgrid(np.arange(0.5, 5, 0.2), [-0.3, 0, 0.3], indexing="ij"), -1)
_FOOTING_ROWS, _FEWEST_ROWS = 5, 3
_AROUND = np.stack(np.meshgrid(np.arange(0.5, 8, 0.3), np.arange(-4, 4.1, 0.3)), -1).reshape(-1, 2)
_LEAST_SIDEWALK_SAMPLES = 10
_OFF_SIDEWALK = "off_sidewalk"


def road_ahead(scene: Scene, body: Body, phrases: Phrases, within_m: float) -> Notice | None:
    """Road that the way runs onto with no kerb seen, or that begins below a level camera's view."""
    ranges_m, surfaces = surfaces_ahead(scene, body)
    if scene.surfaces is None or Surface.CROSSWALK in surfaces or len(ranges_m) <= _LANE_ROWS:
        return None
    middle = scene.surfaces.at(body.to_ground(np.outer(ranges_m, (1, 0))))
    road = middle == Surface.ROAD
    first = int(road.argmax())
    if not road[first] or ranges_m[first] > max(within_m, ranges_m[0] + SAME_THING_M):
        return None
    if (surfaces[:first] > Surface.CROSSWALK).any() or not road[first:][:_EDGE_ROWS].all():
        return None
    # A narrow strip is other paving. A road may be cut short by a car.
    beyond = surfaces[first : first + _LANE_ROWS]
    if (beyond == Surface.ROAD).mean() < _ROAD_SHARE and Surface.MOVER not in beyond:
        return None
    text = ground_ahead("road", ranges_m, first, phrases)
    return hazard("kerb", text, float(ranges_m[first]))  # A kerb may be made out there later.


def footing(scene: Scene, body: Body, phrases: Phrases, before: Notice | None) -> Notice | None:
    """Whether the nearest ground in sight is road or terrain, and where the sidewalk lies.

    Whoever was off the sidewalk `before` stays so while the nearest ground ahead is still road.
    """
    if scene.underfoot == Surface.FOOTWAY:
        return None
    found = _footing_in_view(scene, body, phrases)
    if found or before is None or before.subject != _OFF_SIDEWALK:
        return found
    nearest = surfaces_ahead(scene, body)[1][:_EDGE_ROWS]
    in_road = len(nearest) and (nearest == Surface.ROAD).all()
    return replace(before, text=phrases.say("off_sidewalk")) if in_road else None


def _footing_in_view(scene: Scene, body: Body, phrases: Phrases) -> Notice | None:
    if scene.costs is None or scene.scan is None:
        return None
    costs, soft = _ground_at(scene, scene.costs, body.to_ground(_FOOTING))
    rows = np.flatnonzero((costs != UNKNOWN).all(1))[:_FOOTING_ROWS]
    paved = ((costs < LETHAL) & ~soft)[rows]
    # Footway at one shoulder is no footing: whoever has the road straight ahead is half in it.
    if len(rows) < _FEWEST_ROWS or paved[:, 1].any() or (paved[:, 0].any() and paved[:, 2].any()):
        return None
    # The foot of a wall is lethal too, and road beyond a kerb is not yet underfoot.
    edges = body.from_ground(
        np.concatenate([scene.scan.points, *(h.points[:, :2] for h in scene.hazards)])
    )
    if (in_the_way(edges) & (edges[:, 0] < _FOOTING[rows[-1], 0, 0] + SAME_THING_M)).any():
        return None
    ahead = phrases.say("in_front")
    if soft[rows].all():  # It may begin only at the picture's lower edge, or be a park's trail.
        text = phrases.say("beside", name=phrases.name("terrain"), side=ahead)
        return Notice("terrain", text, Urgency.TURN)
    if scene.underfoot == Surface.ROAD:  # The walked path crosses it here.
        text = phrases.say("beside", name=phrases.name("road"), side=ahead)
        return Notice("road", text, Urgency.HAZARD)
    shoulder = "on_right" if paved[:, 0].any() else "on_left"
    side = shoulder if paved.any() else _sidewalk_side(scene, scene.costs, body)
    text = phrases.say("sidewalk_side", side=phrases.say(side)) if side else ""
    return Notice(_OFF_SIDEWALK, text or phrases.say("off_sidewalk"), Urgency.HAZARD)


def road_at_shoulder(scene: Scene, body: Body, phrases: Phrases) -> Notice | None:
    """Road under one side of the way. A kerb that points at the camera is crossed by no bearing."""
    if scene.surfaces is None:
        return None
    found = scene.surfaces.at(body.to_ground(_FOOTING))
    found = found[(found != Surface.UNSEEN).any(1)][:_FOOTING_ROWS]
    road, footway = ((found == kind).sum(0) for kind in (Surface.ROAD, Surface.FOOTWAY))
    for side, near, far in ("on_right", 0, 2), ("on_left", 2, 0):
        if road[near] == _FOOTING_ROWS and footway[far] >= _FEWEST_ROWS:
            text = phrases.say("beside", name=phrases.name("road"), side=phrases.say(side))
            beside = Notice("kerb_beside", text, Urgency.HAZARD, state=side)
            return replace(beside, recalled_s=BESIDE_RECALLED_S)
    return None


def _ground_at(scene: Scene, costs: CostGrid, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The costs under points (..., 2) of the ground frame, and which of them are terrain."""
    found = costs.at(points)
    surfaces = scene.surfaces.at(points) if scene.surfaces else np.zeros_like(found)
    return found, surfaces == Surface.TERRAIN


def _sidewalk_side(scene: Scene, costs: CostGrid, body: Body) -> str:
    """The key of a phrase, or nothing if no sidewalk is in sight."""
    around, soft = _ground_at(scene, costs, body.to_ground(_AROUND))
    sidewalk = _AROUND[(around != UNKNOWN) & (around < LETHAL) & ~soft]
    if len(sidewalk) < _LEAST_SIDEWALK_SAMPLES:
        return ""
    across_m = sidewalk[np.argmin(np.hypot(*sidewalk.T)), 1]
    if abs(across_m) < HALF_WIDTH_M:
        return "in_front"
    return "on_left" if across_m > 0 else "on_right"
