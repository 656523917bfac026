"""Which way the edges run, cell by cell: what a line drawing shares with a photograph."""

import cv2
import numpy as np

from cbir_nav.retrieval.scans import compiled

GRID, ANGLES = 16, 12
CHANNELS = 2 * ANGLES
STEPS = 1024
_SIDE, _MARGIN = 128, 4
_OUTLINE_WEIGHT = 0.7


def is_line_drawing(image: np.ndarray) -> bool:
    """Mostly light paper, with little colour and no broad areas of ink."""
    small = cv2.resize(image, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_AREA)
    darkest = small.min(axis=2)
    paper = np.median(darkest)
    ink = (darkest < paper - 30).view(np.uint8)
    broad = cv2.erode(ink, np.ones((7, 7), np.uint8))
    return bool(paper > 150 and 0 < ink.mean() < 0.3 and broad.sum() < 0.1 * ink.sum())


def edge_signature(image: np.ndarray) -> np.ndarray:
    """(GRID, GRID, CHANNELS) bytes: the orientations of all edges, then those of the outline."""
    grey, subject = _framed(image)
    parts = _orientations(grey), _OUTLINE_WEIGHT * _orientations(_filled(subject))
    return (STEPS * np.dstack(parts)).clip(0, 255).astype(np.uint8)


def coarse(signature: np.ndarray) -> np.ndarray:
    """A signature's means over 4×4 cells, to shortlist by."""
    return signature.reshape(GRID // 4, 4, GRID // 4, 4, -1).mean(axis=(1, 3)).astype("B").ravel()


@compiled
def elastic_distance(drawn: np.ndarray, known: np.ndarray) -> float:
    """The squared error when each 2×2 cells may move by one: nobody draws in proportion."""
    total = 0.0
    for top in range(0, GRID, 2):
        for left in range(0, GRID, 2):
            least = np.inf
            for move in range(9):
                error = np.int64(0)
                for corner in range(4):
                    y, x = top + corner // 2, left + corner % 2
                    v, u = y + move // 3 - 1, x + move % 3 - 1
                    inside = 0 <= v < GRID and 0 <= u < GRID
                    for k in range(CHANNELS):
                        error += (
                            np.int32(drawn[y, x, k]) - (np.int32(known[v, u, k]) if inside else 0)
                        ) ** 2
                least = min(least, float(error))
            total += least
    return total / STEPS**2


def _framed(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The subject without its plain margins, since people draw at any size: grey, and its mask."""
    paper = np.median(np.vstack([image[0], image[-1], image[:, 0], image[:, -1]]), axis=0)
    margins = cv2.inRange(image, paper - 40, paper + 40)
    left, top, width, height = cv2.boundingRect(~margins)
    if min(width, height) > 4:
        image = image[top : top + height, left : left + width]
    # Half-way to square, because a drawing's proportions are only partly to be trusted.
    sides = np.sqrt(np.array(image.shape[1::-1]) / max(image.shape[:2]))
    width, height = np.ceil(sides * _SIDE / 2).astype(int) * 2
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    across, down = (_SIDE - width) // 2 + _MARGIN, (_SIDE - height) // 2 + _MARGIN
    image = cv2.copyMakeBorder(
        image, down, down, across, across, cv2.BORDER_CONSTANT, value=paper.tolist()
    )
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), ~cv2.inRange(image, paper - 20, paper + 20)


def _filled(mask: np.ndarray) -> np.ndarray:
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(closed, outlines, -1, 255, cv2.FILLED)


def _orientations(grey: np.ndarray) -> np.ndarray:
    """(GRID, GRID, ANGLES) of unit length, or zero if there is no edge."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    strength, angle = cv2.cartToPolar(*(cv2.Sobel(smooth, -1, *axis) for axis in ((1, 0), (0, 1))))
    fine, steps = 2 * GRID, 2 * ANGLES
    y, x = np.indices(grey.shape) * fine // len(grey)
    bins = (y * fine + x) * steps + np.rint(angle * steps / np.pi).astype(int) % steps
    # Levelled off, so that faint and bold edges count alike.
    counts = np.bincount(bins.ravel(), np.tanh(strength.ravel() / 100) ** 2, fine * fine * steps)
    turns = 2 * np.pi * (np.arange(steps)[:, None] / steps - np.arange(ANGLES) / ANGLES)
    cells = (counts.reshape(fine, fine, steps) @ np.exp(10 * (np.cos(turns) - 1))).astype("f")
    cells = cv2.resize(cv2.GaussianBlur(cells, (0, 0), 1), (GRID, GRID))
    # A photograph has texture where a drawing has nothing, so busy cells must not count for more.
    cells = np.sqrt(cells / (cells.sum(axis=-1, keepdims=True) + cells.mean() * ANGLES + 1e-6))
    return cells / (np.linalg.norm(cells) + 1e-6)
