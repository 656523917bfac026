"""All that is known, apart from their keypoints, of where a build's pictures were taken."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.mapping.placing.anchors import Anchors
from cbir_nav.mapping.placing.clock import LARGEST_OFFSET_S, ClockOffset, find_offset
from cbir_nav.mapping.placing.control import Spot
from cbir_nav.mapping.placing.fixes import FAR_SIGMAS, Fixes, level, with_clock_errors
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.incremental import Model
from cbir_nav.mapping.sfm.loops import Plausible
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.sources.positions.gps import GpsLog
from cbir_nav.sources.sensors.odometer import OdometryReading

_UNSTAMPED_S = 2.0
_FEWEST_TIMED = 8


@dataclass(eq=False)
class Evidence:
    """By picture: `pictures`, their `walks`' numbers and their `edges` that may be vertical."""

    pictures: Sequence[Picture]
    walks: np.ndarray
    edges: Sequence[np.ndarray]
    frame: LocalFrame | None
    """None for a map that is not on the Earth."""
    log: GpsLog | None = None
    """The GPS file, if the pictures were matched to it by a clock of their own."""
    spots: Sequence[Spot] = ()
    height_m: float | None = None
    anchors: Anchors | None = None
    is_geotagged: bool = False
    """Whether all are photos that bring their own positions, as a phone's do."""
    odometry: Sequence[OdometryReading | None] = ()
    """By picture, if any has it."""
    tf_height_m: float | None = None
    """How far a bag's TF has the camera above its robot's base."""
    clocks: dict[int, ClockOffset] = field(default_factory=dict)
    """By walk, as last found."""

    @cached_property
    def stated_fixes(self) -> Fixes:
        """The fixes, with no correction of the camera's clock."""
        return Fixes.of([p.gps for p in self.pictures], self.times, self.walks, self.frame)

    def fixes(self, bundle: Bundle, model: Model) -> Fixes:
        """The fixes of an upright model's pictures, once each walk's clock has been corrected."""
        fixes: list[GpsFix | None] = [None] * len(self.pictures)
        members, sigmas_s = model.pictures, np.zeros(len(self.pictures))
        walks, counts = np.unique(self.walks[members], return_counts=True)
        for walk in walks[np.argsort(-counts)].tolist():
            own = members[self.walks[members] == walk]
            log = self.log or self._log_of(walk)
            clock = self.clocks[walk] = self._clock(bundle, own, log)
            sigmas_s[own] = clock.sigma_s
            for i in own.tolist():
                moment = self.times[i] + clock.seconds
                fixes[i] = log.at(moment) if clock.seconds else self.pictures[i].gps
        return with_clock_errors(
            Fixes.of(fixes, self.times, self.walks, self.frame), bundle.centres, sigmas_s
        )

    def plausible(self, bundle: Bundle, model: Model) -> Plausible:
        """A test of a loop against the fixes, for a model that has no scale yet."""
        fixes = self.stated_fixes[np.isin(self.stated_fixes.pictures, model.pictures)]
        rows = {picture: row for row, picture in enumerate(fixes.pictures.tolist())}

        def allows(first: int, second: int, distance: float) -> bool:
            if first not in rows or second not in rows:
                return True
            metres = _spread(fixes.positions[:, :2]) / _spread(bundle.centres[fixes.pictures])
            both = fixes[np.array([rows[first], rows[second]])]
            apart_m = abs(np.diff(level(both.positions))[0])
            return bool(apart_m < 2 * metres * distance + FAR_SIGMAS * both.sigmas[:, 0].sum())

        return allows

    @cached_property
    def times(self) -> np.ndarray:
        """Each picture's stamp, in seconds. Those with none are taken as evenly spaced."""
        stamps = (picture.stamp for picture in self.pictures)
        return np.array([_UNSTAMPED_S * i if t is None else t for i, t in enumerate(stamps)])

    def _log_of(self, walk: int) -> GpsLog:
        """The pictures' own fixes as a track: a phone's may lag behind its photos."""
        fresh = self.stated_fixes.pictures[self.stated_fixes.walks == walk]
        own = (self.pictures[i] for i in fresh.tolist())
        return GpsLog(replace(p.gps, stamp=p.stamp) for p in own if p.gps)

    def _clock(self, bundle: Bundle, own: np.ndarray, log: GpsLog) -> ClockOffset:
        if self.frame is None or any(self.pictures[i].stamp is None for i in own):
            return ClockOffset()
        found, times = ClockOffset(checked=False), self.times[own]
        near = log.between(times[0] - LARGEST_OFFSET_S, times[-1] + LARGEST_OFFSET_S)
        stamps = np.array([fix.stamp for fix in near])
        track = Fixes.of(near, stamps, np.zeros(len(near)), self.frame, keep_repeats=True)
        if min(len(own), len(track)) >= _FEWEST_TIMED:
            found = find_offset(times, bundle.centres[own], track, one_clock=self.log is None)
        if self.log and not found.checked:  # One camera's clock is off by the same all day.
            return next((clock for clock in self.clocks.values() if clock.checked), found)
        return found


def _spread(positions: np.ndarray) -> float:
    return float(np.linalg.norm(np.std(positions, axis=0))) + 1e-12
