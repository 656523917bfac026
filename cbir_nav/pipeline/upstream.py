"""For a part that runs by itself: what the parts before it made of each frame."""

import collections
import math
import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cbir_nav.guidance.area import Area
from cbir_nav.messages.fields import NANOSECONDS, Header
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.moment import LOCALIZATION, Moment
from cbir_nav.store.surroundings import Surroundings

_LASTS_S = 0.25
_WAIT_S, _LOCK_STEP_WAIT_S = 0.02, 30.0
_DRIFT_M_PER_S = 2.0


class Recent[T]:
    """Another part's last few results. One thread may add while another waits."""

    def __init__(self, length: int) -> None:
        self._results: collections.deque[tuple[int, T]] = collections.deque(maxlen=length)
        self._arrived = threading.Condition()

    def add(self, stamp_ns: int, result: T) -> None:
        with self._arrived:
            if self._results and stamp_ns < self._results[-1][0]:
                self._results.clear()
            self._results.append((stamp_ns, result))
            self._arrived.notify()

    def nearest(
        self, stamp_ns: int, *, insist: bool, brief_s: float = _WAIT_S
    ) -> tuple[float, T] | None:
        """The result nearest to a stamp, after its age in seconds.

        That stamp's own is waited for: for `brief_s` if it seems due, and long if `insist`.
        """

        def age_s(result: tuple[int, T]) -> float:
            return (stamp_ns - result[0]) / NANOSECONDS

        def is_due() -> bool:
            if insist:
                return all(map(age_s, self._results))
            return bool(self._results) and 0 < age_s(self._results[-1]) < _LASTS_S

        with self._arrived:
            self._arrived.wait_for(lambda: not is_due(), _LOCK_STEP_WAIT_S if insist else brief_s)
            found = min(self._results, key=lambda result: abs(age_s(result)), default=None)
        return found and (abs(age_s(found)), found[1])


class Upstream:
    """Fill it from other nodes' topics, or by `hear`. `complete` adds their results to a moment."""

    def __init__(self, *, lock_step: bool) -> None:
        self.reports: Recent[Report] = Recent(100)
        """The localizer's."""
        self.labels: Recent[np.ndarray] | None = None
        """Segmentation's, if this part has a use for them."""
        self.scenes: Recent[Report] = Recent(100 if lock_step else 4)
        """The segmenter's."""
        self.expects_scenes: Callable[[], bool] = lambda: False
        """Whether, in lock step, each frame's own scene is to be waited for."""
        self.is_led = False
        """Whether frames come by way of segmentation, which has waited for their poses."""
        self.area: Area | None = None
        self.map_points = np.empty((0, 3))
        self._lock_step = lock_step

    def hear(self, moment: Moment, report: Report) -> None:
        """From an earlier part in this process, what would otherwise come on its topics."""
        if report.part == LOCALIZATION:
            self.area = moment.area
            if moment.surroundings:
                self.map_points = moment.surroundings.points
            self.reports.add(report.stamp_ns, report)
        elif report.scene:
            self.scenes.add(report.stamp_ns, report)
            if self.labels:
                self.labels.add(report.stamp_ns, report.scene.labels)

    def complete(self, moment: Moment, header: Header) -> None:
        insist, brief_s = self._lock_step and bool(self.area), 0.0 if self.is_led else _WAIT_S
        found = self.reports.nearest(header.stamp_ns, insist=insist, brief_s=brief_s)
        if found and found[1].camera_frame == header.camera_frame:
            self._locate(moment, *found)
        labels = self.labels and self.labels.nearest(header.stamp_ns, insist=self._lock_step)
        if labels and labels[0] < _LASTS_S:
            moment.regions = labels[1]
        found = self.scenes.nearest(header.stamp_ns, insist=self.expects_scenes(), brief_s=0.0)
        if found and found[0] < _LASTS_S and found[1].camera_frame == header.camera_frame:
            moment.segmented = found[1].scene
            # Only where nearly every frame has its own: each change of source loses a step.
            if found[0] == 0 and (self.is_led or self._lock_step):
                moment.course = found[1].course

    def _locate(self, moment: Moment, age_s: float, report: Report) -> None:
        """A lens holds however old it is, and a pose only for a moment."""
        if report.solved_camera and report.solved_camera.size == moment.frame.size:
            moment.frame = replace(moment.frame, camera=report.solved_camera)
        if report.map_from_camera and age_s < _LASTS_S:
            moment.surroundings = Surroundings(
                report.map_from_camera,
                math.hypot(report.sigma_m, report.tie_sigma_m) + _DRIFT_M_PER_S * age_s,
                tuple(self.area.landmarks) if self.area else (),
                self.map_points,
                report.walked,
            )
