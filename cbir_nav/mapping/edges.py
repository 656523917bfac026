"""Straight edges in a picture that may be vertical in the world."""

import math

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera

_BLOCK = 16
_MOST_EDGES = 200


def find_edges(grey: np.ndarray) -> np.ndarray:
    """Short, straight, roughly vertical edges: rows of x, y and the lean in radians."""
    rows, columns = grey.shape[0] // _BLOCK, grey.shape[1] // _BLOCK
    if not rows or not columns:
        return np.empty((0, 3), np.float32)
    smooth = cv2.GaussianBlur(grey[: rows * _BLOCK, : columns * _BLOCK], (5, 5), 1.0)
    dx, dy = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
    xx, xy, yy = (
        cv2.resize(product, (columns, rows), interpolation=cv2.INTER_AREA)
        for product in (dx * dx, dx * dy, dy * dy)
    )
    lean = np.arctan2(2 * xy, xx - yy) / 2
    straightness = np.hypot(2 * xy, xx - yy) / (xx + yy + 100)
    row, column = np.nonzero((straightness > 0.85) & (np.abs(lean) < math.radians(30)))
    best = np.argsort(-straightness[row, column])[:_MOST_EDGES]
    centres = (np.column_stack([column, row])[best] + 0.5) * _BLOCK - 0.5
    return np.column_stack([centres, lean[row, column][best]]).astype(np.float32)


def edge_planes(camera: Camera, edges: np.ndarray) -> np.ndarray:
    """The normal (n, 3) of the plane through the camera and each edge. A vertical's is level."""
    along = 4 * np.column_stack([-np.sin(edges[:, 2]), np.cos(edges[:, 2])])
    normals = np.cross(camera.rays(edges[:, :2] - along), camera.rays(edges[:, :2] + along))
    return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
