"""A robot's drivable ground, its guard and its deliveries as messages."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import STRING, Fields, Header, Message, Messages, Topic
from cbir_nav.messages.segmentation import GRID, SCAN, grid_message
from cbir_nav.navigation.orders import Goal
from cbir_nav.scenes.classes import UNKNOWN
from cbir_nav.scenes.scene import CostGrid

_PATH, _BOOL = "nav_msgs/msg/Path", "std_msgs/msg/Bool"
_FARTHEST_M = 1e6

TOPICS = {
    "ground/drivable": Topic(
        GRID,
        "For the costmaps, in odometry's frame: the ground as remembered and mapped. "
        "100 is lethal, and -1 is not to be planned over",
        latched=True,
    ),
    "ground/guard": Topic(
        SCAN,
        "For the collision monitor, all round the base: whatever was not seen free, and where "
        "people will be. It closes in on the robot while that must stand",
    ),
    "ground/map": Topic(GRID, "The map's ground near the robot, as a static layer", latched=True),
    "ground/keepout": Topic(
        GRID, "The map's roads and closed crosswalks there, as a keep-out mask", latched=True
    ),
    "ground/crosswalk_open": Topic(_BOOL, "Whether a crosswalk is permitted just now"),
    "delivery/state": Topic(STRING, "`STATE: detail`; a failure gives its cause", latched=True),
    "delivery/route": Topic(_PATH, "The way along walked paths to the goal", latched=True),
}
FILTER_TOPICS = {
    "ground/keepout_info": Topic(
        "nav2_msgs/msg/CostmapFilterInfo",
        "Names the mask to Nav2's keep-out filter, where nav2_msgs is installed",
        latched=True,
    )
}


def filter_messages(mask_topic: str, map_frame: str) -> Messages:
    """With a mask that says nothing, since the filter warns for as long as it has none."""
    kind = FILTER_TOPICS["ground/keepout_info"].type
    blank = CostGrid(1.0, (0.0, 0.0), np.full((1, 1), UNKNOWN, np.int8))
    return {
        "ground/keepout_info": Message(kind, {"filter_mask_topic": mask_topic, "multiplier": 1.0}),
        "ground/keepout": grid_message(Header(0).within(map_frame), blank),
    }


def flag(value: bool) -> Message:
    return Message(_BOOL, {"data": value})


def path(header: Fields, poses: Iterable[Pose]) -> Message:
    stamped = [{"header": header, "pose": fields.pose(pose)} for pose in poses]
    return Message(_PATH, {"header": header, "poses": stamped})


def read_goal(message: Any, map_frame: str) -> Goal:
    """From a PoseStamped."""
    if (frame := message.header.frame_id.lstrip("/")) != map_frame:
        raise CbirNavError(f"the goal's frame is {frame[:80]!r} and not {map_frame!r}")
    pose = fields.read_pose(message.pose)
    x, y, _ = pose.translation
    if max(abs(x), abs(y)) > _FARTHEST_M:
        raise CbirNavError(f"the goal is over {_FARTHEST_M / 1000:.0f} km from the map's origin")
    return Goal(f"({x:.1f}, {y:.1f})", pose.translation, pose.yaw)
