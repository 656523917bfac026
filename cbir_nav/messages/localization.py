"""Poses and what the map holds as messages."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.area import Area
from cbir_nav.localization.odometry import PLANAR_AXES, Estimate
from cbir_nav.localization.result import Fix
from cbir_nav.messages import fields
from cbir_nav.messages.fields import CLOUD, STRING, Fields, Header, Message, Messages, Topic
from cbir_nav.messages.reports import AREA, AREA_TOPIC, packed
from cbir_nav.messages.sensors import ODOMETRY
from cbir_nav.store.surroundings import Landmark, Surroundings

MAP_FRAME = "map"

_POSE, _FIX = "geometry_msgs/msg/PoseWithCovarianceStamped", "sensor_msgs/msg/NavSatFix"
_GOAL = "geometry_msgs/msg/PoseStamped"
_HAS_FIX, _COVARIANCE_KNOWN = 0, 3
_HEIGHT_TO_LEVEL_ERROR = 2.0  # Of the GPS fixes that put the map on the Earth.
_FLAT_VARIANCE = 1e-6  # Height, roll and pitch are zero by definition.

TOPICS = {
    "camera_pose": Topic(
        _POSE, "The camera's optical frame in the map, at each `fix` or `tracked` pose"
    ),
    "pose": Topic(_POSE, "The base on the map's plane: x, y and yaw", latched=True),
    "visual_fix": Topic(_FIX, "The camera on the Earth, with the map's own error added"),
    "visual_odom": Topic(
        ODOMETRY, "With `visual_odometry`: the base in `odom_frame`, and its speed"
    ),
    "map_points": Topic(CLOUD, "The map's points near the camera", latched=True),
    "landmarks": Topic(CLOUD, "All named landmarks, each with its `sigma`", latched=True),
    "landmarks/names": Topic(
        STRING, "JSON: each one's `name`, `kind`, `note` and `aligned`, in order", latched=True
    ),
    "paths": Topic(STRING, "JSON: each walked path's `name`, `points`, `aligned`", latched=True),
    "datum": Topic(_FIX, "The origin of the map frame, with its error", latched=True),
    "solved_camera_info": Topic(
        fields.CAMERA_INFO,
        "The lens that the map shows, where none is stated or that is wrong; otherwise `k` is zero",
        latched=True,
    ),
    "goal_pose": Topic(_GOAL, "Each `goal_fix` in the map frame, as Nav2 takes a goal"),
    AREA: AREA_TOPIC,
}


def fix_messages(fix: Fix, header: Header, map_frame: str = MAP_FRAME) -> Messages:
    messages = {"camera_pose": _pose(header.within(map_frame), fix.map_from_camera, fix.covariance)}
    if fix.geo:
        on_earth = fix.covariance[:3, :3] + _earth_covariance(fix.earth_sigma_m)
        messages["visual_fix"] = _fix(header.within(header.camera_frame), fix.geo.point, on_earth)
    return messages


def pose_messages(estimate: Estimate, header: Header, map_frame: str = MAP_FRAME) -> Messages:
    covariance = np.eye(6) * _FLAT_VARIANCE
    covariance[np.ix_(PLANAR_AXES, PLANAR_AXES)] = estimate.covariance
    return {"pose": _pose(header.within(map_frame), estimate.map_from_base, covariance)}


def lens_messages(solved: Camera | None, header: Header) -> Messages:
    return {"solved_camera_info": fields.camera_info(header.within(header.camera_frame), solved)}


def nearby_messages(around: Surroundings, header: Header, map_frame: str = MAP_FRAME) -> Messages:
    return {"map_points": fields.cloud(header.within(map_frame), around.points)}


def map_messages(area: Area, header: Header, map_frame: str = MAP_FRAME) -> Messages:
    """What holds for as long as the map does."""
    in_map, landmarks = header.within(map_frame), area.landmarks
    names = [
        {"name": mark.name, "kind": mark.kind, "note": mark.note, "aligned": mark.aligned}
        for mark in landmarks
    ]
    paths = [
        {"name": path.name, "points": path.points.round(3).tolist(), "aligned": path.aligned}
        for path in area.paths
    ]
    datum = area.origin and _fix(in_map, area.origin, _earth_covariance(area.earth_sigma_m))
    return ({"datum": datum} if datum else {}) | {
        "landmarks/names": fields.text(json.dumps(names)),
        "landmarks": _landmarks(in_map, landmarks),
        "paths": fields.text(json.dumps(paths)),
        AREA: packed(area),
    }


def goal_messages(map_from_goal: Pose, header: Header, map_frame: str = MAP_FRAME) -> Messages:
    goal = {"header": header.within(map_frame), "pose": fields.pose(map_from_goal)}
    return {"goal_pose": Message(_GOAL, goal)}


def read_hint(message: Any, map_frame: str = MAP_FRAME) -> tuple[np.ndarray, float]:
    """The position (3,) in an `initialpose`, and its error in metres, or 0 if it states none."""
    if (frame := message.header.frame_id.lstrip("/")) != map_frame:
        raise CbirNavError(f"ignored, since its frame is {frame!r} and not {map_frame!r}")
    variance = max(message.pose.covariance[0], message.pose.covariance[7])
    sigma_m = math.sqrt(variance) if 0 < variance < math.inf else 0.0
    return fields.read_pose(message.pose.pose).translation, sigma_m


def _pose(header: Fields, pose: Pose, covariance: np.ndarray) -> Message:
    body = {"pose": fields.pose(pose), "covariance": covariance.reshape(-1)}
    return Message(_POSE, {"header": header, "pose": body})


def _fix(header: Fields, point: GeoPoint, covariance: np.ndarray) -> Message:
    return Message(
        _FIX,
        {
            "header": header,
            "status": {"status": _HAS_FIX},
            **point._asdict(),
            "position_covariance": covariance.reshape(-1),
            "position_covariance_type": _COVARIANCE_KNOWN,
        },
    )


def _earth_covariance(sigma_m: float) -> np.ndarray:
    return np.diag([sigma_m, sigma_m, _HEIGHT_TO_LEVEL_ERROR * sigma_m]) ** 2


def _landmarks(header: Fields, landmarks: Sequence[Landmark]) -> Message:
    sigmas = np.array([landmark.sigma_m for landmark in landmarks], np.float32)
    return fields.cloud(header, [landmark.position for landmark in landmarks], sigma=sigmas)
