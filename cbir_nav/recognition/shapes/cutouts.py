"""Finding taught shapes in a picture, among the regions that colour or segmentation cuts out."""

from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.networks.boxes import non_maximum_suppression, overlaps
from cbir_nav.recognition.result import Box, Detection
from cbir_nav.recognition.shapes.model import UNKNOWN, ShapeModel
from cbir_nav.sources.images import shrink

MAX_SIDE_PX = 1280
MIN_SIDE_PX, MIN_AREA_PX = 20, 100
"""A smaller region is a blob, whatever it was."""
MAX_CUTOUTS = 24
"""Only so many regions by colour, and as many by class, are named: that bounds the time."""
MIN_SCORE = 0.93
"""Nearly every region of a street is no taught shape, so one must be very like its class."""

# Shade and haze wash a sign's colour out, so each channel of 8-bit Lab is cut at several levels:
# (the channel, the step across an edge that counts as sharp, the ranges that make a figure).
_CUTS = (
    (0, 24, [(0, 45), (0, 80), (100, 255), (140, 255), (190, 255)]),  # Dark, light.
    (1, 6, [(0, 106), (0, 118), (133, 255), (139, 255), (150, 255)]),  # Green, red.
    (2, 10, [(0, 95), (0, 112), (148, 255), (170, 255)]),  # Blue, yellow.
)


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
    cutouts = _by_colour(small)
    if labels is not None:
        cutouts += _by_class(
            cv2.resize(labels, small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        )
    scale = np.tile(np.divide(bgr.shape[1::-1], small.shape[1::-1]), 2)
    found = [
        Detection(naming.label, naming.score, tuple((scale * cutout.box).tolist()))
        for cutout in cutouts
        if (naming := model.name(cutout.mask)).label != UNKNOWN and naming.score >= MIN_SCORE
    ]
    # One region can be cut out twice: by two channels, or by colour and by segmentation.
    boxes, scores = np.reshape([d.box for d in found], (-1, 4)), np.array([d.score for d in found])
    return [found[row] for row in non_maximum_suppression(overlaps(boxes, boxes) > 0.6, scores)]


def _by_colour(bgr: np.ndarray) -> list[Cutout]:
    """The regions with the sharpest edges, each at the level that cuts it out best."""
    lab, chosen = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)), []
    for channel, sharp, ranges in _CUTS:
        steps = cv2.morphologyEx(lab[channel], cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        cutouts = [c for limits in ranges for c in _regions(cv2.inRange(lab[channel], *limits))]
        sharpness = np.array([_edge_step(cutout, steps) / sharp for cutout in cutouts])
        boxes = np.reshape([cutout.box for cutout in cutouts], (-1, 4))
        rows = non_maximum_suppression(overlaps(boxes, boxes) > 0.8, sharpness)
        chosen += [(sharpness[row], cutouts[row]) for row in rows if sharpness[row] >= 1]
    return [cutout for _, cutout in sorted(chosen, key=lambda pair: -pair[0])[:MAX_CUTOUTS]]


def _by_class(labels: np.ndarray) -> list[Cutout]:
    """The largest regions of a segmentation."""
    present = np.flatnonzero(np.bincount(labels.ravel()))
    cutouts = [cutout for k in present for cutout in _regions((labels == k).view(np.uint8))]
    return sorted(cutouts, key=lambda cutout: -cv2.countNonZero(cutout.mask))[:MAX_CUTOUTS]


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


def _edge_step(cutout: Cutout, steps: np.ndarray) -> float:
    """The step that nine tenths of the region's rim exceeds. Shading has next to none."""
    rims = cv2.findContours(cutout.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    columns, rows = (np.vstack(rims)[:, 0] + np.array(cutout.box[:2], int)).T
    return float(np.sort(steps[rows, columns])[len(rows) // 10])
