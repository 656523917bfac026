"""Labels as a paint program makes them: strokes of colour, on a blank layer or on the picture.

Each line of `classes.txt` then gives a colour: `gravel = red`, or `lawn = #00c000`.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageColor

from cbir_nav.errors import CbirNavError
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.sources.images import read_image

TOLERANCE = 80
"""Levels in any channel. A paint program's "red" and "green" are seldom the pure ones."""
UNTOUCHED = 12
"""A pixel this close to the picture's own was not painted: JPEG decoders differ a little."""

Colour = tuple[int, ...]


def split_colours(lines: Sequence[str], path: Path) -> tuple[tuple[str, ...], list[Colour]]:
    """The lines of the `classes.txt` at `path` without their colours, and those as BGR, if any."""
    if not any("=" in line for line in lines):
        return tuple(lines), []
    names = []
    colours: list[Colour] = []
    for line in lines:
        name, _, text = (part.strip() for part in line.partition("="))
        try:
            colour = ImageColor.getrgb(text)[2::-1]
        except ValueError as error:
            raise CbirNavError(
                f"{path}: {line!r} needs a colour, as in 'gravel = red' or 'lawn = #00c000'"
            ) from error
        if not name or colour in colours or min(colour) >= 255 - UNTOUCHED:
            raise CbirNavError(f"{path}: {line!r} needs a name, and a colour of its own, not white")
        names.append(name)
        colours.append(colour)
    return tuple(names), colours


def read_scribbles(path: Path, picture: np.ndarray, colours: Sequence[Colour]) -> np.ndarray:
    """The number of the colour that each pixel was painted, or `UNLABELLED`."""
    strokes = read_image(path)  # What is transparent comes out white.
    labels = np.full(strokes.shape[:2], UNLABELLED, np.uint8)
    if strokes.shape != picture.shape:
        return labels  # The caller says so, as it does for any labels of the wrong size.
    least = np.full_like(labels, TOLERANCE)
    for number, colour in (*enumerate(colours), (UNLABELLED, (255, 255, 255))):
        gaps = _gaps(strokes, colour)
        labels[gaps < least] = number
        np.minimum(least, gaps, out=least)
    labels[_gaps(strokes, picture) <= UNTOUCHED] = UNLABELLED
    # A soft brush's rim is a mixture, which may pass for another class's colour.
    square = np.ones((3, 3), np.uint8)
    labels[cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, square) > 0] = UNLABELLED
    return labels


def _gaps(bgr: np.ndarray, other: np.ndarray | Colour) -> np.ndarray:
    blue, green, red = cv2.split(cv2.absdiff(bgr, other))
    return cv2.max(cv2.max(blue, green), red)
