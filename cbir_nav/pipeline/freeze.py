"""Noticing a camera that keeps sending one picture under new stamps."""

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.frame import Frame

_LEAST_REPEATS = 5


class FreezeWatch:
    """No real sensor gives the same pixels twice. With `frozen_after_s` 0 it never objects."""

    def __init__(self, frozen_after_s: float = 1.0) -> None:
        self._frozen_after_s = frozen_after_s
        self._picture: np.ndarray | None = None
        self._changed_at = 0.0
        self._repeats = 0

    def check(self, frame: Frame, now: float) -> bool:
        """Whether this repeats the last picture. Raises once that has gone on for too long."""
        if not self._frozen_after_s:
            return False
        if self._picture is None or not _same(frame.image, self._picture):
            self._picture, self._changed_at, self._repeats = frame.image, now, 0
            return False
        self._repeats += 1
        if self._frozen_after_s <= now - self._changed_at and self._repeats >= _LEAST_REPEATS:
            raise CbirNavError(
                "the camera is frozen: it keeps sending one picture "
                "(for a simulator with no noise, set frozen_after_s to 0)"
            )
        return True


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    """A few rows settle it for a live camera, at a fraction of the cost."""
    return np.array_equal(a[::64], b[::64]) and np.array_equal(a, b)
