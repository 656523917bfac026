"""Which way is up in a reconstruction. GPS along a straight street cannot tell."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

_BLOCK = 16
_MOST_EDGES = 200
_FEWEST_EDGES = 100
_SIGMA_BY_EDGES, _SIGMA_BY_CAMERAS = math.radians(0.7), math.radians(4)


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


def find_up(views: Sequence[tuple[Pose, Camera, np.ndarray]]) -> tuple[np.ndarray, float]:
    """The up direction and its error in radians, from each picture's pose, lens and edges.

    People hold a camera level from side to side, and less so forwards. That is a start from
    which the edges of walls and poles, where there are any, settle it.
    """
    right, down, forward = np.transpose([pose.rotation for pose, _, _ in views], (2, 0, 1))
    held = (right.T @ right + 0.1 * forward.T @ forward) / len(views)
    by_cameras = np.linalg.eigh(held)[1][:, 0]
    planes = np.concatenate([_planes(*view) for view in views])
    up = by_cameras
    for width in np.radians(np.geomspace(12, 1.5, 20)):
        weights = 1 / (1 + (planes @ up / width) ** 2) ** 2
        up = np.linalg.eigh((planes.T * weights) @ planes + held)[1][:, 0]
    off = np.degrees(np.abs(planes @ up))
    # Among twigs and leaves, edges lean every way alike.
    surplus = np.count_nonzero(off < 2) - np.count_nonzero((off > 4) & (off < 6))
    sure = surplus > max(_FEWEST_EDGES, 0.15 * len(planes))
    up, sigma = (up, _SIGMA_BY_EDGES) if sure else (by_cameras, _SIGMA_BY_CAMERAS)
    return (-up if down.sum(0) @ up > 0 else up), sigma


def _planes(pose: Pose, camera: Camera, edges: np.ndarray) -> np.ndarray:
    """The normal of the plane through the camera and each edge. A vertical's is level."""
    along = 4 * np.column_stack([-np.sin(edges[:, 2]), np.cos(edges[:, 2])])
    normals = np.cross(camera.rays(edges[:, :2] - along), camera.rays(edges[:, :2] + along))
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return normals / np.maximum(lengths, 1e-12) @ pose.rotation.T
