"""The camera's pose in a map, and a stand-in for AMCL."""

from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import Imu, NavSatFix

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.localization.goals import NOWHERE_M
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.messages.fields import Header, Messages
from cbir_nav.messages.localization import TOPICS, goal_messages, read_hint
from cbir_nav.messages.reports import AREA
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.localization import LocalizationPart
from cbir_nav.pipeline.map_frame import MapFrame
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.outputs import Outputs
from cbir_nav.pipeline.settings import LocalizationNodeSettings
from cbir_nav.ros.camera_node import CameraNode, on_one_camera
from cbir_nav.ros.node import HAS_TF, run

_TF_PERIOD_S = 0.05


class LocalizationNode(CameraNode[LocalizationPart]):
    def __init__(self, **options: Any) -> None:
        super().__init__(LocalizationPart.name, TOPICS, **options)
        self.settings = settings = self.read_settings(LocalizationNodeSettings)
        self._stage_settings = self.read_settings(LocalizationSettings)
        self.outputs = Outputs(settings.map_frame, frames=self.camera_settings)

    def connect(self, dispatcher: Dispatcher) -> None:
        super().connect(dispatcher)
        settings = self.settings
        broadcast = settings.tf_broadcast and HAS_TF
        self._map_frame = MapFrame(
            settings, dispatcher.shots.rig, self.monitor, broadcast=broadcast
        )
        self.follow("fix", NavSatFix, dispatcher.assembler.add_fix)
        self.follow("imu", Imu, dispatcher.assembler.add_imu)
        self.listen("initialpose", PoseWithCovarianceStamped, self._on_initial_pose)
        self.listen("goal_fix", NavSatFix, self._on_goal)
        self.serve_slowly("localization/add_place", lambda: self.runner.loaded.add_place())
        if settings.use_odometry:
            self.every(_TF_PERIOD_S, self._send_map_frame)
        if settings.serve_from_ll:
            self.create_service(_from_ll_service(), "/fromLL", self._on_from_ll)

    def load(self) -> LocalizationPart:
        settings = self.settings
        if settings.map is None:
            raise CbirNavError("there is no map: set the parameter map")
        localizer = Localizer(Path(settings.map).expanduser(), self._stage_settings)
        localizer.warm_up()
        part = LocalizationPart(
            localizer, settings, coarse=settings.coarse, ride=settings.tf_broadcast
        )
        self.send(self.outputs.of_area(part.area, Header(self.now_ns())))
        return part

    def send(self, messages: Messages) -> None:
        if AREA in messages and "datum" not in messages:  # The map before may have had one.
            self.unlatch("datum")
        super().send(messages)

    def transforms(self, moment: Moment, header: Header) -> Messages:
        return self._map_frame.of_frame(moment, header)

    def _send_map_frame(self) -> None:
        self.poll_inputs()
        self.send(self._map_frame.of_odometry(self.runner.part))

    def _on_initial_pose(self, message: Any) -> None:
        self.runner.loaded.hint(*read_hint(message, self.settings.map_frame))

    def _on_goal(self, message: Any) -> None:
        # Its status is not read: in a typed message that is left at "unknown".
        goal = self.runner.loaded.goal(GeoPoint(message.latitude, message.longitude))
        self.send(goal_messages(goal, Header(self.now_ns()), self.settings.map_frame))

    def _on_from_ll(self, request: Any, response: Any) -> Any:
        point, asked = response.map_point, request.ll_point
        point.x = point.y = NOWHERE_M
        with self.monitor.surviving("/fromLL"):
            goal = self.runner.loaded.goal(GeoPoint(asked.latitude, asked.longitude))
            point.x, point.y, point.z = goal.translation.tolist()
        return response


def _from_ll_service() -> Any:
    try:
        from robot_localization.srv import FromLL
    except ImportError as error:
        raise CbirNavError("serve_from_ll needs the ROS package robot_localization") from error
    return FromLL


def main() -> None:
    run(lambda: on_one_camera(LocalizationNode()))
