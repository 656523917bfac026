"""A part of the pipeline: one stage, with all that is decided around it."""

import time
from collections.abc import Callable
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, footing
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.beacon import FIX_LASTS_S
from cbir_nav.health import Fault, Health
from cbir_nav.messages.fields import Header
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.moment import Moment


class Part:
    """A subclass overrides `work`, `reset` and `report`, and may keep figures in `values`."""

    name: str
    takes_every_frame = False
    prepares_at_once = 0
    """How many frames' `preparation` may run at the same time; 0 for a part that has none."""
    failures: tuple[Fault, ...] = (Fault.FAILED,)
    """What stands when it refuses a frame."""
    area: Area | None = None
    """The map's landmarks and paths, if this part has opened a map."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        """For the diagnostics."""

    def takes(self, moment: Moment) -> bool:
        return not moment.dropped and (self.takes_every_frame or not moment.thinned)

    def preparation(self, moment: Moment) -> Callable[[], Any]:
        """Slow work on this frame that another thread may do before the part gets to it.

        A recording's frames are offered in order. `work` gets the result from `prepared`.
        """
        raise NotImplementedError

    def prepared(self, moment: Moment) -> Any:
        """Wait for the frame's `preparation`. None if that was not started."""
        if (future := moment.preparations.pop(self.name, None)) is None:
            return None
        result, moment.costs_ms[self.name] = future.result()
        return result

    def run(self, moment: Moment) -> None:
        """Add this part's result and health. A frame that it refuses is a fault, and no end."""
        if moment.restarted:
            self.reset()
        if not self.takes(moment):
            return
        start = time.thread_time()
        try:
            health = self.work(moment)
        except CbirNavError as error:
            health = Health.of(dict.fromkeys(self.failures, f"{self.name}: {error}"))
        moment.health_by_part[self.name] = health
        moment.costs_ms[self.name] = moment.costs_ms.get(self.name, 0.0) + ms_since(start)

    def work(self, moment: Moment) -> Health:
        raise NotImplementedError

    def reset(self) -> None:
        """Forget the frames so far."""

    def report(self, moment: Moment, header: Header) -> Report:
        """The result, as guidance and the later parts get it."""
        camera = moment.frame.base_from_camera
        ground = footing(camera) if camera else Pose()
        fix, stamp = moment.frame.gps, moment.frame.stamp or 0.0
        if fix and fix.stamp is not None and abs(stamp - fix.stamp) > FIX_LASTS_S:
            fix = None
        return Report(
            self.name, header.stamp_ns, header.camera_frame, base_from_ground=ground, gps=fix
        )

    def close(self) -> None:
        """Let go of threads and files."""


def ms_since(start: float) -> float:
    """Of this thread's processor time."""
    return 1000 * (time.thread_time() - start)
