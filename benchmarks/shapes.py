"""Silhouettes on MPEG-7 CE-Shape-1: RBRC's published tables, naming, refusing and searching."""

import csv
import time

import cv2
import numpy as np

from benchmarks.common import DATA, median_ms, print_table
from benchmarks.search_sets import Collection, read_set
from cbir_nav.features.quantizer import class_distances
from cbir_nav.features.silhouettes import cropped, to_mask, turned
from cbir_nav.networks.boxes import overlaps, sizes
from cbir_nav.recognition.shapes.cutouts import find_shapes
from cbir_nav.recognition.shapes.model import UNKNOWN, directions
from cbir_nav.recognition.shapes.teaching import describe_views, fit, train_shape_model
from cbir_nav.sources.images import read_image

CLASS_SIZE = 20


def main():
    images, labels = read_set("mpeg7")
    masks = [to_mask(image) for image in images]
    random = np.random.default_rng(0)
    views = np.array([describe_views(mask, random) for mask in masks])
    first = np.arange(len(masks)) % CLASS_SIZE < CLASS_SIZE // 2
    halves = {"1st": np.flatnonzero(first), "2nd": np.flatnonzero(~first)}
    models = {name: taught(views, labels, rows) for name, rows in halves.items()}
    published_tables(masks, views, labels, halves, models)
    naming(masks, views, labels, halves, models)
    searching(images, labels)
    sign_outlines()
    method = Collection("rbrc", images[:1], labels[:1]).method()
    print_table(
        "Time for one MPEG-7 silhouette",
        ["Step", "Median ms"],
        [
            ["Naming it among 70 classes", f"{median_ms(models['1st'].name, masks[::7]):.1f}"],
            ["Describing it for `rbrc`", f"{median_ms(method.describe, images[::7]):.1f}"],
        ],
    )


def taught(views, labels, rows):
    return fit({name: views[rows[labels[rows] == name]] for name in np.unique(labels[rows])})


def published_tables(masks, views, labels, halves, models):
    vectors = views[:, 0]
    whole = taught(views, labels, np.arange(len(masks)))
    rows = [["1: trained and tested on all", by_centroids(whole, vectors, labels), 93.06]]
    papers = {"1st": (94.47, 94.30), "2nd": (92.06, 91.09)}
    for trained, model in models.items():
        for (tested, half), paper in zip(halves.items(), papers[trained], strict=True):
            note = "" if trained == tested else " (held out)"
            ours = by_centroids(model, vectors[half], labels[half])
            rows.append(
                [f"3: trained on the {trained} half, tested on the {tested}{note}", ours, paper]
            )
    bases = masks[::CLASS_SIZE]
    rotated = [
        [m, *(turned(m, a) for a in (9, 36, 90, 150)), turned(turned(m, 9), 36)] for m in bases
    ]
    scaled = [[m, *(resized(m, s) for s in (2, 0.3, 0.25, 0.2, 0.1))] for m in bases]
    rows += [["4: rotation", top_six(rotated), 99.52], ["4: scale", top_six(scaled), 93.02]]
    print_table(
        "MPEG-7 by the protocols of the navigation paper's tables",
        ["Table", "Ours", "Published"],
        [[name, f"{ours:.2f}", f"{paper:.2f}"] for name, ours, paper in rows],
    )
    print(
        "\nTables 1 and 3 name the query's class, then retrieve by that class's six centroids "
        "twice as many shapes as the class has. A score on the shapes trained on is memorisation. "
        "Table 4 is the top six by `rbrc`, with no labels and no re-ranking, of two-level copies."
    )


def by_centroids(model, vectors, labels):
    distances = class_distances(directions(model.fisher, vectors), model.centroids)
    size = len(labels) // len(model.classes)
    retrieved = labels[np.argsort(distances.T, axis=1)[:, : 2 * size]]
    return (
        100 * np.mean((retrieved[distances.argmin(axis=1)] == labels[:, None]).sum(axis=1)) / size
    )


def resized(mask, scale):
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(np.pad(mask, 10), None, fx=scale, fy=scale, interpolation=method)


