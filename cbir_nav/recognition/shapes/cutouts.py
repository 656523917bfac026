"""Finding taught shapes in a picture, among the regions that colour or segmentation cuts out."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.networks.boxes import best_apart, overlaps
from cbir_nav.recognition.result import Box, Detection
from cbir_nav.recognition.shapes.model import UNKNOWN, ShapeModel
from cbir_nav.sources.images import shrink

MAX_SIDE_PX = 1280
MIN_SIDE_PX, MIN_AREA_PX = 20, 100
"""A smaller region is a blob, whatever it was."""
MAX_CUTOUTS = 24
"""Only so many of the largest are named, which bounds the time that a picture takes."""
MIN_SCORE = 0.93
"""Nearly every region of a street is no taught shape, so one must be very like its class."""
MIN_EDGE = 45
"""Levels of 255 between a region's rim and what surrounds it. Shading has no such edge."""

# The lower and upper hue, saturation and value of paints and lamps. Hue is turned by `_RED_TURN`,
# so that red does not wrap round.
_RED_TURN = 25
_COLOURS = {
    "red": ((0, 90, 50), (36, 255, 255)),
    "orange and yellow": ((30, 110, 110), (60, 255, 255)),
    "green": ((61, 90, 60), (119, 255, 255)),
    "blue": ((120, 110, 50), (179, 255, 255)),
    "white": ((0, 0, 190), (179, 70, 255)),
    "black": ((0, 0, 0), (179, 255, 55)),
}


@dataclass(frozen=True, eq=False)
class Cutout:
    """A region's mask, and where in the picture it is."""

    mask: np.ndarray
    box: Box


def find_shapes(
    model: ShapeModel, bgr: np.ndarray, labels: np.ndarray | None = None
) -> list[Detection]:
    """The taught shapes in a picture, best first. `labels` is its segmentation, at any size."""
    small = shrink(bgr, MAX_SIDE_PX)
    cutouts = list(_by_colour(small))
    if labels is not None:
        ids = cv2.resize(labels, small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for k in np.flatnonzero(np.bincount(ids.ravel())):
            cutouts += _regions((ids == k).view(np.uint8))
    cutouts.sort(key=lambda cutout: -cv2.countNonZero(cutout.mask))
    scale = np.tile(np.divide(bgr.shape[1::-1], small.shape[1::-1]), 2)
    found = [
        Detection(naming.label, naming.score, tuple((scale * cutout.box).tolist()))
        for cutout in cutouts[:MAX_CUTOUTS]
        if (naming := model.name(cutout.mask)).label != UNKNOWN and naming.score >= MIN_SCORE
    ]
    # One region can be cut out twice: by two colours, or by colour and by segmentation.
    boxes, scores = np.reshape([d.box for d in found], (-1, 4)), np.array([d.score for d in found])
    return [found[row] for row in best_apart(overlaps(boxes, boxes) > 0.6, scores)]


def _by_colour(bgr: np.ndarray) -> Iterator[Cutout]:
    hue, saturation, value = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV))
    turn = ((np.arange(256) + _RED_TURN) % 180).astype(np.uint8)
    hsv = cv2.merge([cv2.LUT(hue, turn), saturation, value])
    for low, high in _COLOURS.values():
        yield from (c for c in _regions(cv2.inRange(hsv, low, high)) if _stands_out(c, bgr))


def _regions(mask: np.ndarray) -> list[Cutout]:
    """The largest regions that lie whole in the picture. A pictogram's head stays with its body."""
    near = cv2.dilate(mask, np.ones((3, 3), np.uint8))
    contours, tree = cv2.findContours(near, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [contour for i, contour in enumerate(contours) if tree[0, i, 3] < 0]
    regions = []
    for contour in sorted(outer, key=cv2.contourArea, reverse=True)[:MAX_CUTOUTS]:
        x, y, width, height = cv2.boundingRect(contour)
        is_whole = min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) > 0
        if is_whole and max(width, height) - 2 >= MIN_SIDE_PX:
            inside = np.zeros((height, width), np.uint8)
            cv2.drawContours(inside, [contour], 0, 255, cv2.FILLED, offset=(-x, -y))
            own = (inside & mask[y : y + height, x : x + width])[1:-1, 1:-1]
            if cv2.countNonZero(own) >= MIN_AREA_PX:
                regions.append(Cutout(own, (x + 1, y + 1, x + width - 1, y + height - 1)))
    return regions


def _stands_out(cutout: Cutout, bgr: np.ndarray) -> bool:
    """Whether the region has an edge nearly all the way round."""
    x1, y1, x2, y2 = map(int, cutout.box)
    patch = bgr[y1 - 2 : y2 + 2, x1 - 2 : x2 + 2]
    steps = cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    rims = cv2.findContours(cutout.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(2, 2))[0]
    columns, rows = np.vstack(rims)[:, 0].T
    return bool(np.mean(steps[rows, columns].max(axis=1) >= MIN_EDGE) > 0.9)
