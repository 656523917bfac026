"""The camera's pose in a map, and a stand-in for AMCL."""

import collections
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import NavSatFix

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.goals import goal_in_map
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.odometry import Estimate
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.messages import localization as messages
from cbir_nav.messages.fields import NANOSECONDS, Header, read_pose
from cbir_nav.ros.camera_node import CameraNode
from cbir_nav.ros.health import WARN
from cbir_nav.ros.map_frame import MapFrame, MapFrameSettings
from cbir_nav.ros.node import run
from cbir_nav.settings import setting
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.sensors.assembler import as_optical
from cbir_nav.store.map import Map

# RViz claims half a metre for a click, and the map's pictures lie further apart.
_HINT_SIGMA_M = 5.0
_NEARBY_PERIOD_NS = NANOSECONDS


@dataclass(frozen=True)
class LocalizationNodeSettings(MapFrameSettings):
    """What only the node has."""

    map: str | None = setting(None, "The map file, from `cbir-nav map build`")
    coarse: bool = setting(
        False, "While lost, name the place by its look in the diagnostics; takes 100 MB more"
    )
    serve_from_ll: bool = setting(
        False, "Serve `/fromLL` for Nav2's GPS waypoints; never beside navsat_transform, which does"
    )


class LocalizationNode(CameraNode):
    grey, needs_lens = True, False

    def __init__(self) -> None:
        super().__init__("localization_node")
        self.settings = self.read_settings(LocalizationNodeSettings)
        self._stage_settings = self.read_settings(LocalizationSettings)
        self._map: Map | None = None
        self._map_from_base: Pose | None = None
        self._hints: collections.deque[tuple[np.ndarray, float]] = collections.deque(maxlen=1)
        self._solved: Camera | None = None
        self._nearby_due_ns = 0
        self._map_frame = MapFrame(self, self.settings)
        self.advertise(messages.TOPICS)
        self.follow_fixes()
        self.listen("initialpose", PoseWithCovarianceStamped, self._on_initial_pose)
        self.listen("goal_fix", NavSatFix, self._on_goal)
        if self.settings.serve_from_ll:
            self.create_service(_from_ll_service(), "/fromLL", self._on_from_ll)

    def load(self) -> None:
        if self.settings.map is None:
            raise CbirNavError("there is no map: set the parameter map")
        self._localizer = Localizer(Path(self.settings.map).expanduser(), self._stage_settings)
        self._localizer.warm_up()
        self._announce_map()

    def process(self, frame: Frame, header: Header) -> None:
        if self._hints:
            self._localizer.drop_track()
            self._localizer.hint(*self._hints.pop())
        result = self._localizer.follow(frame, coarse=self.settings.coarse)
        self._announce_map()
        self._announce_lens(header)
        base_from_camera = self._camera_in(self.camera_settings.base_frame, header)
        seen = self._base_seen(result, frame, base_from_camera)
        fused, confirming = self._map_frame.update(
            header.stamp_ns / NANOSECONDS, seen, independent=result.status == "fix"
        )
        if seen and confirming:
            self._search_afresh(fused or seen)
            if fused:
                off_m = math.hypot(*fused.offset_to(seen)[:2])
                result, seen = NoFix(f"a fix {off_m:.1f} m from odometry awaits support"), None
        if isinstance(result, Fix):
            self._send_fix(result, header)
        # An EKF has the odometry already, and must not be given it twice.
        self._send_pose((fused or seen) if self.settings.tf_broadcast else seen, header)
        self._report(result)

    def reset(self) -> None:
        self._localizer.reset()
        self._map_frame.reset()
        self._map_from_base, self._nearby_due_ns = None, 0

    def _announce_map(self) -> None:
        """At the start, and when the localizer has opened a newer file at the same path."""
        opened = self._localizer.map
        if opened is self._map:
            return
        if self._map is not None and opened.frame_id != self._map.frame_id:
            self._map_frame.reset()
            if opened.frame is None:
                self.unlatch("datum")
        self.send(messages.map_messages(opened, Header(self.now_ns()), self.settings.map_frame))
        self._map = opened

    def _announce_lens(self, header: Header) -> None:
        """At the start too, which takes back the lens of a localizer that ran before this one."""
        solved = self._localizer.solved_camera
        if solved != self._solved or not self.health.values["processed"]:
            self._solved = solved
            self.send(messages.lens_messages(solved, header))
        self.health.state("lens", self._localizer.lens_remark, WARN)
        if lens := self._localizer.lens:
            self.health.values["focal_px"] = round(lens.camera.focal, 1)

    def _camera_in(self, frame: str, header: Header) -> Pose | None:
        found = self.tf.lookup(frame, header.camera_frame, header.stamp_ns)
        return as_optical(found, header.camera_frame) if found else None

    def _base_seen(
        self, result: Fix | NoFix, frame: Frame, base_from_camera: Pose | None
    ) -> Estimate | None:
        """A wearer stands under the camera, but where a robot's base is has to be stated."""
        if self._map_frame.has_odometry and not (base_from_camera or frame.mount):
            base = self.camera_settings.base_frame
            text = f"there is odometry but no mount: link the camera to {base} in TF"
            self.health.report("mount", f"{text}, or set the parameter camera_height")
            return None
        self.health.clear("mount")
        return Estimate.of(result, base_from_camera) if isinstance(result, Fix) else None

    def _search_afresh(self, expected: Estimate) -> None:
        """Tracking would only repeat a wrong fix, which is no support for it."""
        self._localizer.drop_track()
        self._localizer.hint(expected.map_from_base.translation, _HINT_SIGMA_M)

    def _send_fix(self, fix: Fix, header: Header) -> None:
        settings = self.settings
        self.send(messages.fix_messages(fix, header, settings.map_frame))
        if settings.tf_broadcast and not settings.use_odometry:
            self._hang_rig(fix, header)
        if header.stamp_ns >= self._nearby_due_ns:
            self._nearby_due_ns = header.stamp_ns + _NEARBY_PERIOD_NS
            around = self._localizer.surroundings(fix)
            self.send(messages.nearby_messages(around, header, settings.map_frame))

    def _hang_rig(self, fix: Fix, header: Header) -> None:
        """By the top of its tree, since a camera's driver or a bag may have given it a parent."""
        map_frame = self.settings.map_frame
        rig = self.tf.root(header.camera_frame, below=map_frame)
        rig_from_camera = Pose() if rig == header.camera_frame else self._camera_in(rig, header)
        if rig_from_camera is not None:
            map_from_rig = fix.map_from_camera @ rig_from_camera.inverse()
            self.tf.send(map_frame, rig, map_from_rig, header.stamp_ns)

    def _send_pose(self, estimate: Estimate | None, header: Header) -> None:
        if estimate is not None:
            self._map_from_base = estimate.map_from_base
            self.send(messages.pose_messages(estimate, header, self.settings.map_frame))

    def _report(self, result: Fix | NoFix) -> None:
        reason, inliers = ("", result.inliers) if isinstance(result, Fix) else (result.reason, 0)
        if isinstance(result, NoFix) and result.whereabouts:
            reason += f"; {result.whereabouts}"
        self.health.values.update(status=result.status, reason=reason, inliers=inliers)
        self.health.state("pose", reason and f"{result.status}: {reason}", WARN)

    def _on_initial_pose(self, message: Any) -> None:
        frame, expected = message.header.frame_id.lstrip("/"), self.settings.map_frame
        if frame != expected:
            raise CbirNavError(f"ignored, since its frame is {frame!r} and not {expected!r}")
        position = read_pose(message.pose.pose).translation
        variance = max(message.pose.covariance[0], message.pose.covariance[7])
        stated_m = math.sqrt(variance) if 0 < variance < math.inf else 0.0
        self._hints.append((position, max(stated_m, _HINT_SIGMA_M)))

    def _on_goal(self, message: Any) -> None:
        # Its status is not read: in a typed message that is left at "unknown".
        goal = self._goal(GeoPoint(message.latitude, message.longitude))
        self.send(messages.goal_messages(goal, Header(self.now_ns()), self.settings.map_frame))

    def _on_from_ll(self, request: Any, response: Any) -> Any:
        """The service cannot fail, and zero would send the robot to the datum: so, NaN."""
        point = response.map_point
        point.x = point.y = math.nan
        with self.surviving("/fromLL"):
            goal = self._goal(GeoPoint(request.ll_point.latitude, request.ll_point.longitude))
            point.x, point.y, point.z = goal.translation.tolist()
        return response

    def _goal(self, point: GeoPoint) -> Pose:
        if self._map is None:
            raise CbirNavError("a goal came before the map was open")
        return goal_in_map(self._map, point, self._map_from_base)


def _from_ll_service() -> Any:
    try:
        from robot_localization.srv import FromLL
    except ImportError as error:
        raise CbirNavError("serve_from_ll needs the ROS package robot_localization") from error
    return FromLL


def main() -> None:
    run(LocalizationNode)
