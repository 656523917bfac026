"""A lens from pictures of the board, by Zhang's method, with a jackknife for its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.calibration.board import BoardView, find_views
from cbir_nav.calibration.pictures import frames_of_one_lens
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.sources.inputs import InputSettings, is_recording

_FEWEST_VIEWS, _MOST_VIEWS, _GROUPS = 6, 40, 6
_MODELS = cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST, 0, cv2.CALIB_RATIONAL_MODEL
_BETTER = 0.9  # Of the error. A model with more coefficients must bring it below this.
_OUTLIER = 3.0  # Times the median view's error.
_WORST_FIT = 0.0015  # Of the picture's longer side.
_LEAST_TILT_DEG, _LEAST_REACH, _WORST_EDGE_DEG = 20.0, 0.7, 0.5
_LEAST_SIGMA = 0.001  # No sheet is quite flat.
_TILT = "tilt the board by 30° or so, each way, and fill much of the picture with it"
_EDGES = "show the board in each corner of the picture too"


@dataclass(frozen=True, eq=False)
class _Fit:
    camera: Camera
    errors_px: np.ndarray
    """Each view's root mean square."""
    normals: np.ndarray
    """The board's, in each view (n, 3)."""


def lens_from_board(inputs: Sequence[Path], settings: InputSettings) -> Camera | None:
    """The lens with its `focal_sigma`, or None if no picture shows the board."""
    timed = all(map(is_recording, inputs))
    views = find_views(frames_of_one_lens(inputs, settings), timed=timed)
    return fit_lens(views) if views else None


def fit_lens(views: list[BoardView]) -> Camera:
    """Raises, saying what to do, if the views do not determine the lens."""
    views = views[:: math.ceil(len(views) / _MOST_VIEWS)]
    model, fit = _simplest_model(views)
    sound = fit.errors_px < _OUTLIER * np.median(fit.errors_px)  # The rest are blurred, or bent.
    if not sound.all():
        views = [view for view, kept in zip(views, sound, strict=True) if kept]
        model, fit = _simplest_model(views)
    camera, error_px = fit.camera, float(np.median(fit.errors_px))
    if error_px > _WORST_FIT * max(camera.size):
        raise _undetermined(
            f"no one lens fits its corners to better than {error_px:.1f} pixels",
            "keep it flat and sharp, with zoom and stabilising off",
        )
    if (fit.normals @ fit.normals.T).min() > math.cos(math.radians(_LEAST_TILT_DEG)):
        raise _undetermined("it faces the same way in all of them", _TILT)
    offsets = np.concatenate([view.pixels for view in views]) - (camera.cx, camera.cy)
    if np.linalg.norm(offsets, axis=1).max() < _LEAST_REACH * math.hypot(*camera.size) / 2:
        raise _undetermined("it stays near their middle", _EDGES)
    focal_sigma, edge_sigma_deg = _jackknife(views, model, camera)
    if edge_sigma_deg > _WORST_EDGE_DEG:
        raise _undetermined(f"their edges are known to {edge_sigma_deg:.1f}°", f"{_EDGES}; {_TILT}")
    return replace(camera, focal_sigma=math.hypot(focal_sigma, camera.focal_error, _LEAST_SIGMA))


def _simplest_model(views: list[BoardView]) -> tuple[int, _Fit]:
    if len(views) < _FEWEST_VIEWS:
        cause = f"only {len(views)} show it clearly from different places"
        raise _undetermined(cause, f"take {2 * _FEWEST_VIEWS} or more; {_TILT}")
    model, fit = _MODELS[0], _fit(views, _MODELS[0])
    for richer in _MODELS[1:]:
        other = _fit(views, richer)
        if np.mean(other.errors_px) < _BETTER * np.mean(fit.errors_px):
            model, fit = richer, other
    return model, fit


def _fit(views: list[BoardView], model: int, start: Camera | None = None) -> _Fit:
    problem = [view.points for view in views], [view.pixels for view in views], views[0].size
    guess = (start.matrix, start.coefficients.copy()) if start else (None, None)
    flags = model | (cv2.CALIB_USE_INTRINSIC_GUESS if start else 0)
    try:
        found = cv2.calibrateCameraExtended(*problem, *guess, flags=flags)
        _, matrix, distortion, turns, _, sigmas, _, errors_px = found
        (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
        camera = Camera(*views[0].size, fx, fy, cx, cy, tuple(distortion.ravel()[:8].tolist()))
    except (cv2.error, CbirNavError) as error:
        raise _undetermined("no lens fits them", _TILT) from error
    sigma = float(np.nan_to_num(sigmas.ravel()[0] / fx, nan=1.0))
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    return _Fit(replace(camera, focal_sigma=sigma), errors_px.ravel(), normals)


def _jackknife(views: list[BoardView], model: int, camera: Camera) -> tuple[float, float]:
    """The errors of the focal length, as a share, and of a ray near the corners, in degrees."""
    groups = np.arange(len(views)) * _GROUPS // len(views)
    parts = ([v for v, g in zip(views, groups, strict=True) if g != out] for out in range(_GROUPS))
    others = [_fit(part, model, camera).camera for part in parts]
    rays = np.array([other.rays(camera.near_corners) for other in others])
    focal_variance = np.var([other.focal / camera.focal for other in others])
    ray_variance = rays.var(0).sum(1).mean()
    focal_sigma, ray_sigma = np.sqrt((_GROUPS - 1) * np.array([focal_variance, ray_variance]))
    return float(focal_sigma), math.degrees(ray_sigma)


def _undetermined(cause: str, advice: str) -> CbirNavError:
    return CbirNavError(f"the board's pictures do not determine the lens, as {cause}: {advice}")
