"""Feature tracks: the keypoints in several pictures that show one point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.features.keypoints import density
from cbir_nav.geometry.camera import Camera
from cbir_nav.jit import compiled
from cbir_nav.localization.equations import regions
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.sfm.schur import LONGEST_TRACK

_CELLS = 40
_QUOTAS = np.array([1, 3, 1])  # A cell's tracks that begin, go on and end in its picture.
_A_PAIR = 60


@dataclass(frozen=True, eq=False)
class AllKeypoints:
    """Every picture's keypoints in one list: picture i has the rows `starts[i]:starts[i + 1]`."""

    starts: np.ndarray
    pixels: np.ndarray
    sigmas: np.ndarray
    pictures: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> AllKeypoints:
        """From each picture's pixels (n, 2) and sigmas (n,)."""
        counts = [len(pixels) for pixels, _ in parts]
        pictures = np.repeat(np.arange(len(parts), dtype=np.int32), counts)
        pixels, sigmas = map(np.concatenate, zip(*parts, strict=True))
        return cls(np.cumsum([0, *counts]), pixels, sigmas, pictures)


def rows_of(pair: Pair, starts: Mapping[int, int] | np.ndarray) -> np.ndarray:
    """A pair's matches (n, 2) as rows of a list in which each picture begins at its start."""
    return pair.matches + np.array([starts[pair.first], starts[pair.second]], np.int32)


def link_tracks(
    pairs: Sequence[Pair], starts: Mapping[int, int] | np.ndarray, pictures: np.ndarray
) -> np.ndarray:
    """Each keypoint's track number (n,)."""
    links = np.concatenate([np.empty((0, 2), np.int32), *(rows_of(p, starts) for p in pairs)])
    costs = np.concatenate([np.empty(0, np.float32), *(pair.costs for pair in pairs)])
    return _join(links, np.argsort(costs), pictures.astype(np.int32, copy=False))


def choose_tracks(
    keypoints: AllKeypoints, cameras: Sequence[Camera], pairs: Sequence[Pair], vital: Sequence[Pair]
) -> tuple[np.ndarray, np.ndarray]:
    """Few tracks that pose the pictures as well as all would: long, and spread over each picture.

    Some that each `vital` pair matches are kept in any case. Gives the keypoints' rows in the
    order of their tracks, and where each track starts among them.
    """
    tracks = link_tracks(pairs, keypoints.starts, keypoints.pictures)
    lengths = np.bincount(tracks, minlength=len(tracks))
    needed = np.zeros(len(tracks), bool)
    for pair in vital:
        rows = rows_of(pair, keypoints.starts)
        best = np.argsort(-lengths[tracks[rows]].min(1).clip(0, 4), kind="stable")[:_A_PAIR]
        needed[rows[best]] = True
    cells, count = np.empty(len(tracks), np.int32), 0
    for camera, start, end in zip(cameras, keypoints.starts, keypoints.starts[1:], strict=False):
        own = regions(keypoints.pixels[start:end], camera, _CELLS * density(camera))
        cells[start:end], count = count + own, count + own.max(initial=0) + 1
    rows = np.flatnonzero(lengths[tracks] > 1)
    rows = rows[np.argsort(tracks[rows], kind="stable")]
    starts = np.append(np.flatnonzero(np.diff(tracks[rows], prepend=-1)), len(rows))
    sharpest = np.lexsort((keypoints.sigmas[rows[starts[:-1]]], -np.diff(starts)))
    rows = rows[_thin(starts, sharpest, cells[rows], needed[rows], count)]
    return rows, np.append(np.flatnonzero(np.diff(tracks[rows], prepend=-1)), len(rows))


@compiled
def _thin(
    starts: np.ndarray, order: np.ndarray, cells: np.ndarray, needed: np.ndarray, count: int
) -> np.ndarray:
    """Which keypoints to keep. Of a very long track they are evenly spaced ones."""
    kept, filled = np.zeros(len(cells), np.bool_), np.zeros((count, 3), np.int32)
    for track in order:
        first, last = starts[track], starts[track + 1] - 1
        size = min(last - first + 1, LONGEST_TRACK)
        wanted = needed[first : last + 1].any()
        for take in (False, True):
            for k in range(size):
                row, role = first + k * (last - first) // (size - 1), (k > 0) + (k == size - 1)
                if not take:
                    wanted |= filled[cells[row], role] < _QUOTAS[role]
                elif wanted:
                    kept[row] = True
                    filled[cells[row], role] += 1
    return kept


@compiled
def _join(links: np.ndarray, order: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    """Join tracks, surest link first, but never so that a point is twice in one picture."""
    tracks = np.arange(len(pictures), dtype=np.int32)
    following = tracks.copy()  # A track's keypoints form a ring.
    visited = np.full(pictures.max() + 1 if len(pictures) else 0, -1)
    for link in order:
        first, second = links[link, 0], links[link, 1]
        if tracks[first] == tracks[second]:
            continue
        clash = False
        for start in (first, second):
            row, more = start, True
            while more and not clash:
                clash, visited[pictures[row]] = visited[pictures[row]] == link, link
                row = following[row]
                more = row != start
        if not clash:
            row = second
            while tracks[row] != tracks[first]:
                tracks[row], row = tracks[first], following[row]
            following[first], following[second] = following[second], following[first]
    return tracks
