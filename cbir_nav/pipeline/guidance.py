"""Guidance in the pipeline: it hears the other parts' reports, as they come or frame by frame."""

from collections import defaultdict
from collections.abc import Iterable

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.notice import Advice
from cbir_nav.messages.fields import NANOSECONDS
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.intake import Timeline
from cbir_nav.pipeline.moment import LOCALIZATION, RECOGNITION, SEGMENTATION

PERIOD_S = 0.1
"""The guide is asked at least this often."""
_TURNS_IN_A_GAP = 300  # By then the loss of the camera has been announced, and said again.
_MOST_WAITING = 100


class GuidancePart:
    def __init__(self, guide: Guide) -> None:
        self.guide = guide
        self.timeline = Timeline()
        """Of the frames that `gather` has completed."""
        self._advised_s: float | None = None
        self._waiting: dict[int, dict[str, Report]] = defaultdict(dict)

    def hear(self, report: Report, now: float) -> None:
        situation = self.guide.situation
        if report.map_from_camera:
            situation.see_pose(report.map_from_camera, report.sigma_m, now, report.tie_sigma_m)
        if report.gps:
            situation.beacon.see_fix(report.gps, now)
        if report.recognition:
            situation.see_objects(report.recognition, now)
        if report.scene:
            situation.see_scene(report.scene, now)

    def hear_live(self, report: Report, clock_ns: int, stale_after_s: float, now: float) -> None:
        """Raises unless the stamp is near `clock_ns`: nothing else vouches for a picture's age."""
        age_s = (clock_ns - report.stamp_ns) / NANOSECONDS
        if abs(age_s) > stale_after_s:
            what = f"{age_s:.1f} s old" if age_s > 0 else f"stamped {-age_s:.1f} s ahead"
            text = (
                f"ignored what is {what}: a slow link, clocks that differ, "
                "or a bag played without use_sim_time"
            )
            self.guide.situation.watchdog.hear_late(text, now)
            raise CbirNavError(text)
        self.hear(report, now)

    def follow(self, reports: Iterable[Report], now: float) -> list[Advice]:
        """One frame's reports: the advice across any gap before it, and then at it."""
        last = now if self._advised_s is None else self._advised_s
        turns = min(round((now - last) / PERIOD_S), _TURNS_IN_A_GAP)
        advices = [self.guide.advise(last + turn * PERIOD_S) for turn in range(1, turns)]
        for report in reports:
            self.hear(report, now)
        self._advised_s = now
        return [*advices, self.guide.advise(now)]

    def gather(self, report: Report) -> list[Advice]:
        """For nodes in lock step: `follow` each frame once every part has reported on it.

        A frame that some parts left out is followed when a later one is complete.
        """
        waiting, watchdog = self._waiting, self.guide.situation.watchdog
        waiting[report.stamp_ns][report.part] = report
        streams = {
            LOCALIZATION: watchdog.pose,
            SEGMENTATION: watchdog.ground,
            RECOGNITION: watchdog.objects,
        }
        missing = {part for part, stream in streams.items() if stream.expected}
        if missing - waiting[report.stamp_ns].keys() and len(waiting) < _MOST_WAITING:
            return []
        advices, stamps = [], list(waiting)
        for stamp_ns in stamps[: stamps.index(report.stamp_ns) + 1]:
            reports = waiting.pop(stamp_ns)
            self.timeline.advance(stamp_ns / NANOSECONDS)
            in_order = [reports[part] for part in streams if part in reports]
            advices += self.follow(in_order, self.timeline.time_s)
        return advices
