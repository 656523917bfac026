"""The camera's motion in a form that one stage can hand to another, which may skip frames."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.odometry import GroundStep
from cbir_nav.motion.tilt import Tilt

UNTIMED_GAP_S = 0.1
"""Assumed between frames whose stamps are missing or equal."""
_UNMEASURED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Motion:
    """How the camera has moved since an earlier frame, and how it is tilted now."""

    is_first: bool
    """Of an unbroken run of frames: nothing that earlier frames showed can be carried over."""
    tilt: Tilt
    step: GroundStep
    elapsed_s: float
    """Since that frame; assumed, if the stamps do not tell."""


@dataclass(frozen=True, eq=False)
class Course:
    """The motion summed over an unbroken run of frames, up to one of them."""

    run: float | None
    """Names the run: the stamp of its first frame."""
    tilt: Tilt
    start_from_ground: Pose
    velocity: np.ndarray
    time_s: float
    unmeasured_s: float

    @classmethod
    def after(cls, last: Course | None, motion: Motion, stamp: float | None) -> Course:
        """One frame further than `last`."""
        step = motion.step
        if last is None or motion.is_first:
            return cls(stamp, motion.tilt, Pose(), step.velocity, 0.0, 0.0)
        return cls(
            last.run,
            motion.tilt,
            last.start_from_ground @ step.last_from_ground,
            step.velocity,
            last.time_s + motion.elapsed_s,
            last.unmeasured_s + motion.elapsed_s * (not step.measured),
        )

    def since(self, earlier: Course | None) -> Motion:
        """The motion from an earlier frame to this one. It is a first, if their runs differ."""
        if earlier is None or earlier.run != self.run or earlier.time_s >= self.time_s:
            return Motion(True, self.tilt, GroundStep(Pose(), self.velocity, False), UNTIMED_GAP_S)
        elapsed_s = self.time_s - earlier.time_s
        measured = self.unmeasured_s - earlier.unmeasured_s < _UNMEASURED_SHARE * elapsed_s
        last_from_ground = earlier.start_from_ground.inverse() @ self.start_from_ground
        step = GroundStep(last_from_ground, self.velocity, measured)
        return Motion(False, self.tilt, step, elapsed_s)
