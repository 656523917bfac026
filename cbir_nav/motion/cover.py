"""What is stuck before the lens, such as a strap: it stays put while the ground streams past."""

from collections import deque

import cv2
import numpy as np

from cbir_nav.motion.corners import BLOCK_PX
from cbir_nav.motion.rectified import RectifiedFrame, values_at

_SAME, _CHANGED = 0.85, 0.5  # Correlations of a block's detail between two frames.
_MIN_ENERGY = 0.5  # Grey levels squared.
_MOVED_SHARE = 0.3
_MOVES = 3
_NEAR_HEIGHTS = 6.0  # Further ground hardly moves in the picture.
_MIN_BLOCKS = 4
_MIN_ROUNDNESS = 0.12
_HELD_S = 10.0  # A passing crowd can mimic a cover, and must not stop a standing robot for good.


class CoverDetector:
    """Finds the blocks of a stream's pictures that outlast several changes of the rest."""

    def __init__(self) -> None:
        self._references: deque[_Detail] = deque(maxlen=_MOVES)
        self._covered: np.ndarray = np.zeros((1, 1), bool)
        self._still_s = 0.0

    def update(
        self, frame: RectifiedFrame, half: np.ndarray, moving: np.ndarray, elapsed_s: float
    ) -> np.ndarray:
        """Which blocks (rows, columns) are covered. `half` is the picture after `cv2.pyrDown`.

        `moving` is a boolean map of people and vehicles, at any size.
        """
        detail, references = _Detail(half), self._references
        if not references or references[-1].pixels.shape != detail.pixels.shape:
            self._references = deque([detail], _MOVES)
            self._covered = np.zeros(detail.energy.shape, bool)
            return self._covered
        blocks = np.indices(detail.energy.shape)[::-1].reshape(2, -1).T
        middles = (2 * blocks + 1) * BLOCK_PX
        usable = ~values_at(moving, frame.camera, middles).reshape(detail.energy.shape)
        correlation, moved = detail.compare(references[-1], usable)
        self._still_s = 0.0 if moved else self._still_s + elapsed_s
        self._covered = self._covered & (correlation > _CHANGED) & (self._still_s < _HELD_S)
        if moved and len(references) == _MOVES:
            correlation, moved_on = detail.compare(references[0], usable)
            same = (correlation > _SAME) & (detail.energy > _MIN_ENERGY)
            if moved_on and same.sum() >= _MIN_BLOCKS:
                near = frame.remoteness(middles) < _NEAR_HEIGHTS * frame.mount.height_m
                self._covered = _patches(detail, same, near.reshape(same.shape))
        if moved:
            references.append(detail)
        return self._covered


class _Detail:
    """A picture less its local mean, and the mean square of that in each block."""

    def __init__(self, half: np.ndarray) -> None:
        rows, columns = (side // BLOCK_PX * BLOCK_PX for side in half.shape)
        grey = np.float32(half[:rows, :columns])
        self.pixels = grey - cv2.blur(grey, (5, 5))
        self.energy = _by_block(self.pixels * self.pixels)

    def compare(self, other: "_Detail", usable: np.ndarray) -> tuple[np.ndarray, bool]:
        """Each block's correlation with another frame's, and whether the camera has moved."""
        product = _by_block(self.pixels * other.pixels)
        correlation = product / np.sqrt(self.energy * other.energy + 1e-6)
        difference = self.energy + other.energy - 2 * product
        noise = np.partition(difference, difference.size // 20, None)[difference.size // 20]
        textured = usable & (self.energy > max(_MIN_ENERGY, 3 * noise))
        changed = textured & (correlation < _CHANGED)
        return correlation, changed.sum() > max(_MOVED_SHARE * textured.sum(), 0.1 * usable.size)

    def is_round(self) -> np.ndarray:
        """Which blocks have detail in every direction. An edge may slide along itself unchanged."""
        dx, dy = (cv2.Sobel(self.pixels, -1, *order) for order in ((1, 0), (0, 1)))
        xx, yy, xy = map(_by_block, (dx * dx, dy * dy, dx * dy))
        return xx * yy - xy * xy > _MIN_ROUNDNESS * (xx + yy) ** 2


def _patches(detail: _Detail, same: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The connected patches of unchanged blocks that hide near ground, with a block's margin."""
    if np.count_nonzero(same & near) < _MIN_BLOCKS:
        return np.zeros_like(same)
    count, patches = cv2.connectedComponents(same.view(np.uint8))
    large = np.bincount(patches[same & near & detail.is_round()], minlength=count) >= _MIN_BLOCKS
    return cv2.dilate(large[patches].view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def _by_block(image: np.ndarray) -> np.ndarray:
    middles = np.s_[BLOCK_PX // 2 :: BLOCK_PX]
    return cv2.blur(image, (BLOCK_PX, BLOCK_PX))[middles, middles]
