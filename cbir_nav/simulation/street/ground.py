"""A lot's sidewalks, kerbs and road."""

from collections.abc import Sequence

import numpy as np

from cbir_nav.simulation.street.canvas import Canvas
from cbir_nav.simulation.street.layout import (
    CROSSWALK_EVERY_LOTS,
    CROSSWALK_X,
    FAR_KERB_Y,
    GROUND_Y,
    KERB_HEIGHT_M,
    KERB_Y,
    LABEL,
    LOT_M,
    SHEET_TEXELS,
    TEXELS_PER_M,
)
from cbir_nav.simulation.street.renderer import Face, Skin, Span, pierced, rectangle
from cbir_nav.simulation.street.things import PAVING, Paint, Shadow, plain

_SLAB_M = (0.75, 0.5)
_SLAB = np.array([150, 156, 162])
_ASPHALT = np.array([92, 90, 89])
_WHITE = (218, 222, 222)


def ground_faces(lot: int, holes: Sequence[tuple[Span, Span]], *, painted: bool) -> list[Face]:
    """The faces of one lot; `holes` in the sidewalk are where stairs go down."""
    x, sheet = (lot * LOT_M, (lot + 1) * LOT_M), ("ground", lot)
    sidewalk = Skin(sheet, label=LABEL["sidewalk"]) if painted else plain(_SLAB, "sidewalk")
    road = Skin(sheet) if painted else plain(_ASPHALT, "road")
    faces = [rectangle(2, -KERB_HEIGHT_M, x, (KERB_Y, FAR_KERB_Y), road)]
    for y in (GROUND_Y[0], KERB_Y), (FAR_KERB_Y, GROUND_Y[1]):
        faces += [rectangle(2, 0, *piece, sidewalk) for piece in pierced(x, y, holes)]
    kerb = Skin(PAVING, (0.85, 0.85, 0.85), LABEL["kerb"])
    return faces + [rectangle(1, y, x, (-KERB_HEIGHT_M, 0), kerb) for y in (KERB_Y, FAR_KERB_Y)]


def paint_ground(
    rng: np.random.Generator, lot: int, marks: Sequence[Paint | Shadow], *, paved_road: bool
) -> np.ndarray:
    x = lot * LOT_M, (lot + 1) * LOT_M
    canvas = Canvas(rng, LABEL["road"], (x[0], GROUND_Y[0]))
    _pave(canvas, x, GROUND_Y)
    if not paved_road:
        _lay_road(canvas, x, lot)
    for mark in marks:
        mark.paint(canvas)
    # Faces find their texels by y itself, so the row for y = 0 comes first.
    return np.roll(canvas.weathered(), round(GROUND_Y[0] * TEXELS_PER_M) % SHEET_TEXELS, 0)


def paint_paving(rng: np.random.Generator) -> np.ndarray:
    """A sheet that looks just like the sidewalk, for things that only geometry can tell from it."""
    canvas = Canvas(rng, LABEL["sidewalk"])
    _pave(canvas, (0, LOT_M), (0, LOT_M))
    return canvas.weathered()


def _pave(canvas: Canvas, x: Span, y: Span) -> None:
    rng = canvas.rng
    canvas.blocks(x, y, _SLAB_M, _SLAB, joint=0.68)
    for spot_x, spot_y in rng.uniform((x[0], y[0]), (x[1], y[1]), (500, 2)):
        canvas.blot(spot_x, spot_y, rng.uniform(0.015, 0.05), _SLAB * rng.uniform(0.55, 1.2))
    _crack(canvas, x, y, _SLAB * 0.65)


def _lay_road(canvas: Canvas, x: Span, lot: int) -> None:
    rng, road = canvas.rng, (KERB_Y, FAR_KERB_Y)
    for y in (KERB_Y - 0.19, KERB_Y), (FAR_KERB_Y, FAR_KERB_Y + 0.19):
        canvas.blocks(x, y, (1.0, 0.25), (178, 181, 183), joint=0.6)
    canvas.fill(x, road, _ASPHALT)
    for left, near in rng.uniform((x[0], road[0] + 0.3), (x[1] - 3, road[1] - 1.6), (2, 2)):
        patch = (left, left + rng.uniform(1, 3)), (near, near + rng.uniform(0.5, 1.3))
        canvas.darken(*patch, rng.uniform(0.86, 0.95))
    _crack(canvas, x, (road[0] + 1, road[1] - 1), _ASPHALT * 0.7)
    for y in (KERB_Y, KERB_Y + 0.25), (FAR_KERB_Y - 0.25, FAR_KERB_Y):
        canvas.darken(x, y, 0.8)
    crossing_lot, middle = int(CROSSWALK_X[0] // LOT_M), sum(road) / 2
    crossed = (lot - crossing_lot) % CROSSWALK_EVERY_LOTS == 0
    for start in (1,) if crossed else (1, 9):
        canvas.fill((x[0] + start, x[0] + start + 3), (middle - 0.06, middle + 0.06), _WHITE)
    if crossed:
        shift = (lot - crossing_lot) * LOT_M
        crosswalk = CROSSWALK_X[0] + shift, CROSSWALK_X[1] + shift
        canvas.label(crosswalk, road, LABEL["crosswalk"])
        for y in np.arange(KERB_Y + 0.5, FAR_KERB_Y - 0.5):
            canvas.fill(crosswalk, (y, y + 0.5), _WHITE)


def _crack(canvas: Canvas, x: Span, y: Span, colour: np.ndarray) -> None:
    for start in canvas.rng.uniform((x[0], y[0]), (x[1], y[1]), (14, 2)):
        drift = canvas.rng.normal(0, 0.04, 2)
        canvas.stroke(start + canvas.rng.normal(drift, 0.05, (10, 2)).cumsum(0), colour)
