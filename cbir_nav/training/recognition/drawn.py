"""Signals and signs of the kinds that the public photographs lack, and their look-alikes.

Each is drawn with the same housings, colours and glow as the things that it must be told from, so
that only the symbol and its colour give the answer.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from cbir_nav.recognition.labels import SIGNAL_STOP, SIGNAL_WALK
from cbir_nav.training.recognition import pictograms as draw
from cbir_nav.training.recognition.examples import PATCH, SIDE, Example

_LIGHTS = {
    "green": ((40, 255, 30), (230, 255, 60)),
    "white": ((255, 235, 215), (215, 250, 255)),
    "red": ((45, 25, 255), (20, 70, 255)),
    "orange": ((30, 80, 255), (20, 160, 255)),
}
"""Two BGR colours, between which each light's lies."""
_RED, _BLUE, _GREEN, _YELLOW = (40, 30, 200), (170, 80, 20), (70, 140, 20), (30, 210, 240)
_LIME, _WHITE, _BLACK = (50, 235, 200), (235, 235, 235), (25, 25, 25)
_FULL = np.full((draw.SIDE, draw.SIDE), 255, np.uint8)
_ROUND = draw.polygon(32)
_NOT_FIGURES = (draw.disc, draw.arrow, draw.arrow, draw.countdown, draw.bicycle, draw.bars)


class _Canvas:
    """Places are a centre and a size, in the example's side from the middle of the patch."""

    def __init__(self, background: np.ndarray) -> None:
        self.image = background.astype(np.float32)

    def paint(
        self, mask: np.ndarray, colour: ArrayLike, size: ArrayLike, at: ArrayLike = 0
    ) -> None:
        part, cover = self._cover(mask, size, at)
        part += cover * (np.asarray(colour, np.float32) - part)

    def shine(
        self, rng: Generator, mask: np.ndarray, light: str, size: ArrayLike, at: ArrayLike
    ) -> None:
        """A lit symbol: from dim in the sun, to burnt out within a halo at night."""
        colour = np.average(_LIGHTS[light], 0, rng.dirichlet((1, 1))).astype(np.float32)
        part, cover = self._cover(np.pad(mask, 24), np.multiply(size, 1.75), at)
        power = np.exp(rng.uniform(-1.2, 0.7))
        halo = cv2.GaussianBlur(cover, (0, 0), rng.uniform(1, 4))[..., None]
        part += colour * power * (cover + rng.uniform(0, 1) ** 2 * halo)
        if power > 1:
            part += cover * (power - 1) * rng.uniform(0, 200)

    def _cover(self, mask: np.ndarray, size: ArrayLike, at: ArrayLike) -> tuple[np.ndarray, ...]:
        width, height = np.multiply(size, (SIDE, SIDE)).round().clip(1, PATCH).astype(int).tolist()
        corner = PATCH / 2 + np.multiply(at, SIDE) - (width / 2, height / 2)
        x, y = corner.round().clip(0, (PATCH - width, PATCH - height)).astype(int)
        cover = cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA)
        return self.image[y : y + height, x : x + width], cover[..., None] / np.float32(255)

    def example(self, label: str, size: ArrayLike) -> Example:
        return Example(label, self.image.clip(0, 255).astype(np.uint8), np.broadcast_to(size, 2))


def drawn(rng: Generator, label: str, background: np.ndarray) -> Example:
    """One of a class on a patch of background. `nothing` is a sign of some other kind."""
    canvas = _Canvas(background)
    if rng.random() < 0.6:
        at = rng.choice([0, 0.4]), rng.choice([-0.5, 0, 0.5])
        canvas.paint(_FULL, rng.uniform(20, 170), (rng.uniform(0.06, 0.25), 1.3), at)
    if label in (SIGNAL_WALK, SIGNAL_STOP, "other_light"):
        return canvas.example(label, _head(rng, canvas, label))
    plates: dict[str, Callable[[Generator, _Canvas], ArrayLike]] = {
        "stop_sign": _stop,
        "crossing_sign": _crossing,
        "speed_limit_sign": _speed_limit,
    }
    return canvas.example(label, plates.get(label, _other_sign)(rng, canvas))


