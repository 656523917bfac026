"""The search methods. `python -m benchmarks.search DIR` also draws the plots into DIR."""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import search_buildings, search_interfaces, search_paintings, search_scale
from benchmarks.common import print_table, side_by_side
from benchmarks.search_sets import indexed, read_set
from cbir_nav.threads import limit_threads

VQ = ("vq", "vq-xy", "vq-regions")


def main(plots=None):
    print(
        "Corel's queries are the four pictures in five that no setting was chosen on (a part of "
        "them for feedback, speed and sketches), each left out of its own results. Times are "
        "processor time on one thread, and but for the last table leave out the query's features."
    )
    methods = ("place", *VQ, "rover", "sketch")
    corel = dict(zip(methods, indexed("corel", *methods), strict=True))
    queries = [number for number in corel["place"].rows.tolist() if number % 5]
    precision(corel, queries)
    feedback(corel, queries[::4])
    vq_speed(corel, queries[::25])
    walks = campus_walk()
    distortions(corel["sketch"], queries[::10])
    search_paintings.report(corel["sketch"], corel["place"])
    drawings()
    buildings, curves = search_buildings.report()
    if plots:
        from benchmarks.search_plots import draw

        draw(plots, {name: corel[name] for name in methods[:-1]}, queries[::8], walks, curves)
    search_scale.report({**corel, "building": buildings})
    search_interfaces.report(corel["place"].images[0])


def precision(corel, queries):
    pictures = corel["place"]
    hsv = np.array([hsv_histogram(image) for image in pictures.images])

    def score(distances_from):
        shares = [pictures.precision(distances_from(q), q, {q}) for q in queries]
        return f"{np.mean(shares):.1%}"

    rows = [["HSV histogram (peer)", score(lambda q: np.abs(hsv - hsv[q]).sum(axis=1))]]
    for name in ("place", *VQ, "rover"):
        rows.append([name, score(partial(corel[name].from_own, top=21))])
    print_table("Corel", ["Method", "Precision at 20"], rows)


def hsv_histogram(image):
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, [16, 4, 4], [0, 180, 0, 256, 0, 256]).ravel()
    return counts / counts.sum()


def feedback(corel, queries):
    """Each round marks the 20 results by their class. Marked pictures make the first score easy."""
    rover = corel["rover"]
    rows = []
    for query in queries:
        liked, disliked = {query}, set()
        first = distances = rover.from_marks(liked, disliked)
        row = [rover.precision(first, query, {query})]
        for _ in range(3):
            for shown in rover.best(distances, {query, *disliked}):
                (liked if rover.labels[shown] == rover.labels[query] else disliked).add(shown)
            distances = rover.from_marks(liked, disliked)
            row.append(rover.precision(distances, query, {query, *disliked}))
        rows.append(row + [rover.precision(d, query, liked | disliked) for d in (first, distances)])
    means = np.mean(rows, axis=0)
    shares = [f"{share:.1%}" for share in means]
    gains = [f"{100 * gain:+.1f}" for gain in (means[3] - means[0], means[5] - means[4])]
    print_table(
        "Rover feedback on Corel: precision at 20",
        ["Counting", "No feedback", "1 round", "2 rounds", "3 rounds", "Gain"],
        [
            ["The results as shown", *shares[:4], gains[0]],
            ["Only pictures never marked", shares[4], "", "", shares[5], gains[1]],
        ],
    )


def vq_speed(corel, queries):
    rows = []
    for name in VQ:
        collection = corel[name]
        features = [collection.method().query(collection.images[q]) for q in queries]
        scans = {
            accuracy: partial(collection.distances, top=20, accuracy=accuracy)
            for accuracy in ("exact", "medium")
        }
        results, times_ms = side_by_side(scans, features)
        pairs = zip(results["exact"], results["medium"], strict=True)
        kept = np.mean([np.isin(collection.best(a), collection.best(b)) for a, b in pairs])
        exact_ms, ours_ms = (np.median(times_ms[accuracy]) for accuracy in scans)
        ratio = f"{exact_ms / ours_ms:.1f}x"
        rows.append([name, f"{exact_ms:.1f}", f"{ours_ms:.1f}", ratio, f"{kept:.1%}"])
    header = [
        "Method",
        "Exact compiled scan, ms",
        "Default, ms",
        "Ratio",
        "Of its top 20",
    ]
    print_table("VQ shortlists on Corel", header, rows)


def campus_walk():
    """Returns, for each walk, the best match's distance and whether it is the right place."""
    (known,) = indexed("campus-walk/day_right", "place")
    walks = {}
    for walk in ("day_left", "night_right"):
        (seen,) = indexed(f"campus-walk/{walk}", "place")
        table = np.array([known.distances(description) for description in seen.descriptions])
        walks[walk] = table.min(axis=1), np.abs(table.argmin(axis=1) - np.arange(len(table))) <= 2
    rows = [[walk, f"{right.mean():.0%}"] for walk, (_, right) in walks.items()]
    print_table("Campus walk against day_right, by place", ["Queries", "Recall@1"], rows)
    return walks


def distortions(sketch, queries):
    """WHASSUPP's worst cases, padded with the mean colour as there. Shifts go any way."""
    rng = np.random.default_rng(1)

    def distorted(image, scale=1, angle_deg=0, shift=0):
        height, width = image.shape[:2]
        warp = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg, scale)
        way = rng.uniform(0, 2 * np.pi)
        warp[:, 2] += shift * max(width, height) * np.array([np.cos(way), np.sin(way)])
        return cv2.warpAffine(image, warp, (width, height), borderValue=cv2.mean(image)[:3])

    cases = [
        ("Scaled by 2", {"scale": 2}, 13.2),
        ("Shifted by half", {"shift": 0.5}, 21.7),
        ("Turned by 45 degrees", {"angle_deg": 45}, 7.6),
    ]
    scorings = ("auto", "hybrid", "average-rank", "wavelet", "palette")
    rows = []
    for name, how, published in cases:
        images = {query: distorted(sketch.images[query], **how) for query in queries}
        means = [
            np.mean([rank(sketch.from_image(image, scoring=s), q) for q, image in images.items()])
            for s in scorings
        ]
        rows.append([name, *(f"{mean:.1f}" for mean in means), published])
    print_table("Sketch on Corel: mean rank", ["Query", *scorings, "WHASSUPP's own"], rows)
    print("\nThe last column is what WHASSUPP published for its hybrid, on other pictures.")


def rank(distances, target):
    """From 1, with ties counted against us."""
    return np.count_nonzero(distances <= distances[target])


def drawings():
    (photos,) = indexed("sketches/photos", "sketch")
    images = read_set("sketches/drawings")[0]
    unseen = np.arange(len(images)) % 3 > 0
    rows = []
    for scoring in ("auto", "hybrid"):
        ranks = [rank(photos.from_image(x, scoring=scoring), n) for n, x in enumerate(images)]
        found = np.array(ranks) <= 10
        rows.append([scoring, f"{found[unseen].mean():.0%}", f"{found.mean():.0%}"])
    header = ["Scoring", "The 100 that no setting was chosen on", "All 150"]
    print_table("Line drawings of shoes: the photo is in the top 10", header, rows)


if __name__ == "__main__":
    limit_threads(1)
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
