"""ImageRover: colour and orientation in six regions, under metrics that the liked pictures pick."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.features.colour import to_luv
from cbir_nav.retrieval.methods.base import Method, Tables, push_away
from cbir_nav.retrieval.scans import compiled, nearest, spread

SIDE = 128
BINS = 64
"""Of each histogram: 4×4×4 colours, or 16 orientations at each of 4 scales."""
PARTS = 12
COMPONENTS, FIRST_COMPONENTS = 32, 4
CITY_BLOCK, EUCLIDEAN = 0, 1

_COLOUR_EDGES = ((25, 50, 75), (-8, 8, 35), (-12, 8, 32))  # Greys are inside bins, not on edges.
_LEVELS, _ANGLES = 4, 16
_REGIONS = ((0, 4, 0, 4), (1, 3, 1, 3), (0, 2, 0, 2), (0, 2, 2, 4), (2, 4, 0, 2), (2, 4, 2, 4))
"""Top, bottom, left and right in quarters: the whole, the centre and the corners."""
_STEPS = 127


class Rover(Method):
    max_side = 384

    def describe(self, image: np.ndarray) -> np.ndarray:
        luv = to_luv(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
        histograms = np.vstack([_colours(luv), _orientations(luv[..., 0])])
        # Square roots keep one large bin, such as the sky's, from drowning the rest.
        return np.sqrt(histograms / histograms.sum(axis=1, keepdims=True)).astype(np.float16)

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        rng = np.random.default_rng(0)
        chosen = rng.permutation(len(descriptions))[:5000]
        sample = np.array([descriptions[row] for row in chosen], np.float32)
        centred = (sample - sample.mean(axis=0)).swapaxes(0, 1)
        axes = np.linalg.eigh(centred.swapaxes(1, 2) @ centred)[1][..., : -COMPONENTS - 1 : -1]
        tables = {"mean": sample.mean(axis=0), "axes": axes}
        reduced = (_reduced(tables, one).round().clip(-127, 127) for one in descriptions)
        vectors = np.fromiter(reduced, (np.int8, (PARTS, COMPONENTS)), len(descriptions))
        pairs = vectors[rng.integers(len(vectors), size=(2, 5000))].astype(np.float32)
        expected = np.maximum(_lengths(pairs[0] - pairs[1]).mean(axis=1), 1)
        firsts = vectors[..., :FIRST_COMPONENTS].reshape(len(vectors), -1)
        return {**tables, "vectors": vectors, "firsts": firsts, "expected": expected}

    def distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.refine(tables, [query], [], rows)

    def refine(
        self,
        tables: Tables,
        liked: Sequence[np.ndarray],
        disliked: Sequence[np.ndarray],
        rows: np.ndarray,
    ) -> np.ndarray:
        examples = np.array([_reduced(tables, query) for query in liked])
        metrics, weights = choose_metrics(examples, tables["expected"])
        centre = examples.mean(axis=0)
        kept = self._shortlist(
            tables, centre, weights * tables["expected"][metrics, range(PARTS)], rows
        )

        def to(point: np.ndarray) -> np.ndarray:
            return _minkowski(tables["vectors"], point, metrics, weights, rows[kept])

        near = np.min([to(example) for example in examples], axis=0)
        far = [to(_reduced(tables, query)) for query in disliked]
        return spread(push_away((to(centre) + near) / 2, near, far), kept, len(rows))

    def _shortlist(
        self, tables: Tables, centre: np.ndarray, relevance: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """The nearest by each part's first components. ImageRover's k-d tree cannot prune here."""
        scales = np.repeat(relevance / tables["expected"][EUCLIDEAN], FIRST_COMPONENTS)
        rough = _weighted(tables["firsts"], centre[:, :FIRST_COMPONENTS].ravel(), scales, rows)
        return nearest(rough, self.shortlist_size(2000))


def choose_metrics(examples: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each part, the metric under which the examples are closest, and its lengths' weight.

    Lengths count relative to `expected`, their mean over the collection, by metric and part.
    """
    first, second = np.triu_indices(len(examples), 1)
    apart = np.ones_like(expected)
    if len(first):
        apart = _lengths(examples[first] - examples[second]).mean(axis=1) / expected
    metrics = apart.argmin(axis=0)
    relevance = 1 / (0.05 + apart.min(axis=0)) ** 2
    return metrics, (relevance / relevance.sum() / expected[metrics, range(PARTS)]).astype("f")


def _lengths(gaps: np.ndarray) -> np.ndarray:
    return np.stack([np.linalg.norm(gaps, order, axis=-1) for order in (1, 2)])


def _reduced(tables: Tables, description: np.ndarray) -> np.ndarray:
    return _STEPS * ((description - tables["mean"])[:, None] @ tables["axes"])[:, 0]


def _colours(luv: np.ndarray) -> np.ndarray:
    light, u, v = (np.digitize(luv[..., axis], edges) for axis, edges in enumerate(_COLOUR_EDGES))
    return _by_region(16 * light + 4 * u + v, np.ones(light.shape), BINS)


def _orientations(lightness: np.ndarray) -> np.ndarray:
    """The two bands of a first-order steerable pyramid give each pixel's angle and strength."""
    spectrum = np.fft.fft2(np.pad(lightness, SIDE // 4, "symmetric"))
    histograms = []
    for level, band in enumerate(_bands()):
        inside = slice(SIDE // 4, -SIDE // 4, 2**level)
        response = np.fft.ifft2(spectrum * band)[inside, inside]
        angles = np.rint(np.angle(response) * _ANGLES / np.pi).astype(int) % _ANGLES
        histograms.append(_by_region(angles, np.abs(response), _ANGLES) * 4**level)
    return np.hstack(histograms) + 1  # So that a blank region is even, and not 0/0.


@functools.cache
def _bands() -> list[np.ndarray]:
    """For each level, a filter whose real and imaginary responses are the x and y bands."""
    frequencies = np.fft.fftfreq(SIDE + SIDE // 2)
    plane = frequencies + 1j * frequencies[:, None]
    octave = -np.log2(np.maximum(np.abs(plane), 1e-9)) - 1.5
    rings = (np.cos(np.pi / 2 * np.clip(octave - level, -1, 1)) for level in range(_LEVELS))
    return [(1j * np.exp(1j * np.angle(plane)) * ring).astype(np.complex64) for ring in rings]


def _by_region(bins: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    edges = np.array(_REGIONS) * len(bins) // 4
    windows = (np.s_[top:bottom, left:right] for top, bottom, left, right in edges)
    return np.array([np.bincount(bins[w].ravel(), weights[w].ravel(), count) for w in windows])


@compiled
def _weighted(
    vectors: np.ndarray, point: np.ndarray, scales: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    distances = np.empty(len(rows), np.float32)
    for i, row in enumerate(rows):
        total = np.float32(0)
        for j in range(len(point)):
            total += ((np.float32(vectors[row, j]) - point[j]) * scales[j]) ** 2
        distances[i] = total
    return distances


@compiled
def _minkowski(
    vectors: np.ndarray,
    point: np.ndarray,
    metrics: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    distances = np.zeros(len(rows), np.float32)
    for i, row in enumerate(rows):
        for part in range(PARTS):
            total, squares = np.float32(0), np.float32(0)
            for j in range(COMPONENTS):
                gap = np.float32(vectors[row, part, j]) - point[part, j]
                total += abs(gap)
                squares += gap * gap
            length = total if metrics[part] == CITY_BLOCK else np.sqrt(squares)
            distances[i] += weights[part] * length
    return distances