def _head(rng: Generator, canvas: _Canvas, label: str) -> tuple[float, float]:
    count = rng.choice(
        [1, 2, 3], p=(0.2, 0.45, 0.35) if label == "other_light" else (0.2, 0.7, 0.1)
    )
    cell = np.array([rng.uniform(0.85, 1.0 if count == 1 else 1.15), 1]) / count
    places = [(0, (index + 0.5) / count - 0.5) for index in range(count)]
    housing = _YELLOW if rng.random() < 0.15 else np.full(3, 20 + 150 * rng.random() ** 3)
    canvas.paint(_FULL, housing * rng.uniform(0.8, 1.1, 3), (cell[0], 1))
    lens, dark = (_ROUND if rng.random() < 0.5 else _FULL), rng.uniform(5, 60)
    for at in places:
        canvas.paint(lens, dark * rng.uniform(0.8, 1.3) + rng.normal(0, 3, 3), 0.88 * cell, at)
        if rng.random() < 0.3:  # The symbol of a lamp that is off can be made out by day.
            ghost = (draw.walker, draw.stander, draw.hand)[rng.integers(3)](rng)
            canvas.paint(ghost, dark + rng.uniform(-15, 14), 0.7 * cell, at)
    lamps = _lamps(rng, label)[:count]
    # Red is nearly always at the top, green at the bottom, and white anywhere.
    order = rng.permutation(count)
    if lamps and lamps[0][1] != "white" and rng.random() < 0.8:
        order = np.arange(count)[:: -1 if lamps[0][1] == "green" else 1]
    for (mask, light), index in zip(lamps, order, strict=False):
        aside = rng.uniform(-0.2, 0.2) if count == 1 else 0
        size = cell * rng.uniform(0.62, 0.85)
        canvas.shine(rng, _in_diodes(rng, mask), light, size, np.add(places[index], (aside, 0)))
    return cell[0], 1


def _one_of(rng: Generator, *words: str) -> str:
    return words[rng.integers(len(words))]


def _lamps(rng: Generator, label: str) -> list[tuple[np.ndarray, str]]:
    """What is lit: the symbol that decides, then any other."""
    go, halt = _one_of(rng, "green", "white"), _one_of(rng, "red", "orange")
    if label == SIGNAL_WALK:
        return [(draw.walker(rng), go), (draw.countdown(rng), go)][: 1 + (rng.random() < 0.2)]
    if label == SIGNAL_STOP:
        symbol = (draw.hand, draw.hand, draw.stander, draw.stander, draw.walker)[rng.integers(5)]
        second = (draw.countdown(rng), halt) if rng.random() < 0.8 else (draw.walker(rng), go)
        return [(symbol(rng), halt), second][: 1 + (rng.random() < 0.35)]
    symbol = _NOT_FIGURES[rng.integers(len(_NOT_FIGURES))]
    light = _one_of(rng, "green", go, go, halt)
    return [(symbol(rng), light)] if rng.random() < 0.9 else []


def _in_diodes(rng: Generator, mask: np.ndarray) -> np.ndarray:
    """Solid, as an outline, or as rows of points."""
    style = rng.random()
    if style < 0.25:
        return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    if style < 0.4:
        gaps = np.arange(draw.SIDE) % rng.integers(4, 7) > 0
        return mask * np.outer(gaps, gaps)
    return mask


def _bordered(canvas: _Canvas, shape: np.ndarray, *layers: tuple[ArrayLike, ArrayLike]) -> None:
    for colour, size in layers:
        canvas.paint(shape, colour, size)


def _stop(rng: Generator, canvas: _Canvas) -> float:
    _bordered(canvas, draw.polygon(8, 22.5, 0.54), (_WHITE, 1), (_RED, rng.uniform(0.88, 0.97)))
    word = _one_of(rng, "STOP", "STOP", "STOP", "ALTO", "PARE", "ARRET", "DUR")
    canvas.paint(draw.lettering(rng, word), _WHITE, (0.78, rng.uniform(0.28, 0.38)))
    return 1


def _crossing(rng: Generator, canvas: _Canvas) -> float:
    if rng.random() < 0.5:
        _diamond(rng, canvas, draw.walker(rng))
        return 1
    _bordered(canvas, _FULL, (_WHITE, 1), (_BLUE, rng.uniform(0.88, 1)))
    canvas.paint(draw.polygon(3), _WHITE, (0.98, 1.05), (0, 0.1))
    canvas.paint(draw.lettering(rng, "IIIII"), _BLACK, (0.55, 0.09), (0, 0.28))
    canvas.paint(draw.walker(rng), _BLACK, 0.47, (0, 0.06))
    return 1


