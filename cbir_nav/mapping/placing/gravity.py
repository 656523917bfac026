"""Which way is up in a reconstruction. GPS along a straight street cannot tell."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from cbir_nav.geometry.pose import Pose, skew
from cbir_nav.mapping.edges import edge_planes
from cbir_nav.mapping.sfm.adjustment import Prior, Terms
from cbir_nav.mapping.sfm.bundle import Bundle

_FEWEST_EDGES = 100
_VERTICAL_RAD = math.radians(1.5)
_MOST_TILT_RAD = math.radians(3)
_FULL_PICTURE = 30  # Vertical edges.
# For one picture, and widened, as some ten in a row show the same walls and are held the same way.
_EDGE_RAD, _ROLL_RAD, _PITCH_RAD = np.radians([3, 20, 80])


class GravityPrior(Prior):
    """A prior on which way is up: from vertical edges, or else from the camera's small roll."""

    def __init__(self, bundle: Bundle, pictures: np.ndarray, edges: Sequence[np.ndarray]) -> None:
        """`edges` are `find_edges`'s, for every picture of the bundle."""
        self._pictures = pictures
        planes = [edge_planes(bundle.camera(i), edges[i]) for i in pictures.tolist()]
        self._owners = np.repeat(np.arange(len(pictures)), [len(own) for own in planes])
        self._planes = np.concatenate(planes)

    def upright_from_model(self, bundle: Bundle) -> Pose:
        """The turn that stands the model up. Edges that agree on no vertical are dropped."""
        rotations = bundle.rotations[self._pictures]
        right, down, forward = np.transpose(rotations, (2, 0, 1))
        held = (right.T @ right + 0.1 * forward.T @ forward) / len(rotations)
        up = by_cameras = np.linalg.eigh(held)[1][:, 0]
        planes = np.einsum("nab,nb->na", rotations[self._owners], self._planes)
        for width in np.geomspace(8, 1, 20) * _VERTICAL_RAD:
            up = np.linalg.eigh((planes.T * _vertical(planes @ up, width)) @ planes + held)[1][:, 0]
        off = np.degrees(np.abs(planes @ up))
        # Among twigs and leaves, edges lean every way alike.
        surplus = np.count_nonzero(off < 2) - np.count_nonzero((off > 4) & (off < 6))
        if surplus <= max(_FEWEST_EDGES, 0.15 * len(planes)):
            up, self._owners, self._planes = by_cameras, self._owners[:0], self._planes[:0]
        up = -up if down.sum(0) @ up > 0 else up
        side = np.cross(np.eye(3)[np.argmin(np.abs(up))], up)
        side /= np.linalg.norm(side)
        return Pose(np.array([side, np.cross(up, side), up]))

    def is_defied(self, bundle: Bundle) -> bool:
        """Whether other evidence has tipped the model further than its verticals allow."""
        tilt = math.acos(min(self.upright_from_model(bundle).rotation[2, 2], 1))
        return len(self._planes) > 0 and tilt > _MOST_TILT_RAD

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        rotations, planes, count = (
            bundle.rotations[self._pictures],
            self._planes,
            len(self._pictures),
        )
        ups = rotations[:, 2]  # In each camera's frame.
        weights = _vertical((planes * ups[self._owners]).sum(1), min(lenience, 3) * _VERTICAL_RAD)
        weights /= np.maximum(np.bincount(self._owners, weights, count), _FULL_PICTURE)[
            self._owners
        ]
        information = np.tile(np.diag([_ROLL_RAD**-2, 0, _PITCH_RAD**-2]), (count, 1, 1))
        by_edges = weights[:, None, None] * planes[:, :, None] * planes[:, None] / _EDGE_RAD**2
        np.add.at(information, self._owners, by_edges)
        strengths, axes = np.linalg.eigh(information)
        roots = np.sqrt(np.abs(strengths))[..., None] * axes.swapaxes(1, 2)
        by_turn = roots @ rotations.swapaxes(1, 2) @ skew(np.eye(3)[2])
        slopes = np.concatenate([np.zeros_like(by_turn), by_turn], 2)
        return Terms(np.einsum("nab,nb->na", roots, ups), [(self._pictures, slopes)])


def _vertical(leans: np.ndarray, width: float) -> np.ndarray:
    """Weights that are near 1 for edges that lean less than the width, and soon fall to 0."""
    return 1 / (1 + (leans / width) ** 2) ** 2
