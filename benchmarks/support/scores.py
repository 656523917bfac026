"""How boxes are scored, for `benchmarks.recognition` and for the tests."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from cbir_nav.networks.boxes import overlaps

_KINDS = dict.fromkeys(("car", "van", "truck", "bus"), "car") | dict.fromkeys(
    ("person", "pedestrian", "cyclist"), "person"
)


def matches(found, truth, least=0.5):
    """For each found box, best first, the row of the true box that it takes, or -1."""
    shared, rows = overlaps(np.reshape(found, (-1, 4)), np.reshape(truth, (-1, 4))), []
    for row in shared:
        rows.append(int(row.argmax()) if row.max(initial=0) >= least else -1)
        if rows[-1] >= 0:
            shared[:, rows[-1]] = 0
    return np.array(rows, int)


def average_precision(pictures):
    """VOC's all-point AP50, from each picture's found boxes (best first), scores and true boxes."""
    hits = np.concatenate([matches(boxes, truth) >= 0 for boxes, _, truth in pictures])
    hits = hits[np.argsort(-np.concatenate([scores for _, scores, _ in pictures]), kind="stable")]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    best_after = np.maximum.accumulate(precision[::-1])[::-1]
    return best_after[hits].sum() / sum(len(truth) for *_, truth in pictures)


@dataclass(frozen=True)
class TrueObject:
    kind: str
    box: tuple
    range_m: float
    track: object = None


def kitti_objects(folder):
    """By picture, the cars and people within 30 m that are not largely hidden."""
    objects = defaultdict(list)
    with (folder / "boxes.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["label"] in _KINDS and int(row["occluded"]) < 2 and _range_m(row) <= 30:
                box = tuple(float(row[edge]) for edge in ("x1", "y1", "x2", "y2"))
                item = TrueObject(_KINDS[row["label"]], box, _range_m(row), row.get("track"))
                objects[row["image"]].append(item)
    return objects


def _range_m(row):
    """Along the ground to the nearest point of the 3D box."""
    centre = complex(float(row["x_m"]), float(row["z_m"]))
    local = centre * np.exp(1j * float(row["rotation_y"]))
    return math.hypot(
        max(abs(local.real) - float(row["length_m"]) / 2, 0),
        max(abs(local.imag) - float(row["width_m"]) / 2, 0),
    )


class Tally:
    """What was found of the true objects, how well it was ranged, and how often its id changed."""

    def __init__(self):
        self.wanted, self.switches, self.errors, self.sigmas, self._ids = 0, 0, [], [], {}

    def add(self, objects, truth):
        self.wanted += len(truth)
        for kind in ("car", "person"):
            seen = [item for item in objects if _KINDS.get(item.label) == kind and item.place]
            true = [item for item in truth if item.kind == kind]
            # As in CLEAR MOT, a pair that still overlaps is kept before any other is made.
            seen.sort(key=lambda item: not any(self._still(item, other) for other in true))
            rows = matches([item.box for item in seen], [item.box for item in true])
            for item, row in zip(seen, rows, strict=True):
                if row >= 0:
                    self._count(item, true[row])

    def _still(self, item, true):
        return self._ids.get(true.track) == item.id and matches(item.box, true.box)[0] == 0

    def _count(self, item, true):
        error_m = abs(item.place.range_m - true.range_m)
        self.errors.append(error_m / true.range_m)
        self.sigmas.append(error_m / item.place.range_sigma_m)
        if true.track is not None:
            self.switches += self._ids.get(true.track, item.id) != item.id
            self._ids[true.track] = item.id

    @property
    def found(self):
        return len(self.errors) / self.wanted
