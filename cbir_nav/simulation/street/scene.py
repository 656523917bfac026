"""The street as a whole, and a camera's view of it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from cbir_nav.simulation.street.renderer import Face, Mesh, Renderer, Skin, Span, depth_per_range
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
_PLANS, _FRONTS, _GROUND, _SHARED, _NEW_PLANS = range(5)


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
    A `rebuilt` street has its walls in the same places, but other facades and paving.
    """

    def __init__(
        self,
        seed: int = 0,
        things: Sequence[Thing] = (),
        *,
        paved_road: bool = False,
        rebuilt: bool = False,
    ) -> None:
        self._seed, self._paved_road, self._rebuilt = seed, paved_road, rebuilt
        solids = [thing for thing in things if isinstance(thing, (Box, Pole, Stairs))]
        self._solids = Mesh.of([face for solid in solids for face in solid.faces()])
        self._holes = [s.footprint for s in solids if isinstance(s, Stairs) and s.rise_m < 0]
        self._marks = [thing for thing in things if isinstance(thing, (Paint, Shadow))]
        self._people = [thing for thing in things if isinstance(thing, Person)]
        self._renderer = Renderer(self._paint)
        self._around = functools.lru_cache(2)(self._build_around)

    def render(
        self,
        camera: Camera,
        street_from_camera: Pose,
        time_s: float = 0.0,
        extra: Sequence[Face] = (),
    ) -> Rendering:
        """What the camera sees, with any `extra` faces. Time moves only the people."""
        viewpoint = street_from_camera.translation
        passing = Mesh.of([*(person.card(time_s, viewpoint) for person in self._people), *extra])
        mesh = Mesh.joined([passing, self._solids, self._around(math.floor(viewpoint[0] / LOT_M))])
        image, nearness, labels = self._renderer.draw(mesh, camera, street_from_camera)
        labels[labels == CLEAR] = LABEL["person"]  # Rounding, on the very edge of a figure.
        return Rendering(camera, image, labels, nearness)

    def entrance(self, near_x: float, *, across: bool = False) -> np.ndarray:
        """The middle of the door nearest to that x, on the near sidewalk or `across` the road."""
        lot, outward = math.floor(near_x / LOT_M), -1 if across else 1
        doors = [b.entrance for k in (lot - 1, lot, lot + 1) for b in self._buildings(k, outward)]
        return min(doors, key=lambda door: abs(door[0] - near_x))

    def footprints(self, lot: int) -> list[tuple[Span, Span]]:
        """The x and y spans of a lot's buildings and its lamp post."""
        buildings = [b for outward in (1, -1) for b in self._buildings(lot, outward)]
        return [_lamp_post(lot).footprint, *(building.footprint for building in buildings)]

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
                post = _lamp_post(lot)
                lamp = Box(post.x, post.y - 0.35, (0.25, 1.0, 0.12), post.colour, post.height_m)
                faces += post.faces() + lamp.faces()
        return Mesh.of(faces)

    def _buildings(self, lot: int, outward: int) -> list[Building]:
        buildings = plan_buildings(self._rng(_PLANS, lot, outward), lot, outward)
        if not self._rebuilt:
            return buildings
        rng = self._rng(_NEW_PLANS, lot, outward)
        return [replace(Building.planned(rng, b.x, outward), front_y=b.front_y) for b in buildings]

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
        anew = (1,) * (self._rebuilt and stream[0] in (_FRONTS, _GROUND))
        return np.random.default_rng([number % 2**32 for number in (self._seed, *stream, *anew)])


def _lamp_post(lot: int) -> Pole:
    return Pole((lot + 0.3) * LOT_M, FAR_KERB_Y + 0.5, 0.12, 4.5, (62, 66, 60))
