"""Judging a simulated robot by the truth, which the robot's own software never sees."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.robot import RADIUS_M, WHEELS
from cbir_nav.simulation.scenario import CameraFault
from cbir_nav.simulation.street import FAR_KERB_Y, KERB_Y, Box, Street, surface_at
from cbir_nav.simulation.street.layout import LOT_M
from cbir_nav.simulation.street.renderer import Span

PERSON_RADIUS_M = 0.25


@dataclass
class Contact:
    """With a "box", a "wall" (or lamp post) or a "person", and the robot's speed as it began."""

    kind: str
    time_s: float
    speed_m_s: float


@dataclass
class Blindness:
    """One fault of the camera: the robot's speed as it began, and how far it drove under it."""

    fault: CameraFault
    speed_m_s: float
    driven_m: float = 0.0


@dataclass
class Record:
    """What has happened since a scenario began."""

    time_s: float = 0.0
    driven_m: float = 0.0
    road_s: float = 0.0
    """With any wheel in the road, off the crosswalk."""
    crosswalk_s: float = 0.0
    """With any wheel on a crosswalk."""
    kerb_m: float = FAR_KERB_Y
    """The least distance from a wheel to a kerb's line; negative beyond it."""
    contacts: list[Contact] = field(default_factory=list)
    faults: list[Blindness] = field(default_factory=list)


class Referee:
    """Keeps the record of one scenario. It stops nothing: the robot passes through what it hits."""

    def __init__(self, street: Street, boxes: Sequence[Box] = ()) -> None:
        self.record = Record()
        self._walls, self._boxes = functools.cache(street.footprints), boxes
        self._touching: set[tuple[str, int]] = set()
        self._fault: CameraFault = ""
        self._last: tuple[np.ndarray, float] | None = None

    def watch(
        self,
        step_s: float,
        street_from_base: Pose,
        speed_m_s: float,
        people: Mapping[int, np.ndarray],
        fault: CameraFault,
    ) -> None:
        """Note a step that ended at that pose. `people` holds positions, by a lasting number."""
        record, place = self.record, street_from_base.translation[:2]
        last_place, last_speed = self._last or (place, speed_m_s)
        self._last, driven_m = (place, speed_m_s), math.dist(place, last_place)
        record.time_s += step_s
        record.driven_m += driven_m

        x, y, _ = street_from_base.apply(WHEELS).T
        surfaces = surface_at(x, y)
        record.road_s += step_s * ("road" in surfaces)
        record.crosswalk_s += step_s * ("crosswalk" in surfaces)
        record.kerb_m = min(record.kerb_m, float(np.maximum(KERB_Y - y, y - FAR_KERB_Y).min()))

        touching = set(self._touched(place, people))
        for kind, _ in sorted(touching - self._touching):
            record.contacts.append(Contact(kind, record.time_s, abs(speed_m_s)))
        self._touching = touching

        if fault and fault != self._fault:
            record.faults.append(Blindness(fault, abs(last_speed)))
        if fault:
            record.faults[-1].driven_m += driven_m
        self._fault = fault

    def _touched(
        self, place: np.ndarray, people: Mapping[int, np.ndarray]
    ) -> Iterator[tuple[str, int]]:
        x, y = place.tolist()
        lots = {math.floor((x + side) / LOT_M) for side in (-RADIUS_M, RADIUS_M)}
        if any(_reaches(x, y, wall) for lot in lots for wall in self._walls(lot)):
            yield "wall", 0
        yield from (
            ("box", k) for k, box in enumerate(self._boxes) if _reaches(x, y, box.footprint)
        )
        for number, feet in people.items():
            if math.dist(feet[:2], place) < RADIUS_M + PERSON_RADIUS_M:
                yield "person", number


def _reaches(x: float, y: float, footprint: tuple[Span, Span]) -> bool:
    gaps = (
        max(min(span) - at, at - max(span), 0) for at, span in zip((x, y), footprint, strict=True)
    )
    return math.hypot(*gaps) < RADIUS_M
