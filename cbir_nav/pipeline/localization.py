"""The localizer in the pipeline: its poses are gated by odometry, and carried on by it."""

import collections
import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.geometry.pose import Pose, footing
from cbir_nav.guidance.area import Area
from cbir_nav.health import Fault, Health
from cbir_nav.localization.goals import goal_in_map
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.odometry import Estimate, OdometryFusion
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.localization.sight_odometry import SightOdometry
from cbir_nav.mapping.new_place import save_place
from cbir_nav.messages.fields import Header
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.moment import LOCALIZATION, Moment
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.settings import OdometrySettings
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.sensors.odometer import Odometer, OdometryReading

# RViz claims half a metre for a click, and the map's pictures lie further apart.
_HINT_SIGMA_M = 5.0
_STANDS_THERE_S = 3.0
_NO_BASE = (
    "there is odometry but no mount: link the camera to the base in TF, or state camera_height"
)


class LocalizationPart(Part):
    """Without `ride`, the base's pose is from vision alone: an EKF must not get odometry twice."""

    name, takes_every_frame = LOCALIZATION, True
    area: Area

    def __init__(
        self,
        localizer: Localizer,
        settings: OdometrySettings,
        *,
        coarse: bool = True,
        ride: bool = True,
    ) -> None:
        super().__init__()
        self.localizer, self.fusion = localizer, OdometryFusion(settings)
        self.area = Area.of(localizer.map)
        self._settings, self._coarse, self._ride = settings, coarse, ride
        self._map, self._odometer = localizer.map, Odometer()
        self.sight = SightOdometry(settings.jump_m) if settings.visual_odometry else None
        """The robot's odometry, if it is to come from the poses."""
        self._hints: collections.deque[tuple[np.ndarray, float]] = collections.deque(maxlen=1)
        self._map_from_base: Pose | None = None
        self._newest: tuple[float, str, Fix] | None = None

    def hint(self, position: np.ndarray, sigma_m: float) -> None:
        """Have the next frame look there first. Any thread may call this."""
        self._hints.append((position, max(sigma_m, _HINT_SIGMA_M)))

    def goal(self, point: GeoPoint) -> Pose:
        """A place on the Earth as a goal in the map, facing away from where the base is."""
        return goal_in_map(self._map, point, self._map_from_base)

    def add_place(self, name: str = "") -> str:
        """Store the camera's position in the map, and give its name. Any thread may call this."""
        newest = self._newest
        if newest is None or time.monotonic() - newest[0] > _STANDS_THERE_S:
            raise CbirNavError("there is no recent pose to store as a place")
        _, frame_id, fix = newest
        position = fix.map_from_camera.translation
        return save_place(self._map.path, frame_id, position, fix.sigma_m, name, fix.tie_sigma_m)

    def work(self, moment: Moment) -> Health:
        localizer, frame = self.localizer, moment.frame
        if self._hints:
            self._search_afresh(*self._hints.pop())
        location = localizer.follow(frame, coarse=self._coarse)
        self._follow_map()
        reading = None if self.sight else self._odometry(frame)
        # A wearer stands under the camera, but where a robot's base is has to be stated.
        no_base = bool(reading or self.sight) and not (frame.base_from_camera or frame.mount)
        seen = None
        if isinstance(location, Fix) and not no_base:
            seen = Estimate.of(location, frame.base_from_camera)
            if self.sight:
                stamp, is_carried = frame.stamp or moment.time_s, location.is_carried
                reading = self.sight.add(stamp, seen.map_from_base, is_carried=is_carried)
                moment.visual_odometry = (
                    (reading.odom_from_base, self.sight.velocity) if reading else None
                )
        frame = replace(frame, odometry=reading) if self.sight else frame
        moment.location, moment.base = self._gate(location, seen, reading)
        moment.frame, moment.solved_camera = localizer.with_lens(frame), localizer.solved_camera
        moment.area = self.area
        if moment.base:
            self._map_from_base = moment.base.map_from_base
        if isinstance(moment.location, Fix):
            moment.surroundings = localizer.surroundings(moment.location)
            self._newest = time.monotonic(), self._map.frame_id, moment.location
        return self._health(moment.location) | Health.of({Fault.NO_BASE: _NO_BASE * no_base})

    def reset(self) -> None:
        self.localizer.reset()
        self.fusion.reset()
        self._odometer.clear()
        if self.sight:
            self.sight.clear()
        self._map_from_base = None

    def report(self, moment: Moment, header: Header) -> Report:
        report = replace(super().report(moment, header), solved_camera=moment.solved_camera)
        reading = moment.frame.odometry
        if reading and isinstance(fused := self.fusion.estimate(reading), Estimate):
            report = replace(report, map_from_base=fused.map_from_base)
        if moment.surroundings:
            report = replace(report, walked=moment.surroundings.walked)
        if isinstance(fix := moment.location, Fix):
            report = replace(report, sigma_m=fix.sigma_m, tie_sigma_m=fix.tie_sigma_m)
            return replace(report, map_from_camera=fix.map_from_camera)
        return report

    def close(self) -> None:
        self.localizer.map.close()

    def _follow_map(self) -> None:
        """The localizer opens a newer file that has taken the map's place."""
        opened = self.localizer.map
        if opened is not self._map:
            if opened.frame_id != self._map.frame_id:
                self.fusion.reset()
            self._map, self.area = opened, Area.of(opened)

    def _odometry(self, frame: Frame) -> OdometryReading | None:
        """A frame that was not made from messages may have only the camera's own odometry."""
        if not self._settings.use_odometry:
            return None
        if frame.odometry or frame.base_from_camera or not frame.odom_from_camera:
            return frame.odometry
        with suppress(CbirNavError):  # A leap begins a new run, which fusion notices.
            self._odometer.add(frame.stamp or 0.0, footing(frame.odom_from_camera))
        return self._odometer.newest

    def _gate(
        self, location: Fix | NoFix, seen: Estimate | None, reading: OdometryReading | None
    ) -> tuple[Fix | NoFix, Estimate | None]:
        """The camera's pose and the base's. A fix that odometry contradicts is held back."""
        is_carried = location.status == "carried"
        if reading is None:
            return location, None if is_carried and not self._ride else seen
        seen = None if is_carried else seen  # It would pass for a fix, and put off the halt.
        if seen:
            self.fusion.observe(reading, seen, independent=location.status == "fix")
        estimate = self.fusion.estimate(reading)
        fused = estimate if isinstance(estimate, Estimate) else None
        if seen and self.fusion.confirming:
            # Tracking would only repeat a wrong fix, which is no support for it.
            self._search_afresh((fused or seen).map_from_base.translation, _HINT_SIGMA_M)
            if fused:
                off_m = math.hypot(*fused.offset_to(seen)[:2])
                location, seen = NoFix(f"a fix {off_m:.1f} m from odometry awaits support"), None
        return location, (fused or seen) if self._ride else seen

    def _search_afresh(self, position: np.ndarray, sigma_m: float) -> None:
        self.localizer.drop_track()
        self.localizer.hint(position, sigma_m)

    def _health(self, location: Fix | NoFix) -> Health:
        reason, inliers = "", 0
        if isinstance(location, Fix):
            inliers = location.inliers
        else:
            reason = "; ".join(filter(None, (location.reason, location.whereabouts)))
        self.values.update(status=location.status, reason=reason, inliers=inliers)
        if lens := self.localizer.lens:
            self.values["focal_px"] = round(lens.camera.focal, 1)
        no_pose = reason and f"{location.status}: {reason}"
        return Health.of({Fault.NO_POSE: no_pose, Fault.LENS: self.localizer.lens_remark})
