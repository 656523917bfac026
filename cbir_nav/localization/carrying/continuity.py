"""What the last frames say of this one: where the camera must be, and its pose by sight alone."""

import math

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.candidates import Area
from cbir_nav.localization.carrying.carrier import Carried, Carrier
from cbir_nav.localization.carrying.history import History, PlacedFrame
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.localization.resection import Resection
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.tracking import TrackingState
from cbir_nav.sources.frame import Frame

_UNTIMED_S = 1.5
"""What is taken to lie between two frames that have no stamps."""
_WIDEST_M, _LENS_KEPT_S = 12.0, 10.0
_AGREEING_SIGMAS, _FAR_BETTER = 1.5, 0.6


class Continuity:
    def __init__(self, settings: LocalizationSettings) -> None:
        self._settings = settings
        self.submap = 0
        """That gave the last pose."""
        self.expected: Area | None = None
        """Holds the camera, if it had a pose not long ago."""
        self._motion, self._is_sharp, self._since_sharp_s = Pose(), False, math.inf
        self.disputes = False
        """Whether sight has contradicted the map since its last good pose."""
        self.interrupt()

    def interrupt(self) -> None:
        """The next frame cannot be followed from the last."""
        self._history = History()
        self._carrier: Carrier | None = None

    def advance(self, elapsed_s: float) -> None:
        """To the next frame. `elapsed_s` is zero where it is not known."""
        if self.expected:
            reach_m = self._settings.max_speed * (elapsed_s or _UNTIMED_S)
            radius_m = self.expected.radius_m + max(
                reach_m, 1.5 * math.hypot(*self._motion.translation)
            )
            self.expected = Area(self.expected.centre, radius_m) if radius_m < _WIDEST_M else None
        self.disputes &= self.expected is not None
        self._since_sharp_s += elapsed_s or _UNTIMED_S

    def doubts_lens(self, found: Resection) -> bool:
        """Away from the mapped pictures, errors of the points' ranges pass for a change of lens.

        A camera that had a good pose not long ago is more likely to have kept its lens.
        """
        return found.corrected and found.is_away and self._since_sharp_s < _LENS_KEPT_S

    def see(
        self, view: QueryImage, frame: Frame, track: TrackingState, misfit_m: float
    ) -> Carried | None:
        """Take in a frame that the map has placed. Its carried pose, if that is to be preferred.

        A map still gives poses some way past its end, but ever worse ones. So carrying sets out
        from the last good one, and they are given only while they agree with it.
        """
        found, was_sharp = track.resection, self._is_sharp
        self._is_sharp = not found.is_away
        self.disputes &= not self._is_sharp
        self._since_sharp_s = 0.0 if self._is_sharp else self._since_sharp_s
        if not self._is_sharp and (was_sharp or self._carrier) and track.submap == self.submap:
            carried = self.carry(view, frame)
            if carried:
                offset = carried.map_from_camera.translation - found.map_from_camera.translation
                agree = math.hypot(*offset[:2]) < _AGREEING_SIGMAS * carried.sigma_m
                self.disputes = not agree
                return None if agree and carried.sigma_m > _FAR_BETTER * found.sigma_m else carried
        if self.disputes:
            return None
        if self._carrier or track.submap != self.submap:
            self.interrupt()
        self._history.add(PlacedFrame(view.grey, found, frame.stamp, frame.attitude, misfit_m))
        self.submap = track.submap
        self._note(found.map_from_camera, found.sigma_m, track.motion)
        return None

    def carry(self, view: QueryImage, frame: Frame) -> Carried | None:
        """For a frame that the map has not placed. Once this fails, it takes a new fix."""
        if self._carrier is None and (history := self._history.frames):
            self._carrier = Carrier(history, self._motion, frame.mount)
        carried = self._carrier.follow(view, frame.stamp, frame.attitude) if self._carrier else None
        if carried is None or not carried.sigma_m <= self._settings.max_sigma_m:
            self.interrupt()
            return None
        assert self._carrier
        self._note(carried.map_from_camera, carried.sigma_m, self._carrier.motion)
        return carried

    def _note(self, pose: Pose, sigma_m: float, motion: Pose) -> None:
        self.expected, self._motion = Area(pose.translation, 3 * sigma_m), motion
