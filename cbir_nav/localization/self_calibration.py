"""Resection that tests the lens, and solves for it where the test fails."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.consensus import CONSENSUS_PX, consensus
from cbir_nav.localization.equations import Equations, stepped
from cbir_nav.localization.intrinsics import CORRECTIONS, ZOOM, Intrinsics
from cbir_nav.localization.lens_belief import LensBelief
from cbir_nav.localization.lens_evidence import LINEAR, LensEvidence, fit_freely, linearized
from cbir_nav.localization.resection import SLACK_SHARES, Correspondences, Resection, refine, solved
from cbir_nav.localization.result import level_error_m

_WIDE_PX, _WIDE_SHARES = 20.0, (1.0, 0.7, *SLACK_SHARES)
_WIDE_TRIALS, _FEWEST_WIDE = 300, 12
_EXPLAINED = 0.6  # Of the correspondences. With fewer inliers, the rest may fit another lens.
_BETTER = 1.15  # Times the inliers: more than a second try gains by chance.
_TEST_SLACK_PX = 0.5
_DOUBT_SIGMAS, _HARMLESS_M = 2.5, 0.03  # A lens passes if its doubt moves the pose less than this.


@dataclass(frozen=True, eq=False)
class SelfCalibration:
    """Solves for poses, given the lens's prior and the map's misfit in metres."""

    belief: LensBelief
    misfit_m: float = 0.0

    def solve(
        self, correspondences: Correspondences, lens: Intrinsics, start: Pose, slack_px: Any
    ) -> Resection | None:
        """Refine a pose with `lens` if that passes its test, and otherwise with the lens free."""
        equations = Equations(correspondences, lens)
        held = solved(equations, start, slack_px)
        if lens.stated.lens == "equirectangular":
            return held
        tested = held and self._tested(held, equations.freed())
        return tested or self._adjusted(equations, start, slack_px, held=held)

    def resect(
        self,
        correspondences: Correspondences,
        lens: Intrinsics,
        held: Resection | None,
        zooms: Sequence[float],
    ) -> Resection | None:
        """The pose and lens that most correspondences agree on, where `lens` may be far off.

        It starts from the pose that was found with the lens `held`, if any, and then from each of
        `zooms`: logarithms of a factor on the focal length.
        """
        best = held and self._adjusted(
            Equations(correspondences, lens), held.map_from_camera, CONSENSUS_PX
        )
        for zoom in zooms:
            support = len(best.inliers) if best else 0
            if support >= _EXPLAINED * len(correspondences):
                break
            other = lens.changed(zoom * np.eye(CORRECTIONS)[ZOOM])
            fewest = max(_BETTER * support, _FEWEST_WIDE)
            if start := consensus(correspondences, other, _WIDE_PX, _WIDE_TRIALS, fewest):
                equations = Equations(correspondences, other)
                found = self._adjusted(equations, start, _WIDE_PX, _WIDE_SHARES)
                best = found if found and len(found.inliers) > _BETTER * support else best
        return best

    def widened(self, found: Resection, factor: float) -> Resection:
        """The resection with its sigmas multiplied by `factor`."""
        if factor == 1:
            return found
        fit = replace(found, covariance=factor**2 * (found.covariance - found.lens_covariance))
        if (evidence := found.evidence) is None:
            return fit
        weaker = replace(evidence, covariance=factor**2 * evidence.covariance)
        # It stays `corrected`, since a wrong lens may be the very reason that little was found.
        return replace(self._weighed(fit, weaker), corrected=found.corrected)

    def _tested(self, held: Resection, equations: Equations) -> Resection | None:
        """Score-test the held lens. None if the test rejects it or is inconclusive."""
        fits = linearized(equations, held.map_from_camera, _TEST_SLACK_PX)
        if not (fits and (evidence := LensEvidence.of(equations, self.misfit_m))):
            return None
        belief, used = (
            self.belief.given(evidence.measured, evidence.covariance),
            held.lens.corrections,
        )
        doubt_m = level_error_m(
            _spread(held, evidence, belief.error_of(used) - belief.best_covariance)
        )
        if belief.rejects(used) or doubt_m > max(_DOUBT_SIGMAS * held.sigma_m, _HARMLESS_M):
            return None
        return self._weighed(held, evidence, belief)

    def _adjusted(
        self,
        problem: Equations,
        start: Pose,
        slack_px: Any,
        shares: Sequence[float] = SLACK_SHARES,
        held: Resection | None = None,
    ) -> Resection | None:
        """Fit pose and lens together, combine that lens with the prior, and refit the pose.

        `held` is the fit with the problem's own lens, which stands if that lens does.
        """
        free = fit_freely(problem, start, [share * slack_px for share in shares[:-1]])
        if not (free and (evidence := LensEvidence.of(free[0], self.misfit_m))):
            return None
        equations, pose = free
        belief = self.belief.given(evidence.measured, evidence.covariance)
        if held and np.array_equal(belief.best, held.lens.corrections):
            return self._weighed(held, evidence, belief)
        back = belief.best - equations.corrections
        shares = (1, 0, 0) if np.abs(back).max() > LINEAR else (0, 0)
        lens = replace(problem.lens, corrections=belief.best)
        pose = stepped(pose, evidence.sensitivity @ back)
        found = refine(problem.correspondences, lens, pose, 2.0, shares)
        return found and self._weighed(found, evidence, belief)

    def _weighed(
        self, fit: Resection, evidence: LensEvidence, belief: LensBelief | None = None
    ) -> Resection:
        """Add the lens's uncertainty to the covariance of a pose that was fitted with it held."""
        belief = belief or self.belief.given(evidence.measured, evidence.covariance)
        spread = _spread(fit, evidence, belief.error_of(fit.lens.corrections))
        return replace(
            fit,
            covariance=fit.covariance + spread,
            lens_covariance=spread,
            evidence=evidence,
            belief=belief,
            corrected=belief.rejects(self.belief.best),
        )


def _spread(fit: Resection, evidence: LensEvidence, of_lens: np.ndarray) -> np.ndarray:
    """What a covariance of the lens (9, 9) adds to the pose's (6, 6).

    Where points fit badly, the map has errors of its own, which may hide one of the lens.
    """
    return max(1.0, fit.misfit) ** 2 * evidence.sensitivity @ of_lens @ evidence.sensitivity.T
