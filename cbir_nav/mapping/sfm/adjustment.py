"""One robust least squares over a model's pictures, its lenses and all else that is known."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.sfm.bundle import OUTLIER, Bundle, empty_blocks
from cbir_nav.mapping.sfm.incremental import Model
from cbir_nav.mapping.sfm.schur import HELD
from cbir_nav.mapping.similarity import Similarity

DRIFT_ERROR, _LENS_ERROR = 10.0, 20.0
"""Keypoints err together: by the shutter, and by blobs that slide as they come nearer. So what
they seem to say of drift, and of the lens, counts as this many times less exact."""

_LARGEST_TURN, _LARGEST_STRETCH = 0.3, 0.4  # Of one step, for the linearization to hold.
_TURN_RAD = np.radians(8)
_SETTLED = 1e-3  # A fall in chi-square, for each picture, that is not worth another step.


@dataclass(frozen=True, eq=False)
class Terms:
    """Errors (n, d) in sigmas, and their derivatives by the poses and by a prior's own unknowns."""

    errors: np.ndarray
    by_pose: Sequence[tuple[np.ndarray, np.ndarray]]
    """Pictures (n,) with derivatives (n, d, 6), once for each picture that an error depends on."""
    by_own: np.ndarray | None = None
    """(n, d, k)."""


class Prior:
    """Knowledge of a model from outside its keypoints.

    It may have k unknowns of its own, `offsets`, which are likely to be within `sigmas` of zero.
    """

    offsets = sigmas = np.empty(0)

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        """Residuals and Jacobians at the present poses, with outlier scales times `lenience`."""
        raise NotImplementedError

    def correlate(self, values: np.ndarray) -> np.ndarray:
        """The true covariance of the last `terms` (flattened) times `values` (n d, k)."""
        return values


def cauchy(errors: np.ndarray, outlier: float) -> np.ndarray:
    """Cauchy weights (n, 1) to multiply residuals (n, d) by. `outlier` is the loss's scale."""
    return 1 / np.sqrt(1 + (errors**2).sum(1, keepdims=True) / outlier**2)


def carried(arms: np.ndarray) -> np.ndarray:
    """The Jacobian (n, 3, 6), by a camera's shift and turn, of points at `arms` (n, 3) from it."""
    shifts = np.broadcast_to(np.eye(3), (len(arms), 3, 3))
    return np.concatenate([shifts, np.cross(arms[:, None], np.eye(3))], 2)


def similarity_basis(centres: np.ndarray, about: np.ndarray) -> np.ndarray:
    """How poses (n, 6, 7) follow a shift, a turn and a logarithm of scale about a point."""
    basis = np.zeros((len(centres), 6, 7))
    basis[:, :3, :6], basis[:, :3, 6] = carried(centres - about), centres - about
    basis[:, 3:, 3:6] = np.eye(3)
    return basis


def similarity_step(step: np.ndarray, about: np.ndarray) -> Similarity:
    """The similarity for a step (7,): a shift, a turn and a logarithm of scale about a point."""
    rigid = Pose.from_rotation_vector(step[3:6], about + step[:3])
    return Similarity(rigid, float(np.exp(step[6]))) @ Similarity(Pose(translation=-about))


