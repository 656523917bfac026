"""The base of the nodes that place what they see on the ground."""

from typing import Any

from sensor_msgs.msg import Imu, PointCloud2
from std_msgs.msg import UInt8MultiArray

from cbir_nav.geometry.ground import Mount
from cbir_nav.guidance.area import Area
from cbir_nav.messages.fields import Header, Messages, positions, read_cloud
from cbir_nav.messages.reports import AREA, Report, unpacked
from cbir_nav.messages.transforms import ground_links, transforms
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.moment import LOCALIZATION, Moment
from cbir_nav.pipeline.outputs import mount_used
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.settings import GroundNodeSettings
from cbir_nav.ros.camera_node import CameraNode


class GroundNode[P: Part](CameraNode[P]):
    """Listens to the localizer, and adds the ground frame to TF."""

    settings_class = GroundNodeSettings
    _attached: tuple[str, Mount] | None = None

    def connect(self, dispatcher: Dispatcher) -> None:
        earlier = set(dispatcher.runners)
        super().connect(dispatcher)
        if not earlier:
            self.follow("imu", Imu, dispatcher.assembler.add_imu)
        if LOCALIZATION in earlier:
            return
        self.listen(AREA, UInt8MultiArray, self._on_area, depth=1, polled=True)
        self.listen("map_points", PointCloud2, self._on_map_points, depth=1, polled=True)
        self.listen("localization/report", UInt8MultiArray, self._on_report)

    def transforms(self, moment: Moment, header: Header) -> Messages:
        """Static, since Nav2's message filter would hold a scan back until a later one came."""
        mount = mount_used(moment)
        if mount is None or self._attached == (header.camera_frame, mount):
            return {}
        self._attached = header.camera_frame, mount
        return {"/tf_static": transforms(ground_links(mount, header), 0)}

    def _on_area(self, message: Any) -> None:
        self.runner.upstream.area = unpacked(message, Area)
        self.monitor.values["has_map"] = True

    def _on_map_points(self, message: Any) -> None:
        self.runner.upstream.map_points = positions(read_cloud(message))

    def _on_report(self, message: Any) -> None:
        if self.camera_settings.lock_step:  # The map's points were sent before it.
            self.poll_inputs()
        report = unpacked(message, Report)
        self.runner.upstream.reports.add(report.stamp_ns, report)
