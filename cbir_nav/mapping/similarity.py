"""Transforms that also scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cbir_nav.geometry.pose import Pose


@dataclass(frozen=True, eq=False)
class Similarity:
    """A similarity transform: `scale`, and then `rigid`."""

    rigid: Pose
    scale: float = 1.0

    @classmethod
    def between(
        cls, source: list[Pose], target: list[Pose], scale: float | None = None
    ) -> Similarity:
        """Fit the transform between the same cameras' poses in two frames, allowing for outliers.

        Their turns fix the roll that a line of positions leaves open. A `scale` is kept as given.
        """
        turns = np.array([b.rotation @ a.rotation.T for a, b in zip(source, target, strict=True)])
        misses = np.linalg.norm(turns - np.median(turns, axis=0), axis=(1, 2))
        rotation = Rotation.from_matrix(turns[misses <= np.median(misses)]).mean().as_matrix()
        before = np.array([pose.translation for pose in source]) @ rotation.T
        after = np.array([pose.translation for pose in target])
        # Between each camera and the one half the walk further on.
        spans = [np.linalg.norm(p - np.roll(p, len(p) // 2, 0), axis=1) for p in (before, after)]
        scale = scale or float(np.median(spans[1] / np.maximum(spans[0], 1e-12)))
        return cls(Pose(rotation, np.median(after - scale * before, axis=0)), scale)

    def __matmul__(self, other: Similarity) -> Similarity:
        return Similarity(self.move(other.rigid), self.scale * other.scale)

    def inverse(self) -> Similarity:
        back = self.rigid.inverse()
        return Similarity(Pose(back.rotation, back.translation / self.scale), 1 / self.scale)

    def apply(self, points: np.ndarray) -> np.ndarray:
        return self.rigid.apply(self.scale * points)

    def move(self, pose: Pose) -> Pose:
        return self.rigid @ Pose(pose.rotation, self.scale * pose.translation)
