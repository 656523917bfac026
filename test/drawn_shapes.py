"""Silhouettes drawn from a seed, for the tests of shapes and of their search."""

import cv2
import numpy as np


def _star(points, inner):
    turns = np.pi * np.arange(2 * points) / points
    return np.tile([1, inner], points)[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])


CORNERS = {
    "arrow": [(-1, -0.2), (0.2, -0.2), (0.2, -0.6), (1, 0), (0.2, 0.6), (0.2, 0.2), (-1, 0.2)],
    "bracket": [(-0.6, -0.8), (-0.2, -0.8), (-0.2, 0.4), (0.6, 0.4), (0.6, 0.8), (-0.6, 0.8)],
    "star": _star(5, 0.45),
    "triangle": _star(3, 0.5)[::2],
    "burst": _star(9, 0.3),
}


def draw(kind, seed=0, *, side=120, angle_deg=0):
    """A mask of one figure of a kind. Each seed moves its corners a little."""
    corners = np.array(CORNERS[kind])
    corners = corners + np.random.default_rng(seed).normal(0, 0.025, corners.shape)
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg, 0.4 * side)[:, :2]
    fine = (16 * (corners @ turn.T + side / 2)).astype(np.int32)
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [fine], 255, cv2.LINE_AA, shift=4)


def picture(kind, seed=0, **how):
    """The same figure in BGR, dark on white."""
    return cv2.cvtColor(~draw(kind, seed, **how), cv2.COLOR_GRAY2BGR)
