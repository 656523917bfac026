"""Scale from a robot's odometry: how far it drove between two pictures."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.placing.lengths import LengthPrior, Stretches
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.incremental import Model
from cbir_nav.mapping.summary import some_of
from cbir_nav.sources.sensors.odometer import OdometryReading

SCALE_SIGMA = 0.03
"""How well a robot knows its wheels' size, under load and with some wear."""

_STRETCH_M = 2.0
# In a turn wheels skid, and a camera that is not over the axle goes further than the base.
_STRAIGHT_RAD = math.radians(20)
_SLIP, _NEIGHBOURS = 0.1, 50
_FEWEST, _MOST_SLIPPED = 3, 0.35
_STILL_M = 1e-4
_OTHER_HEIGHT = 1.35  # A factor.
_ANY_HEIGHT_M = 0.05, 2.5  # On whatever drives, up to a van.
_HIGHEST_BASE_M = 0.5  # TF's base may be at the axle or in the chassis.

_Read = list[tuple[int, OdometryReading]]


class OdometryPrior(LengthPrior):
    """A prior that a metre by odometry is a metre in the model."""

    stretch_sigma = 0.03

    def __init__(self, stretches: Stretches, notes: list[str]) -> None:
        super().__init__(stretches, np.zeros(len(stretches), int), 1.0, SCALE_SIGMA)
        self.notes = notes
        """What was wrong with the parts that were left out."""

    def camera_height_m(self, ground: Stretches, bundle: Bundle) -> float:
        """The height that it implies. Place is compared with place, as the model may drift."""
        own = self._stretches
        metres = np.interp(ground.ends.mean(1), own.ends.mean(1), own.lengths(bundle))
        return float(np.median(ground.lengths(bundle) / metres))

    def height_fault(
        self, ground: Stretches, bundle: Bundle, stated_m: float | None, in_tf_m: float | None
    ) -> str | None:
        """Why the camera cannot be as high as it implies, which is what wrong units look like."""
        if stated_m:
            low, high = stated_m / _OTHER_HEIGHT, stated_m * _OTHER_HEIGHT
            against = f"where --camera-height is {stated_m:g} m"
        elif in_tf_m:
            low, high = in_tf_m / _OTHER_HEIGHT, in_tf_m * _OTHER_HEIGHT + _HIGHEST_BASE_M
            against = f"where TF has {in_tf_m:.2f} m"
        else:
            (low, high), against = _ANY_HEIGHT_M, "which is unlikely"
        if not ground or low <= (found_m := self.camera_height_m(ground, bundle)) <= high:
            return None
        return f"puts the camera {found_m:.2f} m above the ground, {against} (is it in metres?)"

    def compared(self, bundle: Bundle, sigma: float) -> str:
        """Its lengths beside those of a model that was placed without it, to within `sigma`."""
        ratio = self.scale(bundle)
        return (
            f"gives {ratio:.2f} times the lengths of the positions, themselves good to {sigma:.0%}"
        )


def odometry_prior(bundle: Bundle, model: Model, evidence: Evidence) -> OdometryPrior | str:
    """From the stretches of a model, of any scale, on which odometry keeps pace with the pictures.

    With too few of them, this gives the fault, in words that follow "the odometry".
    """
    read = [(i, reading) for i in model.pictures.tolist() if (reading := evidence.odometry[i])]
    found = np.array(list(_straights(read, evidence.walks))).reshape(-1, 3)
    steps, resets, stalls = _breaks(read, bundle, evidence.walks)
    if len(found) < _FEWEST:
        if not steps:
            return "has no readings at the times of these pictures"
        if len(resets) > steps / 2:
            return "leaps or breaks off all the time (is it in metres, at over 1 Hz?)"
        if len(stalls) > steps / 2:
            return "stands still while the pictures move"
        return f"shows fewer than {_FEWEST} straight, unbroken stretches of {_STRETCH_M:g} m"
    ends, ratios = found[:, :2].astype(int), 1 / found[:, 2]
    slipped = _slipped(Stretches(ends, ratios), bundle, model)
    if slipped.mean() > _MOST_SLIPPED or (~slipped).sum() < _FEWEST:
        return f"slips or leaps on {slipped.sum()} of its {len(found)} stretches"
    faults = {
        "is reset or breaks off": resets,
        "stands still while the pictures move": stalls,
        "slips or leaps": ends[slipped, 0].tolist(),
    }
    notes = [
        f"Odometry was left out where it {fault}, after: "
        + some_of([evidence.pictures[i].name for i in pictures])
        for fault, pictures in faults.items()
        if pictures
    ]
    return OdometryPrior(Stretches(ends[~slipped], ratios[~slipped]), notes)


def _straights(read: _Read, walks: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Pairs of pictures a few metres apart by odometry, with that distance."""
    start = 0
    for k, (last, after) in enumerate(read):
        first, before = read[start]
        step = before.odom_from_base.inverse() @ after.odom_from_base
        length_m = math.hypot(*step.translation[:2])
        if (walks[first], before.run) != (walks[last], after.run) or abs(step.yaw) > _STRAIGHT_RAD:
            start = k
        elif length_m >= _STRETCH_M:
            yield first, last, length_m
            start = k


def _breaks(read: _Read, bundle: Bundle, walks: np.ndarray) -> tuple[int, list[int], list[int]]:
    """The number of steps, and the pictures after which odometry starts afresh, or is stuck."""
    steps = [(i, j, a, b) for (i, a), (j, b) in itertools.pairwise(read) if walks[i] == walks[j]]
    moved = [math.dist(bundle.centres[i], bundle.centres[j]) for i, j, _, _ in steps]
    least = np.mean(moved) / 2 if steps else 0
    resets, stalls = [], []
    for (picture, _, before, after), distance in zip(steps, moved, strict=True):
        if before.run != after.run:
            resets.append(picture)
        elif distance > least and np.allclose(before.travelled, after.travelled, 0, _STILL_M):
            stalls.append(picture)
    return len(steps), resets, stalls


def _slipped(stretches: Stretches, bundle: Bundle, model: Model) -> np.ndarray:
    """Which stretches (n,) are out of step with their neighbours.

    The model's own scale drifts, and may change at a weak link, so no others are compared.
    """
    paces = np.log(np.maximum(stretches.lengths(bundle), 1e-12))
    slipped = np.zeros(len(stretches), bool)
    for part in model.split(model.hinges):
        if len(own := np.flatnonzero(np.isin(stretches.ends, part.pictures).all(1))):
            for near in np.array_split(own, math.ceil(len(own) / _NEIGHBOURS)):
                usual = np.percentile(paces[near], 50, method="higher")
                slipped[near] = np.abs(paces[near] - usual) > _SLIP
    return slipped
