"""A walking person: a jointed figure, drawn as the camera sees it on a card that faces it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.simulation.street.layout import CLEAR, LABEL
from cbir_nav.simulation.street.renderer import Face, Skin

_TEXELS = 512
_CARD_M, _STATURE_M = 1.8, 1.75
_STRIDE_M = 1.4
_COATS = ((52, 48, 168), (140, 84, 40), (62, 108, 58), (48, 150, 206), (112, 58, 104), (60, 56, 54))
_TROUSERS = ((96, 62, 40), (44, 40, 40), (84, 104, 122))
_SKINS = ((150, 178, 222), (108, 142, 192), (66, 92, 136))
_HAIR, _SHOES = (30, 36, 50), (28, 28, 30)
_CIRCLE = np.array([(math.cos(k * math.tau / 20), math.sin(k * math.tau / 20)) for k in range(20)])


class Stance(NamedTuple):
    """The key of a figure's sheet. `turn` is 0 when it faces the camera; both are radians."""

    look: int
    turn: float
    swing: float


@dataclass(frozen=True)
class Person:
    """At x, y at time 0, walking at `velocity` (m/s) or standing to face west.

    `look` picks the clothes. `base_m` is the level of the ground under them.
    """

    x: float
    y: float
    velocity: tuple[float, float] = (0.0, 0.0)
    height_m: float = _STATURE_M
    look: int = 0
    base_m: float = 0.0

    def position(self, time_s: float) -> np.ndarray:
        """The point between the feet."""
        return np.add((self.x, self.y, self.base_m), np.multiply((*self.velocity, 0), time_s))

    def card(self, time_s: float, viewpoint: np.ndarray) -> Face:
        feet, speed = self.position(time_s), math.hypot(*self.velocity)
        to_viewer = math.atan2(viewpoint[1] - feet[1], viewpoint[0] - feet[0])
        facing = math.atan2(self.velocity[1], self.velocity[0]) if speed else math.pi
        swing = 0.4 * math.cos(math.tau * speed * time_s / _STRIDE_M) if speed else 0.08
        stance = Stance(self.look, round(facing - to_viewer, 1), round(swing, 2))
        side = _CARD_M * self.height_m / _STATURE_M
        right = side * np.array([-math.sin(to_viewer), math.cos(to_viewer), 0])
        corner, skin = (feet - right / 2).tolist(), Skin(stance, label=CLEAR)
        return Face(corner, right.tolist(), (0, 0, side), (0, 0), (_TEXELS, _TEXELS), skin)


def paint_figure(stance: Stance) -> np.ndarray:
    look, turn, swing = stance
    coat, trousers, skin = (options[look % len(options)] for options in (_COATS, _TROUSERS, _SKINS))
    figure = _Sketch(turn)
    far = -1 if math.sin(turn) < 0 else 1
    _arm(figure, far, -far * swing, coat, skin)
    for side in far, -far:
        _leg(figure, side, side * swing, trousers)
    figure.limb((0, 0, 1.42), (0.01, 0, 1.58), 0.052, 0.048, skin)
    girth = math.hypot(0.175 * math.cos(turn), 0.12 * math.sin(turn))
    figure.limb((0, 0, 0.98), (0, 0, 1.36), girth * 0.95, girth * 1.06, coat)
    if math.cos(turn) > 0.2:
        figure.limb((0.115, 0, 0.9), (0.115, 0, 1.42), 0.005, 0.012, (205, 205, 205))
    _arm(figure, -far, far * swing, coat, skin)
    _head(figure, turn, skin)
    return figure.sheet


def _leg(figure: _Sketch, side: int, swing: float, colour: tuple) -> None:
    hip = np.array([0, 0.085 * side, 0.92])
    knee = hip + _hanging(0.44, swing + 0.08) + (0, 0.012 * side, 0)
    ankle = knee + _hanging(0.42, swing - 0.08 + 0.5 * min(swing, 0)) + (0, 0.012 * side, 0)
    if swing >= 0:
        ankle[2] = 0.06  # The leading foot is on the ground, which is what gives a range.
    sole = ankle - (0, 0, 0.02)
    figure.limb(sole, np.add(sole, (0.16, 0.03 * side, 0)), 0.042, 0.038, _SHOES)
    figure.limb(knee, np.add(ankle, (0, 0, 0.05)), 0.064, 0.046, colour)
    figure.limb(hip, knee, 0.088, 0.064, colour)


def _arm(figure: _Sketch, side: int, swing: float, coat: tuple, skin: tuple) -> None:
    shoulder = np.array([0, 0.185 * side, 1.4])
    elbow = shoulder + _hanging(0.29, swing - 0.05) + (0, 0.05 * side, 0)
    wrist = elbow + _hanging(0.24, swing + 0.35) + (0, 0.01 * side, 0)
    figure.limb(wrist, wrist + _hanging(0.1, swing + 0.35), 0.033, 0.028, skin)
    figure.limb(elbow, wrist, 0.046, 0.037, coat)
    figure.limb(shoulder, elbow, 0.056, 0.046, coat)


def _head(figure: _Sketch, turn: float, skin: tuple) -> None:
    hair = (-0.015, 0, 1.63), (-0.005, 0, 1.665), 0.078, 0.085, _HAIR
    face = (0.035, 0, 1.57), (0.025, 0, 1.64), 0.052, 0.069, skin
    for part in (hair, face) if math.cos(turn) > -0.3 else (face, hair):
        figure.limb(*part)
    if math.cos(turn) > 0.3:
        for side in -1, 1:
            figure.limb((0.07, 0.02 * side, 1.64), (0.065, 0.04 * side, 1.64), 0.007, 0.007, _HAIR)
        figure.limb((0.07, -0.016, 1.565), (0.07, 0.016, 1.565), 0.005, 0.005, (80, 85, 150))


def _hanging(length_m: float, angle: float) -> np.ndarray:
    return length_m * np.array([math.sin(angle), 0, -math.cos(angle)])


class _Sketch:
    """Rounded limbs between joints (forward, left, up), seen from the side that `turn` gives."""

    def __init__(self, turn: float) -> None:
        self._view = np.array([[math.sin(turn), 0], [math.cos(turn), 0], [0, 1]])
        self.sheet = np.empty((_TEXELS, _TEXELS, 4), np.uint8)
        cv2.rectangle(self.sheet, (0, 0), (_TEXELS, _TEXELS), (60, 60, 65, CLEAR), cv2.FILLED)

    def limb(
        self, start: ArrayLike, end: ArrayLike, start_m: float, end_m: float, colour: tuple
    ) -> None:
        """The hull of two balls of those radii, brighter towards its lit middle."""
        joints = np.array([start, end]) @ self._view + (_CARD_M / 2, 0)
        radii = np.array([[start_m] * 2, [end_m] * 2])
        radii[:, 1] = np.minimum(radii[:, 1], 0.11)  # Shoulders and hips are not that round.
        for width, light in (1, 0.68), (0.85, 0.85), (0.62, 1.0), (0.3, 1.1):
            balls = joints[:, None] + radii[:, None] * (width * _CIRCLE + 0.3 * (1 - width))
            hull = cv2.convexHull(np.int32(balls.reshape(-1, 2) * (_TEXELS / _CARD_M)))
            cv2.fillConvexPoly(self.sheet, hull, (*(light * c for c in colour), LABEL["person"]))
