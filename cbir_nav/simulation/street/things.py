"""What can be put in the street: solid things, and flat marks that only look like them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.simulation.street.canvas import Canvas
from cbir_nav.simulation.street.layout import LABEL
from cbir_nav.simulation.street.renderer import Colour, Face, Skin, Span, cuboid, rectangle

PAVING = ("paving",)
PLASTER = ("plaster",)
PLASTER_GREY = 200


def plain(colour: ArrayLike, label: str) -> Skin:
    """One BGR colour, with a little grain."""
    blue, green, red = np.divide(colour, PLASTER_GREY).tolist()
    return Skin(PLASTER, (blue, green, red), LABEL[label])


def _skin(colour: Colour | None, label: str) -> Skin:
    return Skin(PAVING, label=LABEL[label]) if colour is None else plain(colour, label)


def _about(middle: float, size: float) -> Span:
    return middle - size / 2, middle + size / 2


@dataclass(frozen=True)
class Box:
    """Centred on x, y, from `base_m` up. With no BGR `colour` it is textured like the pavement."""

    x: float
    y: float
    size_m: tuple[float, float, float] = (0.5, 0.5, 0.5)
    colour: Colour | None = None
    base_m: float = 0.0

    @property
    def footprint(self) -> tuple[Span, Span]:
        return _about(self.x, self.size_m[0]), _about(self.y, self.size_m[1])

    def faces(self) -> list[Face]:
        z = self.base_m, self.base_m + self.size_m[2]
        return cuboid(*self.footprint, z, _skin(self.colour, "box"))


@dataclass(frozen=True)
class Pole:
    """A square post centred on x, y. With no BGR `colour` it is textured like the pavement."""

    x: float
    y: float
    width_m: float = 0.1
    height_m: float = 2.5
    colour: Colour | None = None

    @property
    def footprint(self) -> tuple[Span, Span]:
        return _about(self.x, self.width_m), _about(self.y, self.width_m)

    def faces(self) -> list[Face]:
        return cuboid(*self.footprint, (0, self.height_m), _skin(self.colour, "pole"))


@dataclass(frozen=True)
class Stairs:
    """A paved flight that starts at x and runs east to a landing; down if `rise_m` is negative.

    One step with a long landing is a kerb across the way.
    """

    x: float
    y: float = 0.0
    rise_m: float = 0.17
    steps: int = 6
    width_m: float = 3.0
    tread_m: float = 0.3
    landing_m: float = 3.0

    @property
    def footprint(self) -> tuple[Span, Span]:
        end = self.x + (self.steps - 1) * self.tread_m + self.landing_m
        return (self.x, end), _about(self.y, self.width_m)

    def faces(self) -> list[Face]:
        ((_, end), y), skin, faces = self.footprint, _skin(None, "stairs"), []
        for step in range(self.steps):
            start, level = self.x + step * self.tread_m, (step + 1) * self.rise_m
            tread = start, (end if step == self.steps - 1 else start + self.tread_m)
            faces += [
                rectangle(0, start, y, (level - self.rise_m, level), skin),
                rectangle(2, level, tread, y, skin),
                *(rectangle(1, side, tread, (0, level), skin) for side in y),
            ]
        return [*faces, rectangle(0, end, y, (0, self.steps * self.rise_m), skin)]


@dataclass(frozen=True)
class Paint:
    """A flat rectangle of BGR colour on the ground, centred on x, y."""

    x: float
    y: float
    size_m: Span = (1.0, 1.0)
    colour: Colour = (40, 190, 225)

    def paint(self, canvas: Canvas) -> None:
        canvas.fill(_about(self.x, self.size_m[0]), _about(self.y, self.size_m[1]), self.colour)


@dataclass(frozen=True)
class Shadow:
    """A rectangle of the ground, centred on x, y, that gets only a share of the light."""

    x: float
    y: float
    size_m: Span = (1.5, 3.0)
    light: float = 0.45

    def paint(self, canvas: Canvas) -> None:
        canvas.darken(_about(self.x, self.size_m[0]), _about(self.y, self.size_m[1]), self.light)
