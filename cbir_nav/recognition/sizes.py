"""The usual size of each class, which is one of the two cues to its range."""

from typing import NamedTuple

from cbir_nav.recognition.labels import FIXTURES, LABELS, OBSTACLE


class Size(NamedTuple):
    height_m: float
    spread: float
    """The standard deviation of the height, as a share of it."""
    width_m: float
    length_m: float
    standing: bool = True
    """Whether the bottom of its box is on the ground."""


_ANY_SIZE = Size(1.0, 10.0, 0.5, 4.0)
_SIZES = {
    "person": Size(1.7, 0.07, 0.55, 0.8),
    "bicycle": Size(1.05, 0.15, 0.55, 1.75),
    "motorcycle": Size(1.15, 0.15, 0.75, 2.1),
    "car": Size(1.53, 0.09, 1.75, 4.3),
    "truck": Size(2.6, 0.3, 2.2, 6.5),
    "bus": Size(3.1, 0.12, 2.5, 11),
    "train": Size(3.6, 0.15, 2.6, 25),
    "fire_hydrant": Size(0.75, 0.2, 0.35, 0.4),
    "parking_meter": Size(0.5, 0.45, 0.25, 0.4, standing=False),
    "bench": Size(0.8, 0.25, 0.6, 1.8),
    "chair": Size(0.85, 0.15, 0.5, 0.6),
    "couch": Size(0.85, 0.15, 0.9, 2.0),
    "dining_table": Size(0.75, 0.2, 0.8, 1.5),
    "potted_plant": Size(0.8, 0.5, 0.5, 1.0),
    "suitcase": Size(0.65, 0.25, 0.3, 0.5),
    "backpack": Size(0.45, 0.2, 0.3, 0.4),
    "handbag": Size(0.35, 0.3, 0.2, 0.4),
    "umbrella": Size(0.5, 0.45, 1.0, 2.5, standing=False),
    "skateboard": Size(0.2, 0.5, 0.2, 0.8),
    "sports_ball": Size(0.22, 0.3, 0.22, 0.25),
    "bird": Size(0.22, 0.5, 0.15, 0.4),
    "cat": Size(0.3, 0.25, 0.2, 0.6),
    "dog": Size(0.55, 0.35, 0.3, 1.0),
    "sheep": Size(0.9, 0.2, 0.5, 1.3),
    "cow": Size(1.45, 0.15, 0.8, 2.4),
    "horse": Size(1.9, 0.15, 0.7, 2.4),
    "bear": Size(1.1, 0.3, 0.8, 2.0),
    "zebra": Size(1.6, 0.15, 0.7, 2.3),
    "elephant": Size(2.8, 0.25, 1.8, 4.5),
    "giraffe": Size(4.5, 0.25, 1.0, 3.0),
    "traffic_light": Size(0.9, 0.3, 0.35, 1.0, standing=False),
    "signal_walk": Size(0.7, 0.3, 0.35, 0.5, standing=False),
    "signal_stop": Size(0.7, 0.3, 0.35, 0.5, standing=False),
    "stop_sign": Size(0.75, 0.18, 0.75, 0.9, standing=False),
    "crossing_sign": Size(0.7, 0.22, 0.7, 0.9, standing=False),
    "speed_limit_sign": Size(0.68, 0.22, 0.68, 0.9, standing=False),
    OBSTACLE: Size(1.0, 10.0, 0.5, 1.5),
    **dict.fromkeys(FIXTURES, _ANY_SIZE),
}


def usual_size(label: str) -> Size | None:
    """None for a built-in class that may be anywhere, as a cup may. A user's own class stands."""
    return _SIZES.get(label, None if label in LABELS else _ANY_SIZE)
