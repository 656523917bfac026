"""Camera poses in the order that they were taken: where they break off, and how fast they went."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose

_SHORT_M = 3.0  # No road is this narrow, so a shorter step cannot cross one.
_LONGEST_M = 15.0
_LONG_STEP = 3.0  # In usual steps.
_PAUSE_S, _LONG_PAUSE = (30.0, 300.0), 5.0  # In usual intervals, within those bounds.
_COURSE_M = 1.0  # Over less, sway hides the direction of travel.

_ON_FOOT_M_S = 3.5  # A brisk walk is 2.2 m/s, and a map's scale may be a fifth off.
_WINDOW_S, _WINDOW_STEPS = 3.0, 3
_DRIVEN_SHARE, _DRIVEN_M = 0.2, 50.0  # Less is a dash across a street.
_SLOWED_S = 60.0  # A vehicle that slows for a corner is still on the road.


@dataclass(frozen=True, eq=False)
class Sample:
    """One pose of a trajectory. `stamp` is in seconds; `submap` is the map's, where it is known."""

    name: str
    map_from_camera: Pose
    stamp: float | None
    submap: int | None = None


class Trajectory:
    """The samples of one walk, recording or folder. Step k leads from sample k to sample k + 1."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.points = np.array([sample.map_from_camera.translation for sample in samples])
        self.stamps = np.array([sample.stamp for sample in samples], float)
        self._steps = np.diff(self.points, axis=0)
        self._lengths_m = np.linalg.norm(self._steps, axis=1)
        self._intervals_s = np.diff(self.stamps)
        usual_s = _median(self._intervals_s[self._intervals_s > 0])
        self._paused = self._intervals_s > np.clip(_LONG_PAUSE * usual_s, *_PAUSE_S)

    def breaks(self) -> dict[int, str]:
        """The steps along which nobody is known to have walked, each with the reason."""
        longest_m = np.clip(_LONG_STEP * _median(self._lengths_m), _SHORT_M, _LONGEST_M)
        reasons = {}
        for k, (before, after) in enumerate(itertools.pairwise(self.samples)):
            if before.submap != after.submap:
                reasons[k] = "they are in different submaps"
            elif self._intervals_s[k] < 0:
                reasons[k] = "the time runs backwards"
            elif self._paused[k]:
                reasons[k] = f"they are {self._intervals_s[k]:.0f} s apart"
            elif self._lengths_m[k] > longest_m:
                reasons[k] = f"they are {self._lengths_m[k]:.1f} m apart"
            elif self._lengths_m[k] > _SHORT_M and self._is_sideways(k):
                reasons[k] = f"it is a jump of {self._lengths_m[k]:.1f} m sideways"
        return reasons

    def vehicle_speeds(self) -> np.ndarray:
        """For each sample, the speed in m/s of the vehicle that it was taken from, or 0."""
        speeds = np.zeros(len(self.samples))
        cuts = np.flatnonzero(self._paused | ~(self._intervals_s >= 0)) + 1
        for run in np.split(np.arange(len(self.samples)), cuts):
            windows = np.array(list(self._windows(run))).reshape(-1, 4)
            fast = windows[windows[:, 3] > _ON_FOOT_M_S]
            if fast[:, 2].sum() > min(_DRIVEN_SHARE * windows[:, 2].sum(), _DRIVEN_M):
                for start_s, end_s, _, speed in fast:
                    stamps = self.stamps[run]
                    near = run[(stamps > start_s - _SLOWED_S) & (stamps < end_s + _SLOWED_S)]
                    speeds[near] = np.maximum(speeds[near], speed)
        return speeds

    def _windows(self, run: np.ndarray) -> Iterator[tuple[float, float, float, float]]:
        """The start, end, length in m and speed of each few seconds of consecutive samples."""
        stamps = self.stamps[run]
        rounding_s = float((stamps % 1 == 0).all())  # EXIF often has whole seconds only.
        start = 0
        while start < len(run) - 1:
            end = max(start + _WINDOW_STEPS, np.searchsorted(stamps, stamps[start] + _WINDOW_S))
            if end > len(run) - 1 - _WINDOW_STEPS:
                end = len(run) - 1
            # By the median step, so that one jump of the pose is not taken for speed.
            length_m = (end - start) * _median(self._lengths_m[run[start:end]])
            if stamps[end] > stamps[start]:
                speed = length_m / (stamps[end] - stamps[start] + rounding_s)
                yield stamps[start], stamps[end], length_m, speed
            start = end

    def _is_sideways(self, k: int) -> bool:
        """Whether step k leaves the line that was being followed, as to the opposite sidewalk.

        At a corner, a step keeps to the course on one side of it. With no times to show that the
        walk went on, it must suit both sides: their course, or the way that the camera looks.
        """
        step, aside = self._steps[k], []
        for end, others in (k, self.points[k::-1]), (k + 1, self.points[k + 1 :]):
            courses = others - self.points[end]
            far = courses[np.hypot(*courses[:, :2].T) > _COURSE_M]
            if len(far):
                looking = self.samples[end].map_from_camera.rotation[:, 2]
                aside.append([_aside_m(step, way) > _SHORT_M for way in (far[0], looking)])
        off_course = bool(aside) and all(course for course, _ in aside)
        return off_course or (bool(np.isnan(self._intervals_s[k])) and any(map(all, aside)))


def _aside_m(step: np.ndarray, way: np.ndarray) -> float:
    """How far a step goes across a direction, on the level."""
    return float(abs(step[0] * way[1] - step[1] * way[0]) / max(np.hypot(*way[:2]), 1e-9))


def _median(values: np.ndarray) -> float:
    """The lower median, so that a jump is not typical of two steps. 0 for no values."""
    return float(np.quantile(values, 0.5, method="lower")) if len(values) else 0.0
