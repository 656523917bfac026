"""The shapes of buildings: shops below, flats above, each with its own measures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cbir_nav.simulation.street.layout import FAR_WALL_Y, GROUND_Y, LOT_M, WALL_Y
from cbir_nav.simulation.street.renderer import Face, Skin, Span, cuboid, pierced, rectangle
from cbir_nav.simulation.street.things import plain

SIGN_Z = (2.75, 3.45)
_WALLS = (
    (78, 96, 158),
    (92, 118, 168),
    (150, 186, 210),
    (186, 204, 214),
    (168, 168, 170),
    (128, 168, 200),
    (190, 186, 172),
    (98, 112, 134),
    (170, 186, 222),
)


@dataclass(frozen=True, eq=False)
class Building:
    """`outward` is +1 where the front faces north, on the near side, and -1 across the road."""

    x: Span
    front_y: float
    outward: int
    height_m: float
    colour: np.ndarray
    door: tuple[Span, Span]
    display: tuple[Span, Span]
    windows: list[tuple[Span, Span]]
    bay: tuple[Span, Span]
    """The part of the upper floors that juts out."""

    @classmethod
    def planned(cls, rng: np.random.Generator, x: Span, outward: int) -> Building:
        front_y = (WALL_Y if outward > 0 else FAR_WALL_Y) - outward * rng.uniform(0, 1.1)
        floors, storey = rng.integers(2, 5), rng.uniform(2.6, 2.9)
        columns = np.linspace(*x, int((x[1] - x[0]) / rng.uniform(1.8, 2.4)) + 1)
        half, tall = rng.uniform(0.42, 0.6), rng.uniform(1.3, 1.7)
        windows = [
            ((middle - half, middle + half), (sill, sill + tall))
            for sill in 4.4 + storey * np.arange(floors)
            for middle in (columns[1:] + columns[:-1]) / 2
        ]
        near, far = rng.uniform(0.6, 1.1), rng.uniform(0.7, 1.5)
        door, display = (x[0] + near, x[0] + near + 1.2), (x[0] + near + 2.2, x[1] - far)
        if rng.random() < 0.5:
            door, display = ((sum(x) - b, sum(x) - a) for a, b in (door, display))
        column, height = rng.integers(len(columns) - 1), 4.2 + floors * storey
        bay = (columns[column] + 0.15, columns[column + 1] - 0.15), (3.9, height - storey - 0.2)
        colour = _WALLS[rng.integers(len(_WALLS))] + rng.normal(0, 5, 3)
        openings = (door, (0.0, 2.25)), (display, (rng.uniform(0.6, 0.95), 2.45))
        return cls(x, front_y, outward, height, colour, *openings, windows, bay)

    @property
    def entrance(self) -> np.ndarray:
        """The middle of the door."""
        return np.array([np.mean(self.door[0]), self._out(-0.25), np.mean(self.door[1])])

    @property
    def footprint(self) -> tuple[Span, Span]:
        """Its x, and its y from front to back."""
        return self.x, (self.front_y, GROUND_Y[0] - 8 if self.outward > 0 else GROUND_Y[1] + 8)

    def outline(self) -> list[Face]:
        """A plain block, which is enough from afar."""
        skin = plain(self.colour * 0.85, "building")
        return cuboid(*self.footprint, (0, self.height_m), skin)[:3]

    def faces(self, front: Skin) -> list[Face]:
        wall = pierced(self.x, (0, self.height_m), [self.door, self.display])
        faces = self.outline()[:2] + [rectangle(1, self.front_y, *part, front) for part in wall]
        sign = (self.x[0] + 0.5, self.x[1] - 0.5), SIGN_Z
        cornice = (self.x[0] + 0.02, self.x[1] - 0.02), (self.height_m - 0.35, self.height_m)
        reliefs = (self.door, -0.25), (self.display, -0.15), (sign, 0.15), (cornice, 0.3)
        for (x, z), out in (*reliefs, (self.bay, 0.55)):
            y = self.front_y, self._out(out)
            west, east, _, _, bottom, top = cuboid(x, y, z, plain(self.colour * 0.8, "building"))
            faces += [west, east, top, rectangle(1, y[1], x, z, front)]
            faces += [bottom] if z[0] > 0 else []
        return faces

    def _out(self, distance_m: float) -> float:
        return self.front_y + self.outward * distance_m


def plan_buildings(rng: np.random.Generator, lot: int, outward: int) -> list[Building]:
    """The two buildings on one side of a lot, from west to east."""
    west, party_wall = lot * LOT_M, lot * LOT_M + rng.uniform(6.2, 9.8)
    # The gap keeps neighbours' side walls out of one plane, where they would flicker.
    spans = (west, party_wall - 1e-3), (party_wall, west + LOT_M - 1e-3)
    return [Building.planned(rng, x, outward) for x in spans]
