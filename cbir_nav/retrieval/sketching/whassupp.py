"""WHASSUPP's two signatures, and its ways to combine their distances."""

import functools

import cv2
import numpy as np
from scipy.stats import norm, rankdata

from cbir_nav.retrieval.scans import compiled

SIDE = 128
COEFFICIENTS = 60
PALETTE = {
    "black": "000000", "dark grey": "555555", "light grey": "aaaaaa", "white": "ffffff",
    "red": "d02020", "dark red": "701818", "pink": "f0a0b0", "orange": "f08020",
    "yellow": "f0e030", "brown": "805020", "tan": "d0b080", "dark brown": "403018",
    "green": "30a030", "dark green": "184018", "light green": "a0d080", "olive": "708030",
    "blue": "2040d0", "navy": "102050", "sky blue": "80b0f0", "slate blue": "5078a0",
    "turquoise": "40c8c8", "teal": "206868", "purple": "703090", "magenta": "d040b0",
}  # fmt: skip
"""As sRGB. The scribble pad offers the same colours."""
WHOLE = 10_000
"""What the bins of a palette histogram add up to."""

_YIQ_FROM_BGR = np.array(
    [[0.114, 0.587, 0.299], [-0.322, -0.274, 0.596], [0.312, -0.523, 0.211]], np.float32
)
# By channel and coarseness: Jacobs, Finkelstein and Salesin's weights for painted queries.
_WEIGHTS = np.array(
    [
        [4.04, 0.78, 0.46, 0.42, 0.41, 0.32],
        [15.14, 0.92, 0.53, 0.26, 0.14, 0.07],
        [22.62, 0.40, 0.63, 0.25, 0.15, 0.38],
    ],
    np.float32,
)


def to_yiq(image: np.ndarray) -> np.ndarray:
    """BGR as float32 YIQ, with Y from 0 to 255."""
    return cv2.transform(image.astype(np.float32), _YIQ_FROM_BGR)


def haar_signature(yiq: np.ndarray) -> np.ndarray:
    """For each channel, the mean and then the positions of the largest coefficients, signed."""
    coefficients = (_haar() @ yiq.transpose(2, 0, 1) @ _haar().T).reshape(3, -1)
    coefficients[:, 0] = 0
    largest = np.argpartition(-np.abs(coefficients), COEFFICIENTS)[:, :COEFFICIENTS]
    signs = np.sign(np.take_along_axis(coefficients, largest, 1).round(1))
    return np.column_stack([yiq.mean(axis=(0, 1)).round(), largest * signs]).astype(np.int16)


def haar_distances(signatures: np.ndarray, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The weight of the query's coefficients that each picture lacks, plus the means' gap."""
    worth = np.zeros((3, 2 * SIDE * SIDE), np.float32)
    for channel, signed in enumerate(query[:, 1:].astype(int)):
        coarseness = np.minimum(np.maximum(*np.divmod(np.abs(signed), SIDE)), 5)
        worth[channel, SIDE * SIDE + signed] = _WEIGHTS[channel, coarseness] * (signed != 0)
    return np.maximum(worth.sum() - _agreement(signatures, query, worth, rows), 0)


def palette_histogram(yiq: np.ndarray) -> np.ndarray:
    """How much of the picture is nearest each colour of the palette."""
    palette = to_yiq(np.array([[list(bytes.fromhex(code))[::-1] for code in PALETTE.values()]]))[0]
    closeness = yiq[::2, ::2].reshape(-1, 3) @ palette.T - (palette**2).sum(axis=1) / 2
    counts = np.bincount(closeness.argmax(axis=1), minlength=len(PALETTE))
    return (WHOLE * counts / counts.sum()).round().astype(np.int16)


@compiled
def palette_distances(histograms: np.ndarray, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distances = np.empty(len(rows), np.float32)
    for i, row in enumerate(rows):
        total = 0
        for colour in range(len(query)):
            total += abs(histograms[row, colour] - query[colour])
        distances[i] = total / WHOLE
    return distances


def combine(scoring: str, haar: np.ndarray, palette: np.ndarray, query: np.ndarray) -> np.ndarray:
    """One of WHASSUPP's hybrids of the two distances. `query` is its palette histogram."""
    both = np.array([haar, palette], float)
    if scoring in ("naive", "average-rank"):
        ranks = rankdata(both, axis=1) - 1
        return ranks.min(axis=0) if scoring == "naive" else ranks.mean(axis=0)
    spread = both.std(axis=1, keepdims=True) + 1e-9
    scores = norm.sf((both - both.mean(axis=1, keepdims=True)) / spread) + 1e-12
    if scoring == "hybrid":
        return np.maximum(1 - (scores**2).sum(axis=0) / scores.sum(axis=0), 0)
    colours = np.count_nonzero(query > WHOLE / 100) / len(PALETTE)
    return np.maximum(1 - (1 - colours) * scores[0] - colours * scores[1], 0)


@functools.cache
def _haar() -> np.ndarray:
    basis = np.ones((1, 1))
    while len(basis) < SIDE:
        basis = np.vstack([np.kron(basis, [1, 1]), np.kron(np.eye(len(basis)), [1, -1])]) / 2**0.5
    return basis.astype(np.float32)


@compiled
def _agreement(
    signatures: np.ndarray, query: np.ndarray, worth: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    totals = np.empty(len(rows), np.float32)
    for i, row in enumerate(rows):
        total = np.float32(0)
        for channel in range(3):
            gap = abs(signatures[row, channel, 0] - query[channel, 0])
            total -= np.float32(_WEIGHTS[channel, 0] * gap / 255)
            for k in range(1, COEFFICIENTS + 1):
                total += worth[channel, np.uint16(SIDE * SIDE + signatures[row, channel, k])]
        totals[i] = total
    return totals
