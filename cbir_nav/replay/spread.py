"""A bounded choice from a stream of unknown length."""

import numpy as np


class Spread[T]:
    """At most `most` items, evenly spread over the frames, but denser where they weigh more."""

    def __init__(self, most: int) -> None:
        self.items: list[T] = []
        self._most = most
        self._frames: list[int] = []
        self._weights: list[float] = []

    def wants(self, frame: int, weight: float) -> bool:
        """Whether an item from this frame stands a chance, and so is worth making."""
        return not self._frames or (frame - self._frames[-1]) * weight * self._most >= frame

    def add(self, item: T, frame: int, weight: float) -> None:
        self.items.append(item)
        self._frames.append(frame)
        self._weights.append(weight)
        self.shrink(self._most)

    def shrink(self, count: int) -> None:
        """Drop the items that leave the smallest weighted gaps. The first and the last stay."""
        while len(self.items) > count:
            frames = np.array(self._frames)
            least = 1 + int(np.argmin((frames[2:] - frames[:-2]) * self._weights[1:-1]))
            del self.items[least], self._frames[least], self._weights[least]
