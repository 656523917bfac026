"""Signals and road signs: a tiny network proposes places at every scale, and another reads them."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.networks.boxes import (
    centres,
    clipped,
    from_centres,
    non_maximum_suppression,
    shares_inside,
    sizes,
)
from cbir_nav.networks.runtime import Network
from cbir_nav.recognition.labels import SIGNAL_STOP, SIGNAL_WALK, SIGNALS, SIGNS
from cbir_nav.recognition.result import Box, Detection
from cbir_nav.sources.pictures.resizing import resized

MODELS = Path(__file__).parent / "data"
SPOTTER, READER = "sign_spotter.onnx", "sign_reader.onnx"

CLASSES = ("nothing", "other_light", SIGNAL_WALK, SIGNAL_STOP, *SIGNS)
"""`other_light` is a light for vehicles, a countdown alone, or a signal that is dark."""

WINDOW, STRIDE, SPOTTED_SIDE, SCALE_STEP = 32, 8, 21.0, 1.6
"""The spotter looks through windows for things whose longer side is near `SPOTTED_SIDE`."""
CROP, CROP_MARGIN = 48, 1.3

MIN_WALK_SCORE = 0.9
_MIN_SCORE = 0.7
MIN_WALK_SIDE = 20
"""In a smaller head, a walking figure cannot be told from an arrow or a disc."""
_SEARCHED_PIXELS = 1280 * 720
_PROPOSALS = 32
_NONE = np.empty((0, 4))


class SignReader:
    """Safe to use from several threads."""

    def __init__(self, folder: Path = MODELS) -> None:
        self._spotter = Spotter(folder)
        # Its batches are too small to share between threads.
        self._reader = Network(folder / READER, threads=1)

    def find(
        self, image: np.ndarray, hints: np.ndarray = _NONE, windows: Sequence[Box] = ()
    ) -> list[Detection]:
        """Search a BGR picture, the boxes (n, 4) of `hints`, and `windows` at full resolution."""
        boxes = self.candidates(image, hints, windows)
        return _without_duplicates([item for item in self.read(image, boxes) if item])

    def candidates(
        self, image: np.ndarray, hints: np.ndarray = _NONE, windows: Sequence[Box] = ()
    ) -> np.ndarray:
        """The boxes that are worth reading."""
        proposals = [hints, self._spotter.propose(image, _PROPOSALS)]
        for window in windows:
            x1, y1, x2, y2 = clipped(np.array(window), image.shape[1::-1]).astype(int)
            found = self._spotter.propose(image[y1:y2, x1:x2], 6, zoom=1.3)
            proposals.append(found + np.array([x1, y1, x1, y1]))
        shares, boxes = self._classify(image, np.concatenate(proposals))
        # A proposal is only roughly on its object, so look again from the reader's own box.
        shares, boxes = self._classify(image, boxes[shares[:, 2:].sum(1) > 0.05])
        return clipped(boxes[shares[:, 2:].sum(1) > 0.2], image.shape[1::-1])

    def read(self, image: np.ndarray, boxes: np.ndarray) -> list[Detection | None]:
        """What each box shows, with the box corrected; None where that is not sure."""
        if not len(boxes):
            return []
        # A second opinion, mirrored and from further back: `walk` must hold in both, `stop` in one.
        second = _crops(image, boxes, 1.2)[:, :, ::-1]
        shares, offsets = self._reader.run(np.concatenate([_crops(image, boxes), second]))
        straight, mirrored = shares.reshape(2, len(boxes), -1)
        scores = (straight + mirrored) / 2
        walk, stop = map(CLASSES.index, SIGNALS)
        scores[:, stop] = np.maximum(straight, mirrored)[:, stop]
        scores[:, walk] = np.minimum(straight, mirrored)[:, walk]
        corrected = clipped(_corrected(boxes, offsets[: len(boxes)]), image.shape[1::-1])
        coloured = _has_colour(image)
        return [_reading(*row, coloured) for row in zip(scores, corrected, strict=True)]

    def _classify(self, image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not len(boxes):
            return np.empty((0, len(CLASSES))), boxes
        shares, offsets = self._reader.run(_crops(image, boxes))
        return shares, _corrected(boxes, offsets)


class Spotter:
    """Finds squares that may hold a sign or a signal."""

    def __init__(self, folder: Path = MODELS) -> None:
        self._network = Network(folder / SPOTTER)

    def propose(self, image: np.ndarray, count: int, zoom: float = 1.0) -> np.ndarray:
        """The likeliest boxes (n, 4), at most `count` of them."""
        rows = [np.empty((0, 4))]
        for level in _pyramid(image, zoom):
            pad = WINDOW // 2
            padded = cv2.copyMakeBorder(level, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
            chance, offsets = (out[0] for out in self._network.run(padded[None]))
            chance = chance[0]
            y, x = np.nonzero((chance > 0.2) & (chance >= cv2.dilate(chance, np.ones((3, 3)))))
            dx, dy, grow = offsets[:, y, x]
            step_y, step_x = np.divide(image.shape[:2], level.shape[:2])
            at = (x * STRIDE + dx * WINDOW) * step_x, (y * STRIDE + dy * WINDOW) * step_y
            rows.append(np.stack([*at, SPOTTED_SIDE * np.exp(grow) * step_x, chance[y, x]], 1))
        found = np.concatenate(rows)
        return from_centres(found[np.argsort(-found[:, 3])[:count]][:, [0, 1, 2, 2]])


def cut_square(image: np.ndarray, centre: np.ndarray, side: float, pixels: int) -> np.ndarray:
    """A square of the picture at `pixels` a side. The picture's edge is repeated to fill it."""
    whole = np.array(image.shape[1::-1])
    low = np.clip(np.floor(centre - side / 2) - 1, 0, whole - 1).astype(int)
    high = np.clip(np.ceil(centre + side / 2) + 1, low + 1, whole).astype(int)
    part = image[low[1] : high[1], low[0] : high[0]]
    if side > 1.5 * pixels:
        width, height = np.ceil((high - low) * pixels / side).astype(int).tolist()
        part = resized(part, (width, height))
    shrink = part.shape[1::-1] / (high - low)
    step = shrink * side / pixels
    start = (centre - side / 2 - low) * shrink + step / 2 - 0.5
    return cv2.warpAffine(
        part,
        np.column_stack([np.diag(step), start]),
        (pixels, pixels),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _pyramid(image: np.ndarray, zoom: float) -> Iterator[np.ndarray]:
    """Down to where a sign that fills the picture fits a window."""
    height, width = image.shape[:2]
    scale = min(zoom, math.sqrt(_SEARCHED_PIXELS / max(width * height, 1)))
    while min(width, height) * scale >= SPOTTED_SIDE / SCALE_STEP:
        image = resized(image, (round(width * scale), round(height * scale)))
        yield image
        scale /= SCALE_STEP


def _crops(image: np.ndarray, boxes: np.ndarray, wider: float = 1.0) -> np.ndarray:
    squares = zip(centres(boxes), wider * CROP_MARGIN * sizes(boxes).max(1).clip(1), strict=True)
    return np.array([cut_square(image, centre, side, CROP) for centre, side in squares])


def _corrected(boxes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Offsets are a shift and the logarithms of width and height, all in the box's longer side."""
    side = sizes(boxes).max(1, keepdims=True)
    grown = side * np.exp(offsets[:, 2:].clip(-2, 1))
    return from_centres(np.hstack([centres(boxes) + side * offsets[:, :2], grown]))


def _has_colour(image: np.ndarray) -> bool:
    """To a monochrome camera a red figure is a white one."""
    sample = image[:: len(image) // 48 + 1, :: image.shape[1] // 48 + 1]
    return bool((cv2.absdiff(sample[..., 1], sample[..., 2]) > 2).any())


def _reading(scores: np.ndarray, box: np.ndarray, coloured: bool) -> Detection | None:
    label, score = CLASSES[scores.argmax()], float(scores.max())
    if label in CLASSES[:2] or score < _MIN_SCORE or sizes(box).min() < 2:
        return None
    sure = coloured and score >= MIN_WALK_SCORE and sizes(box).max() >= MIN_WALK_SIDE
    return Detection(label, score, tuple(box.tolist())) if label != SIGNAL_WALK or sure else None


def _without_duplicates(found: list[Detection]) -> list[Detection]:
    """One reading of each thing. Where two differ, anything else goes before `walk`."""
    boxes = np.reshape([item.box for item in found], (-1, 4))
    inside = shares_inside(boxes, boxes) > 0.5
    labels, sides = np.array([item.label for item in found], str), sizes(boxes).max(1)
    # One lamp of a head reads as well as the whole head does.
    lamps = (inside & (labels[:, None] == labels) & (sides > 1.5 * sides[:, None])).any(1)
    ranks = [item.score for item in found] - 0.1 * (lamps & np.isin(labels, SIGNALS))
    ranks -= labels == SIGNAL_WALK
    return [found[row] for row in non_maximum_suppression(inside | inside.T, ranks)]
