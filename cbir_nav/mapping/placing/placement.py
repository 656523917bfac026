"""Placing models: adjust each to all the evidence, check the result, and split or refuse it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.placing import fitting
from cbir_nav.mapping.placing.accuracy import Accuracy, accuracy_of, scale_sigma_of
from cbir_nav.mapping.placing.anchors import AnchorPrior
from cbir_nav.mapping.placing.control import ControlPrior
from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.placing.fixes import (
    FAR_SIGMAS,
    NO_ALTITUDE_M,
    Fixes,
    FixPrior,
    rival_variance,
    steady,
)
from cbir_nav.mapping.placing.gravity import GravityPrior
from cbir_nav.mapping.placing.height import HAND_HEIGHT_M, HeightPrior, find_ground
from cbir_nav.mapping.placing.leaps import link_behind_leap
from cbir_nav.mapping.placing.lengths import LengthPrior
from cbir_nav.mapping.placing.odometry import OdometryPrior, odometry_prior
from cbir_nav.mapping.placing.seam import extended
from cbir_nav.mapping.sfm.adjustment import DRIFT_ERROR, Adjustment, Prior
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.checkpoint import Checkpoint
from cbir_nav.mapping.sfm.incremental import Link, Model
from cbir_nav.mapping.similarity import Similarity

VAGUEST_SCALE = 0.3
"""With a larger error of its lengths than this, a model is not put into a map."""

_LENIENCES = (8.0, 4.0, 2.0)
_SOME_FAR, _MOST_FAR_OF_LOG, _MOST_FAR = 0.1, 0.15, 0.4  # Shares of the fixes.
_SLIPPED_M = 2.0
_DOUBTFUL_SIGMAS, _WRONG_SIGMAS = 2.0, 3.0
_ROUGH_SCALE = 8.0  # The span of fixes, in their sigmas, that gives one.
_SURE_SCALE = 0.1  # Positions this good check odometry better than the camera's height does.
_VAGUEST_FOCAL = 0.16

NOT_POSED = "its pose could not be recovered from its matches"


@dataclass(eq=False)
class Placed:
    """A model in the map's frame."""

    pictures: np.ndarray
    accuracy: Accuracy
    by: list[str]
    """The kinds of evidence that placed it."""
    correction: Similarity | None = None
    """If it is anchored, and so in the earlier map's frame: where both would better lie."""
    far_fixes: list[int] = field(default_factory=list)
    """The pictures whose fixes were not believed."""
    spots: int = 0
    """How many control points it has."""
    notes: list[str] = field(default_factory=list)
    held: Sequence[int] = ()
    """The pictures that the earlier map placed, by sight or by the shape of the street."""


@dataclass(eq=False)
class Placement:
    """What could be placed, largest first, and why each other picture of the models could not."""

    placed: list[Placed] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)
    settled_lenses: set[int] = field(default_factory=set)


def place(bundle: Bundle, models: list[Model], evidence: Evidence, *, rigid: bool) -> Placement:
    """Move the models into the map's frame. If `rigid`, their shapes and lenses are kept."""
    result, waiting = Placement(), list(models)
    while waiting:
        waiting.sort(key=len)
        model = waiting.pop()
        outcome = _Attempt(bundle, model, evidence, result, rigid).run()
        if isinstance(outcome, Placed):
            result.placed.append(outcome)
        elif isinstance(outcome, str):
            result.refused |= dict.fromkeys(model.pictures.tolist(), outcome)
        else:
            waiting += model.split(outcome)
    return result


def _span_m(fixes: Fixes) -> float:
    """How far apart the fixes lie on the level, but for a few strays."""
    low, high = np.percentile(fixes.positions[:, :2], [10, 90], 0)
    return math.dist(low, high) / 0.8