def _diamond(rng: Generator, canvas: _Canvas, symbol: np.ndarray) -> None:
    colour = _YELLOW if rng.random() < 0.6 else _LIME
    _bordered(canvas, draw.polygon(4), (colour, 1), (_BLACK, 0.96), (colour, 0.92))
    canvas.paint(symbol, _BLACK, rng.uniform(0.48, 0.6))


def _speed_limit(rng: Generator, canvas: _Canvas) -> tuple[float, float]:
    number = str(rng.choice([5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 70, 80, 100]))
    digits = draw.lettering(rng, number)
    if rng.random() < 0.5:
        _bordered(canvas, _ROUND, (_RED, 1), (_WHITE, rng.uniform(0.72, 0.84)))
        canvas.paint(digits, _BLACK, (min(0.25 * len(number), 0.6), 0.38))
        return 1, 1
    _notice(rng, canvas, ("SPEED", "LIMIT"))
    canvas.paint(digits, _BLACK, (0.29 * len(number[:2]), 0.36), (0, 0.23))
    return 0.8, 1


def _notice(rng: Generator, canvas: _Canvas, words: tuple[str, str]) -> None:
    _bordered(canvas, _FULL, (_WHITE, (0.8, 1)), (_BLACK, (0.76, 0.96)), (_WHITE, (0.72, 0.92)))
    for word, y in zip(words, (-0.32, -0.11), strict=True):
        canvas.paint(draw.lettering(rng, word), _BLACK, (min(0.12 * len(word), 0.6), 0.14), (0, y))


def _other_sign(rng: Generator, canvas: _Canvas) -> float:
    kind = rng.integers(10)
    symbol = (draw.arrow, draw.bicycle, draw.bars)[rng.integers(3)](rng)
    if kind == 0:
        _diamond(rng, canvas, symbol)
    elif kind == 1:
        _bordered(canvas, _ROUND, (_RED, 1), (_WHITE if rng.random() < 0.6 else _BLUE, 0.78))
        canvas.paint(draw.walker(rng) if rng.random() < 0.3 else symbol, _BLACK, 0.55)
    elif kind == 2:
        _bordered(canvas, _ROUND, (_WHITE, 1), (_RED, 0.95))
        canvas.paint(_FULL, _WHITE, (0.75, 0.18))
    elif kind == 3:
        _notice(rng, canvas, (_one_of(rng, "NO", "ONE", "BUS"), _one_of(rng, "PARKING", "WAY")))
        canvas.paint(symbol, _BLACK, 0.4, (0, 0.23))
    elif kind == 7:
        canvas.paint(draw.polygon(3), _RED, 1.2, (0, 0.1))
        canvas.paint(draw.polygon(3), _WHITE, 0.8, (0, 0.1))
        canvas.paint(draw.walker(rng) if rng.random() < 0.5 else symbol, _BLACK, 0.4, (0, 0.08))
    elif kind > 7:  # A shop's lettering, or an arrow, in any colours.
        ground = (_BLUE, _GREEN, _RED, _BLACK, _WHITE)[rng.integers(5)]
        word = draw.lettering(rng, "".join(rng.choice(list("ABEHKMNORSWXaekm50"), 3)))
        ink = _WHITE if rng.random() < 0.5 and ground != _WHITE else rng.uniform(0, 255, 3)
        canvas.paint(_FULL, ground, rng.uniform(0.7, 2, 2))
        canvas.paint(word if kind == 8 else symbol, ink, rng.uniform(0.4, (1.3, 0.9)))
    else:  # A white figure on green is an emergency exit, and on blue a footpath.
        colour = (_GREEN, _GREEN, _BLUE, _RED)[rng.integers(4)]
        _bordered(
            canvas, _ROUND if kind == 4 else _FULL, (_WHITE, 1), (colour, rng.uniform(0.9, 1))
        )
        figure = rng.random() < 0.6
        if figure and rng.random() < 0.3:
            canvas.paint(_FULL, _WHITE, (0.6, 0.8))
            canvas.paint(draw.walker(rng), colour, 0.7)
        else:
            canvas.paint(draw.walker(rng) if figure else symbol, _WHITE, rng.uniform(0.5, 0.8))
    return 1
