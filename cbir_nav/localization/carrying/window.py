"""Bundle adjustment over the last few keyframes, with all earlier ones folded into a prior.

A point is its line of sight in the first keyframe that shows it, and its inverse range along that.
A pose's six unknowns are those of `equations.stepped`.
"""

import math

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import cross, dot, inlined, minus, row, unit
from cbir_nav.jit import compiled
from cbir_nav.localization.equations import inverse, stepped

KEYFRAMES = 8

_SLACKS = (8.0, 4.0, 2.0, 1.0, 1.0)
"""Times the noise, in each round: the newest pose begins as a guess."""
_OUTLIER_CHI2 = 30.0  # Compressed video errs far beyond its usual noise now and then.
_ANY_POSE = np.diag([10.0**-2] * 3 + [1.0] * 3)
_FARTHEST_M = 2000.0


class Window:
    """`noise` is the error of a line of sight, in radians."""

    def __init__(self, noise: float) -> None:
        self.poses: list[Pose] = []
        self.rays = np.empty((0, KEYFRAMES, 3))
        """Of each point in each camera's frame; NaN where it is not seen."""
        self._ranges = np.empty((0, 3))
        """Each point's inverse range, what that was expected to be, and that's sigma."""
        self._noise = noise
        self._origins: list[Pose] = []
        self._information, self._gradient = np.zeros((0, 0)), np.zeros(0)
        """The prior, for steps from `_origins`."""

    @property
    def in_view(self) -> np.ndarray:
        """The rows of the points that the newest frame shows."""
        return np.flatnonzero(np.isfinite(self.rays[:, len(self.poses) - 1, 0]))

    def positions(self, rows: np.ndarray) -> np.ndarray:
        hosts = np.isfinite(self.rays[rows, :, 0]).argmax(1)
        seen = self.rays[rows, hosts] / self._ranges[rows, :1].clip(1 / _FARTHEST_M)
        rotations, centres = self._stacked()
        return np.einsum("nij,nj->ni", rotations[hosts], seen) + centres[hosts]

    def add_frame(self, guess: Pose, rays: np.ndarray, covariance: np.ndarray | None) -> None:
        """With the `rays` of the points that were `in_view`. `covariance` makes `guess` a prior."""
        self.rays[self.in_view, len(self.poses)] = rays
        self.poses.append(guess)
        self._origins.append(guess)
        self._information, self._gradient = (
            np.pad(self._information, (0, 6)),
            np.pad(self._gradient, (0, 6)),
        )
        self._information[-6:, -6:] = _ANY_POSE if covariance is None else np.linalg.inv(covariance)

    def replace_frame(self, guess: Pose, rays: np.ndarray) -> None:
        """In place of the newest, which is no keyframe and so has added no point or prior."""
        self.rays[self.in_view, len(self.poses) - 1] = rays
        self.poses[-1] = self._origins[-1] = guess

    def add_points(self, rays: np.ndarray, inverse_ranges: np.ndarray, sigmas: np.ndarray) -> None:
        """That the newest frame shows."""
        rows = np.full((len(rays), KEYFRAMES, 3), np.nan)
        rows[:, len(self.poses) - 1] = rays
        self.rays = np.concatenate([self.rays, rows])
        ranges = np.column_stack([inverse_ranges, inverse_ranges, sigmas])
        self._ranges = np.concatenate([self._ranges, ranges])

    def adjust(self) -> np.ndarray | None:
        """Solve, and drop the newest sightings that do not fit. The newest pose's covariance."""
        for slack in _SLACKS:
            information, gradient, to_ranges, chi2 = self._reduced(np.ones(len(self.rays)), slack)
            information += self._information
            if (covariance := inverse(information)) is None:
                return None
            step = -covariance @ (gradient + self._gradient + self._information @ self._moved())
            self.poses = [
                stepped(*pair) for pair in zip(self.poses, step.reshape(-1, 6), strict=True)
            ]
            self._ranges[:, 0] = (self._ranges[:, 0] - to_ranges @ np.append(step, 1)).clip(0, 4)
        self.rays[chi2 > _OUTLIER_CHI2, len(self.poses) - 1] = np.nan
        assert covariance is not None
        return covariance[-6:, -6:]

    def slide(self) -> None:
        """Make room for another frame, if there is none."""
        if len(self.poses) < KEYFRAMES:
            return
        seen = np.isfinite(self.rays[..., 0])
        # A point comes here once for each sighting but its last, so each time it counts as a part.
        shares = seen[:, 0] / np.maximum(seen.sum(1) - 1, 1)
        information, gradient, _, _ = self._reduced(shares, 1.0)
        gradient += self._gradient + self._information @ self._moved()
        information += self._information
        through = information[6:, :6] @ np.linalg.inv(information[:6, :6])
        self._information = information[6:, 6:] - through @ information[:6, 6:]
        self._gradient = gradient[6:] - through @ gradient[:6]
        rows = np.flatnonzero(seen[:, 0])
        ranges_m = np.linalg.norm(self.positions(rows) - self.poses[1].translation, axis=1)
        self._ranges[rows] *= (1 / ranges_m / self._ranges[rows, 0].clip(1 / _FARTHEST_M))[
            :, None
        ].clip(0.5, 2)
        self.poses = self.poses[1:]
        self._origins = self.poses.copy()
        self.rays = np.roll(self.rays, -1, 1)
        self.rays[:, -1] = np.nan
        kept = (seen[:, 1:].sum(1) > 1) | seen[:, -1]
        self.rays, self._ranges = self.rays[kept], self._ranges[kept]

    def _stacked(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([p.rotation for p in self.poses]), np.array(
            [p.translation for p in self.poses]
        )

    def _moved(self) -> np.ndarray:
        return np.concatenate(
            [
                [
                    *now.translation - then.translation,
                    *Pose(now.rotation @ then.rotation.T).rotation_vector,
                ]
                for now, then in zip(self.poses, self._origins, strict=True)
            ]
        )

    def _reduced(self, shares: np.ndarray, slack: float) -> tuple[np.ndarray, ...]:
        return _reduce(self.rays, self._ranges, shares, *self._stacked(), self._noise * slack)


@inlined
def _add_outer(normal: np.ndarray, whole: np.ndarray, factor: float) -> None:
    for a in range(len(whole)):
        weight = factor * whole[a]
        if weight != 0:
            for b in range(len(whole)):
                normal[a, b] += weight * whole[b]


@compiled
def _reduce(
    rays: np.ndarray,
    ranges: np.ndarray,
    shares: np.ndarray,
    rotations: np.ndarray,
    centres: np.ndarray,
    noise: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The poses' information and gradient, with the ranges eliminated (Schur's complement).

    Also how each range follows from the poses' step and a 1, and each newest sighting's chi-square.
    """
    size = 6 * len(centres)
    normal, to_ranges = np.zeros((size + 1, size + 1)), np.zeros((len(rays), size + 1))
    chi2, whole = np.zeros(len(rays)), np.zeros(size + 1)
    for i in range(len(rays)):
        host, near, joint = -1, ranges[i, 0], to_ranges[i]
        if not shares[i]:
            continue
        surprise = (near - ranges[i, 1]) / ranges[i, 2]
        own = 1 / (ranges[i, 2] ** 2 * (1 + surprise**2))
        joint[size], first = own * (near - ranges[i, 1]), (0.0, 0.0, 1.0)
        for k in range(len(centres)):
            if math.isnan(rays[i, k, 0]):
                continue
            turn, seen = rotations[k], row(rays[i], k)
            ray = dot(row(turn, 0), seen), dot(row(turn, 1), seen), dot(row(turn, 2), seen)
            if host < 0:
                host, first = k, ray
                continue
            back = minus(row(centres, host), row(centres, k))
            to = first[0] + near * back[0], first[1] + near * back[1], first[2] + near * back[2]
            length = math.sqrt(to[0] ** 2 + to[1] ** 2 + to[2] ** 2)
            across = unit(cross(ray, (1e-7, 2e-7, 1.0)))
            down = cross(across, ray)
            misfit = (dot(across, to) ** 2 + dot(down, to) ** 2) / (length * noise) ** 2
            chi2[i] = misfit if k == len(centres) - 1 else 0.0
            scale = 1 / (length * noise * math.sqrt(1 + misfit / 4))
            for side in (across, down):
                at_host, here, along = cross(first, side), cross(side, to), scale * dot(side, back)
                whole.fill(0)
                for j in range(3):
                    whole[6 * host + j] = scale * near * side[j]
                    whole[6 * k + j] = -whole[6 * host + j]
                    whole[6 * host + 3 + j], whole[6 * k + 3 + j] = (
                        scale * at_host[j],
                        scale * here[j],
                    )
                whole[size], own = scale * dot(side, to), own + along**2
                for a in range(size + 1):
                    joint[a] += along * whole[a]
                _add_outer(normal, whole, shares[i])
        _add_outer(normal, joint, -shares[i] / own)
        for a in range(size + 1):
            joint[a] /= own
    return normal[:size, :size].copy(), normal[:size, size].copy(), to_ranges, chi2