class _Attempt:
    """One try at placing a model: it gives a placement, a refusal, or links to split it at."""

    def __init__(
        self, bundle: Bundle, model: Model, evidence: Evidence, so_far: Placement, rigid: bool
    ) -> None:
        self._bundle, self._model, self._evidence = bundle, model, evidence
        self._so_far, self._rigid, self._pictures = so_far, rigid, model.pictures
        self._height: HeightPrior | None = None
        self._offered: OdometryPrior | None = None
        self._odometry: OdometryPrior | None = None
        """The offered one, while it is in use."""
        self._odometry_fault = self._odometry_check = ""
        """Why it is not used, and how it compares with the positions."""
        self._control: ControlPrior | None = None
        self._anchors: AnchorPrior | None = None
        self._notes: list[str] = []

    def run(self) -> Placed | str | list[Link]:
        if len(self._model) < 2:
            return NOT_POSED
        self._stand_up()
        self._gather()
        if reason := self._start():
            return reason
        adjustment = self._adjust()
        cut = link_behind_leap(self._bundle, self._model, self._evidence)
        if cut := cut or fitting.best_cut(self._bundle, self._model, self._fixes):
            return [cut]
        if self._far_share() > _SOME_FAR:
            adjustment = self._adjust_otherwise()
        tilted = self._gravity.is_defied(self._bundle)
        # With a clock that is minutes off, one corner of a separate log can be fitted to another.
        most_far = _MOST_FAR_OF_LOG if self._evidence.log else _MOST_FAR
        astray = self._far_share(self._trusted) > most_far
        if self._control:
            self._control.check(self._bundle, tilted=tilted, far_from_gps=astray)
        elif tilted and len(self._fixes) and not (self._anchors or astray):
            adjustment = self._without_altitudes()
        if astray:
            return (
                "its GPS fixes do not follow the path that the pictures show: check that they are "
                "of this walk, and --clock-offset-s or --video-start"
            ) + (", and that the odometry is in metres" if self._odometry else "")
        adjustment = self._with_hand_height(self._without_wrong_scales(adjustment))
        return self._refusal(adjustment) or self._slipped(adjustment) or self._placed(adjustment)

    def _stand_up(self) -> None:
        self._gravity = GravityPrior(self._bundle, self._pictures, self._evidence.edges)
        upright = self._gravity.upright_from_model(self._bundle)
        self._bundle.transform(self._pictures, Similarity(upright))

    def _gather(self) -> None:
        bundle, evidence = self._bundle, self._evidence
        self._fixes = evidence.fixes(bundle, self._model)
        self._trusted = steady(self._fixes, bundle.centres)
        self._ground = find_ground(bundle, self._model)
        if evidence.height_m and self._ground:
            self._height = HeightPrior.stated(self._ground, evidence.height_m, self._focal_sigma())
        elif evidence.height_m:
            self._notes.append("Too little of the ground is seen to use --camera-height")
        if evidence.odometry:
            offered = odometry_prior(bundle, self._model, evidence)
            if isinstance(offered, str):
                self._drop_odometry(offered)
            else:
                self._offered = offered
        if evidence.spots and evidence.frame:
            control = ControlPrior(evidence.spots, evidence.frame, bundle, self._pictures)
            self._control = control if control.spots else None

    def _start(self) -> str | None:
        """Move the upright model to about where it belongs, or say why nothing tells that."""
        bundle, evidence, pictures = self._bundle, self._evidence, self._pictures
        anchors = evidence.anchors and extended(evidence.anchors, bundle, pictures)
        fixes = self._fixes[self._trusted]
        start = anchors and anchors.map_from_model(bundle, pictures, fixes, self._rough_scale)
        if anchors and start:
            self._anchors = AnchorPrior(anchors, pictures)
        elif evidence.frame is None and (anchors or self._so_far.placed):
            return "it shares no view with the rest of the map, and no GPS tells where it is"
        elif evidence.frame and not (len(fixes) or self._control):
            return "neither it nor any picture that it shares a view with has a GPS fix"
        else:
            if not self._positions_give_scale():  # If they do, odometry waits for their test.
                self._odometry = self._offered
                self._test_odometry_by_height()
            ruler = self._odometry or self._height
            scale = ruler.scale(bundle) if ruler else None
            start = fitting.start(bundle, fixes, self._control, scale)
        if start is None:
            return self._no_scale()
        bundle.transform(pictures, start)
        self._fixes = evidence.fixes(bundle, self._model)  # Now with speeds in metres.
        self._trusted = steady(self._fixes, bundle.centres)
        return None

    def _rough_scale(self) -> float | None:
        if self._height:
            return self._height.scale(self._bundle)
        if not self._positions_give_scale():
            return None
        start = fitting.start(self._bundle, self._fixes[self._trusted], self._control, None)
        return start.scale if start else None

    def _positions_give_scale(self) -> bool:
        if self._control and len(self._control.spots) > 1:
            return True
        fixes = self._fixes[self._trusted]
        return bool(len(fixes) and _span_m(fixes) >= _ROUGH_SCALE * np.median(fixes.sigmas[:, 0]))

    def _adjust(self, drift_error: float = DRIFT_ERROR) -> Adjustment:
        """Adjust to the evidence. If that tears the model, move it only as a rigid whole."""
        before = Checkpoint(self._bundle, self._pictures)
        adjustment = self._solve(drift_error, rigid=self._rigid)
        if not before.undo_if_torn():
            return adjustment
        return self._solve(drift_error, rigid=True)

    def _solve(self, drift_error: float, *, rigid: bool) -> Adjustment:
        fixes, height = self._fixes[self._trusted], self._height
        if self._ground and not (height or rigid):
            height = HeightPrior.unstated(self._ground, self._bundle, self._evidence.walks)
        kinds = self._gravity, height, self._odometry, self._control, self._anchors
        priors: list[Prior] = [prior for prior in kinds if prior]
        timed = all(self._evidence.pictures[i].stamp is not None for i in fixes.pictures)
        priors += [FixPrior(fixes, timed=timed)] if len(fixes) else []
        return Adjustment(
            self._bundle,
            self._model,
            priors,
            held_lenses=self._so_far.settled_lenses,
            rigid=rigid,
            drift_error=drift_error,
        ).solve(12, _LENIENCES)

    def _adjust_otherwise(self) -> Adjustment:
        """Raise the fixes' sigmas, and readmit those that then fit. If many still do not,
        allow more drift."""
        if self._far_share(self._trusted) > _MOST_FAR:
            self._fixes = self._fixes.humbled(self._bundle)
        self._trusted |= self._fixes.misses(self._bundle) < FAR_SIGMAS / 2
        drifted = self._far_share(self._trusted) > _SOME_FAR
        return self._adjust(DRIFT_ERROR * (4 if drifted else 1))

    def _without_altitudes(self) -> Adjustment:
        """Adjust without the GPS altitudes, which are less reliable than vertical edges."""
        upright = Similarity(self._gravity.upright_from_model(self._bundle))
        self._bundle.transform(self._pictures, upright)
        self._fixes.sigmas[:, 2] += NO_ALTITUDE_M
        start = fitting.start(self._bundle, self._fixes[self._trusted], None, 1.0)
        self._bundle.transform(self._pictures, start or Similarity(Pose()))
        self._notes.append("The GPS altitudes were not used, as they would make the walls lean")
        return self._adjust()

    def _without_wrong_scales(self, adjustment: Adjustment) -> Adjustment:
        """Test a stated height and odometry against the other evidence, and then each other."""
        has_positions = len(self._fixes) or self._control or self._anchors
        if has_positions and (self._offered or self._is_height_strained()):
            adjustment = self._test_against_positions()
        height, odometry = self._height, self._odometry
        if not (height and odometry):
            return adjustment
        conflict = abs(math.log(height.scale(self._bundle) / odometry.scale(self._bundle)))
        if conflict < _DOUBTFUL_SIGMAS * math.hypot(height.sigmas[0], odometry.sigmas[0]):
            return adjustment
        self._notes.append(
            f"--camera-height and the odometry differ by {math.expm1(conflict):.0%} on the map's "
            "lengths, so both count for less: check them"
        )
        for ruler in height, odometry:
            ruler.sigmas[0] = max(ruler.sigmas[0], conflict)
        return self._adjust()

    def _is_height_strained(self) -> bool:
        """Its residual would not tell, as fixes yield more readily than their errors warrant."""
        if not (height := self._height):
            return False
        by_fixes = fitting.start(self._bundle, self._fixes[self._trusted], self._control, None)
        strain = abs(height.offsets[0]) + (abs(math.log(by_fixes.scale)) if by_fixes else 0)
        return strain >= _DOUBTFUL_SIGMAS * height.sigmas[0]

    def _test_against_positions(self) -> Adjustment:
        """Adjust without height and odometry, and take back each one that fits the result."""
        bundle, height, odometry = self._bundle, self._height, self._offered
        self._height, self._odometry, before = None, None, Checkpoint(bundle, self._pictures)
        without = self._adjust()
        others = scale_sigma_of(without, bundle, self._pictures)
        others = others if others <= VAGUEST_SCALE else math.inf

        def stands(ruler: LengthPrior) -> bool:
            conflict = abs(math.log(ruler.scale(bundle)))
            sigma = math.hypot(ruler.sigmas[0], others)
            if conflict > _DOUBTFUL_SIGMAS * sigma:
                ruler.sigmas[0] = conflict
            return conflict <= _WRONG_SIGMAS * sigma

        if height and stands(height):
            self._height = height
        elif height:
            self._notes.append(
                f"--camera-height was not used: the camera is {height.measured_m(bundle):.2f} m "
                "above the ground, by all other evidence"
            )
        if odometry and stands(odometry):
            self._odometry = odometry
            if math.isfinite(others):
                self._odometry_check = odometry.compared(bundle, others)
            if others > _SURE_SCALE:
                self._test_odometry_by_height()
        elif odometry:
            self._drop_odometry(odometry.compared(bundle, others))
        if not (self._height or self._odometry):
            return without
        before.undo()
        return self._adjust()

    def _test_odometry_by_height(self) -> None:
        stated_m = self._evidence.height_m if self._height else None
        heights_m = stated_m, self._evidence.tf_height_m
        fault = self._odometry and self._odometry.height_fault(
            self._ground, self._bundle, *heights_m
        )
        if fault:
            self._drop_odometry(fault)

    def _drop_odometry(self, fault: str) -> None:
        self._offered, self._odometry, self._odometry_fault = None, None, fault
        self._notes.append(f"The odometry was not used, as it {fault}")

    def _notes_on(self, odometry: OdometryPrior) -> list[str]:
        if self._odometry_check:
            return [*odometry.notes, f"The odometry {self._odometry_check}"]
        if self._height:
            return odometry.notes
        note = "Lengths rest on the odometry alone"
        if self._ground:
            height_m = odometry.camera_height_m(self._ground, self._bundle)
            note += f". It puts the camera {height_m:.2f} m up: if it is not, give --camera-height"
        return [*odometry.notes, note]

    def _with_hand_height(self, adjustment: Adjustment) -> Adjustment:
        """A phone's photos of a short walk have a rough scale, where fixes and ground agree."""
        bundle, evidence = self._bundle, self._evidence
        if evidence.height_m or self._anchors or not (evidence.is_geotagged and self._ground):
            return adjustment
        is_sphere = bundle.camera(self._pictures[0]).lens == "equirectangular"
        if is_sphere or scale_sigma_of(adjustment, bundle, self._pictures) <= VAGUEST_SCALE:
            return adjustment
        self._height = HeightPrior.hand_held(self._ground, bundle, self._focal_sigma())
        if self._height is None:
            return adjustment
        self._notes.append(
            f"The walk is short, so the camera was taken to be hand-held, about {HAND_HEIGHT_M} m "
            "up, as its fixes suggest. For truer lengths, give --camera-height"
        )
        return self._adjust()

    def _far_share(self, which: np.ndarray | slice = slice(None)) -> float:
        misses = self._fixes.misses(self._bundle)[which]
        return float(np.mean(misses > FAR_SIGMAS)) if len(misses) > 2 else 0.0

    def _focal_sigma(self) -> float:
        bundle = self._bundle
        return max(bundle.lenses[n].focal_error for n in np.unique(bundle.lens_of[self._pictures]))

    def _no_scale(self) -> str:
        if not self._odometry_fault:
            return self._no_other_scale()
        fault = f"its odometry {self._odometry_fault}"
        if self._evidence.height_m or len(self._fixes) or self._control:
            return f"{fault}, and {self._no_other_scale()}"
        return f"{fault}, so that nothing gives a scale: give --camera-height"

    def _no_other_scale(self) -> str:
        if self._evidence.height_m and not self._height:
            return (
                "too little of the ground is seen to take a scale from --camera-height: "
                "move further with the camera tilted down, or give --control or a longer GPS track"
            )
        if not len(fixes := self._fixes):
            return "its control points and its height give no scale: mark points further apart"
        remedies = "--camera-height, --control or a longer walk"
        if len(fixes) > 10 and np.ptp(fixes.times) < len(fixes) / 10:
            remedies += " (for a time-lapse, --frame-interval-s)"
        return (
            f"the GPS fixes of its walk span only {_span_m(fixes):.0f} m and are good to "
            f"{np.median(fixes.sigmas[:, 0]):.2g} m, which gives no scale: give {remedies}"
        )

    def _refusal(self, adjustment: Adjustment) -> str | None:
        if self._focal_sigma() > _VAGUEST_FOCAL:
            return (
                "its lens is not stated, and its walk turns too little to show it: "
                "give --camera or --fov-deg"
            )
        sigma = scale_sigma_of(adjustment, self._bundle, self._pictures)
        if sigma <= VAGUEST_SCALE or self._anchors:
            return None
        return self._no_scale()

    def _slipped(self, adjustment: Adjustment) -> list[Link]:
        """The weak links round a part of the model whose scale nothing determines."""
        weak = self._model.hinges
        for part in self._model.split(weak) if weak else ():
            own = part.pictures
            extent_m = float(np.linalg.norm(np.ptp(self._bundle.centres[own], axis=0)))
            sigma = scale_sigma_of(adjustment, self._bundle, own) if len(own) > 2 else 0
            if sigma > VAGUEST_SCALE and sigma * extent_m > _SLIPPED_M and not self._anchors:
                return [link for link in weak if link.picture in own or link.parent in own]
        return []

    def _placed(self, adjustment: Adjustment) -> Placed:
        bundle, fixes, pictures = self._bundle, self._fixes, self._pictures
        self._so_far.settled_lenses.update(adjustment.lenses.tolist())
        far = (fixes.misses(bundle) > FAR_SIGMAS) | ~self._trusted
        rivals = rival_variance(fixes[~far], fixes[far], bundle)
        accuracy = accuracy_of(adjustment, bundle, 0 if self._control else rivals)
        spots = len(self._control.spots) if self._control else 0
        kinds = {
            "the earlier map": self._anchors,
            f"{spots} control points": spots,
            "GPS": len(fixes) and not self._anchors,
            "odometry": self._odometry,
            "the camera's height": self._height,
        }
        by = [name for name, kind in kinds.items() if kind]
        self._notes += self._notes_on(self._odometry) if self._odometry else []
        placed = Placed(
            pictures, accuracy, by, None, fixes.pictures[far].tolist(), spots, self._notes
        )
        if self._anchors:
            placed.correction, placed.held = (
                self._anchors.correction,
                self._anchors.pictures.tolist(),
            )
            bundle.transform(pictures, placed.correction.inverse())
        elif self._evidence.frame is None:
            self._put_at_origin()
        return placed

    def _put_at_origin(self) -> None:
        """Put the origin on the ground below the first picture, with x along its view."""
        first = self._bundle.pose(self._pictures[0])
        east, north, _ = first.rotation[:, 2]
        measured_m = np.median(self._ground.lengths(self._bundle)) if self._ground else 0
        below = first.translation - (0, 0, self._evidence.height_m or measured_m)
        at_first = Pose.from_rotation_vector((0, 0, math.atan2(north, east)), below)
        self._bundle.transform(self._pictures, Similarity(at_first.inverse()))
