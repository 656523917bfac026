"""A landmark from its tag to its pixel in another picture, for `benchmarks.recognition`."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import print_table
from benchmarks.localization_sets import CASTLE, CASTLE_QUERIES
from cbir_nav.errors import CbirNavError
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.recognition.landmarks import view_landmarks

SPOTS = 3


def report():
    errors, refused = [], 0
    pairs = list(zip(CASTLE.pictures, CASTLE_QUERIES.pictures, strict=True))[::3]
    with tempfile.TemporaryDirectory() as scratch:
        CASTLE.build(path := Path(scratch, "castle.map"), mask_movers=False)
        truth = {}
        for mapped, query in pairs:
            for number, (tagged, seen) in enumerate(same_spots(mapped, query)):
                try:
                    tag_landmark(path, mapped.name, tagged, name := f"{query.name} {number}")
                    truth[name] = seen
                except CbirNavError:
                    refused += 1
        localizer = Localizer(path)
        for _, query in pairs:
            fix = localizer.locate(frame := query.load())
            assert isinstance(fix, Fix), fix
            errors += [
                np.linalg.norm(np.subtract(view.pixel or np.inf, truth[view.landmark.name]))
                for view in view_landmarks(frame, localizer.surroundings(fix))
                if view.landmark.name.startswith(query.name)
            ]
    print_table(
        "Spots tagged in `castle/database`, projected by the localizer's pose into a query",
        ["Tags", "Refused", "Median, px", "Worst, px"],
        [[len(errors) + refused, refused, f"{np.median(errors):.1f}", f"{max(errors):.1f}"]],
    )
    print("\nThe same spot is a SIFT match that agrees with its epipolar line and its neighbours.")


def same_spots(*pictures):
    """Pairs of pixels from the left of the first picture to its right."""
    sift = cv2.SIFT_create(3000)
    (keys, looks), (others, other_looks) = (
        sift.detectAndCompute(picture.load(grey=True).image, None) for picture in pictures
    )
    matches = cv2.BFMatcher().knnMatch(looks, other_looks, 2)
    clear = [a for a, b in matches if a.distance < 0.5 * b.distance]
    spots = np.array([(keys[match.queryIdx].pt, others[match.trainIdx].pt) for match in clear])
    spots = spots[
        cv2.findFundamentalMat(spots[:, 0], spots[:, 1], cv2.FM_RANSAC, 0.7)[1].ravel() > 0
    ]
    # A match with the next window of a row lies on the epipolar line too.
    moves = spots[:, 1] - spots[:, 0]
    nearest = np.argsort(np.linalg.norm(spots[:, None, 0] - spots[:, 0], axis=2))[:, :25]
    spots = spots[np.linalg.norm(moves - np.median(moves[nearest], axis=1), axis=1) < 20]
    order = np.argsort(spots[:, 0, 0])
    return spots[order[((np.arange(SPOTS) + 0.5) * len(order) / SPOTS).astype(int)]]
