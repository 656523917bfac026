"""The classes of the default model, and what each means to someone on foot."""

from collections.abc import Sequence

import numpy as np

from cbir_nav.errors import CbirNavError

CLASSES = (
    "sky",
    "building",
    "pole",
    "road",
    "sidewalk",
    "vegetation",
    "sign",
    "fence",
    "car",
    "person",
    "cyclist",
    "door",
    "crosswalk",
    "terrain",
    "stairs",
)
"""`terrain` is lawn, soil, beds and untrodden snow. `vegetation` is what stands: trees, hedges."""

OBSTACLE = "obstacle"
"""A label for whatever stands in the way, of any class."""
UNLABELLED = 255
"""The id of a pixel whose class nobody has stated."""

FREE, LETHAL, UNKNOWN = 0, 100, -1
"""Costs, as in `nav_msgs/OccupancyGrid`."""

GROUND_COSTS = {"sidewalk": FREE, "road": LETHAL, "crosswalk": LETHAL, "terrain": 60}
"""The classes that lie flat, with their default costs. Every other, `stairs` too, is in the way."""

CARRIAGEWAY = ("road", "crosswalk")
MOVERS = ("car", "person", "cyclist")

PART_OF = {
    "door": "building",
    "window": "building",
    "crosswalk": "road",
    "terrain": "vegetation",
    "stairs": "building",
}
"""What a class is called in a set of labels that does not tell it apart."""


def parse_costs(text: str) -> dict[str, int]:
    """The costs in a setting such as `crosswalk=50, gravel=10`."""
    costs = {}
    for item in filter(str.strip, text.split(",")):
        name, _, cost = (part.strip() for part in item.partition("="))
        if not (name and cost.isdecimal() and len(cost) <= 3 and int(cost) <= LETHAL):
            raise CbirNavError(f"class_costs takes NAME=COST, from 0 to 100, not {item.strip()!r}")
        costs[name] = int(cost)
    return costs


def ground_costs(classes: Sequence[str], text: str) -> np.ndarray:
    """The cost of each class that is ground, and `UNKNOWN` for each that is not.

    Giving a class a cost below `LETHAL` says that it is ground.
    """
    stated = parse_costs(text)
    for name in stated:
        if name not in classes:
            raise CbirNavError(
                f"class_costs names {name!r}, but the model's classes are {', '.join(classes)}"
            )
    flat = {name: cost for name, cost in stated.items() if cost < LETHAL or name in GROUND_COSTS}
    return np.array([(GROUND_COSTS | flat).get(name, UNKNOWN) for name in classes], np.int8)
