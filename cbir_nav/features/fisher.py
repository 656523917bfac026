"""Fisher's discriminants: the directions in which classes differ most, for their own spread."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fisher:
    """A change of axes after which a class has unit spread, the most telling axes first."""

    mean: np.ndarray
    axes: np.ndarray
    """One axis a column: all d of them, unless only the discriminants are wanted."""
    kept: int
    """How many of the axes are discriminants."""

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, kept) discriminants, and each vector's squared length along the other axes.

        Those axes cannot tell the classes apart, but they show what is like none of them: with
        two classes there is one discriminant, on which anything at all may land near a class.
        """
        turned = (vectors - self.mean) @ self.axes
        rest = turned[:, self.kept :]
        return turned[:, : self.kept], np.einsum("ij,ij->i", rest, rest)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The entries for a model's file."""
        return {"mean": self.mean, "axes": self.axes, "kept": np.array(self.kept)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Fisher":
        """The reverse of `to_arrays`."""
        return cls(arrays["mean"], arrays["axes"], int(arrays["kept"]))


def train_fisher(
    vectors: np.ndarray, labels: np.ndarray, *, most: int, shrinkage: float, noise: float
) -> Fisher:
    """Find at most `most` discriminants of (n, d) vectors, every class counting alike.

    A few examples show too little of how a class varies. So `shrinkage`, from 0 to 1, fades the
    correlations between features, and each feature is taken to vary by `noise` more than it did.
    """
    names, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.stack([vectors[index == k].mean(axis=0, dtype=float) for k in range(len(names))])
    spread = (vectors - means[index]) / np.sqrt(counts[index] * len(names))[:, None]
    within = spread.T @ spread
    within = (1 - shrinkage) * within + np.diag(shrinkage * np.diag(within) + noise**2)
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    mean = means.mean(axis=0)
    directions = np.linalg.svd((means - mean) @ whitening)[2]
    kept = min(most, len(names) - 1, len(mean))
    return Fisher(mean.astype(np.float32), (whitening @ directions.T).astype(np.float32), kept)
