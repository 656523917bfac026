"""Choosing the pairs of pictures that are worth matching: by order, by position and by likeness."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cbir_nav.features.keypoints import density
from cbir_nav.features.matching import likeness, nearest
from cbir_nav.mapping.extraction import PictureFeatures
from cbir_nav.progress import track

_FOLLOWING, _IN_ORDER = 2, 6
_NEARBY, _FARTHEST_M = 2000, 150.0
_SHORTLIST = 16
_ALIKE, _REVISITS = 5, 2
_REVISIT_GAP = 12  # Pictures this far apart in order are from another pass.
_ABOVE_CHANCE = 2.5
_PROBES, _PROBED = 250, 800
_WORDS = 4096
_KEPT = 2000


def choose_pairs(
    features: Callable[[int], PictureFeatures], count: int, positions: np.ndarray | None
) -> list[tuple[int, int]]:
    """Each picture with the next in order, the most alike, and the likeliest from another pass.

    Where there are rough `positions` (count, 3), only pictures near each other are compared.
    """

    @functools.lru_cache(_KEPT)
    def probed(index: int) -> np.ndarray:
        return (
            features(index)
            .keypoints.descriptors[: _PROBED * density(features(index).camera)]
            .copy()
        )

    words, chosen = _bags_of_words(probed, count), set()
    tree = None if positions is None else KDTree(positions[:, :2])
    for index in track(range(count), "Pairing pictures"):
        near = np.arange(count)
        if tree is not None:
            ranks = range(1, min(_NEARBY, count) + 1)
            near = tree.query(tree.data[index], ranks, distance_upper_bound=_FARTHEST_M)[1]
        near = near[(near < count) & (np.abs(near - index) > _IN_ORDER)]
        near = near[np.argsort(-(words[near] @ words[index].toarray()[0]), kind="stable")]
        apart = np.abs(near - index) > _REVISIT_GAP
        others = {*near[: _SHORTLIST // 2].tolist(), *near[apart][:_SHORTLIST].tolist()}
        others.update(range(max(index - _IN_ORDER, 0), min(index + _IN_ORDER + 1, count)))
        own = probed(index)[: len(probed(index)) * _PROBES // _PROBED]
        listed = sorted(others - {index})
        alike = dict(zip(listed, likeness(own, [probed(j) for j in listed]), strict=True))
        ranked = sorted(alike, key=lambda j: -alike[j])
        revisits = [j for j in ranked if abs(j - index) > _REVISIT_GAP]
        if len(revisits) >= _SHORTLIST // 2:  # The least alike of many show what chance gives.
            chance = alike[revisits[3 * len(revisits) // 4]]
            revisits = [j for j in revisits if alike[j] > _ABOVE_CHANCE * chance]
        following = range(index + 1, min(index + _FOLLOWING + 1, count))
        for other in {*following, *ranked[:_ALIKE], *revisits[:_REVISITS]}:
            chosen.add((min(index, other), max(index, other)))
    return sorted(chosen)


def _bags_of_words(probed: Callable[[int], np.ndarray], count: int) -> sparse.csr_matrix:
    """A unit row a picture, weighted by inverse document frequency. The words are samples."""
    rng = np.random.default_rng(0)
    some = np.concatenate([probed(index) for index in rng.permutation(count)[:200].tolist()])
    vocabulary = rng.permutation(some)[:_WORDS]
    rows = [np.unique(nearest(probed(index), vocabulary)) for index in range(count)]
    words, lengths = np.concatenate(rows), [len(row) for row in rows]
    weights = np.log((count + 1) / np.bincount(words, minlength=1)[words]).astype(np.float32)
    owners = np.repeat(np.arange(count), lengths)
    weights /= np.sqrt(np.bincount(owners, weights**2, count))[owners]
    return sparse.csr_matrix((weights, words, np.cumsum([0, *lengths])), (count, _WORDS))
