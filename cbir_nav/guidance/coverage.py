"""How much of the wearer's way a scene covers: silence says nothing of what is not seen."""

import math

import numpy as np

from cbir_nav.guidance.body import Body
from cbir_nav.guidance.hazards import HALF_WIDTH_M, in_the_way
from cbir_nav.health import Fault, Health
from cbir_nav.scenes.scene import Scan, Scene

_REACH_M = 3.0
"""The way is judged this far ahead: whatever is nearer has passed that line already."""
_ACROSS = np.column_stack([np.full(17, _REACH_M), np.linspace(-HALF_WIDTH_M, HALF_WIDTH_M, 17)])
_LEAST_SHARE = 0.85  # The rest could hide no more than a thin post.
_CHECKED_M = 2.0  # Parallax reaches about 3 m, and the wearer walks on between its measurements.
_CANE_M = 1.0
_STEP_M, _STEP_S = 1.0, 0.7
_REACHED_S = 3.0
_FOOT_M = 0.8  # The ground at an obstacle's foot is seldom sure.


class Coverage:
    """Smooth paving shows nothing in many a frame, but was seen from a step further back."""

    def __init__(self) -> None:
        self._seen_until = self._in_view_at = -math.inf

    def health(self, scene: Scene, body: Body, now: float) -> Health:
        """What keeps a scene from vouching for the way ahead, beyond its own faults."""
        if scene.scan is None or not scene.health.may_clear:
            return Health()
        if _covers(scene.free_scan, scene, body, _REACH_M + _STEP_M):
            self._seen_until = now + _STEP_S
        if _covers(scene.free_scan, scene, body, _REACH_M):
            self._in_view_at = now
            return Health()
        if scene.free_scan is None or np.isnan(scene.free_scan.ranges).all():
            # Stairs that have just been reached leave no ground free, and it is they that matter.
            if not (scene.hazards and now - self._in_view_at < _REACHED_S):
                return Health.of({Fault.NO_GROUND: "no ground is in sight"})
        elif now < self._seen_until:
            return Health()
        return Health.of({Fault.WAY_HIDDEN: "the way ahead is hidden, or outside the picture"})


def way_is_checked(scene: Scene, body: Body) -> bool:
    """Whether motion or depth has found the way ahead flat, and not only its appearance."""
    if scene.checked_scan is None or scene.scan is None or scene.unseen_m > _CANE_M:
        return False
    points = body.to_ground(_ACROSS)
    scans = scene.checked_scan, scene.scan, scene.solid_scan or scene.scan
    flat_m, marked_m, solid_m = (_ranges_towards(scan, points) for scan in scans)
    # An edge that is still in doubt has not been spoken of, so it does not account for the way.
    edges = (body.from_ground(found.points) for found in scene.hazards)
    named_m = min((e[in_the_way(e), 0].min(initial=np.inf) for e in edges), default=np.inf)
    obstacle_m = np.fmin(solid_m, np.maximum(marked_m, named_m))
    checked = (flat_m >= _CHECKED_M) | (obstacle_m <= flat_m + _FOOT_M)
    return bool(checked.mean() >= _LEAST_SHARE)


def _covers(clear: Scan | None, scene: Scene, body: Body, reach_m: float) -> bool:
    """Whether, across the wearer's width, the ground is clear that far or ends at an obstacle.

    An obstacle with no ground before it may as well be a collar or a finger, and hide anything.
    """
    if clear is None or scene.scan is None:
        return False
    # Someone who stands and looks about, as at a crossing, has no way but the one they face.
    points = _ACROSS if body.standing else body.to_ground(_ACROSS)
    clear_m, obstacle_m = _ranges_towards(clear, points), _ranges_towards(scene.scan, points)
    covered = (clear_m >= reach_m) | (obstacle_m <= np.maximum(clear_m, _REACH_M) + _FOOT_M)
    return bool(covered.mean() >= _LEAST_SHARE)


def _ranges_towards(scan: Scan, points: np.ndarray) -> np.ndarray:
    """The scan's range (n,) on the bearing of each point (n, 2); NaN outside it."""
    beams = np.rint(
        (np.arctan2(points[:, 1], points[:, 0]) - scan.angle_min) / scan.angle_increment
    )
    padded = np.pad(scan.ranges, 1, constant_values=np.nan)
    return padded[(beams + 1).clip(0, len(padded) - 1).astype(int)]
