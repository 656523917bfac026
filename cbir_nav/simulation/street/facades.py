"""The fronts of buildings, painted so that no two corners of the street look alike."""

from collections.abc import Sequence

import numpy as np

from cbir_nav.simulation.street.buildings import SIGN_Z, Building
from cbir_nav.simulation.street.canvas import Canvas
from cbir_nav.simulation.street.layout import LABEL, LOT_M
from cbir_nav.simulation.street.renderer import Span

_TRADES = ("BAKERY", "BOOKS", "CAFE", "FLOWERS", "GROCER", "MUSIC", "OPTICS", "SHOES", "TAILOR")
_GLASS = np.array([74, 62, 52])
_CREAM = np.array([222, 230, 232])


def paint_facades(rng: np.random.Generator, lot: int, buildings: Sequence[Building]) -> np.ndarray:
    """The sheet for one side of a lot."""
    canvas = Canvas(rng, LABEL["building"], (lot * LOT_M, 0))
    for building in buildings:
        _wall(canvas, building)
        for x, z in building.windows:
            _window(canvas, x, z)
        _display(canvas, building)
        _door(canvas, building)
        _sign(canvas, building)
    return canvas.weathered()


def _wall(canvas: Canvas, building: Building) -> None:
    rng, x, colour, top = canvas.rng, building.x, building.colour, building.height_m
    brick = colour.mean() < 140
    size = (0.25, 0.095) if brick else (rng.uniform(0.5, 0.8), rng.uniform(0.25, 0.4))
    canvas.blocks(x, (0, LOT_M), size, colour, joint=1.3 if brick else 0.78)
    canvas.blocks(x, (0, 0.5), (0.45, 0.25), colour * 0.3 + 70, joint=0.6)
    for z in 3.6, top - 0.35:
        canvas.darken(x, (z - 0.1, z), 0.6)
        canvas.fill(x, (z, z + 0.3), colour * 0.4 + _CREAM * 0.55)
    for spot_x, z in rng.uniform((x[0] + 0.1, 0), (x[1] - 0.1, 4), (70, 2)):
        canvas.blot(spot_x, z, rng.uniform(0.03, 0.09), colour * rng.uniform(0.45, 1.3))
    for left in rng.uniform(x[0] + 0.1, x[1] - 0.6, 5):
        z = rng.uniform(0.9, 1.8)
        _poster(canvas, (left, left + 0.45), (z, z + 0.62), building)


def _window(canvas: Canvas, x: Span, z: Span) -> None:
    rng, middle = canvas.rng, sum(x) / 2
    canvas.fill(_grown(x, 0.08), _grown(z, 0.08), _CREAM * rng.uniform(0.85, 1))
    canvas.fill(x, z, _GLASS * rng.uniform(0.5, 1.7))
    cloth = _pigment(rng) * 0.35 + 120
    if rng.random() < 0.5:
        canvas.fill(x, (rng.uniform(z[0] + 0.3, z[1]), z[1]), cloth)
    else:
        for edge, inward in (x[0], 1), (x[1], -1):
            below, above = edge + inward * rng.uniform(0.05, 0.4, 2)
            canvas.polygon([(edge, z[0]), (below, z[0]), (above, z[1]), (edge, z[1])], cloth)
    for spot_x in rng.uniform(x[0] + 0.12, x[1] - 0.12, rng.integers(4)):
        canvas.blot(spot_x, z[0] + rng.uniform(0.1, 0.3), 0.14, _pigment(rng))
    bar = z[0] + (z[1] - z[0]) * rng.uniform(0.55, 0.75)
    canvas.fill((middle - 0.025, middle + 0.025), z, _CREAM)
    canvas.fill(x, (bar, bar + 0.05), _CREAM)
    canvas.darken(x, (z[1] - 0.1, z[1]), 0.55)
    canvas.darken(_grown(x, 0.12), (z[0] - 0.18, z[0] - 0.08), 0.55)


def _display(canvas: Canvas, building: Building) -> None:
    rng, (x, z) = canvas.rng, building.display
    canvas.fill(x, z, _pigment(rng) * 0.5)
    x, z = _grown(x, -0.07), _grown(z, -0.07)
    canvas.fill(x, z, _GLASS * rng.uniform(0.6, 1.1))
    for shelf in np.arange(z[0] + 0.03, z[1] - 0.35, rng.uniform(0.42, 0.55)):
        canvas.fill(x, (shelf - 0.03, shelf), _CREAM * 0.6)
        left = x[0] + rng.uniform(0.02, 0.2)
        while left < x[1] - 0.35:
            width, height = rng.uniform(0.08, 0.33, 2)
            canvas.fill((left, left + width), (shelf, shelf + height), _pigment(rng))
            canvas.blot(left + width / 2, shelf + height / 2, width / 2.5, _pigment(rng))
            left += width + rng.uniform(0.02, 0.25)
    for mullion in np.linspace(*x, int((x[1] - x[0]) / 1.4) + 2)[1:-1]:
        canvas.fill((mullion - 0.03, mullion + 0.03), z, _CREAM * 0.8)


def _door(canvas: Canvas, building: Building) -> None:
    rng, (x, z) = canvas.rng, building.door
    wood = _pigment(rng) * 0.35 + (10, 22, 40)
    canvas.fill(_grown(x, 0.12), (0, z[1] + 0.12), _CREAM * 0.9)
    canvas.fill(x, z, wood)
    canvas.label(x, z, LABEL["door"])
    for panel in (x[0] + 0.14, x[0] + 0.54), (x[1] - 0.54, x[1] - 0.14):
        for heights, colour in ((0.2, 0.9), wood * 1.25), ((1.15, 2.0), _GLASS * 1.5):
            canvas.fill(_grown(panel, 0.03), _grown(heights, 0.03), wood * 0.5)
            canvas.fill(panel, heights, colour)
    canvas.fill((x[1] - 0.2, x[1] - 0.06), (1.0, 1.05), (120, 200, 220))
    number = str(rng.integers(10, 200))
    canvas.write(number, _grown(x, -0.4), (2.42, 2.66), (30, 30, 30), mirrored=building.outward > 0)


def _sign(canvas: Canvas, building: Building) -> None:
    rng, x = canvas.rng, _grown(building.x, -0.5)
    canvas.fill(x, SIGN_Z, _pigment(rng) * 0.5)
    text = f"{_word(rng, 4)} {rng.choice(_TRADES)}"
    place = _grown(x, -rng.uniform(0.3, 1)), _grown(SIGN_Z, -0.1)
    canvas.write(text, *place, _CREAM, mirrored=building.outward > 0)


def _poster(canvas: Canvas, x: Span, z: Span, building: Building) -> None:
    rng = canvas.rng
    canvas.fill(x, z, _pigment(rng) * 0.3 + 160)
    for _ in range(3):
        canvas.blot(
            rng.uniform(*_grown(x, -0.13)), z[0] + rng.uniform(0.3, 0.5), 0.12, _pigment(rng)
        )
    line = _grown(x, -0.03), (z[0] + 0.03, z[0] + 0.2)
    canvas.write(_word(rng, 3), *line, (35, 30, 30), mirrored=building.outward > 0)


def _word(rng: np.random.Generator, length: int) -> str:
    letters = "BDFGKLMNPRSTVZ", "AEIOU"
    return "".join(letters[k % 2][rng.integers(len(letters[k % 2]))] for k in range(length))


def _pigment(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(30, 170) + rng.uniform(-30, 75, 3)


def _grown(span: Span, margin: float) -> Span:
    return span[0] - margin, span[1] + margin
