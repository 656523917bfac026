"""The map's place in TF: odometry in, and map→odom out for as long as the robot is not lost."""

import threading
from dataclasses import dataclass
from typing import Any

from nav_msgs.msg import Odometry

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.odometry import Estimate, FusionSettings, OdometryFusion, footing
from cbir_nav.messages.fields import NANOSECONDS, read_pose, read_time
from cbir_nav.messages.localization import MAP_FRAME
from cbir_nav.ros.camera_node import CameraNode
from cbir_nav.ros.health import ERROR, WARN
from cbir_nav.settings import setting
from cbir_nav.sources.sensors.assembler import as_optical

_PERIOD_S = 0.05


@dataclass(frozen=True)
class MapFrameSettings(FusionSettings):
    """What the localizer sends to TF."""

    map_frame: str = setting(MAP_FRAME, "The map's frame: east, north and up from its datum")
    odom_frame: str = setting("odom", "Odometry's frame in TF")
    use_odometry: bool = setting(
        True, "Ride on odometry and send map→odom; if false, hang the rig itself under the map"
    )
    tf_broadcast: bool = setting(True, "Send the map's transform; false where an EKF sends it")
    transform_tolerance: float = setting(
        0.5, "How far map→odom is dated ahead of the newest odometry", unit="s", low=0, high=5
    )


class MapFrame:
    """Odometry and the timer run on the executor, so a slow frame cannot hold the transform up."""

    def __init__(self, node: CameraNode, settings: MapFrameSettings) -> None:
        self._node, self._settings = node, settings
        self._fusion, self._lock = OdometryFusion(settings), threading.Lock()
        self._odom_frame, self._in_tf, self._sent_at = settings.odom_frame, False, 0.0
        self.has_odometry = False
        if settings.use_odometry:
            node.listen("odom", Odometry, self._on_odometry, depth=50)
            # Polling alone would take a stall of this node for a gap in the odometry.
            node.tf.watch(settings.odom_frame, self._read_tf)
            node.every(_PERIOD_S, self._tick)

    def update(
        self, stamp: float, seen: Estimate | None, *, independent: bool
    ) -> tuple[Estimate | None, bool]:
        """The fused pose unless the robot is lost, and whether `seen` has yet to be confirmed."""
        if not self._settings.use_odometry:
            return None, False
        with self._lock:
            covered = self._fusion.covers(stamp)
            if seen is not None:
                self._fusion.observe(stamp, seen, independent=independent)
            fused = self._fusion.estimate(stamp)
            confirming = seen is not None and covered and self._fusion.confirming
        if self.has_odometry and not covered:
            text = "no odometry has the image's time: has it stopped, or do their clocks differ?"
            self._node.health.report("odometry time", text, WARN, lasts_s=1.0)
        return fused if isinstance(fused, Estimate) else None, confirming

    def reset(self) -> None:
        with self._lock:
            self._fusion.reset()

    def _on_odometry(self, message: Any) -> None:
        """TF's odometry comes first: map→odom must fit it, and the topic may be another one."""
        if self._in_tf:
            return
        odom_from_child = read_pose(message.pose.pose)
        base = self._node.camera_settings.base_frame
        child_from_base = self._node.tf.lookup(message.child_frame_id or base, base)
        self._odom_frame = message.header.frame_id.lstrip("/") or self._settings.odom_frame
        # Visual odometry moves an optical frame, whose x axis is not the way forward.
        view = as_optical(odom_from_child @ (child_from_base or Pose()), frame_id="")
        self._move(read_time(message.header.stamp), footing(view))

    def _read_tf(self) -> None:
        base = self._node.camera_settings.base_frame
        if found := self._node.tf.latest(self._settings.odom_frame, base):
            if not self._in_tf:
                self.reset()
            self._odom_frame, self._in_tf = self._settings.odom_frame, True
            self._move(*found)

    def _move(self, stamp_ns: int, odom_from_base: Pose) -> None:
        self.has_odometry = True
        stamp = (stamp_ns or self._node.now_ns()) / NANOSECONDS
        with self._node.surviving(self._odom_frame, WARN), self._lock:
            self._fusion.move(stamp, odom_from_base)

    def _tick(self) -> None:
        self._read_tf()
        node, settings = self._node, self._settings
        with self._lock:
            correction = self._fusion.correction()
        node.health.values["localized"] = not isinstance(correction, str)
        if not (settings.tf_broadcast and node.tf.available):
            return
        if isinstance(correction, str):
            text = f"{settings.map_frame}→{self._odom_frame} is not sent: {correction}"
            if not self.has_odometry:
                text += " (on a rig that has none, set use_odometry to false)"
            node.health.report("halt", text, ERROR if self.has_odometry else WARN)
            return
        node.health.clear("halt")
        stamp, map_from_odom = correction
        if stamp != self._sent_at:
            self._sent_at = stamp
            until_ns = round((stamp + settings.transform_tolerance) * NANOSECONDS)
            node.tf.send(settings.map_frame, self._odom_frame, map_from_odom, until_ns)
