"""Signals, signs and text, for `benchmarks.recognition`."""

import re
from collections import Counter

import numpy as np

from benchmarks.common import DATA, print_table, side_by_side
from cbir_nav.networks.boxes import centres, overlaps, shares_inside, sizes
from cbir_nav.recognition.flow import inside
from cbir_nav.recognition.labels import SIGNAL_STOP, SIGNAL_WALK, SIGNALS, SIGNS
from cbir_nav.recognition.result import boxes_of
from cbir_nav.recognition.signs import SignReader
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image
from cbir_nav.training.recognition.photographs import Photograph, labelled


def report(recognizer):
    def searched(photographs):
        return [(p, recognizer.detect(Frame(read_image(p.path))).objects) for p in photographs]

    close = searched(p for p in labelled(DATA / "signals/close")[::4] if p.labels)
    signals(close, searched(labelled(DATA / "signals/street")[::4]))
    signs(searched(labelled(DATA / "signs")[::4]))
    false_walks()
    text(recognizer)


def signals(close, street):
    reader, crops = SignReader(), []
    for path in sorted((DATA / "signals/crops").glob("*/*")):
        image = read_image(path)
        whole = np.array([[0, 0, *image.shape[1::-1]]], float)
        crop = Photograph(path, (f"signal_{path.parent.name}",), whole)
        crops.append((crop, reader.find(image, whole)))
    rows = [
        ["`close`, test pictures", *_states(close)],
        ["`street`, test pictures (model-labelled)", *_states(street)],
        ["`crops`, some cut from training pictures of `street`", *_states(crops)],
    ]
    header = ["Set", "Walk", "Stop", "Read", "Also at IoU 0.5", "Stop as walk", "Walk as stop"]
    print_table("Pedestrian signals", header, rows)
    print("\nRead means the right state in a box whose middle is in the true one.")


def _states(results):
    counts = Counter()
    for photograph, objects in results:
        for label, box in zip(photograph.labels, photograph.boxes[:, None], strict=True):
            right = boxes_of([item for item in objects if item.label == label])
            wrong = boxes_of([item for item in objects if item.label in set(SIGNALS) - {label}])
            counts[label] += 1
            counts[label, "read"] += int(inside(centres(right), box).any())
            counts[label, "wrong"] += int(overlaps(box, wrong).any())
            counts["boxed"] += int((overlaps(box, right) >= 0.5).any())
    total = sum(counts[label] for label in SIGNALS)
    return [
        *(f"{counts[label, 'read']} of {counts[label]}" for label in SIGNALS),
        f"{sum(counts[label, 'read'] for label in SIGNALS) / total:.1%}",
        f"{counts['boxed'] / total:.1%}",
        counts[SIGNAL_STOP, "wrong"],
        counts[SIGNAL_WALK, "wrong"],
    ]


def signs(results):
    rows = []
    for labels in (*([name] for name in SIGNS), SIGNS[:2]):
        wanted, given = [], []
        for photograph, objects in results:
            for label in labels:
                truth = photograph.boxes[np.isin(photograph.labels, label)]
                found = boxes_of([item for item in objects if item.label == label])
                hits = overlaps(truth, found) >= 0.5
                wanted += list(hits.any(1)[sizes(truth).max(1) > 24])
                given += list(hits.any(0))
        name = " and ".join(f"`{label}`" for label in labels)
        rows.append([name, len(wanted), f"{np.mean(wanted):.0%}", f"{np.mean(given):.0%}"])
    print_table(
        "Signs in the test pictures of `signs`: recall over 24 px, and precision at any size",
        ["Label", "Signs", "Recall", "Precision"],
        rows,
    )


def false_walks():
    reader, rows = SignReader(), []
    for folder, step, name in (
        ("signs", 4, "`signs`, test pictures"),
        ("facades/val", 1, "`facades`, validation pictures"),
        ("shop-text", 1, "`shop-text`"),
    ):
        paths = sorted((DATA / folder / "images").iterdir())[::step]
        walks = [
            p.name for p in paths for d in reader.find(read_image(p)) if d.label == SIGNAL_WALK
        ]
        rows.append([name, len(paths), len(walks), ", ".join(walks)])
    print_table(
        "`signal_walk` from the sign reader in other pictures",
        ["Set", "Pictures", "Reported", "Where"],
        rows,
    )


def text(recognizer):
    photographs = [p for p in labelled(DATA / "shop-text") if p.labels]
    frames = [Frame(read_image(photograph.path)) for photograph in photographs]
    results, times_ms = side_by_side({"": recognizer.read_text}, frames)
    whole, within = [], []
    for photograph, lines in zip(photographs, results[""], strict=True):
        near = shares_inside(photograph.boxes, boxes_of(lines)) > 0.3
        for word, row in zip(photograph.labels, near, strict=True):
            there = [_plain(w) for line in np.compress(row, lines) for w in line.text.split()]
            whole.append(_plain(word) in there)
            within.append(_plain(word) in "".join(there))
    print_table(
        "Words of `shop-text` read in the right place by rapidocr, ignoring case and punctuation",
        ["Words", "As a word", "Within a line", "ms a picture"],
        [
            [
                len(whole),
                f"{np.mean(whole):.0%}",
                f"{np.mean(within):.0%}",
                round(np.median(times_ms[""])),
            ]
        ],
    )


def _plain(word):
    return re.sub(r"\W", "", word).casefold()
