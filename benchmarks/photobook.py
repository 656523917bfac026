"""Photobook's searches of faces and of textures. Its silhouettes are in `shapes`."""

import numpy as np

from benchmarks.brodatz import halves, patches
from benchmarks.common import median_ms, print_table
from benchmarks.search_sets import Collection, read_set
from cbir_nav.segmentation.texture_features import cell_features

SPLITS = 10
PATCHES = 12


def main():
    faces()
    textures()


def faces():
    images, labels = read_set("faces")
    random, scores = np.random.default_rng(0), []
    for _ in range(SPLITS):
        people = [random.permutation(np.flatnonzero(labels == who)) for who in np.unique(labels)]
        known, asked = (np.concatenate(half) for half in np.hsplit(np.array(people), 2))
        index = Collection("appearance", [images[row] for row in known], labels[known])
        answers = [index.from_image(images[row]).argmin() for row in asked]
        scores.append(np.mean(index.labels[answers] == labels[asked]))
    print_table(
        f"`appearance` on the ORL faces, over {SPLITS} random half splits",
        ["First result is the right person", "Worst split", "ms a query"],
        [
            [
                f"{np.mean(scores):.1%}",
                f"{min(scores):.1%}",
                f"{median_ms(index.from_image, images[:50]):.1f}",
            ]
        ],
    )


def textures():
    left, right = halves()
    known, labels = patches(left, PATCHES, turned=False)
    index = Collection("texture", known, labels)
    vectors = np.array([fpft(patch) for patch in known])
    methods = {
        "`texture` (Wold)": index.from_image,
        "The segmenter's FPFT and tone, averaged over the patch": lambda patch: (
            ((vectors - fpft(patch)) / vectors.std(axis=0).clip(0.02)) ** 2
        ).sum(axis=1),
    }
    rows = []
    for name, search in methods.items():
        for how, turned in ("Upright", False), ("Rotated", True):
            queries, truth = patches(right, PATCHES, turned=turned, seed=1)
            best = np.argsort([search(patch) for patch in queries], axis=1)[:, :PATCHES]
            hits = labels[best] == truth[:, None]
            rows.append([name, how, f"{hits[:, 0].mean():.1%}", f"{hits.mean():.1%}"])
    print_table(
        f"Searching {len(known)} upright 64 px Brodatz patches, with no labels, "
        "by patches of the textures' other halves",
        ["Method", "Queries", "First result right", f"Precision at {PATCHES}"],
        rows,
    )


def fpft(patch):
    return cell_features(patch).mean(axis=(0, 1))
