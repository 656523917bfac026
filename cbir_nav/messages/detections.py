"""Objects as vision_msgs 4 detections, for machines that have that package."""

import math
from collections.abc import Sequence

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Fields, Message, Topic
from cbir_nav.recognition.result import Place, SeenObject

_IN_PICTURE, _IN_SPACE = "vision_msgs/msg/Detection2DArray", "vision_msgs/msg/Detection3DArray"

TOPICS = {
    "objects/detections": Topic(
        _IN_PICTURE, "Boxes in the picture, where vision_msgs is installed"
    ),
    "objects/detections_3d": Topic(_IN_SPACE, "Boxes on the ground, with a covariance, likewise"),
}


def in_picture(header: Fields, objects: Sequence[SeenObject]) -> Message:
    found = []
    for seen in objects:
        x1, y1, x2, y2 = seen.box
        centre = {"position": {"x": (x1 + x2) / 2, "y": (y1 + y2) / 2}}
        box = {"center": centre, "size_x": x2 - x1, "size_y": y2 - y1}
        found.append(_detection(header, seen, box, {"pose": fields.pose(Pose())}))
    return Message(_IN_PICTURE, {"header": header, "detections": found})


def in_space(header: Fields, objects: Sequence[SeenObject]) -> Message:
    found = []
    for seen in objects:
        if (place := seen.place) is not None:
            centre = fields.pose(
                Pose(translation=np.add(place.position, (0, 0, place.height_m / 2)))
            )
            size = fields.xyz((2 * place.radius_m, 2 * place.radius_m, place.height_m))
            pose = {"pose": centre, "covariance": _covariance(place)}
            found.append(_detection(header, seen, {"center": centre, "size": size}, pose))
    return Message(_IN_SPACE, {"header": header, "detections": found})


def _detection(header: Fields, seen: SeenObject, box: Fields, pose: Fields) -> Fields:
    result = {"hypothesis": {"class_id": seen.label, "score": seen.score}, "pose": pose}
    return {"header": header, "id": str(seen.id), "bbox": box, "results": [result]}


def _covariance(place: Place) -> np.ndarray:
    """Long along the line of sight and narrow across it. Which way the object faces is unknown."""
    across_m = place.range_m * math.radians(place.bearing_sigma_deg)
    turn = Pose.planar(0, 0, math.radians(place.bearing_deg)).rotation
    covariance = np.eye(6) * math.pi**2
    covariance[:3, :3] = turn @ np.diag([place.range_sigma_m, across_m, across_m]) ** 2 @ turn.T
    return covariance
