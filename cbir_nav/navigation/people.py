"""Where people and vehicles will be, by recognition's tracks and by their footsteps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import SurfaceGrid
from cbir_nav.navigation.footsteps import STILL_M_PER_S, Footsteps, Walker
from cbir_nav.recognition.labels import MOVERS
from cbir_nav.recognition.result import SeenObject

_KEPT_S = 2.5  # Whoever passes close by leaves the picture before they have passed.
_AHEAD_S = np.linspace(0, 3, 16)
_STOP_WITHIN_S = 2.5
_PERSON_M, _ELBOW_ROOM_M = 0.3, 0.4
_STEP_PAST_S = 1.5
_UNKNOWN_PACE_M = 0.8
_RIM = np.exp(2j * np.pi * np.arange(24) / 24).view(float).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class _Mover:
    """In odometry's frame."""

    label: str
    stamp: float
    position: np.ndarray
    velocity: np.ndarray
    radius_m: float

    def course(self, stamp: float) -> np.ndarray:
        return self.position + np.outer(stamp - self.stamp + _AHEAD_S, self.velocity)


class Traffic:
    """Each keeps its speed and direction. One whose speed is not known yet gets more room."""

    def __init__(self) -> None:
        self._movers: dict[int | Walker, _Mover] = {}
        self._footsteps, self._too_near_at = Footsteps(), -math.inf

    def see(self, objects: Iterable[SeenObject], odom_from_ground: Pose, stamp: float) -> None:
        for seen in objects:
            if seen.place and seen.label in MOVERS:
                velocity = odom_from_ground.rotation[:2, :2] @ (seen.velocity or (0, 0))
                self._movers[seen.id] = _Mover(
                    seen.label,
                    stamp,
                    odom_from_ground.apply(seen.place.position)[:2],
                    velocity * (np.hypot(*velocity) > STILL_M_PER_S),
                    seen.place.radius_m + _UNKNOWN_PACE_M * (seen.velocity is None),
                )

    def see_feet(self, surfaces: SurfaceGrid, odom_from_ground: Pose, stamp: float) -> None:
        self._footsteps.see(surfaces, odom_from_ground, stamp)
        if self._footsteps.too_near:
            self._too_near_at = stamp
        for walker in self._footsteps.walkers:
            if walker.velocity is not None:
                self._movers[walker] = _Mover(
                    "passer-by", walker.stamp, walker.position, walker.velocity, _PERSON_M
                )

    def outlines(self, stamp: float) -> np.ndarray:
        """Points (n, 2) round each, wherever it is in the next three seconds."""
        rims = [m.course(stamp)[:, None] + _RIM * m.radius_m for m in self._present(stamp)]
        return np.reshape(rims, (-1, 2))

    def threat(self, position: np.ndarray, radius_m: float, stamp: float) -> str:
        """Why a robot there must stand still; empty if it need not."""
        if stamp - self._too_near_at < _STEP_PAST_S:
            return "someone is too near for their feet to be seen"
        for mover in self._present(stamp):
            course = mover.course(stamp)[_AHEAD_S <= _STOP_WITHIN_S]
            gap_m = np.linalg.norm(course - position[:2], axis=1).min() - mover.radius_m
            if mover.velocity.any() and gap_m < radius_m + _ELBOW_ROOM_M:
                return f"a {mover.label} is coming"
        return ""

    def _present(self, stamp: float) -> Iterable[_Mover]:
        self._movers = {k: m for k, m in self._movers.items() if stamp - m.stamp < _KEPT_S}
        return self._movers.values()
