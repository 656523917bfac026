"""The way into the pipeline: frames are put in time, and a frozen camera's are held back."""

from dataclasses import replace

from cbir_nav.health import Fault, Health
from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.pipeline.moment import CAMERA, Moment
from cbir_nav.sources.frame import Frame

TIME_JUMP = Health.of({Fault.TIME_JUMP: "time went backwards: starting afresh"})
_FROZEN = (
    "the camera is frozen: it keeps sending the same pictures "
    "(for a simulator with no noise, set frozen_after_s to 0)"
)


class Timeline:
    """Seconds since the first stamp. Where stamps stand still or go back, `period_s` passes."""

    def __init__(self, period_s: float = 0.1) -> None:
        self.period_s, self.time_s = period_s, 0.0
        self.stamp: float | None = None

    def advance(self, stamp: float) -> bool:
        """Go on to the next stamp. True if it lies before the last: time has started again."""
        before, self.stamp = self.stamp, stamp
        if before is not None:
            self.time_s += stamp - before if stamp > before else self.period_s
        return before is not None and stamp < before


class Intake:
    """Makes a `Moment` of each frame of one camera."""

    def __init__(self, frozen_after_s: float, period_s: float = 0.1) -> None:
        self._frozen_after_s = frozen_after_s
        self._timeline, self._watch = Timeline(period_s), FreezeWatch(frozen_after_s)

    def admit(self, frame: Frame, *, in_order: bool = False) -> Moment:
        """With `in_order`, as for a folder of pictures, a stamp that does not advance is wrong."""
        timeline, stamp = self._timeline, frame.stamp
        before = timeline.stamp
        if stamp is None or (in_order and before is not None and stamp <= before):
            stamp = 0.0 if before is None else before + timeline.period_s
        restarted = timeline.advance(stamp)
        if restarted:
            self._watch = FreezeWatch(self._frozen_after_s)
        moment = Moment(replace(frame, stamp=stamp), frame.stamp, timeline.time_s, restarted)
        # A result under the new stamp would pass an old picture off as the present.
        position = frame.odom_from_camera.translation if frame.odom_from_camera else None
        if self._watch.is_stale(frame.image, timeline.time_s, position):
            moment.dropped = _FROZEN if self._watch.frozen else "it repeats an earlier picture"
        frozen = Health.of({Fault.FROZEN: _FROZEN if self._watch.frozen else ""})
        moment.health_by_part[CAMERA] = frozen | TIME_JUMP if restarted else frozen
        return moment
