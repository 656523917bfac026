"""The unknowns of a reconstruction, and the observations that bind them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.sfm.lenses import Lens
from cbir_nav.mapping.sfm.schur import ABSENT, HELD, Blocks, Observations, eliminate_points
from cbir_nav.mapping.sfm.tracks import AllKeypoints, choose_tracks
from cbir_nav.mapping.similarity import Similarity

OUTLIER = 2.0
"""In keypoint sigmas: where an error begins to count for less. Twice this, and it is wrong."""

_CHUNK = 50_000


@dataclass(frozen=True, eq=False)
class Points:
    """Points as one model's pictures intersect them."""

    ids: np.ndarray
    positions: np.ndarray
    ranges: np.ndarray
    """Each point's distance (n,) from one of the cameras that see it."""
    vagueness: np.ndarray
    """The range's relative sigma (n,); huge for a point with no parallax."""
    views: np.ndarray
    """The number of pictures (n,) in which each point is an inlier."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: np.ndarray) -> Points:
        return Points(*(column[which] for column in vars(self).values()))

    def sharper(self, vaguest: float) -> np.ndarray:
        """A mask (n,) of the points whose range has a relative sigma within `vaguest`."""
        return (self.views > 1) & (self.vagueness < vaguest)


class Bundle:
    """A pose for every picture of a build, by index. A *model* is an array of such indices.

    Each model has a frame of its own. Lenses are at the working size. `observe` comes first.
    """

    def __init__(self, keypoints: AllKeypoints, cameras: Sequence[Camera]) -> None:
        self.keypoints = keypoints
        distinct = {camera: number for number, camera in enumerate(dict.fromkeys(cameras))}
        self.lenses = [Lens(camera) for camera in distinct]
        self.lens_of = np.array([distinct[camera] for camera in cameras])
        self.rotations = np.tile(np.eye(3), (len(cameras), 1, 1))
        self.centres = np.zeros((len(cameras), 3))
        self.noise = 1.0
        """The keypoints' scatter, as a multiple of their sigmas."""

    def __len__(self) -> int:
        return len(self.centres)

    def pose(self, picture: int) -> Pose:
        """`model_from_camera`."""
        return Pose(self.rotations[picture].copy(), self.centres[picture].copy())

    def set_pose(self, picture: int, pose: Pose) -> None:
        self.rotations[picture], self.centres[picture] = pose.rotation, pose.translation

    def camera(self, picture: int) -> Camera:
        return self.lenses[self.lens_of[picture]].camera

    def transform(self, model: np.ndarray, similarity: Similarity) -> None:
        self.rotations[model] = similarity.rigid.rotation @ self.rotations[model]
        self.centres[model] = similarity.apply(self.centres[model])

    def move(self, pictures: np.ndarray, steps: np.ndarray) -> None:
        """Shift and turn them by steps (n, 6), about the model's axes."""
        self.centres[pictures] += steps[:, :3]
        turns = Rotation.from_rotvec(steps[:, 3:]).as_matrix()
        self.rotations[pictures] = turns @ self.rotations[pictures]

    def observe(self, pairs: Sequence[Pair], vital: Sequence[Pair]) -> None:
        """Replace the observations by tracks from these pairs: see `choose_tracks`."""
        stated = [self.lenses[number].stated for number in self.lens_of]
        self.rows, starts = choose_tracks(self.keypoints, stated, pairs, vital)
        pictures, count = self.keypoints.pictures[self.rows], len(self.rows)
        slopes = (np.empty((count, *shape), np.float32) for shape in ((3,), (2, 3), (3,)))
        self.seen = Observations(starts, pictures, np.ones(count, bool), *slopes)
        self.point_of = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        self.errors = np.zeros(count)
        """Each observation's reprojection error, in sigmas, from its point's last intersection."""
        order = np.argsort(pictures, kind="stable")
        self._by_picture = np.split(order, np.searchsorted(pictures[order], range(1, len(self))))
        self.linearize_lenses(range(len(self.lenses)))

    def linearize_lenses(self, numbers: Sequence[int] | np.ndarray) -> None:
        """Bring the observations up to date with lenses that have changed."""
        for number in numbers:
            own = self.observations_of(np.flatnonzero(self.lens_of == number))
            for part in np.split(own, range(_CHUNK, len(own), _CHUNK)):
                rows = self.rows[part]
                rays, by_ray, offsets = self.lenses[number].linearized(self.keypoints.pixels[rows])
                sigmas = self.keypoints.sigmas[rows, None, None]
                self.seen.rays[part], self.seen.by_ray[part] = rays, by_ray / sigmas
                self.seen.offsets[part] = offsets / sigmas[:, 0]

    def observations_of(self, pictures: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.concatenate([self._by_picture[picture] for picture in pictures])

    def points_of(self, pictures: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.unique(self.point_of[self.observations_of(pictures)])

    def observers(self, points: np.ndarray) -> np.ndarray:
        """All observations of those points."""
        first = self.seen.starts[points]
        counts = self.seen.starts[points + 1] - first
        return np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())

    def turns(self, points: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """About how many radians the optical axis turns while a model's pictures see each point."""
        rows = self.observers(points)
        rows = rows[slots[self.seen.pictures[rows]] != ABSENT]
        starts = np.searchsorted(self.point_of[rows], points)
        axes = self.rotations[self.seen.pictures[rows], :, 2]
        spans = np.maximum.reduceat(axes, starts) - np.minimum.reduceat(axes, starts)
        return np.linalg.norm(spans, axis=1)

    def slots(self, model: Sequence[int] | np.ndarray) -> np.ndarray:
        """A slot for each picture: `HELD` for the model's, and `ABSENT` for the others."""
        slots = np.full(len(self), ABSENT)
        slots[model] = HELD
        return slots

    def intersect(
        self,
        points: np.ndarray,
        slots: np.ndarray,
        outlier: float = OUTLIER,
        blocks: Blocks | None = None,
        lens_slots: np.ndarray | None = None,
    ) -> Points:
        """Intersect points, renew their `errors`, and add them to any normal equations."""
        blocks = blocks or empty_blocks(sparse.csr_matrix((0, 0)))
        lens_slots = np.full(len(self), HELD) if lens_slots is None else lens_slots
        poses = self.rotations, self.centres
        found = eliminate_points(
            self.seen, points, *poses, slots, lens_slots, float(outlier), blocks, self.errors
        )
        return Points(points, found[:, :3], *found[:, 3:].T)


def empty_blocks(pattern: sparse.csr_matrix) -> Blocks:
    """Normal equations with room for a block wherever the sorted pattern has an entry."""
    layout = pattern.indptr.astype(np.int64), pattern.indices.astype(np.int64)
    return Blocks(*layout, np.zeros((pattern.nnz, 6, 6)), np.zeros((pattern.shape[0], 6)))
