"""Real pictures whose stated lens is wrong, or missing."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import print_table
from benchmarks.lens_faults import FAULTS
from benchmarks.localization_sets import is_wrong, lengths, load, offsets
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix

_COLUMNS = "castle", "street-drive", "street-drive, in sequence", "street-corners"
_CORNERS = sets.Walk("street-corners/images", lambda index: index % 2 == 0)
_CORNERS_BETWEEN = sets.Walk("street-corners/images", lambda index: index % 4 == 1)


def main():
    with tempfile.TemporaryDirectory() as name:
        sets.CASTLE.build(Path(name, "castle"), looks=False)
        sets.FOURTHS.build(Path(name, "street"), looks=False)
        _CORNERS.build(Path(name, "corners"), looks=False)
        castle, street, corners = (
            Localizer(Path(name, n)) for n in ("castle", "street", "corners")
        )
        runs = (
            (castle, castle.locate, sets.CASTLE_QUERIES.pictures),
            (street, street.locate, sets.BETWEEN.pictures),
            (street, street.follow, sets.BETWEEN.pictures),
            (corners, corners.locate, _CORNERS_BETWEEN.pictures),
        )
        scores = {title: [_score(fault, *run) for run in runs] for title, fault in FAULTS.items()}
    scores["All"] = [np.hstack(column) for column in zip(*scores.values(), strict=True)]
    rows = [
        [title, *map(_cell, row), int(sum(score[1].sum() for score in row))]
        for title, row in scores.items()
    ]
    title = "Within 0.25 m, and the median error, with a wrong lens"
    print_table(title, ["Fault", *_COLUMNS, "Wrong"], rows)
    print("\nWrong: off by over 2 m or five of the pose's own sigmas.")


def _score(fault, localizer, find, pictures):
    """Each picture's error in metres, and under it whether its pose is wrong."""
    localizer.reset()
    results = [find(fault(load(picture))) for picture in pictures]
    wrong = [
        isinstance(result, Fix) and is_wrong(result, picture.pose.point)
        for result, picture in zip(results, pictures, strict=True)
    ]
    return np.array([lengths(offsets(results, pictures, localizer.map.frame)), wrong])


def _cell(score):
    errors = score[0]
    return f"{(errors <= 0.25).sum()} of {len(errors)}, {100 * np.median(errors):.1f} cm"
