"""Descriptions of a figure that do not change as it is moved, turned, resized or mirrored."""

import cv2
import numpy as np

from cbir_nav.features.alignment import POINTS
from cbir_nav.features.fpft import Fpft, harmonics
from cbir_nav.features.silhouettes import OUTLINE_POINTS, Figure, with_cracks_closed

DESCRIPTOR_SIZE = 340
WINDOW_PX = 32
WINDOW_RADII = 2.2
"""The window reaches this many RMS radii from the centroid."""
REACHES = np.array([2, 4, 8, 16, 32, 48])
"""The chords that probe an outline reach this many points to either side."""

_FPFT = Fpft(WINDOW_PX, np.linspace(0.75, 9, 12) / WINDOW_PX, angles=24, tapered=False)
_AHEAD = (np.arange(OUTLINE_POINTS) + REACHES[:, None]) % OUTLINE_POINTS
_BEHIND = (np.arange(OUTLINE_POINTS) - REACHES[:, None]) % OUTLINE_POINTS
_QUANTILES = (np.array([0.03, 0.25, 0.5, 0.75, 0.97]) * OUTLINE_POINTS).astype(int)

SIGNALS = 2 * len(REACHES) + 1
# Stored models depend on these numbers, and only the legacy generator promises never to change.
_RANDOM = np.random.RandomState(0)
_WAVES = _RANDOM.normal(0, 4, (300, SIGNALS)).astype(np.float32)
_PHASES = _RANDOM.uniform(0, 2 * np.pi, (len(_WAVES), 1)).astype(np.float32)


def describe_for_naming(figure: Figure) -> np.ndarray:
    """The figure's descriptor, that of its gross form, and then what its outline is made of.

    The last is a smooth histogram of the points' signals (random Fourier features). It does not
    care in what order they come, so it survives a limb that has moved.
    """
    parts = np.cos(_WAVES @ point_signals(figure.outline) + _PHASES).mean(axis=1)
    return np.hstack([describe_figure(figure), describe_figure(with_cracks_closed(figure)), parts])


def describe_figure(figure: Figure) -> np.ndarray:
    """One float32 vector: RBRC's FPFT of the region, then the same idea on the outline."""
    heights, chords, radii = outline_signals(figure.outline)
    bulges, dents = np.maximum(heights, 0), np.maximum(-heights, 0)
    # Roots, so that the few strong harmonics do not drown the many weak ones.
    contour = np.sqrt(harmonics(np.vstack([bulges, dents, chords, radii]), 10))
    ranges = np.sort(np.vstack([heights, chords, radii]), axis=1)[:, _QUANTILES]
    parts = region_fpft(figure), contour, ranges, figure.holes
    return np.concatenate(parts, axis=None, dtype=np.float32)


def point_signals(outline: np.ndarray) -> np.ndarray:
    """The outline's weighted signals (d, POINTS), float32, as `align` compares them."""
    heights, chords, radii = outline_signals(outline)
    signals = np.vstack([heights, 0.4 * chords, 0.8 * radii])
    return np.ascontiguousarray(signals[:, :: OUTLINE_POINTS // POINTS], np.float32)


def region_fpft(figure: Figure) -> np.ndarray:
    """RBRC's descriptor, of the region brought to one centroid and one spread."""
    moments = cv2.moments(figure.region, binaryImage=True)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    radius = np.sqrt((moments["mu20"] + moments["mu02"]) / moments["m00"] + 1)
    # Drawn at twice the size and then halved, so that thin parts are not skipped.
    scale = WINDOW_PX / (WINDOW_RADII * radius)
    move = np.column_stack([scale * np.eye(2), WINDOW_PX - 0.5 - scale * centroid])
    large = cv2.warpAffine(cv2.blur(figure.region, (3, 3)), move, (2 * WINDOW_PX,) * 2)
    window = cv2.resize(large, (WINDOW_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.sqrt(harmonics(np.sqrt(_FPFT.polar_spectrum(window / (window.sum() + 1))), 7))


def outline_signals(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the outline is like at each point, as rows along it.

    They are the point's height above each chord across it and those chords' lengths, both for
    the length of the arc, and the distance from the centre. A mirror only reverses their order.
    """
    points = outline[:, 0] + 1j * outline[:, 1]
    half_arcs = REACHES[:, None] * (np.abs(np.diff(points)).mean() + 1e-6)
    ahead, behind = points[_AHEAD], points[_BEHIND]
    lengths = np.abs(ahead - behind)
    # Round a thin limb the chord's ends meet and it has no direction: there the height fades.
    across = (ahead - behind).conj() / (lengths + 0.1 * half_arcs)
    heights = ((points - (ahead + behind) / 2) * across).imag
    return heights / half_arcs, lengths / (2 * half_arcs), np.abs(points)[None]
