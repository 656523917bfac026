"""Whether a frame can be compared with the one before it."""

from cbir_nav.sources.frame import Frame

MAX_GAP_S = 3.0
UNSTAMPED_GAP_S = 0.1
"""Assumed between frames whose stamps are missing or equal."""

_SAME_LENS = 0.05  # Of the focal length. The localizer refines a lens by less as it goes.


def gap_s(last: Frame, frame: Frame) -> float:
    """Seconds from one frame to the next, or 0 if either has no stamp."""
    return 0.0 if last.stamp is None or frame.stamp is None else frame.stamp - last.stamp


def can_follow(last: Frame, frame: Frame) -> bool:
    """Whether both are from the same camera, in order, and at most `MAX_GAP_S` apart."""
    if last.size != frame.size or not 0 <= gap_s(last, frame) <= MAX_GAP_S:
        return False
    old, new = last.camera, frame.camera
    if old is None or new is None:
        return old is new
    return old.lens == new.lens and abs(new.focal / old.focal - 1) < _SAME_LENS
