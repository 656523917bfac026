"""What the map says is in view: landmarks, where to look for signals, and what blocks a door."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.recognition.result import Box, LandmarkView, SeenObject
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Surroundings

_HEAD_ROOM_M = 1.9
_SIGNAL_M = 0.7
_SIGNAL_RANGE_M = 50.0
_AIM_SIGMA = math.radians(0.5)


def view_landmarks(frame: Frame, surroundings: Surroundings | None) -> list[LandmarkView]:
    """Every landmark near the pose, nearest first, in the picture or not."""
    if surroundings is None or not surroundings.landmarks:
        return []
    map_from_camera = surroundings.map_from_camera
    points = np.array([landmark.position for landmark in surroundings.landmarks], float)
    # The pose knows the tilt better than the mount does, so only the height is the mount's.
    east, north, _ = map_from_camera.rotation[:, 2]
    below = map_from_camera.translation - (0, 0, frame.mount.height_m if frame.mount else 0)
    map_from_ground = Pose.from_rotation_vector((0, 0, math.atan2(north, east)), below)
    pixels: list[tuple[float, float] | None] = [None] * len(points)
    if frame.camera is not None:
        projected = frame.camera.project(map_from_camera.inverse().apply(points))
        for index in np.flatnonzero(frame.camera.contains(projected)):
            pixels[index] = tuple(projected[index].tolist())
    views = [
        LandmarkView(
            landmark,
            position,
            math.hypot(*position[:2]),
            math.degrees(math.atan2(position[1], position[0])),
            math.hypot(landmark.sigma_m, surroundings.sigma_m),
            pixel,
        )
        for landmark, position, pixel in zip(
            surroundings.landmarks, map_from_ground.inverse().apply(points), pixels, strict=True
        )
    ]
    return sorted(views, key=lambda view: view.range_m)


def signal_windows(views: Sequence[LandmarkView], camera: Camera | None) -> dict[str, Box]:
    """For each known signal in the picture, the square in which it must be."""
    windows = {}
    for view in views:
        if (
            camera
            and view.pixel
            and view.landmark.kind == "signal"
            and view.range_m < _SIGNAL_RANGE_M
        ):
            angle = (_SIGNAL_M + 2 * view.sigma_m) / max(view.range_m, 1) + 2 * _AIM_SIGMA
            (x, y), half = view.pixel, camera.focal * angle
            windows[view.landmark.name] = (x - half, y - half, x + half, y + half)
    return windows


def with_blockers(
    view: LandmarkView, objects: Sequence[SeenObject], body_radius_m: float
) -> LandmarkView:
    """An entrance with the objects that stand on the straight way to it."""
    if view.landmark.kind != "entrance":
        return view
    way = cmath.rect(1, math.radians(view.bearing_deg))
    blockers = []
    for item in objects:
        place = item.place
        if place is None or item.from_ground or place.position[2] > _HEAD_ROOM_M:
            continue
        centre = complex(*place.position[:2]) / way
        # Someone in the doorway itself may be measured a little beyond it.
        before = centre.real > 0 and place.range_m <= view.range_m + place.range_sigma_m
        if before and abs(centre.imag) <= place.radius_m + body_radius_m:
            blockers.append((place.range_m, item.id))
    return replace(view, blocked_by=tuple(number for _, number in sorted(blockers)))
