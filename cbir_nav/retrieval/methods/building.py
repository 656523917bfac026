"""uSee: each keypoint of the query's signature votes for the building that it is most like."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from cbir_nav.features.quantizer import squared_distances
from cbir_nav.features.signature import building_keypoints, mirrored, signature_order
from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.methods.neighbours import nearest_descriptors, sort_into_cells
from cbir_nav.retrieval.scans import best

MAX_INDEXED_KEYPOINTS = 2_000_000
"""Shared among the pictures: in a large collection each keeps only its signature."""
NEIGHBOURS = 16
MIN_INLIERS = 10
"""Another building's windows can give 8 by chance."""
_MIN_INLIERS_OF_A_LEADER = 8
_CHECKED_PICTURES = 8
# Among fewer buildings, a stranger too is often far more like one than like the others.
_FEWEST_BUILDINGS = 4
_EFFORT = {"low": 400, "medium": 1600, "exact": 1 << 30}


@dataclass
class Signature:
    """A query, with its matches once they are found: ranking and naming both need them."""

    keypoints: np.ndarray
    matches: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list, repr=False)
    """Each keypoint's neighbours' rows and distances, and then those of its mirror image."""


class Building(Method):
    """A description is a row of bytes a keypoint: its descriptor, then x and y in 2 pixels."""

    max_side = 510
    identifies = True

    def describe(self, image: np.ndarray) -> np.ndarray:
        pixels, descriptors = building_keypoints(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        return packed(pixels, descriptors)[signature_order(descriptors)]

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        share = max(MAX_INDEXED_KEYPOINTS // len(descriptions), 1)
        signatures = [description[:share, :128].copy() for description in descriptions]
        owners = np.repeat(np.arange(len(signatures), dtype=np.int32), list(map(len, signatures)))
        # Pictures in no folder may or may not show one building, so none is another's rival.
        buildings = np.unique(labels, return_inverse=True)[1]
        return {
            **sort_into_cells(np.concatenate(signatures), owners),
            "buildings": buildings,
            "descriptions": descriptions,
        }

    def query(self, image: np.ndarray) -> Signature:
        if self.settings.keypoints:
            return super().query(image)
        # When all of them vote, their order does not matter, and it is half the work.
        return Signature(packed(*building_keypoints(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))))

    def query_from(self, description: np.ndarray) -> Signature:
        return Signature(description[: self.settings.keypoints])

    def distances(self, tables: Tables, query: Signature, rows: np.ndarray) -> np.ndarray:
        for_building, for_picture = self._votes(tables, query, rows)
        own = for_picture / max(for_picture.max(), 1e-9)
        return 1 / (1 + for_building * (1 + own))

    def identify(self, tables: Tables, query: Signature, rows: np.ndarray) -> int | None:
        """The building that the whole index names, provided that `rows` has a picture of it.

        A filter must not decide the vote: with its rivals left out, any building would win.
        """
        buildings = tables["buildings"]
        if len(rows) < len(buildings):
            query = Signature(query.keypoints)  # Its matches were sought among `rows` only.
        row = self._winner(tables, query)
        if row is None or buildings[row] not in buildings[rows]:
            return None
        return row

    def _winner(self, tables: Tables, query: Signature) -> int | None:
        """The votes' winner, if it won by far or the keypoints lie as in one of its pictures."""
        rows = np.arange(len(tables["buildings"]))
        ranked = best(self.distances(tables, query, rows), _CHECKED_PICTURES)
        by_building = np.zeros(tables["buildings"].max() + 1)
        by_building[tables["buildings"]] = self._votes(tables, query, rows)[0]
        if _is_landslide(by_building):
            return int(ranked[0])
        needed = _MIN_INLIERS_OF_A_LEADER if _has_clear_lead(by_building) else MIN_INLIERS
        for row in ranked[tables["buildings"][ranked] == tables["buildings"][ranked[0]]]:
            if _inliers(query.keypoints, tables["descriptions"][row]) >= needed:
                return int(row)
        return None

    def _votes(
        self, tables: Tables, query: Signature, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the votes for its building and for itself."""
        buildings = tables["buildings"]
        if not query.matches:
            allowed = np.zeros(len(buildings), bool)
            allowed[rows] = True
            # A larger index gives up more recall, so that the largest still answers at once.
            probes = _EFFORT[self.settings.accuracy] // len(tables["centres"]) or 1
            # Facades are symmetric, so a view from the left mirrors one from the right.
            query.matches = [
                nearest_descriptors(tables, descriptors, allowed, NEIGHBOURS, probes)
                for descriptors in (query.keypoints[:, :128], mirrored(query.keypoints[:, :128]))
            ]
        (plain, for_picture), (mirror, _) = (_count(*found, buildings) for found in query.matches)
        return (plain + mirror)[buildings[rows]] / 2, for_picture[rows]


def packed(pixels: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """Keypoints as the rows of a description."""
    return np.hstack([descriptors, (pixels / 2).round().clip(0, 255).astype(np.uint8)])


def _count(
    owners: np.ndarray, lengths: np.ndarray, buildings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the votes. A match's weight is its margin over the nearest in another building.

    Lowe's plain ratio would silence exactly the repeated windows that a signature is made of.
    """
    rival = buildings[owners] != buildings[owners[:, :1]]
    rival[:, -1] = True
    rival_length = np.where(rival, lengths, np.inf).min(axis=1, keepdims=True)
    weights = np.maximum(1 - lengths / np.maximum(rival_length, 1), 0) ** 2 * (owners >= 0)
    owners = np.maximum(owners, 0)
    return (
        np.bincount(buildings[owners[:, 0]], weights[:, 0], buildings.max() + 1),
        np.bincount(owners.ravel(), weights.ravel(), len(buildings)),
    )


def _has_clear_lead(votes: np.ndarray) -> bool:
    return len(votes) >= _FEWEST_BUILDINGS and bool(votes.max() >= 2 * np.sort(votes)[-2])


def _is_landslide(votes: np.ndarray) -> bool:
    if len(votes) < _FEWEST_BUILDINGS:
        return False
    second, first = np.sort(votes)[-2:]
    return bool(first >= 3 * second and first >= second + 1)


def _inliers(seen: np.ndarray, known: np.ndarray) -> int:
    """How many mutually nearest keypoints agree on one view of an upright wall."""
    if min(len(seen), len(known)) < 4:
        return 0
    table = squared_distances(seen[:, :128].astype("f"), known[:, :128].astype("f"))
    nearest = table.argmin(axis=1)
    least, second = np.partition(table, 1, axis=1)[:, :2].T
    good = (table.argmin(axis=0)[nearest] == np.arange(len(seen))) & (least < 0.9**2 * second)
    if good.sum() < 4:
        return 0
    here, there = seen[good, 128:].astype("f"), known[nearest[good], 128:].astype("f")
    view, agree = cv2.estimateAffine2D(here, there, ransacReprojThreshold=3)
    if view is None or not (np.diag(view) > 0.25).all() or abs(view[0, 1]) > 0.5 * view[1, 1]:
        return 0
    return int(agree.sum())