def two_level(mask):
    return cv2.compare(mask, int(mask.max()) // 2, cv2.CMP_GT)


def top_six(families):
    images = [cv2.merge([np.pad(two_level(m), 2)] * 3) for family in families for m in family]
    return 100 * recall(Collection("rbrc", images, np.arange(len(images)) // 6), 6, direct=True) / 6


def recall(collection, count, *, direct=False, step=1):
    """The mean number of a query's class among its first `count` results, itself included."""
    method, found = collection.method(), []
    search = method.direct_distances if direct else method.distances
    for row in collection.rows[::step]:
        distances = search(collection.tables, collection.descriptions[row], collection.rows)
        best = np.argsort(distances, kind="stable")[:count]
        found.append(np.sum(collection.labels[best] == collection.labels[row]))
    return np.mean(found)


def naming(masks, views, labels, halves, models):
    random = np.random.default_rng(1)

    def disguised(mask):
        side_px = np.exp(random.uniform(np.log(32), np.log(512)))
        view = resized(mask, side_px / max(cropped(mask).shape))
        return two_level(turned(view, random.uniform(0, 360)))

    def outcome(name, trials):
        said = np.array([model.name(mask).label for model, mask, _ in trials])
        right, refused = said == [label for *_, label in trials], said == UNKNOWN
        shares = right.mean(), refused.mean(), np.mean(~right & ~refused)
        return [name, *(f"{share:.1%}" for share in shares)]

    held_out = [
        (models[trained], masks[row], labels[row])
        for trained, tested in (("1st", "2nd"), ("2nd", "1st"))
        for row in halves[tested]
    ]
    changed = [(model, disguised(mask), label) for model, mask, label in held_out]
    strangers = []
    for known in np.split(random.permutation(np.unique(labels)), 14):
        rows = halves["1st"]
        model = taught(views, labels, rows[np.isin(labels[rows], known)])
        others = random.choice(np.flatnonzero(~np.isin(labels, known)), 50, replace=False)
        strangers += [(model, masks[row], labels[row]) for row in others]
    print_table(
        "Naming MPEG-7 shapes that were not trained on, from ten pictures a class",
        ["Shapes", "Right", "Unknown", "Wrong"],
        [
            outcome("As they are, among 70 classes", held_out),
            outcome("At any rotation, 32 to 512 px long, among 70 classes", changed),
            outcome("Of classes that were not taught, to models of five classes", strangers),
        ],
    )


def searching(images, labels):
    rbrc, shape = (Collection(name, images, labels) for name in ("rbrc", "shape"))

    def row(name, collection, **how):
        method = collection.method()
        search = method.direct_distances if how.get("direct") else method.distances
        queries = collection.descriptions[::50]
        ms = median_ms(lambda query: search(collection.tables, query, collection.rows), queries)
        return [
            name,
            f"{100 * recall(collection, 40, **how) / CLASS_SIZE:.2f}",
            f"{ms:.1f}",
        ]

    print_table(
        "Searching MPEG-7 with no labels: the share of a query's class in its first 40 results",
        ["Method", "Bull's-eye", "ms a query"],
        [
            row("`rbrc` before re-ranking", rbrc, direct=True),
            row("`rbrc`, re-ranked by diffusion", rbrc),
            row("`shape` (Photobook's strain energy), every third query", shape, step=3),
            ["IDSC, as the navigation paper quotes it", "85.40", ""],
        ],
    )
    print("\nMPEG-7 has no test split: constants here and above were chosen on half its classes.")


def sign_outlines():
    def polygon(corners, height):
        turns = 2 * np.pi * np.arange(corners) / corners
        points = 100 + 90 * np.column_stack([np.cos(turns), height * np.sin(turns)])
        return cv2.fillPoly(np.zeros((200, 200), np.uint8), [points.astype(np.int32)], 255)

    outlines = {"stop_sign": 8, "speed_limit_sign": 60}
    model = train_shape_model((k, polygon(n, h)) for k, n in outlines.items() for h in (1, 0.9))
    with (DATA / "signs" / "boxes.csv").open() as file:
        signs = list(csv.DictReader(file))
    said, times_ms = {label: [] for label in outlines}, []
    for name in sorted({sign["image"] for sign in signs})[::4]:
        image, start = read_image(DATA / "signs" / "images" / name), time.process_time()
        found = find_shapes(model, image)
        times_ms.append(1000 * (time.process_time() - start))
        for sign in signs:
            box = np.array([[float(sign[edge]) for edge in ("x1", "y1", "x2", "y2")]])
            if sign["image"] == name and sign["label"] in said and sizes(box).min() > 24:
                on_it = (d.label for d in found if overlaps(box, np.array([d.box])).max() > 0.4)
                said[sign["label"]].append(next(on_it, None))
    print_table(
        "A drawn octagon and circle, sought in the test pictures of `signs` "
        f"({np.median(times_ms):.0f} ms a picture)",
        ["Signs over 24 px", "Right outline", "Missed", "The other outline"],
        [
            [f"{len(s)} `{k}`", s.count(k), s.count(None), len(s) - s.count(k) - s.count(None)]
            for k, s in said.items()
        ],
    )
