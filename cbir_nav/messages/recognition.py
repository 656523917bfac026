"""A `Recognition` as messages, and back again for the guidance node."""

import json
import math
from collections.abc import Callable, Container, Sequence
from typing import Any, Literal

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.messages import detections, fields
from cbir_nav.messages.fields import CLOUD, IMAGE, STRING, Fields, Header, Message, Messages, Topic
from cbir_nav.messages.markers import object_markers
from cbir_nav.recognition.labels import LABELS
from cbir_nav.recognition.overlay import draw
from cbir_nav.recognition.result import LandmarkView, Place, Recognition, SeenObject, Signal
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Landmark

STALE_DETECTOR_S = 2.0

_STATES: tuple[Literal["unknown", "stop", "walk"], ...] = ("unknown", "stop", "walk")
_NO_BOX = (math.nan,) * 4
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
    "objects/text": Topic(STRING, "What `objects/read_text` read, one piece of text a line"),
}


def recognition_messages(
    frame: Frame,
    recognition: Recognition,
    header: Header,
    wanted: Container[str] = TOPICS,
    labels: Sequence[str] = LABELS,
) -> Messages:
    """The wanted topics, of these and of `detections.TOPICS`, in the order that guidance needs.

    An empty list of objects says that the way is clear, so none is made while objects cannot be
    placed or the detector has fallen behind.
    """
    seen, ground = header.within(header.camera_frame), header.within(header.ground_frame)
    objects, age_s = recognition.objects, recognition.detector_age_s
    makers: dict[str, Callable[[], Message]] = {
        "objects/labels": lambda: fields.text("\n".join(labels))
    }
    if age_s is not None and age_s <= STALE_DETECTOR_S:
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


def read_objects(message: Any, labels: Sequence[str]) -> tuple[SeenObject, ...]:
    """The cloud holds no boxes, heights or sigmas: they are NaN."""
    names = ("vx", "vy", "radius", "score", "time_to_collision", "id", "label")
    rows = fields.read_cloud(message, *names)
    objects = []
    for x, y, z, vx, vy, radius, score, time_s, number, label in rows[[*"xyz", *names]].tolist():
        if not (math.isfinite(x + y + z + radius + number) and 0 <= label < len(labels)):
            raise CbirNavError(f"object {number} has no finite place, or no label {label}")
        range_m, bearing_deg = max(math.hypot(x, y) - radius, 0), math.degrees(math.atan2(y, x))
        place = Place((x, y, z), range_m, math.nan, bearing_deg, math.nan, radius, math.nan)
        velocity = (vx, vy) if math.isfinite(vx + vy) else None
        collision_s = time_s if 0 <= time_s < math.inf else None
        name = labels[int(label)]
        objects.append(SeenObject(int(number), name, score, _NO_BOX, place, velocity, collision_s))
    return tuple(objects)


def read_signals(message: Any) -> tuple[Signal, ...]:
    names = ("score", "held_s", "id", "state", "change_seen")
    rows = fields.read_cloud(message, *names)[["x", "y", *names]].tolist()
    return tuple(
        Signal(
            number,
            _STATES[state if state in range(len(_STATES)) else 0],
            score,
            _NO_BOX,
            math.degrees(math.atan2(y, x)),
            bool(change_seen),
            held_s,
        )
        for x, y, score, held_s, number, state, change_seen in rows
    )


def read_landmarks(message: Any) -> tuple[int, tuple[LandmarkView, ...]]:
    """The stamp in nanoseconds, and the landmarks."""
    try:
        body = json.loads(message.data)
        return int(body["stamp_ns"]), tuple(map(_read_view, body["landmarks"]))
    except (ValueError, KeyError, TypeError) as error:
        raise CbirNavError(f"not a list of landmarks: {error!r}") from error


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


def _read_view(entry: dict[str, Any]) -> LandmarkView:
    in_map, position = (np.array(entry[name], float) for name in ("map_position", "position"))
    name, kind, note = (str(entry[key]) for key in ("name", "kind", "note"))
    range_m, bearing_deg, sigma_m = (float(entry[key]) for key in _VIEW_NUMBERS)
    landmark = Landmark(name, kind, in_map, note, aligned=bool(entry["aligned"]))
    blockers = tuple(map(int, entry["blocked_by"]))
    return LandmarkView(landmark, position, range_m, bearing_deg, sigma_m, None, blockers)
