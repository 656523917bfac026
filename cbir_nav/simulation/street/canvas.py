"""Painting a sheet of texture in metres. Rows run the way of y or z, so a wall is upside down."""

import functools

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.simulation.street.layout import SHEET_TEXELS, TEXELS_PER_M
from cbir_nav.simulation.street.renderer import Span

_SUBTEXEL_BITS = 4


class Canvas:
    """One sheet, whose first texel is at `origin`."""

    def __init__(self, rng: np.random.Generator, label: int, origin: Span = (0.0, 0.0)) -> None:
        self.rng = rng
        self._origin = origin
        self._image = np.zeros((SHEET_TEXELS, SHEET_TEXELS, 3), np.uint8)
        self._labels = np.full((SHEET_TEXELS, SHEET_TEXELS), label, np.uint8)

    def fill(self, x: Span, y: Span, colour: ArrayLike) -> None:
        rows, columns = self._region(x, y)
        if rows.start < rows.stop and columns.start < columns.stop:
            corners = (columns.start, rows.start), (columns.stop - 1, rows.stop - 1)
            cv2.rectangle(self._image, *corners, _scalar(colour), cv2.FILLED)

    def label(self, x: Span, y: Span, label: int) -> None:
        self._labels[self._region(x, y)] = label

    def polygon(self, corners: ArrayLike, colour: ArrayLike) -> None:
        points = [self._fixed(corners)]
        cv2.fillPoly(self._image, points, _scalar(colour), cv2.LINE_AA, _SUBTEXEL_BITS)

    def stroke(self, points: ArrayLike, colour: ArrayLike, texels: int = 1) -> None:
        line = [self._fixed(points)]
        cv2.polylines(
            self._image, line, False, _scalar(colour), texels, cv2.LINE_AA, _SUBTEXEL_BITS
        )

    def blot(self, x: float, y: float, radius: float, colour: ArrayLike) -> None:
        """An irregular spot."""
        angles = np.sort(self.rng.uniform(0, 2 * np.pi, 6))
        reach = radius * self.rng.uniform(0.6, 1.2, 6)
        self.polygon(
            np.column_stack([x + reach * np.cos(angles), y + reach * np.sin(angles)]), colour
        )

    def darken(self, x: Span, y: Span, share: float) -> None:
        region = self._image[self._region(x, y)]
        region[:] = region * np.float32(share)

    def blocks(self, x: Span, y: Span, size: Span, colour: ArrayLike, joint: float) -> None:
        """Courses of bricks or slabs, each its own shade, with joints `joint` times as bright."""
        region = self._image[self._region(x, y)]
        width, height = (round(side * TEXELS_PER_M) for side in size)
        courses, count = len(region) // height + 1, region.shape[1] // width + 2
        shifts = np.arange(courses)[:, None] % 2 * (width // 2)
        which, within = np.divmod(np.arange(region.shape[1]) + shifts, width)
        shades = self.rng.normal(1, 0.075, (courses, count))
        lines = np.where(within == 0, joint, np.take_along_axis(shades, which, 1))
        rows = np.clip(lines[..., None] * colour, 0, 255).astype(np.uint8)
        region[:] = rows[np.arange(len(region)) // height]
        region[::height] = np.clip(np.multiply(colour, joint), 0, 255)

    def write(self, text: str, x: Span, y: Span, colour: ArrayLike, *, mirrored: bool) -> None:
        """Letters stretched to fill a rectangle. `mirrored` is for a wall seen against x."""
        region = self._image[self._region(x, y)]
        font = int(self.rng.choice([cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX]))
        (width, height), _ = cv2.getTextSize(text, font, 1.5, 3)
        ink = np.zeros((height + 8, width + 8), np.uint8)
        cv2.putText(ink, text, (4, height + 3), font, 1.5, 255, 3, cv2.LINE_AA)
        ink = cv2.resize(ink, region.shape[1::-1], interpolation=cv2.INTER_AREA)
        cover = ink[::-1, :: -1 if mirrored else 1, None] / 255
        region[:] = region * (1 - cover) + cover * np.clip(colour, 0, 255)

    def weathered(self) -> np.ndarray:
        """The finished sheet, with grain and stains that are nowhere the same."""
        shade = np.full((4, 4), 128, np.float32)
        for side, strength in ((8, 4), (32, 3), (128, 3), (256, 4), (512, 4)):
            shade = cv2.resize(shade, (side, side), interpolation=cv2.INTER_CUBIC)
            shade += strength * self.rng.standard_normal((side, side), np.float32)
        shade = cv2.resize(shade, self._labels.shape)
        shade += np.roll(_grain(), self.rng.integers(SHEET_TEXELS, size=2), (0, 1))
        tone = cv2.cvtColor(cv2.convertScaleAbs(shade), cv2.COLOR_GRAY2BGR)
        sheet = cv2.cvtColor(cv2.multiply(self._image, tone, scale=1 / 128), cv2.COLOR_BGR2BGRA)
        sheet[..., 3] = self._labels
        return sheet

    def _region(self, x: Span, y: Span) -> tuple[slice, slice]:
        columns, rows = (
            slice(*(min(max(round((end - start) * TEXELS_PER_M), 0), SHEET_TEXELS) for end in span))
            for span, start in zip((x, y), self._origin, strict=True)
        )
        return rows, columns

    def _fixed(self, points: ArrayLike) -> np.ndarray:
        texels = np.subtract(points, self._origin) * TEXELS_PER_M - 0.5
        return np.round(texels * 2**_SUBTEXEL_BITS).astype(np.int32)


def _scalar(colour: ArrayLike) -> list[float]:
    return np.asarray(colour, float).tolist()


@functools.cache
def _grain() -> np.ndarray:
    return 3.5 * np.random.default_rng(0).standard_normal((SHEET_TEXELS,) * 2, np.float32)
