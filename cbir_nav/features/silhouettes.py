"""Silhouettes: telling figure from ground, and bringing the figure to one size and one outline.

A mask is 8-bit and 255 inside the figure; grey at its edge is partial cover, which is most of
what is known of a figure a few pixels wide.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.quantizer import squared_distances
from cbir_nav.sources.images import UnreadablePictureError, open_picture, read_image, shrink

MAX_SIDE_PX = 1024
FIGURE_PX = 160
"""The longer side of every figure, once resized."""
OUTLINE_POINTS = 128
MIN_CONTRAST = 24
"""Figure and ground differ by this many levels of 255. Less is a blank page's noise."""
SPECK = 0.02
"""A piece with less than this share of the largest piece's area is dirt."""
MAX_PIECES = 12
HOLLOW = 0.7
"""A figure with more hole than this is a line drawn round a shape, and stands for the shape."""
CRACK = 0.1
"""Half the width of the widest crack, as a share of the side of a square of the figure's area."""
BLANK = "the silhouette is empty: the picture is all one colour"


@dataclass(frozen=True)
class Figure:
    """A silhouette at the standard size."""

    region: np.ndarray
    """A mask of all inside the outline."""
    holes: float
    """The share of the region that was not covered."""
    outline: np.ndarray
    """Evenly spaced x, y, always running the same way round, centred and of RMS radius 1."""


def read_mask(path: Path) -> np.ndarray:
    """The figure in a picture file: what is opaque, if it has a clear ground."""
    mask = to_mask(read_image(path, max_side=MAX_SIDE_PX))
    with Path(path).open("rb") as file, open_picture(file) as image:
        if image.has_transparency_data:
            alpha = shrink(np.asarray(image.convert("RGBA").getchannel("A")), MAX_SIDE_PX)
            # A picture with only its corners rounded off is not a cut-out.
            if np.mean(alpha <= alpha.max() // 2) > 0.05 or (not mask.any() and np.ptp(alpha)):
                mask = cv2.normalize(alpha, None, 0, 255, cv2.NORM_MINMAX)
    if not mask.any():
        raise UnreadablePictureError(BLANK, path)
    return mask


def to_mask(image: np.ndarray) -> np.ndarray:
    """The figure in a BGR or grey picture of two tones, whichever is darker. Blank gives zeros."""
    tones = image if image.ndim == 2 else max(cv2.split(image), key=lambda c: cv2.meanStdDev(c)[1])
    level, light = cv2.threshold(tones, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    counts = cv2.calcHist([tones], [0], None, [256], [0, 256]).ravel().cumsum()
    darker = counts[int(level)]
    low, high = np.searchsorted(counts, [darker / 2, (darker + counts[-1]) / 2])
    # Label pictures hold 0 and 1: two exact values are a figure however close they are.
    is_exact = np.count_nonzero(np.diff(counts, prepend=0)) == 2 and low == 0
    if darker in (0, counts[-1]) or (high - low < MIN_CONTRAST and not is_exact):
        return np.zeros_like(tones)
    cover = np.interp(np.arange(256), [low, high], [0, 255]).round().astype(np.uint8)
    return cv2.LUT(tones, 255 - cover if _is_ground(light) else cover)


def _is_ground(part: np.ndarray) -> bool:
    """Ground holds the border and the corners; round a tightly cut figure it falls into pieces."""
    border = np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]).mean() / 255
    if not 0.02 < border < 0.98:
        return bool(border > 0.5)
    corners = part[[0, 0, -1, -1], [0, -1, 0, -1]].mean() / 255
    return bool(border + corners + _wholeness(~part) - _wholeness(part) > 1)


def _wholeness(part: np.ndarray) -> float:
    areas = cv2.connectedComponentsWithStats(part)[2][1:, cv2.CC_STAT_AREA]
    return float(areas.max() / areas.sum())


def cropped(mask: np.ndarray) -> np.ndarray:
    """The box round a figure's pieces, with 255 for full cover."""
    cover = mask if mask.dtype == np.uint8 else (mask > 0).view(np.uint8)
    if not (full := int(cover.max(initial=0))):
        raise CbirNavError("the silhouette is empty")
    solid = cv2.threshold(cover, full // 4, 255, cv2.THRESH_BINARY)[1]
    x, y, width, height = cv2.boundingRect(np.vstack(_pieces(solid)))
    return cv2.convertScaleAbs(cover[y : y + height, x : x + width], alpha=255 / full)


def turned(mask: np.ndarray, angle_deg: float) -> np.ndarray:
    """An 8-bit mask turned anticlockwise, on a ground that is large enough to hold it."""
    size = np.array(mask.shape[::-1])
    move = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), angle_deg, 1)
    new_size = np.ceil(np.abs(move[:, :2]) @ size).astype(int) + 2
    move[:, 2] += (new_size - size) / 2
    return cv2.warpAffine(mask, move, new_size.tolist())


