"""The way itself: how far the path goes, where there is room to pass, and where a door is."""

import math

import numpy as np

from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.scenes.scene import Scene

_AHEAD_M = np.arange(0.5, 10, 0.1)
_ACROSS_M = np.array([-0.3, 0, 0.3])
_LEAST_PATH_M = 1.0
_SIDESTEPS_M = np.arange(1, 19) * 0.1
_SPARE_STEPS = 3
"""Nobody steps aside to the decimetre, so a step this much longer must be free as well."""
_SHOULDERS_M = np.linspace(-0.4, 0.4, 9)
_DOOR_RANGE_M = 10.0
_SOON_M, _ON_THE_LINE_M, _ROAD_STEPS = 4.5, 0.15, 5


def surfaces_ahead(scene: Scene, body: Body) -> tuple[np.ndarray, np.ndarray]:
    """Ranges (n,) from the nearest ground in view onwards, and the worst surface at each."""
    if scene.surfaces is None:
        return np.empty(0), np.empty(0, np.uint8)
    points = np.stack(np.meshgrid(_AHEAD_M, _ACROSS_M, indexing="ij"), -1)
    found = scene.surfaces.at(body.to_ground(points)).max(1)
    seen = np.logical_or.accumulate(found != Surface.UNSEEN)
    return _AHEAD_M[seen], found[seen]


def path_ahead(scene: Scene, body: Body, phrases: Phrases) -> list[str]:
    """How far the footway is seen to go, and the road or lawn that ends it."""
    ranges_m, surfaces = surfaces_ahead(scene, body)
    if len(ranges_m) == 0:
        return []
    end = min(np.logical_and.accumulate(surfaces == Surface.FOOTWAY).sum(), len(ranges_m) - 1)
    distance = phrases.distance(ranges_m[end])
    is_path = ranges_m[end] > ranges_m[0] + _LEAST_PATH_M
    said = [phrases.say("path", distance=distance)] if is_path else []
    beyond = surfaces[end : end + 10]
    for surface, name in (Surface.ROAD, "road"), (Surface.TERRAIN, "terrain"):
        if (beyond == surface).mean() > 0.5 and Surface.CROSSWALK not in surfaces:
            said.append(ground_ahead(name, ranges_m, end, phrases))
    return said


def ground_ahead(name: str, ranges_m: np.ndarray, first: int, phrases: Phrases) -> str:
    """Words for ground that begins at that row of `surfaces_ahead`.

    The nearest in view gets no distance, since the wearer may already be on it.
    """
    if first == 0:
        return phrases.say("beside", name=phrases.name(name), side=phrases.say("in_front"))
    return phrases.say("ahead", name=phrases.name(name), distance=phrases.distance(ranges_m[first]))


def leads_off_footway(scene: Scene, body: Body, cue: np.ndarray) -> bool:
    """Whether a unit vector of the body frame soon crosses a kerb or meets road."""
    kerbs = (body.from_ground(found.points) for found in scene.hazards if found.kind == "kerb")
    along, across = (
        np.concatenate([np.empty((0, 2)), *kerbs]) @ np.transpose([cue, (-cue[1], cue[0])])
    ).T
    if ((along > 0) & (along < _SOON_M) & (np.abs(across) < _ON_THE_LINE_M)).any():
        return True
    line = body.to_ground(np.outer(_AHEAD_M[_AHEAD_M < _SOON_M], cue))
    found = scene.surfaces.at(line) if scene.surfaces else np.empty(0)
    return Surface.CROSSWALK not in found and bool((found == Surface.ROAD).sum() >= _ROAD_STEPS)


def room(scene: Scene, body: Body, range_m: float, sidestep_m: float) -> str:
    """The side of the shortest sidestep that is seen to lead past a thing.

    It is the key of a phrase, or nothing. Only footway with nothing hanging over it is room.
    """
    if scene.surfaces is None:
        return ""
    along = np.arange(0, range_m + 1.2, 0.1)
    steps = np.outer(_SIDESTEPS_M, (1, -1)).ravel()
    y = np.multiply.outer(steps, (along / max(range_m - 0.7, 0.1)).clip(max=1))[..., None]
    x, y = np.broadcast_arrays(along[:, None], y + _SHOULDERS_M)
    found = scene.surfaces.at(body.to_ground(np.stack([x, y], -1)))
    beside = (found[:, along >= range_m] == Surface.FOOTWAY).all((1, 2))
    open_ = beside & (found <= Surface.FOOTWAY).all((1, 2))
    for hung in (body.from_ground(h.points) for h in scene.hazards if h.kind == "head_height"):
        near = hung[(hung[:, 0] > 0) & (hung[:, 0] < along[-1]), 1]
        open_ &= (np.abs(steps[:, None] - near) > _SHOULDERS_M[-1]).all(1)
    spare = 2 * _SPARE_STEPS  # The two sides take turns in `steps`.
    open_ &= np.pad(open_[spare:], (0, spare))
    open_ &= steps * sidestep_m >= 0  # Never against the tone.
    return ("on_left" if steps[open_.argmax()] > 0 else "on_right") if open_.any() else ""


def nearest_door(scene: Scene, body: Body) -> np.ndarray | None:
    """The middle of its threshold, in the body frame."""
    doors = [body.from_ground(np.median(foot, 0)) for foot in scene.thresholds]
    near = (door for door in doors if math.hypot(*door) < _DOOR_RANGE_M)
    return min(near, key=lambda door: math.hypot(*door), default=None)
