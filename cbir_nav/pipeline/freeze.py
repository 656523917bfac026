"""Noticing a camera that has hung, and keeps sending old pictures under new stamps."""

import collections

import cv2
import numpy as np

_GRID = 16, 12
_SAMPLED_ROWS = 120
_BUFFERS = 32
"""A driver that hangs may go round its buffers, and Video4Linux allows this many."""
_LEAST_REPEATS = 5
_OVERLAY_SHARE = 0.15
"""The most of a picture that a burnt-in clock or caption changes."""
_NOISE_LEVELS, _TRAVEL_M = 1.0, 0.5
"""A cell's mean changes by less under noise or an encoder, and by more over such a way."""


class FreezeWatch:
    """No real sensor gives the same pixels twice. With `frozen_after_s` 0 it never objects."""

    def __init__(self, frozen_after_s: float = 1.0) -> None:
        self._frozen_after_s = frozen_after_s
        self._recent: collections.deque[np.ndarray] = collections.deque(maxlen=_BUFFERS)
        self._changing = np.zeros(_GRID[0] * _GRID[1], bool)
        """The cells that have changed since the last picture that was new all over."""
        self._live_at, self._repeats = 0.0, 0
        self._view: tuple[np.ndarray, np.ndarray] | None = None
        """The cells when the view last changed by more than noise, and the camera's position."""
        self.frozen = False
        """Whether nothing but repeats has come for `frozen_after_s`."""

    def is_stale(self, image: np.ndarray, now: float, position: np.ndarray | None = None) -> bool:
        """Whether this picture must not be taken for the present.

        An exact repeat never is. One that changes only in a fixed small part is, until the camera
        counts as frozen: that part may be someone far off, before a camera that smooths its noise.
        Noise added to a frozen picture looks like standing still, unless odometry's `position` (3,)
        says otherwise.
        """
        if not self._frozen_after_s:
            return False
        cells = _cell_means(image)
        changed = min((cells != old for old in self._recent), key=np.sum, default=cells >= 0)
        if changed.any():
            self._recent.append(cells)
        self._changing |= changed
        telling = (cells > 0) & (cells < 255)  # Clipped cells are alike in a live picture too.
        if self._changing.sum() > _OVERLAY_SHARE * telling.sum():
            self._changing[:], self._live_at, self._repeats = False, now, 0
        else:
            self._repeats += 1
        lasted = now - self._live_at >= self._frozen_after_s
        is_left_behind = position is not None and self._is_left_behind(cells, position)
        self.frozen = is_left_behind or (lasted and self._repeats >= _LEAST_REPEATS)
        return self.frozen or not changed.any()

    def _is_left_behind(self, cells: np.ndarray, position: np.ndarray) -> bool:
        view = self._view
        if view is None or np.mean(np.abs(cells - view[0]) > _NOISE_LEVELS) > _OVERLAY_SHARE:
            view = self._view = cells, position
        return bool(np.linalg.norm(position - view[1]) > _TRAVEL_M)


def _cell_means(image: np.ndarray) -> np.ndarray:
    """The mean of some pixels in each cell of a coarse grid, which any noise changes."""
    step = max(len(image) // _SAMPLED_ROWS, 1)
    sampled = image[::step, ::step, 1] if image.ndim == 3 else image[::step, ::step]
    return cv2.resize(sampled.astype(np.float32), _GRID, interpolation=cv2.INTER_AREA).ravel()
