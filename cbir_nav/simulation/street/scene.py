"""The street as a whole, and a camera's view of it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street.buildings import Building, plan_buildings
from cbir_nav.simulation.street.canvas import Canvas
from cbir_nav.simulation.street.facades import paint_facades
from cbir_nav.simulation.street.figure import Person, Stance, paint_figure
from cbir_nav.simulation.street.ground import ground_faces, paint_ground, paint_paving
from cbir_nav.simulation.street.layout import CLEAR, FAR_KERB_Y, LABEL, LOT_M
from cbir_nav.simulation.street.renderer import Mesh, Renderer, Skin, depth_per_range
from cbir_nav.simulation.street.things import (
    PAVING,
    PLASTER,
    PLASTER_GREY,
    Box,
    Paint,
    Pole,
    Shadow,
    Stairs,
)

Thing = Box | Pole | Stairs | Paint | Shadow | Person

_PAINTED_LOTS, _SHOWN_LOTS = 3, 9
"""How many lots each way are drawn in full, and how many at all."""
_PLANS, _FRONTS, _GROUND, _SHARED = range(4)


@dataclass(frozen=True, eq=False)
class Rendering:
    """A picture and its truth, which is that of each pixel's centre."""

    camera: Camera
    image: np.ndarray
    labels: np.ndarray
    """Indices into `CLASSES`."""
    nearness: np.ndarray
    """One over the range; zero for the sky."""

    @property
    def range_m(self) -> np.ndarray:
        """Along the line of sight; NaN for the sky."""
        return 1 / np.where(self.nearness > 0, self.nearness, np.float32("nan"))

    @property
    def depth(self) -> np.ndarray:
        """Metres along the optical axis, as `Frame.depth` has them."""
        return self.range_m * depth_per_range(self.camera)

    def mask(self, *classes: str) -> np.ndarray:
        """Which pixels show one of those classes."""
        return np.isin(self.labels, [LABEL[name] for name in classes])


class Street:
    """An endless straight street. The same seed gives the same street, whatever stands in it.

    With `paved_road` the road looks just like the sidewalk, and only its level gives it away.
    """

    def __init__(
        self, seed: int = 0, things: Sequence[Thing] = (), *, paved_road: bool = False
    ) -> None:
        self._seed, self._paved_road = seed, paved_road
        solids = [thing for thing in things if isinstance(thing, (Box, Pole, Stairs))]
        self._solids = Mesh.of([face for solid in solids for face in solid.faces()])
        self._holes = [s.footprint for s in solids if isinstance(s, Stairs) and s.rise_m < 0]
        self._marks = [thing for thing in things if isinstance(thing, (Paint, Shadow))]
        self._people = [thing for thing in things if isinstance(thing, Person)]
        self._renderer = Renderer(self._paint)
        self._around = functools.lru_cache(2)(self._build_around)

    def render(self, camera: Camera, street_from_camera: Pose, time_s: float = 0.0) -> Rendering:
        """What the camera sees. Time moves only the people."""
        viewpoint = street_from_camera.translation
        people = Mesh.of([person.card(time_s, viewpoint) for person in self._people])
        mesh = Mesh.joined([people, self._solids, self._around(math.floor(viewpoint[0] / LOT_M))])
        image, nearness, labels = self._renderer.draw(mesh, camera, street_from_camera)
        labels[labels == CLEAR] = LABEL["person"]  # Rounding, on the very edge of a figure.
        return Rendering(camera, image, labels, nearness)

    def entrance(self, near_x: float) -> np.ndarray:
        """The middle of the door on the near sidewalk that is nearest to that x."""
        lot = math.floor(near_x / LOT_M)
        doors = [b.entrance for k in (lot - 1, lot, lot + 1) for b in self._buildings(k, 1)]
        return min(doors, key=lambda door: abs(door[0] - near_x))

    def _build_around(self, middle: int) -> Mesh:
        faces = []
        for lot in sorted(
            range(middle - _SHOWN_LOTS, middle + _SHOWN_LOTS + 1), key=lambda k: abs(k - middle)
        ):
            painted = abs(lot - middle) <= _PAINTED_LOTS
            faces += ground_faces(lot, self._holes, painted=painted)
            for outward in 1, -1:
                front = Skin(("fronts", lot, outward))
                for building in self._buildings(lot, outward):
                    faces += building.faces(front) if painted else building.outline()
            if painted:
                x, y, iron = (lot + 0.3) * LOT_M, FAR_KERB_Y + 0.5, (62, 66, 60)
                faces += Pole(x, y, 0.12, 4.5, iron).faces()
                faces += Box(x, y - 0.35, (0.25, 1.0, 0.12), iron, base_m=4.5).faces()
        return Mesh.of(faces)

    def _buildings(self, lot: int, outward: int) -> list[Building]:
        return plan_buildings(self._rng(_PLANS, lot, outward), lot, outward)

    def _paint(self, key: Any) -> np.ndarray:
        if isinstance(key, Stance):
            return paint_figure(key)
        if key == PAVING:
            return paint_paving(self._rng(_SHARED))
        if key == PLASTER:
            canvas = Canvas(self._rng(_SHARED), LABEL["building"])
            canvas.fill((0, LOT_M), (0, LOT_M), (PLASTER_GREY,) * 3)
            return canvas.weathered()
        kind, lot, *outward = key
        if kind == "ground":
            rng = self._rng(_GROUND, lot)
            return paint_ground(rng, lot, self._marks, paved_road=self._paved_road)
        return paint_facades(self._rng(_FRONTS, lot, *outward), lot, self._buildings(lot, *outward))

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([number % 2**32 for number in (self._seed, *stream)])
