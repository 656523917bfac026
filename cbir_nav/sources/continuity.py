"""Whether a stream of pictures is really moving on: bags loop, frames come late, cameras freeze."""

import math

import numpy as np

from cbir_nav.errors import CbirNavError

_LATE_LIMIT_S = 1.0
_LATE_LIMIT_FRAMES = 3
_FROZEN_FRAMES = 5


class Continuity:
    """Watches the stamps and the pixels of one camera. With `frozen_after_s` 0, only the stamps."""

    def __init__(self, frozen_after_s: float = 1.0) -> None:
        self._frozen_after_s = frozen_after_s
        self._newest = -math.inf
        self._late = 0
        self._picture: np.ndarray | None = None
        self._changed_at = 0.0
        self._repeats = 0

    def restarted(self, stamp: float) -> bool:
        """Whether time has begun again, so that all state is void. Raises for a late frame.

        A late frame is an exception among frames in order. Several in a row, or a long step back,
        are a new run of time.
        """
        behind = self._newest - stamp
        if 0 <= behind <= _LATE_LIMIT_S and self._late < _LATE_LIMIT_FRAMES:
            self._late += 1
            raise CbirNavError(
                f"dropped a frame that is out of order: its stamp is {behind:.3f} s "
                "before the last one's"
            )
        self._newest, self._late = stamp, 0
        return behind >= 0

    def check_live(self, picture: np.ndarray, stamp: float) -> None:
        """Raise while every pixel has stayed the same for too long, as no real sensor's do."""
        if self._picture is None or not np.array_equal(picture, self._picture):
            self._picture, self._changed_at, self._repeats = picture, stamp, 0
            return
        self._repeats += 1
        # The absolute value, since a frozen picture stays frozen when its stamps start again.
        still_s = abs(stamp - self._changed_at)
        if 0 < self._frozen_after_s <= still_s and self._repeats >= _FROZEN_FRAMES:
            raise CbirNavError(
                "the camera is frozen: it keeps sending one picture "
                "(for a simulator with no noise, set frozen_after_s to 0)"
            )
