"""One frame's scans, hazards and objects from above. Lengths are whole centimetres."""

import math

import msgspec
import numpy as np

from cbir_nav.pipeline.moment import Moment
from cbir_nav.replay.findings import nearest_objects, style_of
from cbir_nav.scenes.scene import Scan, Scene

_MOST_RAYS = 72
_MOST_HAZARD_POINTS = 40
_HALF_LANE_M = 0.5


def top_view_of(moment: Moment) -> msgspec.Raw | None:
    """JSON for the page's `TopView`. x is ahead and y to the left; a range of 0 is unknown."""
    scene = moment.scene
    if scene is None or (scan := scene.scan) is None:
        return None
    starts = np.arange(0, len(scan.ranges), math.ceil(len(scan.ranges) / _MOST_RAYS))
    edges = np.concatenate([np.empty((0, 3)), *(hazard.points for hazard in scene.hazards)])
    objects = nearest_objects(moment.recognition) if moment.recognition else []
    view = {
        "time": round(moment.time_s, 3),
        "reach": round(100 * scan.range_max),
        "first": round(float(scan.angle_min - scan.angle_increment / 2), 4),
        "step": round(float(scan.angle_increment * len(scan.ranges) / len(starts)), 5),
        "obstacles": _nearest(scan, starts, np.fmin),
        "free": _nearest(scene.free_scan, starts, np.minimum),
        "checked": _nearest(scene.checked_scan, starts, np.minimum),
        "hazards": _centimetres(edges[:: len(edges) // _MOST_HAZARD_POINTS + 1, :2]),
        "objects": [
            [style_of(seen), *_centimetres(np.array([*place.position[:2], place.radius_m]))]
            for seen in objects
            if (place := seen.place)
        ],
    }
    return msgspec.Raw(msgspec.json.encode(view))


def way_ahead_m(scene: Scene | None) -> tuple[float, float, float]:
    """Free ground straight ahead, the nearest obstacle in the lane, and the nearest hazard."""
    if scene is None or scene.scan is None:
        return math.nan, math.nan, math.nan
    x, y = scene.scan.points.T
    free = scene.free_scan
    return (
        float(free.ranges[np.abs(free.angles).argmin()]) if free else math.nan,
        min(x[(np.abs(y) < _HALF_LANE_M) & (x > 0)].tolist(), default=math.nan),
        scene.hazards[0].range_m if scene.hazards else math.nan,
    )


def _nearest(scan: Scan | None, starts: np.ndarray, least: np.ufunc) -> list[int]:
    """Of each few rays. With `np.minimum` one unknown ray makes them all unknown."""
    return _centimetres(least.reduceat(scan.ranges, starts)) if scan else []


def _centimetres(metres: np.ndarray) -> list[int]:
    return np.rint(100 * np.nan_to_num(metres, posinf=0)).astype(int).tolist()
