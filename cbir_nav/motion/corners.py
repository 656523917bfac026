"""The corners by which a frame is registered: at most one in each block of the picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.motion.rectified import RectifiedFrame, values_at

BLOCK_PX = 7
"""The side of a block, in a picture of half the rectified size."""

_MIN_STRENGTH = 3e-5  # A slope of about 0.7 grey levels a pixel, in both directions.
_GROUND_CORNERS, _OTHER_CORNERS = 90, 50
_PATH_HALF_WIDTH_M = 2.0


@dataclass(frozen=True, eq=False)
class Corners:
    """Pixels (n, 2) of a rectified frame, as float32."""

    ground: np.ndarray
    """On the near ground."""
    other: np.ndarray
    """On whatever else stands still."""
    unusable: np.ndarray
    """A boolean map over the frame, at any size, of where none was taken."""


def select_corners(
    frame: RectifiedFrame, half: np.ndarray, ground: np.ndarray | None, unusable: np.ndarray
) -> Corners:
    """Corners that are spread over the frame. `half` is its picture after `cv2.pyrDown`.

    `ground` is the probability of ground, and `unusable` is true on what moves or covers the lens.
    Both are maps over the frame, at any size. With no `ground`, the path ahead is taken for it.
    """
    rows, columns = (side // BLOCK_PX for side in half.shape)
    strength = cv2.cornerMinEigenVal(half, 3)[: rows * BLOCK_PX, : columns * BLOCK_PX]
    blocks = strength.reshape(rows, BLOCK_PX, columns, BLOCK_PX).swapaxes(1, 2)
    blocks = blocks.reshape(rows * columns, -1)
    down, across = np.divmod(blocks.argmax(1), BLOCK_PX)
    row, column = np.divmod(np.arange(rows * columns), columns)
    pixels = 2 * np.column_stack([column * BLOCK_PX + across, row * BLOCK_PX + down])

    camera, remoteness = frame.camera, frame.remoteness(pixels)
    strengths = blocks.max(1) * camera.contains(pixels, 4) * ~values_at(unusable, camera, pixels)
    on_ground = remoteness < max(4 * frame.mount.height_m, 2.5 * remoteness.min())
    if ground is None:
        on_ground &= np.abs(frame.mount.ground_points(camera, pixels)[:, 1]) < _PATH_HALF_WIDTH_M
    else:
        on_ground &= values_at(ground, camera, pixels) > 0.5
    return Corners(
        _spread(pixels[on_ground & (strengths > _MIN_STRENGTH)], _GROUND_CORNERS),
        _spread(pixels[~on_ground & (strengths > 10 * _MIN_STRENGTH)], _OTHER_CORNERS),
        unusable,
    )


def _spread(pixels: np.ndarray, count: int) -> np.ndarray:
    chosen = np.linspace(0, len(pixels) - 1, min(count, len(pixels))).astype(int)
    return pixels[chosen].astype(np.float32)
