"""Undoing an adjustment that has torn a model, as wrong evidence that claims to be exact does."""

import numpy as np

from cbir_nav.mapping.sfm.bundle import OUTLIER, Bundle

_TORN_SHARE = 0.15


class Checkpoint:
    """A model's poses and the lenses, and how well each picture's keypoints fit them."""

    def __init__(self, bundle: Bundle, pictures: np.ndarray) -> None:
        self._bundle, self._pictures = bundle, pictures
        self._state = bundle.rotations[pictures], bundle.centres[pictures], list(bundle.lenses)
        self._noise, self._fit = bundle.noise, self._fitting(bundle.noise)

    def undo_if_torn(self) -> bool:
        """Restore the checkpoint if any picture has lost many inliers. Returns whether it did."""
        torn = (self._fit - self._fitting(self._noise)).max() >= _TORN_SHARE
        if torn:
            self.undo()
        return bool(torn)

    def undo(self) -> None:
        bundle, pictures = self._bundle, self._pictures
        bundle.rotations[pictures], bundle.centres[pictures], bundle.lenses[:] = self._state
        bundle.noise = self._noise
        bundle.linearize_lenses(np.unique(bundle.lens_of[pictures]))

    def _fitting(self, noise: float) -> np.ndarray:
        bundle, own = self._bundle, self._bundle.observations_of(self._pictures)
        bundle.errors[own] = 0
        bundle.intersect(np.unique(bundle.point_of[own]), bundle.slots(self._pictures))
        owners, inliers = bundle.seen.pictures[own], bundle.errors[own] < 2 * OUTLIER * noise
        counts = [np.bincount(owners, weights, len(bundle)) for weights in (inliers, None)]
        return (counts[0] / (counts[1] + 20))[self._pictures]  # A few may come and go by chance.
