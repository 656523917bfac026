import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cbir_nav.features.quantizer import (
    class_distances,
    squared_distances,
    train_class_centroids,
    train_codebook,
    train_tree,
)

CORNERS = np.array([[0, 0], [10, 0], [0, 30], [10, 30]], np.float32)


def clusters(seed=0):
    return np.repeat(CORNERS, 50, axis=0) + np.random.default_rng(seed).normal(0, 0.5, (200, 2))


def test_a_codebook_finds_separate_clusters():
    assert cdist(CORNERS, train_codebook(clusters(), 4)).min(axis=1).max() < 0.3


def test_a_threshold_picks_the_smallest_tree_that_meets_it():
    tree = train_tree(clusters(), 8)
    assert [tree.size_for(limit) for limit in (1000, 30, 1, 0)] == [1, 2, 4, 8]
    assert len(tree.pruned(100)) == 8


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 12), st.integers(1, 4))
def test_every_pruning_has_its_size_and_no_more_than_its_stated_error(seed, count, leaves, values):
    vectors = np.random.default_rng(seed).integers(0, values, (count, 3))
    tree = train_tree(vectors, leaves)
    assert np.all(np.diff(tree.distortions) <= 1e-6)
    for size in range(1, leaves + 1):
        assert tree.pruned(size).shape == (size, 3)
        error = cdist(vectors, tree.pruned(size), "sqeuclidean").min(axis=1).mean()
        assert error <= tree.distortions[size - 1] + 1e-5


def test_a_flat_picture_repeats_its_one_codeword():
    assert np.array_equal(train_codebook(np.full((20, 6), 3.0), 8), np.full((8, 6), 3.0))


def test_no_vectors_are_refused():
    with pytest.raises(ValueError, match="at least one vector"):
        train_codebook(np.zeros((0, 6)), 8)


def test_squared_distances_are_euclidean():
    expected = cdist(clusters(), CORNERS, "sqeuclidean")
    assert squared_distances(clusters(), CORNERS) == pytest.approx(expected, abs=1e-3)


def test_several_centroids_tell_apart_classes_with_one_mean():
    labels = np.repeat([0, 1, 1, 0], 50)
    centroids = train_class_centroids(clusters(), labels, 2)
    assert np.array_equal(class_distances(clusters(1), centroids).argmin(axis=1), labels)