class Adjustment:
    """Gauss-Newton steps on a model. If `rigid`, it is only shifted, turned and scaled as a whole.

    The unknowns are six for each of `pictures`, six for each of `lenses`, and then the priors'.
    Focal lengths are held, unless `turning` limits it to the points that are seen through a turn:
    only those show a focal length, and the others' errors would shorten it by as much as half.
    """

    def __init__(
        self,
        bundle: Bundle,
        model: Model,
        priors: Sequence[Prior] = (),
        *,
        held_lenses: Collection[int] = (),
        rigid: bool = False,
        turning: bool = False,
        drift_error: float = DRIFT_ERROR,
    ) -> None:
        self._bundle, self._priors, self._rigid = bundle, priors, rigid
        self._drift_error, self._lens_hold = drift_error, (_LENS_ERROR / drift_error) ** 2
        self.pictures, self._turning = model.pictures, turning
        self.lenses = np.setdiff1d([] if rigid else bundle.lens_of[self.pictures], [*held_lenses])
        self.lenses = self.lenses.astype(int)
        self._slots = bundle.slots(self.pictures)
        self._slots[self.pictures] = np.arange(len(self.pictures))
        self._lens_slots = np.full(len(bundle), HELD)
        ends = [(link.picture, link.parent) for link in model.links]
        self._links = self._slots[np.array(ends, int).reshape(-1, 2)]
        self._own = 6 * (len(self.pictures) + len(self.lenses))
        self.size = self._own + sum(len(prior.offsets) for prior in priors)
        if not rigid:
            for slot, number in enumerate(self.lenses, len(self.pictures)):
                self._lens_slots[bundle.lens_of == number] = slot
            self._observations = bundle.observations_of(self.pictures)
            self._points = np.unique(bundle.point_of[self._observations])
            if turning:
                self._points = self._points[bundle.turns(self._points, self._slots) > _TURN_RAD]
            self._pattern = self._coupled_blocks()

    def solve(self, rounds: int, leniences: Sequence[float] = ()) -> Adjustment:
        """Take a step for each lenience, and then up to `rounds` more until nothing moves."""
        for number, lenience in enumerate([*leniences, *[1.0] * rounds]):
            gradient = self._linearize(lenience)
            step = -self._solver(self._information + self._damping(1e-2))(gradient)
            self._move(step * min(1.0, 1 / self._excess(step)))
            if number >= len(leniences) and -step @ gradient < _SETTLED * len(self.pictures):
                break
        self._covariance_solver: Callable[[np.ndarray], np.ndarray] | None = None
        return self

    def covariance(self, functions: np.ndarray) -> np.ndarray:
        """The covariance (k, k) of linear functions (`size`, k) of the unknowns, after `solve`.

        It is the sandwich estimate, which holds where a prior's errors are correlated.
        """
        if self._covariance_solver is None:
            self._covariance_solver = self._solver(self._information + self._damping(1e-6))
        responses = self._covariance_solver(functions)
        covariance = functions.T @ responses
        for prior, jacobian in zip(self._priors, self._jacobians, strict=True):
            pulls = jacobian @ responses
            covariance += pulls.T @ (prior.correlate(pulls) - pulls)
        return covariance

    def of_poses(self, pictures: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The functions (`size`, k) that weigh those pictures' steps by `weights` (n, 6, k)."""
        functions = np.zeros((self.size, weights.shape[2]))
        functions[6 * self._slots[pictures, None] + np.arange(6)] = weights
        return functions

    def measure_lenses(self) -> None:
        """Give each lens that was free the error of its focal length, after `solve`."""
        lenses = self._bundle.lenses
        for slot, number in enumerate(self.lenses, len(self.pictures)):
            variance = self.covariance(np.eye(self.size, 1, -6 * slot))[0, 0]
            lenses[number] = replace(
                lenses[number], focal_sigma=float(np.sqrt(self._lens_hold * variance))
            )

    def _coupled_blocks(self) -> sparse.csr_matrix:
        pictures = self._bundle.seen.pictures[self._observations]
        points = np.tile(self._bundle.point_of[self._observations], 2)
        slots = np.concatenate([self._slots[pictures], self._lens_slots[pictures]])
        slots, points = slots[slots >= 0], points[slots >= 0]
        shape = self._own // 6, points.max(initial=0) + 1
        seeing = sparse.csr_matrix((np.ones(len(slots), np.float32), (slots, points)), shape)
        return sparse.triu(seeing @ seeing.T + sparse.identity(shape[0]), format="csr")

    def _linearize(self, lenience: float) -> np.ndarray:
        information, gradient = sparse.csr_matrix((self.size, self.size)), np.zeros(self.size)
        if not self._rigid:
            information, gradient[: self._own] = self._of_keypoints(min(lenience, 4.0))
        self._jacobians, start, weights = [], self._own, np.zeros(self.size)
        for prior in self._priors:
            terms = prior.terms(self._bundle, lenience)
            self._jacobians.append(jacobian := self._jacobian(terms, start))
            information += jacobian.T @ jacobian
            gradient += jacobian.T @ terms.errors.ravel()
            own = slice(start, start := start + len(prior.offsets))
            weights[own] = prior.sigmas**-2
            gradient[own] += weights[own] * prior.offsets
        self._information = information + sparse.diags(weights)
        return gradient

    def _of_keypoints(self, lenience: float) -> tuple[sparse.csr_matrix, np.ndarray]:
        bundle, blocks = self._bundle, empty_blocks(self._pattern)
        outlier = lenience * bundle.noise * OUTLIER
        bundle.intersect(self._points, self._slots, outlier, blocks, self._lens_slots)
        weight = 1 / (bundle.noise * self._drift_error) ** 2
        if len(errors := bundle.errors[self._observations]) and not self._turning:
            bundle.noise = float(np.clip(np.median(errors) / 0.6, 1.0, 4.0))
        information, gradient = weight * blocks.information, weight * blocks.gradient
        for slot, number in enumerate(self.lenses, len(self.pictures)):
            lens = bundle.lenses[number]
            holding = self._lens_hold * lens.prior_weights()
            information[blocks.row_starts[slot]] += np.diag(holding)
            gradient[slot] += holding * lens.offsets
            information[blocks.row_starts[slot], 0, 0] += 0 if self._turning else 1e14
        information[blocks.row_starts[:-1]] /= 2  # The diagonal, which is added twice.
        layout = information, blocks.columns, blocks.row_starts
        upper = sparse.bsr_matrix(layout, shape=(self._own, self._own)).tocsr()
        upper.resize(self.size, self.size)
        return upper + upper.T, gradient.ravel()

    def _jacobian(self, terms: Terms, start: int) -> sparse.csr_matrix:
        parts = [
            (slopes, np.broadcast_to(6 * self._slots[own, None, None] + np.arange(6), slopes.shape))
            for own, slopes in terms.by_pose
        ]
        if (own := terms.by_own) is not None:
            parts.append((own, np.broadcast_to(start + np.arange(own.shape[2]), own.shape)))
        values, columns = (np.concatenate(column, 2) for column in zip(*parts, strict=True))
        rows = np.arange(terms.errors.size + 1) * values.shape[2]
        layout = values.ravel(), columns.ravel(), rows
        return sparse.csr_matrix(layout, shape=(terms.errors.size, self.size))

    def _baselines(self) -> np.ndarray:
        """Each link's length, raised to the mean length if it is shorter."""
        centres = self._bundle.centres[self.pictures]
        lengths = np.linalg.norm(centres[self._links[:, 0]] - centres[self._links[:, 1]], axis=1)
        return np.maximum(lengths, max(float(lengths.mean()), 1e-9))

    def _damping(self, strength: float) -> sparse.csr_matrix:
        """A damping matrix on each pose relative to its parent, so that the whole moves freely."""
        lengths, ones = self._baselines(), np.ones((len(self._links), 3))
        weights = np.hstack([ones / lengths[:, None], 3 * ones]).ravel()
        columns = 6 * self._links[:, None, :] + np.arange(6)[:, None]
        layout = (
            np.outer(weights, (1, -1)).ravel(),
            columns.ravel(),
            2 * np.arange(weights.size + 1),
        )
        bending = sparse.csr_matrix(layout, shape=(weights.size, self.size))
        still = np.full(self.size, 1e-6)
        extent = np.ptp(self._bundle.centres[self.pictures], axis=0).max() + lengths.max()
        still[: 6 * len(self.pictures)] = np.tile([extent**-2] * 3 + [1.0] * 3, len(self.pictures))
        return strength * (bending.T @ bending + sparse.diags(still / len(self.pictures)))

    def _solver(self, information: sparse.csr_matrix) -> Callable[[np.ndarray], np.ndarray]:
        if self._rigid:
            centres = self._bundle.centres[self.pictures]
            whole = similarity_basis(centres, centres.mean(0)).reshape(-1, 7)
            basis = sparse.block_diag(
                [sparse.csr_array(whole), np.eye(self.size - self._own)], "csr"
            )
            inverse = np.linalg.inv((basis.T @ information @ basis).toarray())
            return lambda values: basis @ (inverse @ (basis.T @ values))
        options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0}
        return splu(information.tocsc(), **options, options={"SymmetricMode": True}).solve

    def _excess(self, step: np.ndarray) -> float:
        """The ratio of the step to the largest allowed one."""
        steps = step[: self._own].reshape(-1, 6)
        shifts = steps[self._links[:, 0], :3] - steps[self._links[:, 1], :3]
        stretch = (np.linalg.norm(shifts, axis=1) / self._baselines()).max() / _LARGEST_STRETCH
        turn = np.abs(steps[: len(self.pictures), 3:]).max() / _LARGEST_TURN
        lens = np.abs(steps[len(self.pictures) :]).max(initial=0) / (_LARGEST_TURN / 2)
        return max(stretch, turn, lens, 1e-9)

    def _move(self, step: np.ndarray) -> None:
        bundle, count = self._bundle, len(self.pictures)
        steps = step[: self._own].reshape(-1, 6)
        if self._rigid:
            centres = bundle.centres[self.pictures]
            basis = similarity_basis(centres, centres.mean(0)).reshape(-1, 7)
            whole = np.linalg.lstsq(basis, steps.ravel(), rcond=None)[0]
            bundle.transform(self.pictures, similarity_step(whole, centres.mean(0)))
        else:
            bundle.move(self.pictures, steps[:count])
        for number, change in zip(self.lenses, steps[count:], strict=True):
            bundle.lenses[number] = bundle.lenses[number].moved(change)
        bundle.linearize_lenses(self.lenses)
        start = self._own
        for prior in self._priors:
            prior.offsets = prior.offsets + step[start : start + len(prior.offsets)]
            start += len(prior.offsets)
