"""The map's place in TF: map→odom while the robot is not lost, or else the rig under the map."""

from cbir_nav.health import Fault
from cbir_nav.localization.result import Fix
from cbir_nav.messages.fields import NANOSECONDS, Header, Messages
from cbir_nav.messages.transforms import Link, transforms
from cbir_nav.pipeline.localization import LocalizationPart
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.pipeline.settings import LocalizationNodeSettings
from cbir_nav.sources.sensors.rig import Rig


class MapFrame:
    """With `broadcast` false it sends nothing, and only says whether the robot is localized."""

    def __init__(
        self, settings: LocalizationNodeSettings, rig: Rig, monitor: Monitor, *, broadcast: bool
    ) -> None:
        self._settings, self._rig, self._monitor = settings, rig, monitor
        self._broadcast, self._sent_at = broadcast, 0.0

    def of_odometry(self, part: LocalizationPart | None) -> Messages:
        """map→odom at the newest odometry. Call it on a timer, which no slow frame holds up."""
        settings, odom_frame = self._settings, self._rig.odom_frame
        reading = (part.sight if part and part.sight else self._rig).odometer.newest
        estimate = part.fusion.estimate(reading) if part and reading else "the map is not open"
        self._monitor.values["localized"] = not isinstance(estimate, str)
        if not self._broadcast:
            return {}
        unsent = f"{settings.map_frame}→{odom_frame} is not sent"
        if reading is None:
            why = "there is no odometry (on a rig that has none, set use_odometry to false)"
            why = "there has been no pose yet" if settings.visual_odometry else why
            self._monitor.state("halt", Fault.NO_ODOMETRY, f"{unsent}: {why}")
            return {}
        halted = f"{unsent}: {estimate}" if isinstance(estimate, str) else ""
        self._monitor.state("halt", Fault.HALTED, halted)
        if isinstance(estimate, str) or reading.stamp == self._sent_at:
            return {}
        self._sent_at = reading.stamp
        map_from_odom = estimate.map_from_base @ reading.odom_from_base.inverse()
        until_ns = round((reading.stamp + settings.transform_tolerance) * NANOSECONDS)
        return {"/tf": transforms([Link(settings.map_frame, odom_frame, map_from_odom)], until_ns)}

    def of_frame(self, moment: Moment, header: Header) -> Messages:
        """With no odometry, hang the rig by the top of its tree: the camera may have a parent.

        With visual odometry, send that.
        """
        fix, map_frame = moment.location, self._settings.map_frame
        if moment.visual_odometry:
            link = Link(self._rig.odom_frame, self._rig.base_frame, moment.visual_odometry[0])
            return {"/tf": transforms([link], header.stamp_ns)}
        if self._settings.use_odometry or not (self._broadcast and isinstance(fix, Fix)):
            return {}
        lineage = [*self._rig.tree.lineage(header.camera_frame), map_frame]
        top, map_from_top = lineage[lineage.index(map_frame) - 1], fix.map_from_camera
        if top != header.camera_frame and (
            top_from_camera := self._rig.camera_in(top, moment.frame.stamp or 0.0)
        ):
            map_from_top = map_from_top @ top_from_camera.inverse()
        return {"/tf": transforms([Link(map_frame, top, map_from_top)], header.stamp_ns)}
