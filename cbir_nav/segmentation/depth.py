"""What a depth image shows: steps in the ground, and whatever stands or hangs above it."""

from functools import lru_cache

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.steps import HEAD_HEIGHT, UPRIGHT, Marks, Steps, detect_steps

_ERROR_PER_M = 0.003  # A stereo camera's relative error grows with range: about 1% at 3 m.
_CLOUD_COLUMNS = 160
_OVERHANG_FROM_M = 1.0
_ROOM_BENEATH_M = 0.4


def steps_from_depth(
    grid: PolarGrid, depth: np.ndarray, min_step_m: float, clearance_m: float
) -> Steps:
    """`depth` is metres along the optical axis, with NaN or 0 where unknown."""
    depth = np.nan_to_num(np.asarray(depth, np.float32), posinf=0, neginf=0)
    depth = cv2.medianBlur(depth, 3)  # Against the stray points along every edge.
    measured = grid.sample(depth, nearest=True)
    measured = np.where(
        grid.visible & (measured > 0) & (grid.in_camera[..., 2] > 0), measured, np.nan
    )
    with np.errstate(divide="ignore"):
        below_camera = grid.mount.height_m * measured / grid.in_camera[..., 2]
    pixel_angle = grid.camera.height / grid.camera.fy / len(depth)
    sigmas = (below_camera * _ERROR_PER_M + 0.3 * pixel_angle) * measured
    ground = detect_steps(grid, grid.mount.height_m - below_camera, sigmas, min_step_m)
    return Steps(ground.marks + _above_ground(grid, depth, ground, clearance_m), ground.flat)


def _above_ground(grid: PolarGrid, depth: np.ndarray, ground: Steps, clearance_m: float) -> Marks:
    """Things that the lines of sight to the ground pass beneath, such as a branch or a sign."""
    cloud = _in_the_way(grid, depth, clearance_m)
    high = cloud.points[:, 2] > _OVERHANG_FROM_M
    low_m, high_m = (
        grid.nearest_of(part.points, part.radii_m) for part in (cloud[~high], cloud[high])
    )
    steps_m = grid.nearest_of(ground.marks.points)
    # It hangs only if the picture reaches low enough to show that nothing holds it up.
    nearest_ground_m = np.minimum(grid.nearest_visible_m, grid.max_range_m)
    lowest_seen_m = grid.mount.height_m * (1 - high_m / nearest_ground_m)
    hangs = high_m + _ROOM_BENEATH_M < np.minimum(low_m, steps_m)
    hangs &= lowest_seen_m < _OVERHANG_FROM_M - 0.2
    nearest = np.minimum(low_m, high_m)
    nearest[nearest > steps_m - 0.1] = np.inf
    bearing, _ = grid.bearing_of(cloud.points)
    at_front = cloud.ranges_m < nearest[bearing] + _ROOM_BENEATH_M
    underside = np.full(len(nearest), clearance_m)
    np.minimum.at(underside, bearing[at_front], cloud.points[at_front, 2])
    return Marks.along(grid, nearest, np.where(hangs, HEAD_HEIGHT, UPRIGHT), hangs * underside)


def _in_the_way(grid: PolarGrid, depth: np.ndarray, clearance_m: float) -> Marks:
    """The measured points that are higher than any slope could take the ground."""
    rays = _rays(grid.camera)
    depth = cv2.resize(depth, rays.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    points = (rays * depth[..., None])[(depth > 0) & np.isfinite(rays[..., 0])]
    points = grid.mount.ground_from_camera.apply(points)
    ranges, z = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    radii = ranges * grid.camera.width / grid.camera.fx / _CLOUD_COLUMNS / 2
    chosen = (z > 0.2 + 0.1 * ranges) & (z < clearance_m) & (ranges < grid.max_range_m)
    return Marks(points, radii, np.full(len(points), UPRIGHT))[chosen]


@lru_cache(2)
def _rays(camera: Camera) -> np.ndarray:
    """Lines of sight with z = 1 through a coarse grid of pixels."""
    rows = max(round(_CLOUD_COLUMNS * camera.height / camera.width), 1)
    pixels = np.dstack(np.meshgrid(np.arange(_CLOUD_COLUMNS), np.arange(rows)))
    rays = camera.resized(_CLOUD_COLUMNS, rows).rays(pixels)
    return rays / np.where(rays[..., 2:] > 0.05, rays[..., 2:], np.nan)
