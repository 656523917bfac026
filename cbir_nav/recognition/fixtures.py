"""Doors, stairs and crosswalks, which segmentation finds, as objects."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.networks.boxes import clipped, sizes
from cbir_nav.recognition.labels import CROSSWALK, DOOR, STAIRS
from cbir_nav.recognition.result import Place, SeenObject
from cbir_nav.scenes.scene import Scene

_HEIGHTS_M = {DOOR: 2.0, STAIRS: 0.3, CROSSWALK: 0.0}
_STRIPE_GAP_M, _LEAST_CROSSWALK_M2, _LEAST_CROSSWALK_M = 0.9, 2.0, 1.2
_LOWEST_DOOR_M = 1.5
_TILT_SIGMA = 0.025
_SAME_THING_M = 0.8
_STEADY_S, _KEPT_S = 0.3, 1.0


@dataclass(eq=False)
class _Fixture:
    label: str
    outline: np.ndarray
    """Points (n, 3) on the ground."""
    id: int = 0
    looks: int = 0
    seen_s: float = 0.0
    unseen_s: float = 0.0

    @property
    def middle(self) -> np.ndarray:
        return (self.outline.min(0) + self.outline.max(0)) / 2


class Fixtures:
    """Each is reported once it has kept its place on the ground for a moment."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids, self._known = ids, list[_Fixture]()

    def update(
        self, scene: Scene | None, camera: Camera, ground_from_last: Pose, elapsed_s: float
    ) -> None:
        for fixture in self._known:
            fixture.outline = ground_from_last.apply(fixture.outline)
            fixture.unseen_s += elapsed_s
        self._known = [fixture for fixture in self._known if fixture.unseen_s < _KEPT_S]
        for label, points in _outlines(scene, camera) if scene else ():
            found = _Fixture(label, np.column_stack([points[:, :2], np.zeros(len(points))]))
            same = (old for old in self._known if old.unseen_s and _is_same(old, found))
            if old := min(same, key=lambda f: math.dist(f.middle, found.middle), default=None):
                old.outline, old.unseen_s = found.outline, 0.0
                old.seen_s, old.looks = old.seen_s + elapsed_s, old.looks + 1
            else:
                self._known.append(found)

    def objects(self, camera: Camera, mount: Mount) -> list[SeenObject]:
        found = []
        for fixture in self._known:
            if fixture.seen_s > _STEADY_S - 1e-3 and fixture.unseen_s < _STEADY_S:
                fixture.id = fixture.id or next(self._ids)
                found.append(replace(_as_object(fixture, camera, mount), id=fixture.id))
        return [item for item in found if sizes(np.array(item.box)).min() >= 1]


def _outlines(scene: Scene, camera: Camera) -> Iterator[tuple[str, np.ndarray]]:
    yield from ((DOOR, foot) for foot in scene.thresholds if _is_tall(foot, scene, camera))
    yield from ((STAIRS, found.points) for found in scene.hazards if STAIRS in found.kind)
    if scene.surfaces:
        yield from ((CROSSWALK, outline) for outline in _crosswalks(scene.surfaces))


def _is_tall(threshold: np.ndarray, scene: Scene, camera: Camera) -> bool:
    """A bin or a fence can look like a door's lower half. What is above the picture is allowed."""
    if scene.mount is None:
        return False
    above = np.column_stack([threshold, np.full(len(threshold), _LOWEST_DOOR_M)])
    pixels, labels = scene.mount.pixels(camera, above), scene.coarse_labels
    if not (shown := camera.contains(pixels)).any():
        return True
    x, y = ((pixels[shown] / camera.size).clip(0, 0.999) * labels.shape[::-1]).astype(int).T
    return bool(np.equal(scene.classes, DOOR)[labels[y, x]].mean() >= 0.5)


def _crosswalks(surfaces: SurfaceGrid) -> Iterator[np.ndarray]:
    striped, cell_m = (surfaces.cells == Surface.CROSSWALK).view(np.uint8), surfaces.cell_m
    if not striped.any():
        return
    gap = np.ones((round(_STRIPE_GAP_M / cell_m) | 1,) * 2, np.uint8)
    joined = cv2.morphologyEx(striped, cv2.MORPH_CLOSE, gap)
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        wide = min(cv2.minAreaRect(outline)[1]) * cell_m >= _LEAST_CROSSWALK_M
        if wide and cv2.contourArea(outline) * cell_m**2 >= _LEAST_CROSSWALK_M2:
            yield surfaces.centres(outline[:, 0])


def _is_same(old: _Fixture, new: _Fixture) -> bool:
    extent_m = math.hypot(*np.ptp(old.outline, axis=0)) * (old.label != DOOR)
    slack_m = _SAME_THING_M + 0.1 * math.hypot(*new.middle) + extent_m / 2
    return old.label == new.label and math.dist(old.middle, new.middle) < slack_m


def _as_object(fixture: _Fixture, camera: Camera, mount: Mount) -> SeenObject:
    outline, height_m, (x, y, _) = fixture.outline, _HEIGHTS_M[fixture.label], fixture.middle
    pixels = mount.pixels(camera, np.vstack([outline, outline + np.array([0, 0, height_m])]))
    pixels = pixels[np.isfinite(pixels).all(1)] + 0.5
    corners = np.r_[pixels.min(0), pixels.max(0)] if len(pixels) else np.zeros(4)
    range_m = float(np.hypot(*outline[:, :2].T).min())
    radius_m = math.hypot(*np.ptp(outline, axis=0)) / 2
    place = Place(
        (float(x), float(y), 0.0),
        range_m,
        0.1 + _TILT_SIGMA * range_m**2 / mount.height_m,
        math.degrees(cmath.phase(complex(x, y))),
        math.degrees(math.atan2(0.2 * radius_m, math.hypot(x, y))),
        radius_m,
        height_m,
    )
    score, box = 1 - 0.5 / (1 + fixture.looks), tuple(clipped(corners, camera.size).tolist())
    return SeenObject(0, fixture.label, score, box, place, (0.0, 0.0), from_ground=True)
