"""The symbols of signals and signs, drawn as masks, each time a little differently."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

SIDE = 64

_SEGMENTS = np.array([(0, 0, 1, 0), (1, 0, 1, 1), (1, 1, 1, 2), (0, 2, 1, 2), (0, 1, 0, 2)])
_SEGMENTS = np.vstack([_SEGMENTS, (0, 0, 0, 1), (0, 1, 1, 1)]).reshape(7, 2, 2)
_DIGITS = ("012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356")


def walker(rng: Generator) -> np.ndarray:
    lean, stride, swing = rng.uniform(0, 0.1), rng.uniform(0.15, 0.3), rng.uniform(0.16, 0.3)
    neck, hip, width = (0.5 + lean, 0.3), (0.5, 0.56), rng.uniform(0.06, 0.12)
    limbs = [
        [hip, (0.5 + stride * rng.uniform(0.5, 0.8), 0.72), (0.5 + stride, 0.93)],
        [hip, (0.5 - stride * rng.uniform(0.25, 0.5), 0.76), (0.5 - stride, 0.92)],
        [neck, (neck[0] + swing / 2, rng.uniform(0.38, 0.47)), (neck[0] + swing, 0.5)],
        [neck, (0.5 - swing * 0.6, rng.uniform(0.35, 0.43)), (0.5 - swing, 0.55)],
    ]
    mask = _lines(np.array(limbs) + rng.normal(0, 0.012, (4, 3, 2)), width)
    mask |= _lines([[neck, hip]], width * rng.uniform(1.3, 2))
    return mask | _dot(0.5 + 1.3 * lean, 0.12, rng.uniform(0.065, 0.095))


def stander(rng: Generator) -> np.ndarray:
    arm, leg, width = rng.uniform(0.13, 0.24), rng.uniform(0.05, 0.11), rng.uniform(0.06, 0.1)
    mask = _lines([[(0.5, 0.35), (0.5, 0.52)]], rng.uniform(0.16, 0.25)) | _dot(0.5, 0.11, 0.08)
    for side in (-1, 1):
        mask |= _lines([[(0.5 + side * 0.1, 0.28), (0.5 + side * arm, 0.58)]], 0.8 * width)
        mask |= _lines([[(0.5 + side * 0.05, 0.55), (0.5 + side * leg, 0.93)]], width)
    return mask


def hand(rng: Generator) -> np.ndarray:
    tops = zip((0.28, 0.39, 0.5, 0.61), (0.26, 0.14, 0.1, 0.16), strict=True)
    fingers = [[(x, top), (x, 0.6)] for x, top in tops]
    thumb = [(0.6, 0.78), (0.78, rng.uniform(0.45, 0.55))]
    palm = _lines([[(0.45, 0.6), (0.47, 0.74)]], 0.4)
    return palm | _lines([*fingers, thumb], rng.uniform(0.07, 0.12))


def disc(rng: Generator) -> np.ndarray:
    """A vehicle's lamp, whole or partly behind its visor."""
    mask = _dot(0.5, 0.5, rng.uniform(0.3, 0.48))
    x, y = rng.uniform(-0.1, 0.3, 2)
    return mask & ~_dot(x, y, 0.45) if rng.random() < 0.3 else mask


def arrow(rng: Generator) -> np.ndarray:
    wing, barb, width = rng.uniform(0.22, 0.36), rng.uniform(0.38, 0.52), rng.uniform(0.07, 0.18)
    head = [(0.5 - wing, barb), (0.5, 0.12), (0.5 + wing, barb)]
    mask = _lines([head, [(0.5, 0.3), (0.5, 0.88)]], width)
    if rng.random() < 0.4:
        cv2.fillPoly(mask, [np.int32(np.multiply(head, SIDE))], 255)
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.choice([0, 0, 45, 90, 90, 180]), 1)
    return cv2.warpAffine(mask, turn, (SIDE, SIDE))


def bicycle(rng: Generator) -> np.ndarray:
    width = rng.uniform(0.03, 0.07)
    mask = _lines([[(0.22, 0.65), (0.38, 0.36), (0.52, 0.65), (0.68, 0.32), (0.78, 0.65)]], width)
    for x in (0.22, 0.78):
        mask |= _dot(x, 0.65, 0.19) & ~_dot(x, 0.65, 0.19 - width)
    return mask | _lines([[(0.32, 0.36), (0.68, 0.38)]], width)


def bars(rng: Generator) -> np.ndarray:
    """A tram's bar, a chemist's cross, a lane's X or a letter."""
    upright, level = [(0.5, 0.15), (0.5, 0.85)], [(0.15, 0.5), (0.85, 0.5)]
    slant, back = [(0.2, 0.2), (0.8, 0.8)], [(0.8, 0.2), (0.2, 0.8)]
    shapes = [[upright], [level], [slant], [upright, level], [slant, back]]
    if rng.random() < 0.5:
        return lettering(rng, "".join(rng.choice(list("AKXRYHTPBMN&4"), rng.integers(1, 3))))
    return _lines(shapes[rng.integers(len(shapes))], rng.uniform(0.1, 0.28))


def countdown(rng: Generator) -> np.ndarray:
    digits = str(rng.integers(1, rng.choice([10, 30, 99])))
    starts = (0.12, 0.58) if len(digits) == 2 else (rng.choice([0.35, 0.58]),)
    strokes = [
        _SEGMENTS[int(segment)] * (0.3, 0.36) + (x, 0.14)
        for digit, x in zip(digits, starts, strict=True)
        for segment in _DIGITS[int(digit)]
    ]
    return _lines(strokes, rng.uniform(0.04, 0.11))


def lettering(rng: Generator, text: str) -> np.ndarray:
    """Stretched to fill the mask."""
    page = np.zeros((60, 40 * len(text) + 20), np.uint8)
    cv2.putText(page, text, (8, 44), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 255, int(rng.integers(2, 6)))
    x, y, width, height = cv2.boundingRect(page)
    return cv2.resize(page[y : y + height, x : x + width], (SIDE, SIDE))


def polygon(corners: int, turn_deg: float = 0, radius: float = 0.5) -> np.ndarray:
    """A regular one, with a corner at the top until it is turned."""
    angles = np.radians(turn_deg + np.arange(corners) * 360 / corners)
    points = SIDE * (0.5 + radius * np.stack([np.sin(angles), -np.cos(angles)], 1))
    return cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [np.int32(points.round())], 255)


def _lines(lines: ArrayLike | list, width: float) -> np.ndarray:
    points = [np.int32(np.multiply(line, SIDE).round()) for line in lines]  # type: ignore[union-attr]
    return cv2.polylines(np.zeros((SIDE, SIDE), np.uint8), points, False, 255, round(width * SIDE))


def _dot(x: float, y: float, radius: float) -> np.ndarray:
    centre = round(x * SIDE), round(y * SIDE)
    return cv2.circle(np.zeros((SIDE, SIDE), np.uint8), centre, round(radius * SIDE), 255, -1)