def to_figure(mask: np.ndarray) -> Figure:
    """Normalise a mask: boolean, 0 and 1, or 8-bit."""
    cover = _resized(cropped(mask))
    # Below a half, so that legs and stalks thinner than a pixel stay attached.
    solid = cv2.compare(cover, 0.4 * int(cover.max()), cv2.CMP_GT)
    pieces = _pieces(solid)
    region = cv2.drawContours(np.zeros_like(solid), pieces, -1, 255, cv2.FILLED)
    holes = 1 - cv2.countNonZero(region & solid) / cv2.countNonZero(region)
    return Figure(region, 0.0 if holes > HOLLOW else holes, _outline(region, pieces))


def with_cracks_closed(figure: Figure) -> Figure:
    """The figure's gross form: a plate with a slit in it is first of all a plate."""
    radius = CRACK * np.sqrt(cv2.countNonZero(figure.region))
    region = _framed(figure.region, int(radius) + 2)
    grown = cv2.compare(cv2.distanceTransform(~region, cv2.DIST_L2, 5), radius, cv2.CMP_LE)
    closed = cv2.compare(cv2.distanceTransform(grown, cv2.DIST_L2, 5), radius, cv2.CMP_GT) | region
    pieces = _pieces(closed)
    cv2.drawContours(closed, pieces, -1, 255, cv2.FILLED)
    return Figure(closed, 0.0, _outline(closed, pieces))


def _framed(mask: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(mask, margin, margin, margin, margin, cv2.BORDER_CONSTANT)


def _pieces(solid: np.ndarray) -> list[np.ndarray]:
    """The outer contours of all but specks, the largest first."""
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    # A contour runs through its pixels' centres, so a thin stroke's area is in its length.
    areas = np.array([cv2.contourArea(contour) + len(contour) / 2 for contour in contours])
    largest = np.argsort(-areas, kind="stable")[:MAX_PIECES]
    return [contours[i] for i in largest if areas[i] >= SPECK * areas.max()]


def _resized(cover: np.ndarray) -> np.ndarray:
    """The figure's box at the standard size, with a margin."""
    scale = FIGURE_PX / max(cover.shape)
    box = _framed(cover, 2)
    size = [max(3, round(scale * side)) for side in box.shape[::-1]]
    if scale < 0.5:  # A linear filter is several times as quick, and can skip pixels only here.
        box = cv2.blur(box, (int(1 / scale) | 1,) * 2, borderType=cv2.BORDER_CONSTANT)
    resized = cv2.resize(box, size, interpolation=cv2.INTER_LINEAR)
    # Smoothing takes the staircase off an enlarged figure.
    return cv2.GaussianBlur(_framed(resized, 2), (0, 0), max(0.6, 0.35 * scale))


def _outline(region: np.ndarray, pieces: list[np.ndarray]) -> np.ndarray:
    contour = pieces[0] if len(pieces) == 1 else _joined(region, pieces)
    # A staircase is longer than the slope that it draws, which would make spacing turn with it.
    wrapped = contour[:, 0].take(np.arange(-2, len(contour) + 3), axis=0, mode="wrap")
    closed = cv2.blur(wrapped.astype(np.float32), (1, 5))[2:-2]
    walked = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    stops = np.linspace(0, walked[-1], OUTLINE_POINTS, endpoint=False)
    outline = np.column_stack([np.interp(stops, walked, axis) for axis in closed.T])
    outline -= outline.mean(axis=0)
    return (outline / max(np.sqrt(2 * np.mean(outline**2)), 1e-6)).astype(np.float32)


def _joined(region: np.ndarray, pieces: list[np.ndarray]) -> np.ndarray:
    """One contour round all pieces (a pictogram's head and body), by the shortest bridges."""
    bridged = region.copy()
    reached, *apart = (piece[:: 1 + len(piece) // 200, 0].astype(np.float32) for piece in pieces)
    while apart:
        gaps = [squared_distances(reached, piece) for piece in apart]
        nearest = int(np.argmin([gap.min() for gap in gaps]))
        piece = apart.pop(nearest)
        start, end = divmod(int(gaps[nearest].argmin()), len(piece))
        cv2.line(bridged, reached[start].astype(int).tolist(), piece[end].astype(int).tolist(), 255)
        reached = np.vstack([reached, piece])
    return _pieces(bridged)[0]
