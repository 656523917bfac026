"""Wheel odometry made up from true poses, with the faults that robots' odometry has."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, footing
from cbir_nav.sources.sensors.odometer import Odometer


@dataclass(frozen=True)
class Wheels:
    """They count each step `gain` times too long, to within 1%.

    Between the two shares of the way in `during`, they count it `slip` times longer still.
    At the share `reset_at` the position goes back to zero.
    """

    gain: float = 1.0
    slip: float = 1.0
    during: tuple[float, float] = (0.3, 0.5)
    reset_at: float = np.inf

    def poses(self, truth, seed=0):
        """`odom_from_camera` for each true pose of the camera."""
        shares, places = np.linspace(0, 1, len(truth)), [pose.translation for pose in truth]
        gains = self.gain * np.random.default_rng(seed).normal(1, 0.01, len(truth))
        gains[(shares >= self.during[0]) & (shares <= self.during[1])] *= self.slip
        found = np.cumsum(gains[:, None] * np.diff(places, axis=0, prepend=places[:1]), axis=0)
        if (after := shares >= self.reset_at).any():
            found[after] -= found[after.argmax()]
        return [Pose(pose.rotation, at) for pose, at in zip(truth, found, strict=True)]

    def readings(self, truth, stamps, seed=0):
        """What the frames of a bag would carry."""
        odometer, readings = Odometer(), []
        for stamp, pose in zip(stamps, self.poses(truth, seed), strict=True):
            with suppress(CbirNavError):
                odometer.add(stamp, footing(pose))
            readings.append(odometer.newest)
        return readings
