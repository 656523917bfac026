"""The time within an unbroken run of frames."""

from cbir_nav.sources.frame import Frame

_MAX_GAP_S = 2.0
_UNTIMED_S = 0.1
"""Taken as the time between frames that have no stamps, which then give no speeds and no `walk`."""


class Clock:
    """Seconds from the run's first frame."""

    def __init__(self, frame: Frame) -> None:
        self.time_s = 0.0
        self.marked_s = 0.0
        """When the slow search was last given a frame."""
        self.dt: float | None = None
        """Since the frame before, if their stamps tell it."""
        self._size, self._stamp = frame.size, frame.stamp

    def continues_with(self, frame: Frame) -> bool:
        return frame.size == self._size and 0 <= self._gap_s(frame) <= _MAX_GAP_S

    def advance(self, frame: Frame) -> float:
        """Go on to the next frame. The seconds that this takes, known or assumed."""
        self.dt, self._stamp = self._gap_s(frame) or None, frame.stamp
        step_s = self.dt or _UNTIMED_S
        self.time_s += step_s
        return step_s

    @property
    def since_mark_s(self) -> float:
        return self.time_s - self.marked_s

    def mark(self) -> None:
        self.marked_s = self.time_s

    def _gap_s(self, frame: Frame) -> float:
        return 0.0 if self._stamp is None or frame.stamp is None else frame.stamp - self._stamp
