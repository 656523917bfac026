"""Visual odometry from the last poses that the map gave, with an error that grows as it goes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.features.keypoints import Detection
from cbir_nav.features.spreading import first_in_each_cell
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose, skew
from cbir_nav.geometry.vectors import lengths
from cbir_nav.localization.carrying.history import PlacedFrame, is_keyframe, usual_range_m
from cbir_nav.localization.carrying.window import Window
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.localization.extrapolation import NEGLIGIBLE_M
from cbir_nav.localization.flow import Pyramid, flow, pyramid_of
from cbir_nav.localization.intrinsics import ZOOM, Intrinsics
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.localization.result import level_error_m

_POINTS, _FEWEST, _LEAST_KEPT = 300, 25, 0.3
_APART_PX, _NOISE_PX, _THERE_AND_BACK_PX = 8, 0.5, 1.0
_MOST_GROWTH = 1.3
_ANY_RANGE = 0.08, 2.0
"""The inverse range of a point of which nothing is known, and its sigma."""
_OF_A_MAP_POINT, _OF_THE_GROUND = 0.1, 0.5
"""Sigmas of a range, as shares of it. They are wide, since neighbouring points err alike."""
_GROUND_AHEAD, _GROUND_ASIDE = 6.0, 1.0  # In heights of the camera.
_FORMAL = 2.0
_ALONG, _ACROSS, _VEER_RAD_M = 0.01, 0.005, 0.0004
"""Flow errs the same way on all points, which their scatter cannot show. By the way gone."""
_ACROSS_A_MISFIT_M, _MOST_ACROSS = 2.0, 0.03
"""Poses that were given to a map can run a degree or two askew of what its pictures show."""
_SCALED_OVER_M = 2.0
"""Fixes that had begun to stray from the map, over about this far, hand on a wrong scale."""
_SCALE_A_RAD = 0.08
"""The scale slips in a turn, where 1% of distortion that the lens leaves out moves it by 7%."""
_SURGE_M_S, _MOST_ACCELERATION = 0.4, 4.0
_SUDDEN_RAD, _GYROSCOPE_SLACK = math.radians(1.5), 2.0
_PROVING_KEYFRAMES = 2
"""A point that has fitted so many stands still. Newer ones are often on passing traffic."""
_MOST_CONTESTED = 0.3
"""Of those, since a keyframe. If more move otherwise, it may be they that stand still."""


@dataclass(frozen=True, eq=False)
class Carried:
    map_from_camera: Pose
    covariance: np.ndarray

    @property
    def sigma_m(self) -> float:
        return level_error_m(self.covariance)


class Carrier:
    """Begins by going through the `history`, which gives its points their ranges."""

    def __init__(self, history: Sequence[PlacedFrame], motion: Pose, mount: Mount | None) -> None:
        self._start, self._mount, self.motion = history[-1].resection, mount, motion
        """Over the last frame."""
        self._across = min(_ACROSS + _ACROSS_A_MISFIT_M * history[-1].misfit_m, _MOST_ACROSS)
        self._lens = Intrinsics(self._start.camera)
        self._window = Window(_NOISE_PX / self._lens.camera.focal)
        self._pyramid, self._pixels = pyramid_of(history[0].grey), np.empty((0, 2), np.float32)
        self._newest_is_keyframe, self._stamp = True, history[-1].stamp
        self._farthest_m, self._turned, self._way_after_turns = 0.0, 0.0, np.zeros(3)
        self._from_first = history[0].pose.inverse()
        self._contested, self._attitude = 0.0, history[-1].attitude
        self._velocity: np.ndarray | None = None
        for frame in history:
            self._step(pyramid_of(frame.grey), [frame.pose], frame.resection.covariance)
            self._add_map_points(frame.resection.inliers)
            self._add_points(Detection(frame.grey))
        first, last = history[0].pose.translation, history[-1].pose.translation
        self._misfit = self._window.poses[-1].translation - last
        """How far sight and the map have drawn apart, over `_history_m`."""
        self._history_m = max(math.dist(first, last), 1.0)

    def follow(
        self, view: QueryImage, stamp: float | None, attitude: Pose | None
    ) -> Carried | None:
        """The pose of the next frame. None if sight has lost its hold, which is for good."""
        window, before = self._window, len(self._pixels)
        last = window.poses[-1]
        turn, self._attitude = (
            self._attitude and attitude and self._attitude.inverse() @ attitude,
            attitude,
        )
        guesses = [last @ self.motion]
        if turn and (turn.inverse() @ self.motion).angle > _SUDDEN_RAD:
            guesses.append(last @ Pose(turn.rotation, self.motion.translation))
        formal = self._step(view.pyramid, guesses, None)
        if formal is None or len(self._pixels) < max(_FEWEST, _LEAST_KEPT * before):
            return None
        pose = window.poses[-1]
        is_plausible = self._is_plausible(pose.translation - last.translation, stamp)
        if not is_plausible or self._contested > _MOST_CONTESTED:
            return None
        step = last.inverse() @ pose
        if turn and step.angle > _SUDDEN_RAD + _GYROSCOPE_SLACK * turn.angle:
            return None  # The view has swept past, and the camera has not turned.
        # Made anew, or the rounding errors of its rotation would double with every frame.
        self.motion = Pose.from_rotation_vector(step.rotation_vector, step.translation)
        so_far = self._start.map_from_camera.inverse() @ pose
        self._farthest_m = max(self._farthest_m, math.hypot(*so_far.translation))
        self._turned = max(self._turned, (self._from_first @ pose).angle)
        self._way_after_turns += self._turned * (pose.translation - last.translation)
        range_m = usual_range_m(window.positions(window.in_view), pose)
        thinned = len(self._pixels) < _POINTS / 3
        self._newest_is_keyframe = thinned or is_keyframe(pose, window.poses[-2], range_m)
        if self._newest_is_keyframe:
            self._add_points(view.detection)
        return Carried(pose, _FORMAL * formal + self._drift(pose))

    def _step(
        self, pyramid: Pyramid, guesses: list[Pose], covariance: np.ndarray | None
    ) -> np.ndarray | None:
        window = self._window
        tries = (
            (g, self._flowed(pyramid, g) if len(self._pixels) else self._pixels) for g in guesses
        )
        guess, pixels = max(tries, key=lambda tried: np.isfinite(tried[1]).sum())
        rays, found = np.full((len(pixels), 3), np.nan), np.isfinite(pixels[:, 0])
        rays[found] = self._lens.rays(pixels[found])
        if self._newest_is_keyframe:
            self._contested = 0.0
            window.slide()
            window.add_frame(guess, rays, covariance)
        else:
            window.replace_frame(guess, rays)
        rows = window.in_view
        is_proven = np.isfinite(window.rays[rows, :, 0]).sum(1) > _PROVING_KEYFRAMES
        formal = window.adjust()
        fits = np.isin(rows, window.in_view)
        self._pyramid, self._pixels = pyramid, pixels[found][fits]
        judges = is_proven if is_proven.sum() >= _FEWEST else np.ones(len(rows), bool)
        self._contested += (judges & ~fits).sum() / max(judges.sum(), 1)
        return formal

    def _flowed(self, pyramid: Pyramid, guess: Pose) -> np.ndarray:
        """Where the points in view have gone; NaN for those that flow does not also bring back."""
        before, camera = self._pixels, self._lens.camera
        points = self._window.positions(self._window.in_view)
        expected = self._lens.project(guess.inverse().apply(points))
        expected = np.where(camera.contains(expected)[:, None], expected, before)
        then, now = (lengths(points - at.translation) for at in (self._window.poses[-1], guess))
        growths = (then / now).clip(1 / _MOST_GROWTH, _MOST_GROWTH)
        pixels = flow(self._pyramid, pyramid, before, expected, growths)
        held = camera.contains(pixels, 3)
        again = flow(pyramid, self._pyramid, pixels[held], before[held], 1 / growths[held])
        held[held] = np.linalg.norm(again - before[held], axis=1) < _THERE_AND_BACK_PX
        return np.where(held[:, None], pixels, np.nan).astype(np.float32)

    def _is_plausible(self, shift: np.ndarray, stamp: float | None) -> bool:
        """A bus that fills the view looks like a sudden move of the camera's own."""
        before, self._stamp = self._stamp, stamp
        if stamp is None or before is None or stamp <= before:
            return True
        dt, velocity = stamp - before, self._velocity
        self._velocity = shift / dt
        if velocity is None:
            return True
        allowed_m = (_SURGE_M_S + _MOST_ACCELERATION * dt) * max(dt, 0.1)
        return math.dist(shift, velocity * dt) < allowed_m

    def _add_map_points(self, seen: Correspondences) -> None:
        seen = seen[self._apart(seen.pixels, _POINTS // 3)]
        ranges_m = np.linalg.norm(
            seen.points.positions - self._window.poses[-1].translation, axis=1
        )
        sigmas = np.hypot(seen.points.sigmas[:, 1] / ranges_m, _OF_A_MAP_POINT) / ranges_m
        self._add(seen.pixels, self._lens.rays(seen.pixels), 1 / ranges_m, sigmas)

    def _add_points(self, detection: Detection) -> None:
        """Those that lie straight ahead and low are most likely on the ground."""
        pixels = detection.pixels[detection.scales < 4][: 4 * _POINTS]
        pixels = pixels[self._apart(pixels, _POINTS - len(self._pixels))]
        rays = self._lens.rays(pixels)
        inverse_ranges, sigmas = np.full((len(rays), 2), _ANY_RANGE).T
        if self._mount:
            down = -rays @ self._window.poses[-1].rotation[2]
            on_it = (down > 1 / _GROUND_AHEAD) & (np.abs(rays[:, 0]) < _GROUND_ASIDE * down)
            inverse_ranges[on_it] = down[on_it] / self._mount.height_m
            sigmas[on_it] = _OF_THE_GROUND * inverse_ranges[on_it]
        self._add(pixels, rays, inverse_ranges, sigmas)

    def _add(self, pixels: np.ndarray, *points: np.ndarray) -> None:
        self._window.add_points(*points)
        self._pixels = np.concatenate([self._pixels, pixels], dtype=np.float32)

    def _apart(self, pixels: np.ndarray, most: int) -> np.ndarray:
        """The first rows of `pixels` that each have a cell of the picture to themselves."""
        firsts = first_in_each_cell(np.concatenate([self._pixels, pixels]), _APART_PX) - len(
            self._pixels
        )
        return firsts[firsts >= 0][: max(most, 0)]

    def _drift(self, pose: Pose) -> np.ndarray:
        """What the window's own covariance leaves out: errors that all of its parts share."""
        start, lever = self._start, np.eye(6)
        way = pose.translation - start.map_from_camera.translation
        lever[:3, 3:] = -skew(way)
        zoom = start.belief.error_of(start.lens.corrections)[ZOOM, ZOOM] if start.belief else 0.0
        veer = (_VEER_RAD_M * self._farthest_m) ** 2 + zoom * self._turned**2
        drift = np.diag([(self._across**2 + veer / 4) * self._farthest_m**2] * 3 + [veer] * 3)
        along = _ALONG + max(start.beyond_m - NEGLIGIBLE_M, 0) / _SCALED_OVER_M
        drift[:3, :3] += (along**2 + zoom) * np.outer(way, way)
        drift[:3, :3] += _SCALE_A_RAD**2 * np.outer(self._way_after_turns, self._way_after_turns)
        misfit = self._misfit * math.hypot(1, 1.4 * self._farthest_m / self._history_m)
        drift[:3, :3] += np.outer(misfit, misfit)
        return lever @ start.covariance @ lever.T + drift
