"""Tags that are accepted, and whether they are right to the error that they state."""

import math
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.landmark_sets import (
    LUND_DOORS,
    LUND_SKY,
    SURVEYED,
    lund_map,
    rendered_cases,
    surveyed_cases,
)
from cbir_nav.mapping.spots import Mark, UnconfirmedError, find_spot
from cbir_nav.store.map import Map

LUND_LENSES = {"EXIF": None, "960 px": 960, "1,035 px": 1035}
# The thresholds were chosen on the doors' middles, the even pictures' sky, streets 0 to 3 and the
# pixels of seed 0.
STREETS, PIXEL_SEED = range(10, 16), 1
CLICKS, CLICK_REACH_PX = 2, (4, 25)
RENDERED_PIXELS, SURVEYED_PIXELS = 45, 100
KINDS = {"": "any pixel", "door": "doors", "pole": "posts", "sky": "sky", "reference": "by flow"}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        lund(Path(scratch))
        random_pixels(Path(scratch))


def lund(folder):
    rows = []
    for lens, focal_px in LUND_LENSES.items():
        path = lund_map(folder / f"lund-{focal_px}.map", focal_px)
        rows.append([lens, *doors(path)])
        if not focal_px:
            rows.append([f"{lens}, thumbnails", *doors(without_originals(path))])
    print_table(
        "Doors and sky of `lund` (model-labelled), in a map from its GPS",
        [
            *(
                "Lens",
                "Near doors",
                "Off their middle",
                "From the picture before",
                "Agree",
                "Widest gap, m",
            ),
            *("Stated, m", "In two pictures", "Mismatched", "Sky"),
        ],
        rows,
    )
    print(
        "\nCounts are of tags accepted. A door's tags from its two pictures agree if their gap "
        "is within their "
        "stated errors, added in squares. A mismatched pair marks the door, and a pixel of its "
        "epipolar line at 0.7 or 1.4 times its range."
    )


def doors(path):
    rng = np.random.default_rng(PIXEL_SEED)
    with Map(path) as opened:
        marks = [[Mark(name, at) for name, *at in door] for door in LUND_DOORS]
        near, far = ([attempt(opened, door[k]) for door in marks] for k in (0, 1))
        pairs = [(a, b) for a, b in zip(near, far, strict=True) if a and b]
        clicks = [
            attempt(opened, Mark(mark.picture, mark.where + offset))
            for mark, _ in marks
            for offset in rng.uniform(-1, 1, (CLICKS, 2)) * CLICK_REACH_PX
        ]
        pairs += [(a, b) for a, b in zip(clicks, np.repeat(far, CLICKS), strict=True) if a and b]
        gaps = [math.dist(a.position, b.position) for a, b in pairs]
        limits = [math.hypot(a.error_m, b.error_m) for a, b in pairs]
        both = [attempt(opened, *door) for door in marks]
        mismatched = [
            attempt(opened, door[0], wrong)
            for door, spot in zip(marks, both, strict=True)
            for share in (0.7, 1.4)
            if spot and (wrong := along(opened, *door, share * spot.range_m))
        ]
        sky = [attempt(opened, Mark(name, at)) for name in LUND_SKY for at in LUND_SKY[name]]
    stated_m = np.median([spot.error_m for spot in near if spot] or [np.nan])
    agreement = count(np.less(gaps, limits)), f"{max(gaps, default=np.nan):.1f}", f"{stated_m:.1f}"
    return *map(count, (near, clicks, far)), *agreement, *map(count, (both, mismatched, sky))


def along(opened, first, second, range_m):
    """A mark in the second picture, at that range along the first one's line of sight."""
    source, other = (opened.picture_named(mark.picture) for mark in (first, second))
    point = source.map_from_camera.apply(range_m * source.camera.rays(first.where))
    pixel = other.camera.project(other.map_from_camera.inverse().apply(point))
    return Mark(other.name, pixel) if other.camera.contains(pixel) else None


def random_pixels(folder):
    results = {}

    def tag(name, path, cases):
        with Map(path) as opened:
            for case in cases:
                spot = attempt(opened, Mark(case.picture, case.pixel))
                results.setdefault((name, KINDS[case.label]), []).append((case, spot))

    for seed in STREETS:
        path, cases = rendered_cases(folder / f"street-{seed}", seed, RENDERED_PIXELS)
        tag("Rendered", path, cases)
        tag("Rendered, thumbnails", without_originals(path), cases[::3])
    for name in SURVEYED:
        tag(f"`{name}`", *surveyed_cases(folder, name, PIXEL_SEED, SURVEYED_PIXELS))
    print_table(
        "Random pixels, in maps from true poses",
        [
            *("Set", "Pixels", "Accepted", "Beyond the stated error", "Wrong"),
            *("Median error, m", "Median stated, m"),
        ],
        [[*key, *scores(found)] for key, found in sorted(results.items())],
    )
    print(
        f"\nThe rendered truth is exact, over {len(STREETS)} streets. In the others it is dense "
        "flow to the pictures before and after, where both agree, and its own error is allowed "
        "for. Wrong is beyond twice the stated error and 2 m."
    )


def scores(found):
    accepted = count([spot for _, spot in found])
    rows = [
        (
            np.linalg.norm(case.truth - spot.position, axis=1).min(initial=np.inf),
            math.hypot(spot.error_m, case.slack_m),
            spot.error_m,
        )
        for case, spot in found
        if spot and case.truth is not None
    ]
    if not rows:
        return accepted, "", "", "", ""
    errors, limits, stated = np.transpose(rows)
    beyond, wrong = (errors > limits).sum(), (errors > np.maximum(2 * limits, 2)).sum()
    return accepted, beyond, wrong, f"{np.median(errors):.2f}", f"{np.median(stated):.2f}"


def attempt(opened, *marks):
    try:
        return find_spot(opened, *marks)
    except UnconfirmedError:
        return None


def count(results):
    return f"{sum(map(bool, results))} of {len(results)}"


def without_originals(path):
    """A copy that no longer finds its pictures."""
    (folder := path.parent / "moved" / "away" / "here").mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(path, folder / path.name)
