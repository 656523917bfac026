"""The names that objects take."""

from cbir_nav.networks.coco import COCO

SIGNAL_WALK, SIGNAL_STOP = "signal_walk", "signal_stop"
SIGNALS = (SIGNAL_WALK, SIGNAL_STOP)
SIGNS = ("stop_sign", "crossing_sign", "speed_limit_sign")
TEXT = "text"
OBSTACLE = "obstacle"
"""What is in the way, and whose name is in doubt."""
DOOR, STAIRS, CROSSWALK = FIXTURES = "door", "stairs", "crosswalk"

LABELS = (*COCO, *SIGNALS, "crossing_sign", "speed_limit_sign", TEXT, OBSTACLE, *FIXTURES)
"""Every built-in label. `Recognizer.labels` adds those of a user's own models after them."""

CYCLES = frozenset({"bicycle", "motorcycle"})
VEHICLES = CYCLES | {"car", "bus", "train", "truck"}
ANIMALS = frozenset({"cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"})
MOVERS = VEHICLES | ANIMALS | {"person"}
QUICK = VEHICLES | {"person", "dog", "cat"}
"""What the small detector finds, though it may take DETR to name it."""
FURNITURE = frozenset(
    {"bench", "chair", "couch", "dining_table", "potted_plant", "fire_hydrant", "parking_meter"}
    | {"traffic_light", *SIGNALS, *SIGNS}
)
"""What is taken never to move."""

_KINDS = (
    dict.fromkeys(VEHICLES, "car")
    | dict.fromkeys(CYCLES, "bicycle")
    | dict.fromkeys(SIGNALS, "signal")
    | {"cat": "dog"}
)


def kind_of(label: str) -> str:
    """The same for all the labels that one object may take in turn."""
    return _KINDS.get(label, label)
