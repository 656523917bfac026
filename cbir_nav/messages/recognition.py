"""A `Recognition` as messages."""

import json
from collections.abc import Callable, Container, Sequence
from typing import Any, Literal

import numpy as np

from cbir_nav.health import Fault
from cbir_nav.messages import detections, fields
from cbir_nav.messages.fields import CLOUD, IMAGE, STRING, Fields, Header, Message, Messages, Topic
from cbir_nav.messages.markers import object_markers
from cbir_nav.recognition.labels import LABELS
from cbir_nav.recognition.overlay import draw
from cbir_nav.recognition.result import LandmarkView, Recognition, SeenObject, Signal
from cbir_nav.sources.frame import Frame

_STATES: tuple[Literal["unknown", "stop", "walk"], ...] = ("unknown", "stop", "walk")
_VIEW_NUMBERS = ("range_m", "bearing_deg", "sigma_m")

TOPICS = {
    "objects/points": Topic(
        CLOUD,
        "One point an object: `x, y, z` (the middle of its base), `vx, vy`, `radius`, `score`, "
        "`time_to_collision`, `id`, `label`. What is not known is NaN",
    ),
    "objects/labels": Topic(STRING, "One name a line; `label` counts them from 0", latched=True),
    "objects/signals": Topic(
        CLOUD,
        "One point a pedestrian signal: `x, y, z` (a unit vector towards it), `score`, `held_s`, "
        "`id`, `state` (0 unknown, 1 stop, 2 walk), `change_seen`",
    ),
    "objects/landmarks": Topic(
        STRING, "JSON: the map's landmarks with range, bearing and the ids that block them"
    ),
    "objects/markers": Topic("visualization_msgs/msg/MarkerArray", "The objects, for RViz"),
    "objects/overlay": Topic(IMAGE, "The picture, with boxes drawn over it"),
    "objects/text": Topic(STRING, "What a service last read, one piece of text a line"),
}


def recognition_messages(
    frame: Frame,
    recognition: Recognition,
    header: Header,
    wanted: Container[str] = TOPICS,
    labels: Sequence[str] = LABELS,
) -> Messages:
    """The wanted topics, of these and of `detections.TOPICS`.

    An empty list of objects says that the way is clear, so none is made while objects cannot be
    placed or the detector has fallen behind.
    """
    seen, ground = header.within(header.camera_frame), header.within(header.ground_frame)
    objects = recognition.objects
    makers: dict[str, Callable[[], Message]] = {
        "objects/labels": lambda: fields.text("\n".join(labels))
    }
    if Fault.DETECTOR_BEHIND not in recognition.health:
        if frame.camera is not None and frame.mount is not None:
            makers |= {
                "objects/signals": lambda: _signals(ground, recognition.signals),
                "objects/landmarks": lambda: _landmarks(ground, recognition.landmarks),
                "objects/points": lambda: _points(ground, objects, labels),
                "objects/markers": lambda: object_markers(ground, objects),
                "objects/detections_3d": lambda: detections.in_space(ground, objects),
            }
        makers["objects/detections"] = lambda: detections.in_picture(seen, objects)
    makers["objects/overlay"] = lambda: fields.image(seen, draw(frame, recognition))
    return {topic: make() for topic, make in makers.items() if topic in wanted}


def _points(header: Fields, objects: Sequence[SeenObject], labels: Sequence[str]) -> Message:
    placed = [(seen, seen.place) for seen in objects if seen.place is not None]
    velocities = _floats([seen.velocity or (None, None) for seen, _ in placed]).reshape(-1, 2)
    return fields.cloud(
        header,
        [place.position for _, place in placed],
        vx=velocities[:, 0],
        vy=velocities[:, 1],
        radius=_floats([place.radius_m for _, place in placed]),
        score=_floats([seen.score for seen, _ in placed]),
        time_to_collision=_floats([seen.time_to_collision_s for seen, _ in placed]),
        id=np.array([seen.id for seen, _ in placed], np.uint32),
        label=np.array([labels.index(seen.label) for seen, _ in placed], np.uint32),
    )


def _signals(header: Fields, signals: Sequence[Signal]) -> Message:
    bearings = np.radians(_floats([signal.bearing_deg for signal in signals]))
    return fields.cloud(
        header,
        np.stack([np.cos(bearings), np.sin(bearings), np.zeros_like(bearings)], -1),
        score=_floats([signal.score for signal in signals]),
        held_s=_floats([signal.held_s for signal in signals]),
        id=np.array([signal.id for signal in signals], np.uint32),
        state=np.array([_STATES.index(signal.state) for signal in signals], np.uint16),
        change_seen=np.array([signal.change_seen for signal in signals], np.uint16),
    )


def _floats(values: Sequence[Any]) -> np.ndarray:
    """NumPy turns None into NaN."""
    return np.array(values, np.float32)


def _landmarks(header: Fields, views: Sequence[LandmarkView]) -> Message:
    entries = [
        {
            **{name: getattr(view.landmark, name) for name in ("name", "kind", "note")},
            **{name: float(getattr(view, name)) for name in _VIEW_NUMBERS},
            "aligned": bool(view.landmark.aligned),
            "position": view.position.tolist(),
            "map_position": view.landmark.position.tolist(),
            "blocked_by": [int(number) for number in view.blocked_by],
        }
        for view in views
    ]
    stamp_ns = header["stamp"]["sec"] * fields.NANOSECONDS + header["stamp"]["nanosec"]
    body = {"stamp_ns": stamp_ns, "frame_id": header["frame_id"], "landmarks": entries}
    return fields.text(json.dumps(body))
