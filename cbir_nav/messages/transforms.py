"""Links of the TF tree as messages."""

from collections.abc import Iterable
from typing import NamedTuple

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Header, Message, Topic
from cbir_nav.messages.segmentation import GROUND_FROM_SCAN

_TF = "tf2_msgs/msg/TFMessage"

TOPICS = {
    "/tf": Topic(_TF, "Transforms that hold at their stamp"),
    "/tf_static": Topic(_TF, "Transforms that hold until they are sent again", latched=True),
}


class Link(NamedTuple):
    parent: str
    child: str
    parent_from_child: Pose


def ground_links(mount: Mount, header: Header) -> list[Link]:
    """From the camera to the ground under it, and on to the frame of the scans."""
    return [
        Link(header.camera_frame, header.ground_frame, mount.ground_from_camera.inverse()),
        Link(header.ground_frame, header.scan_frame, GROUND_FROM_SCAN),
    ]


def transforms(links: Iterable[Link], stamp_ns: int) -> Message:
    items = [
        {
            "header": Header(stamp_ns).within(parent),
            "child_frame_id": child,
            "transform": dict(
                zip(("translation", "rotation"), fields.pose(pose).values(), strict=True)
            ),
        }
        for parent, child, pose in links
    ]
    return Message(_TF, {"transforms": items})
