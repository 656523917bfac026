"""Whether a box makes sense: its size for where it stands, and the segmenter's labels inside it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_nav.networks.boxes import centres, sizes
from cbir_nav.recognition.belief import Belief
from cbir_nav.recognition.labels import ANIMALS, CYCLES, MOVERS, OBSTACLE
from cbir_nav.recognition.ranging import BoxAngles, place_boxes
from cbir_nav.recognition.result import SeenObject
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.sizes import usual_size
from cbir_nav.scenes import classes
from cbir_nav.scenes.scene import Scene
from cbir_nav.sources.frame import Frame

_MOST_MISFIT, _ALLOWED_SIGMAS = 3.0, 2.5
_MEASURED_TILT, _STATED_TILT = 0.025, 0.08  # Radians.
_INSIDE = np.array([(x, y) for x in np.linspace(-0.3, 0.3, 5) for y in np.linspace(-0.35, 0.4, 6)])
_LEAST_SIDE = 0.04
"""Of the picture's short side: the segmenter does not make out anything thinner."""
_MOVING, _FLAT = classes.MOVERS, tuple(classes.GROUND_COSTS)
_SCENERY = ("building", "vegetation", "sky", "door", "stairs")
_UNLIKE, _UNLIKE_A_TRAIN = 1.5, 5.0
_IN_THE_WAY_M, _BESIDE_M = 8.0, 0.8


class Doubt(NamedTuple):
    log_odds: float = 0.0
    explained: bool = False
    """Whether the segmenter shows ground or scenery there, and so tells all there is to tell."""


def doubts(
    names: Sequence[str],
    boxes: np.ndarray,
    angles: Sequence[BoxAngles | None],
    frame: Frame,
    scene: Scene | None,
    *,
    tilt_known: bool,
) -> list[Doubt]:
    """Of each named box (n, 4). What does not stand on the ground is not judged."""
    tilt = _MEASURED_TILT if tilt_known else _STATED_TILT
    found = []
    for name, box, shares in zip(names, angles, _shares(boxes, frame.size, scene), strict=True):
        size = usual_size(name)
        if size is None or not size.standing or name == "bird":
            found.append(Doubt())
            continue
        sigmas = box.misfit(tilt, climbs=name == "person") if box else 0.0
        misfit = min(max(sigmas - _ALLOWED_SIGMAS, 0), _MOST_MISFIT)
        unlike = _unlike(name, *shares)
        found.append(Doubt(misfit + unlike, bool(unlike) and shares[1] + shares[2] > 0.8))
    return found


def named_or_not(
    item: SeenObject, belief: Belief, explained: bool, frame: Frame, settings: RecognitionSettings
) -> list[SeenObject]:
    """The object if it makes sense. If not, an obstacle where it is in the way, or else nothing."""
    if belief.makes_sense(settings.min_score):
        return [item]
    (place,) = place_boxes([OBSTACLE], np.array([item.box]), frame.camera, frame.mount)
    if explained or place is None or place.range_m > _IN_THE_WAY_M:
        return []
    if abs(place.position[1]) > place.radius_m + settings.body_radius_m + _BESIDE_M:
        return []
    return [replace(item, label=OBSTACLE, score=belief.detected, place=place, velocity=None)]


def _unlike(name: str, moving: float, flat: float, scenery: float) -> float:
    """The segmenter knows people and motor vehicles. Of the rest it knows only that they stand."""
    if math.isnan(moving):
        return 0.0
    if name == "train":  # A row of windows is enough for DETR.
        return _UNLIKE_A_TRAIN * (moving < 0.3)
    if name in MOVERS - ANIMALS - CYCLES:
        return _UNLIKE * (moving < 0.1)
    return _UNLIKE * (flat > 0.85 or (scenery > 0.85 and name != "potted_plant"))


def _shares(boxes: np.ndarray, size: tuple[int, int], scene: Scene | None) -> list[list[float]]:
    """How much of each box is movers, flat ground and scenery; NaN where that is not known."""
    shares = np.full((len(boxes), 3), np.nan)
    if len(boxes) and scene and scene.labels.size and {*_MOVING} <= {*scene.classes}:
        labels = scene.coarse_labels
        points = (centres(boxes)[:, None] + _INSIDE * sizes(boxes)[:, None]) / size
        x, y = (points.clip(0, 0.999) * labels.shape[::-1]).astype(int).transpose(2, 0, 1)
        groups = [[name in g for g in (_MOVING, _FLAT, _SCENERY)] for name in scene.classes]
        large = sizes(boxes).min(1) >= _LEAST_SIDE * min(size)
        shares[large] = np.array(groups)[labels[y, x]].mean(1)[large]
    return shares.tolist()
