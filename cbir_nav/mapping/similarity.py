"""Transforms that also scale, and least squares over many of them at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from cbir_nav.geometry.pose import Pose

_ROUNDS = 15


@dataclass(frozen=True, eq=False)
class Similarity:
    """Scale first, then `rigid`."""

    rigid: Pose
    scale: float = 1.0

    @classmethod
    def between(cls, source: list[Pose], target: list[Pose]) -> Similarity:
        """From the same cameras in two frames, of which a few may be far out.

        Their turns fix the roll that a line of positions leaves open.
        """
        turns = np.array([b.rotation @ a.rotation.T for a, b in zip(source, target, strict=True)])
        misses = np.linalg.norm(turns - np.median(turns, axis=0), axis=(1, 2))
        rotation = Rotation.from_matrix(turns[misses <= np.median(misses)]).mean().as_matrix()
        before = np.array([pose.translation for pose in source]) @ rotation.T
        after = np.array([pose.translation for pose in target])
        # Between each camera and the one half the walk further on.
        spans = [np.linalg.norm(p - np.roll(p, len(p) // 2, 0), axis=1) for p in (before, after)]
        scale = float(np.median(spans[1] / np.maximum(spans[0], 1e-12)))
        return cls(Pose(rotation, np.median(after - scale * before, axis=0)), scale)

    def __matmul__(self, other: Similarity) -> Similarity:
        return Similarity(self.move(other.rigid), self.scale * other.scale)

    def apply(self, points: np.ndarray) -> np.ndarray:
        return self.rigid.apply(self.scale * points)

    def move(self, pose: Pose) -> Pose:
        return self.rigid @ Pose(pose.rotation, self.scale * pose.translation)


@dataclass(frozen=True, eq=False)
class Tie:
    """A model's points or directions (n, 3) that should land on `targets`, to within `sigmas`.

    The targets are in the common frame, or else in the frame of the model `other`. One that is
    more than about `outlier` sigmas off counts for less and less.
    """

    model: int
    sources: np.ndarray
    targets: np.ndarray
    sigmas: np.ndarray
    outlier: np.ndarray | float = 3.0
    other: int | None = None
    directions: bool = False


class Adjustment:
    """The similarities that best meet all ties, from a start near them."""

    def __init__(self, start: list[Similarity], centres: list[np.ndarray], ties: list[Tie]) -> None:
        self.similarities, self._centres = list(start), centres
        for round_ in range(_ROUNDS):
            # Outliers are judged leniently at first, so that drift is pulled in and not cut loose.
            jacobian, errors = self._linearize(ties, lenience=max(1.0, 8 / 2**round_))
            normal = jacobian.T @ jacobian + 1e-9 * sparse.identity(jacobian.shape[1])
            self._solver = splu(normal.tocsc())
            for model, step in enumerate(self._solver.solve(-jacobian.T @ errors).reshape(-1, 7)):
                self._move(model, step)

    def covariance(self, model: int) -> np.ndarray:
        """Of the model's shift, turn and logarithm of scale about its centre."""
        columns = np.eye(7 * len(self.similarities), 7, -7 * model)
        return self._solver.solve(columns)[7 * model : 7 * model + 7]

    def level_variances(self, model: int, points: np.ndarray) -> np.ndarray:
        """The variance along a level axis of where each of the model's points lands."""
        rows = self._rows(model, self.similarities[model].apply(points), directions=False)[:, :2]
        return np.einsum("nai,ij,naj->n", rows, self.covariance(model), rows) / 2

    def _move(self, model: int, step: np.ndarray) -> None:
        centre = self.similarities[model].apply(self._centres[model])
        change = Similarity(
            Pose.from_rotation_vector(step[3:6], centre + step[:3]), np.exp(np.clip(step[6], -1, 1))
        )
        self.similarities[model] = (
            change @ Similarity(Pose(translation=-centre)) @ self.similarities[model]
        )

    def _moved(self, model: int, values: np.ndarray, directions: bool) -> np.ndarray:
        similarity = self.similarities[model]
        return values @ similarity.rigid.rotation.T if directions else similarity.apply(values)

    def _rows(self, model: int, at: np.ndarray, directions: bool) -> np.ndarray:
        """How a step of the model moves what is at those places of the common frame."""
        rows, arms = np.zeros((len(at), 3, 7)), at
        if not directions:
            arms = at - self.similarities[model].apply(self._centres[model])
            rows[:, :, :3], rows[:, :, 6] = np.eye(3), arms
        rows[:, :, 3:6] = np.cross(arms[:, None], np.eye(3))
        return rows

    def _linearize(self, ties: list[Tie], lenience: float) -> tuple[sparse.csr_matrix, np.ndarray]:
        blocks, errors = [], []
        for tie in ties:
            moved, targets = self._moved(tie.model, tie.sources, tie.directions), tie.targets
            sides = [(tie.model, self._rows(tie.model, moved, tie.directions))]
            if tie.other is not None:
                targets = self._moved(tie.other, tie.targets, tie.directions)
                # At the same places, or shrinking both models would seem to mend their misfit.
                sides.append((tie.other, -self._rows(tie.other, moved, tie.directions)))
            misses = np.linalg.norm((moved - targets) / tie.sigmas, axis=1) / (
                lenience * tie.outlier
            )
            weights = 1 / (tie.sigmas * np.sqrt(1 + misses**2)[:, None])
            errors.append((weights * (moved - targets)).ravel())
            values = np.concatenate([rows for _, rows in sides], 2) * weights[..., None]
            columns = np.concatenate([7 * model + np.arange(7) for model, _ in sides])
            count = 3 * len(moved)
            layout = np.tile(columns, count), np.arange(count + 1) * len(columns)
            shape = count, 7 * len(self.similarities)
            blocks.append(sparse.csr_matrix((values.ravel(), *layout), shape))
        return sparse.vstack(blocks, "csr"), np.concatenate(errors)
