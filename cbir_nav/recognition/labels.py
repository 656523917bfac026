"""The names that objects take."""

from cbir_nav.networks.coco import COCO

SIGNAL_WALK, SIGNAL_STOP = "signal_walk", "signal_stop"
SIGNALS = (SIGNAL_WALK, SIGNAL_STOP)
SIGNS = ("stop_sign", "crossing_sign", "speed_limit_sign")
TEXT = "text"

LABELS = (*COCO, *SIGNALS, "crossing_sign", "speed_limit_sign", TEXT)
"""Every built-in label. `Recognizer.labels` adds those of a user's own models after them."""

VEHICLES = frozenset({"bicycle", "car", "motorcycle", "bus", "train", "truck"})
ANIMALS = frozenset({"cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"})
MOVERS = VEHICLES | ANIMALS | {"person"}
