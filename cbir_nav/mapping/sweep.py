"""How far away a spot in one picture is: sweep a patch along its line of sight through others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

_RANGES_M = 1 / np.linspace(1 / 0.8**0.5, 1 / 150**0.5, 900) ** 2
_SAMPLES = 11  # Along a patch's side.
_SLANTS_DEG = (-70, -50, -25, 0, 25, 50, 70)
_FLATTEST = 3.0  # Grey levels. A patch with less contrast matches anything.
_ALIKE = 0.7
_RIVAL_MARGIN = 0.05
_ELSEWHERE = 0.1  # As a share of the range.


@dataclass(frozen=True, eq=False)
class PosedImage:
    """A grey picture with its lens and pose."""

    grey: np.ndarray
    camera: Camera
    map_from_camera: Pose

    def pixels_of(self, points: np.ndarray) -> np.ndarray:
        return self.camera.project(self.map_from_camera.inverse().apply(points))

    def blurred(self, sigma_px: float) -> PosedImage:
        grey = cv2.GaussianBlur(self.grey.astype(np.float32), (0, 0), sigma_px)
        return PosedImage(grey, self.camera, self.map_from_camera)


def sweep(
    source: PosedImage, pixel: np.ndarray, radius_px: float, others: Sequence[PosedImage]
) -> tuple[np.ndarray, list[PosedImage]] | None:
    """The spot's position and the views that confirm it; None if no one position stands out."""
    steps = np.linspace(-radius_px, radius_px, _SAMPLES)
    pixels = pixel + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    pixels = pixels.clip(0, np.subtract(source.camera.size, 1))
    blur_px = 0.7 * radius_px / (_SAMPLES // 2)
    patch = _sampled(source.blurred(blur_px).grey, pixels[None])[0]
    if not others or patch.std() < _FLATTEST:
        return None
    pose = source.map_from_camera
    ray, rays = (source.camera.rays(at) @ pose.rotation.T for at in (pixel, pixels))
    blurred = [v.blurred(blur_px * v.camera.focal / source.camera.focal) for v in others]

    def likeness(ranges_m: np.ndarray) -> np.ndarray:
        """By range and view, on the surface that suits each range best."""
        by_surface = [
            [_correlations(patch, v, pose.translation + ranges_m[:, None, None] * reach)
             for v in blurred]
            for reach in _surfaces(ray, rays)
        ]  # fmt: skip
        scores = np.transpose(by_surface, (2, 0, 1))
        return scores[np.arange(len(ranges_m)), _support(scores).argmax(1)]

    support = _support(likeness(_RANGES_M))
    rough_m = _RANGES_M[support.argmax()]
    if support[np.abs(_RANGES_M / rough_m - 1) > _ELSEWHERE].max() > support.max() - _RIVAL_MARGIN:
        return None
    ranges_m = rough_m * np.linspace(0.97, 1.03, 61)
    scores = likeness(ranges_m)
    best = _support(scores).argmax()
    confirming = [view for view, score in zip(others, scores[best], strict=True) if score > _ALIKE]
    if len(confirming) < min(2, len(others)):
        return None
    return pose.translation + ranges_m[best] * ray, confirming


def _surfaces(ray: np.ndarray, rays: np.ndarray) -> list[np.ndarray]:
    """Where the patch's rays meet walls at several slants, and the ground, at a range of 1."""
    yaws = np.arctan2(ray[1], ray[0]) + np.radians(_SLANTS_DEG)
    normals = np.vstack([np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws]), (0, 0, -1)])
    facing = [normal for normal in normals if (rays @ normal).min() > 0.02]
    return [rays * ((ray @ normal) / (rays @ normal))[:, None] for normal in facing] or [rays]


def _support(scores: np.ndarray) -> np.ndarray:
    """The mean over the better views, which are the last axis: the others may be hidden."""
    return np.sort(scores, -1)[..., scores.shape[-1] // 3 :].mean(-1)


def _correlations(patch: np.ndarray, view: PosedImage, points: np.ndarray) -> np.ndarray:
    pixels = view.pixels_of(points)
    seen = _sampled(view.grey, np.nan_to_num(pixels))
    seen, patch = seen - seen.mean(1, keepdims=True), patch - patch.mean()
    scores = seen @ patch / (np.linalg.norm(seen, axis=1) * np.linalg.norm(patch) + 1e-6)
    return np.where(view.camera.contains(pixels).all(1), np.maximum(scores, 0), 0)


def _sampled(grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return cv2.remap(grey, pixels.astype(np.float32), None, cv2.INTER_LINEAR)
