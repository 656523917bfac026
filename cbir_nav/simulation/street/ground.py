"""The sidewalks, kerbs, kerb ramps and road."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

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
    RAMP_M,
    SHEET_TEXELS,
    TEXELS_PER_M,
)
from cbir_nav.simulation.street.renderer import Face, Skin, Span, pierced, rectangle
from cbir_nav.simulation.street.things import PAVING, Paint, Shadow, plain

_SLAB_M = (0.75, 0.5)
_SLAB = np.array([150, 156, 162])
_ASPHALT = np.array([92, 90, 89])
_WHITE = (218, 222, 222)


def surface_at(x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """The true surface: "sidewalk", which takes in the ramps, "road" or "crosswalk"."""
    road = np.where(_beside_crosswalk(x) > 0, "road", "crosswalk")
    return np.where(_behind_kerb(y) >= 0, "sidewalk", road)


def ground_height(x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """The z of the bare ground."""
    up_the_ramp = np.clip(np.maximum(_behind_kerb(y), _beside_crosswalk(x)) / RAMP_M, 0, 1)
    return KERB_HEIGHT_M * (np.where(_behind_kerb(y) >= 0, up_the_ramp, 0) - 1)


def _behind_kerb(y: ArrayLike) -> np.ndarray:
    return np.maximum(np.subtract(KERB_Y, y), np.subtract(y, FAR_KERB_Y))


def _beside_crosswalk(x: ArrayLike) -> np.ndarray:
    """How far along the street the nearest crosswalk's edge is; negative within it."""
    (west, east), period = CROSSWALK_X, CROSSWALK_EVERY_LOTS * LOT_M
    from_middle = np.subtract(x, (west + east - period) / 2) % period - period / 2
    return np.abs(from_middle) - (east - west) / 2


def _crosswalk_in(lot: int) -> Span | None:
    lots = lot - int(CROSSWALK_X[0] // LOT_M)
    if lots % CROSSWALK_EVERY_LOTS:
        return None
    return CROSSWALK_X[0] + lots * LOT_M, CROSSWALK_X[1] + lots * LOT_M


def ground_faces(lot: int, holes: Sequence[tuple[Span, Span]], *, painted: bool) -> list[Face]:
    """The faces of one lot; `holes` in the sidewalk are where stairs go down."""
    x, sheet = (lot * LOT_M, (lot + 1) * LOT_M), ("ground", lot)
    sidewalk = Skin(sheet, label=LABEL["sidewalk"]) if painted else plain(_SLAB, "sidewalk")
    road = Skin(sheet) if painted else plain(_ASPHALT, "road")
    faces = [rectangle(2, -KERB_HEIGHT_M, x, (KERB_Y, FAR_KERB_Y), road)]
    kerb = Skin(PAVING, (0.85, 0.85, 0.85), LABEL["kerb"])
    whole_kerbs, cuts = [x], []
    if crosswalk := _crosswalk_in(lot):
        flared = crosswalk[0] - RAMP_M, crosswalk[1] + RAMP_M
        whole_kerbs = [(x[0], flared[0]), (flared[1], x[1])]
        for kerb_y, top_y in (KERB_Y, KERB_Y - RAMP_M), (FAR_KERB_Y, FAR_KERB_Y + RAMP_M):
            cuts.append((flared, (min(kerb_y, top_y), max(kerb_y, top_y))))
            faces += _ramp(flared, top_y, kerb_y, sidewalk, kerb)
    for y in (GROUND_Y[0], KERB_Y), (FAR_KERB_Y, GROUND_Y[1]):
        faces += [rectangle(2, 0, *piece, sidewalk) for piece in pierced(x, y, [*holes, *cuts])]
    for kerb_y in KERB_Y, FAR_KERB_Y:
        faces += [rectangle(1, kerb_y, part, (-KERB_HEIGHT_M, 0), kerb) for part in whole_kerbs]
    return faces


def _ramp(x: Span, top_y: float, kerb_y: float, paving: Skin, kerb: Skin) -> list[Face]:
    """Slopes down from three sides. Where two overlap, the higher one hides the other."""
    drop = (0, 0, KERB_HEIGHT_M)
    run = rectangle(2, 0, x, (top_y, kerb_y), paving)
    faces = [run._replace(second_side=np.subtract(run.second_side, drop).tolist())]
    for flare in (x[0], x[0] + RAMP_M), (x[1], x[1] - RAMP_M):
        top = rectangle(2, 0, flare, (top_y, kerb_y), paving)
        for face in top, rectangle(1, kerb_y, flare, (-KERB_HEIGHT_M, 0), kerb):
            faces.append(face._replace(first_side=np.subtract(face.first_side, drop).tolist()))
    return faces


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
    crosswalk, middle = _crosswalk_in(lot), sum(road) / 2
    for start in (1,) if crosswalk else (1, 9):
        canvas.fill((x[0] + start, x[0] + start + 3), (middle - 0.06, middle + 0.06), _WHITE)
    if crosswalk:
        canvas.label(crosswalk, road, LABEL["crosswalk"])
        for y in np.arange(KERB_Y + 0.5, FAR_KERB_Y - 0.5):
            canvas.fill(crosswalk, (y, y + 0.5), _WHITE)


def _crack(canvas: Canvas, x: Span, y: Span, colour: np.ndarray) -> None:
    for start in canvas.rng.uniform((x[0], y[0]), (x[1], y[1]), (14, 2)):
        drift = canvas.rng.normal(0, 0.04, 2)
        canvas.stroke(start + canvas.rng.normal(drift, 0.05, (10, 2)).cumsum(0), colour)
