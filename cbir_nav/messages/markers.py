"""Objects as RViz markers."""

from collections.abc import Iterator, Sequence

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import NANOSECONDS, Fields, Message
from cbir_nav.recognition.result import Place, SeenObject

_ARROW, _CYLINDER, _TEXT = 0, 3, 9
_DELETE_ALL = 3
_PASSING = {"r": 0.2, "g": 0.6, "b": 1.0, "a": 0.6}
_COLLIDING = {"r": 1.0, "g": 0.2, "b": 0.1, "a": 0.6}
_WHITE = dict.fromkeys("rgba", 1.0)


def object_markers(header: Fields, objects: Sequence[SeenObject]) -> Message:
    """A cylinder, a name and a velocity for each placed object, in place of the last frame's."""
    shared = {"header": header, "pose": fields.pose(Pose())}
    markers = [{**shared, "action": _DELETE_ALL}]
    for seen in objects:
        if seen.place is not None:
            # With a lifetime, a node that has died leaves no objects standing in the view.
            own = {**shared, "id": seen.id, "lifetime": fields.time(NANOSECONDS)}
            markers += [own | part for part in _parts(seen, seen.place)]
    return Message("visualization_msgs/msg/MarkerArray", {"markers": markers})


def _parts(seen: SeenObject, place: Place) -> Iterator[Fields]:
    def raised(height_m: float) -> Fields:
        return fields.pose(Pose(translation=np.add(place.position, (0, 0, height_m))))

    colour = _PASSING if seen.time_to_collision_s is None else _COLLIDING
    yield {
        "ns": "objects",
        "type": _CYLINDER,
        "pose": raised(place.height_m / 2),
        "scale": fields.xyz((2 * place.radius_m, 2 * place.radius_m, place.height_m)),
        "color": colour,
    }
    yield {
        "ns": "names",
        "type": _TEXT,
        "pose": raised(place.height_m + 0.2),
        "scale": {"z": 0.3},
        "color": _WHITE,
        "text": f"{seen.label} {place.range_m:.1f} m",
    }
    if seen.velocity is not None:
        yield {
            "ns": "velocities",
            "type": _ARROW,
            "pose": raised(0.1),
            "points": [fields.xyz((0, 0, 0)), fields.xyz((*seen.velocity, 0))],
            "scale": fields.xyz((0.05, 0.12, 0)),
            "color": colour,
        }
