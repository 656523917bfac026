"""How fast a vehicle can be closing, by how its box grows both ways.

What comes nearer grows in width and in height. A parked vehicle that comes out from behind a hedge
or a tree grows in one of them, which its range alone cannot tell from an approach.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from cbir_nav.geometry.camera import Camera

_KEPT_S, _LEAST_S = 0.6, 0.25
_JITTER_PX = 2.0
_LEEWAY, _LEAST_M_S = 1.5, 0.3


class Looming:
    def __init__(self) -> None:
        self._rows = deque[tuple[float, float, float]]()
        """A time, and the box's width and height: as angles, which a turn of the head leaves be."""

    def most_m_s(
        self, box: np.ndarray, cuts: Sequence[bool], camera: Camera, range_m: float, now_s: float
    ) -> float:
        """Take in the next box and its `cut_edges`. Infinite if the boxes do not say.

        Nothing is learnt from a side that is cut, or that shrinks as it is hidden or turns away.
        """
        x, y = (box[:2] + box[2:]) / 2
        rays = camera.rays(np.array([(box[0], y), (x, box[1]), (box[2], y), (x, box[3])]))
        sides = [math.nan if cuts[k] or cuts[k + 2] else math.dist(*rays[k::2]) for k in (0, 1)]
        self._rows.append((now_s, sides[0], sides[1]))
        while len(self._rows) > 1 and now_s - self._rows[1][0] >= _KEPT_S:
            self._rows.popleft()
        then_s, *before = self._rows[0]
        if now_s - then_s < _LEAST_S:
            return math.inf
        grown = (side + _JITTER_PX / camera.focal for side in sides)
        growths = [new / old - 1 for old, new in zip(before, grown, strict=True) if new > old > 0]
        return _LEEWAY * range_m * min(growths, default=math.inf) / (now_s - then_s) + _LEAST_M_S
