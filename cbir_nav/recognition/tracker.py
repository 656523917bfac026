"""Keeping each object's identity, and its box up to date, between runs of the detector."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.networks.boxes import centres, clipped, overlaps, shares_inside, sizes
from cbir_nav.recognition.kinematics import Sizing, VelocityFilter
from cbir_nav.recognition.labels import SIGNALS, VEHICLES
from cbir_nav.recognition.phase import SignalPhase
from cbir_nav.recognition.ranging import cut_edges
from cbir_nav.recognition.result import Detection

_REMEMBERED_S = 2.0
_SURE_SCORE = 0.9
_NO_MATCH = 20.0
_LEVELS = 5
_KINDS = dict.fromkeys(("car", "truck", "bus"), "car") | dict.fromkeys(SIGNALS, "signal")
"""Labels that one object may take in turn."""


@dataclass(eq=False)
class ObjectTrack:
    """One object. Its box may reach outside the picture."""

    id: int
    box: np.ndarray
    histogram: np.ndarray
    kinematics: VelocityFilter
    votes: dict[str, float] = field(default_factory=dict)
    score: float = 0.0
    drift: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """Pixels a second against the background."""
    cut: np.ndarray = field(default_factory=lambda: np.zeros(4, bool))
    found_area: float = 0.0
    sure: bool = False
    """Whether the detector last saw all of it, and plainly."""
    misses: int = 0
    unseen_s: float = 0.0
    phase: SignalPhase = field(default_factory=SignalPhase)

    @property
    def label(self) -> str:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def shown(self) -> bool:
        """One miss is no sign that a sure obstacle has gone. After more, only its id is kept."""
        return self.misses <= self.sure

    @property
    def has_left(self) -> bool:
        """The last sliver of a box at the picture's edge would cling to the background there."""
        size = sizes(self.box)
        return bool(size.min() <= 1 or (self.cut.any() and size.prod() < 0.4 * self.found_area))


class Tracker:
    """The tracks of one stream of pictures of one size."""

    def __init__(self, size: tuple[int, int], ids: Iterator[int], min_score: float) -> None:
        self.tracks: list[ObjectTrack] = []
        self._size, self._ids, self._min_score = size, ids, min_score

    @property
    def boxes(self) -> np.ndarray:
        return np.reshape([track.box for track in self.tracks], (-1, 4))

    def drifts(self, dt: float) -> np.ndarray:
        """How far (n, 2) each box moves against the background in this time."""
        return np.reshape([track.drift for track in self.tracks], (-1, 2)) * dt

    def growths(self, dt: float) -> np.ndarray:
        """What speed says of each box that is small or has swinging limbs; NaN, flow will tell."""
        return np.array(
            [np.nan if self._rigid(t) else t.kinematics.growth(dt) for t in self.tracks]
        )

    def sizing(self, track: ObjectTrack) -> Sizing:
        return "flow" if self._rigid(track) else "predicted" if track.unseen_s else "detector"

    def _rigid(self, track: ObjectTrack) -> bool:
        return track.label != "person" and track.box[3] - track.box[1] > 0.1 * min(self._size)

    def move(self, followed: np.ndarray, background: np.ndarray, dt: float) -> None:
        """Go to the boxes that flow gave. One that is NaN, being hidden, goes on as it was."""
        old, drifts = self.boxes, self.drifts(dt)
        expected = old + np.tile(drifts + background, 2)
        # When a signal changes, flow goes from the lamp that was dark to the one that is now.
        signals = np.array([track.label in SIGNALS for track in self.tracks], bool)
        slipped = signals & (np.abs(centres(followed - expected)[:, 1]) > 0.25 * sizes(old)[:, 1])
        new = np.where(np.isnan(followed) | slipped[:, None], expected, followed)
        drifts += min(dt / 0.3, 1) * (centres(new) - centres(old) - background - drifts)
        edges = np.array([0, 0, *self._size])
        in_view = shares_inside(new, edges[None])[:, 0] > 0.2
        for track, box, drift in zip(self.tracks, new, drifts / dt, strict=True):
            # An edge that was the picture's stays so: how far the object goes on is unknown.
            track.box, track.drift = np.where(track.cut, edges, box), drift
            track.unseen_s += dt
        self.tracks = [t for t in itertools.compress(self.tracks, in_view) if not t.has_left]

    def correct(
        self, found: Sequence[Detection], boxes: np.ndarray, histograms: np.ndarray
    ) -> None:
        """Take in what the detector found, with its boxes as they are by now."""
        from scipy.optimize import linear_sum_assignment  # Slow to load: the detector goes first.

        costs = self._costs(found, boxes, histograms)
        matched = {
            column: self.tracks[row]
            for row, column in zip(*linear_sum_assignment(costs), strict=True)
            if costs[row, column] < _NO_MATCH
        }
        for old in self.tracks:
            old.misses += 1
        known = np.reshape([track.box for track in self.tracks if track.misses <= 2], (-1, 4))
        crowds = (overlaps(boxes, boxes) > 0.1).sum(1), (overlaps(boxes, known) > 0.1).sum(1)
        alone = np.maximum(*crowds) <= 1
        cuts = cut_edges(np.reshape([item.box for item in found], (-1, 4)), self._size)
        for index, item in enumerate(found):
            box, track = boxes[index], matched.get(index)
            if track is None:
                # A weak detection keeps a track alive, but does not start one.
                if item.score < self._min_score or _is_duplicate(item, box, matched.values()):
                    continue
                track = self._start(item, box, histograms[index])
            elif item.label == "person" and not alone[index] and track.shown:
                box = (box + track.box) / 2  # Where people overlap, the detector's boxes are poor.
            track.box, track.cut, track.score = box, cuts[index], item.score
            track.found_area = sizes(track.box).prod()
            track.sure = item.score >= _SURE_SCORE and not track.cut.any()
            track.votes[item.label] = track.votes.get(item.label, 0) + item.score
            track.misses, track.unseen_s = 0, 0.0
            if alone[index]:
                track.histogram = 0.7 * track.histogram + 0.3 * histograms[index]
        self.tracks = [t for t in self.tracks if t.shown or t.unseen_s < _REMEMBERED_S]

    def _start(self, item: Detection, box: np.ndarray, histogram: np.ndarray) -> ObjectTrack:
        self.tracks.append(
            ObjectTrack(next(self._ids), box, histogram, VelocityFilter(item.label in VEHICLES))
        )
        return self.tracks[-1]

    def _costs(
        self, found: Sequence[Detection], boxes: np.ndarray, histograms: np.ndarray
    ) -> np.ndarray:
        """Of giving each detection (columns) to each track (rows)."""
        if not (self.tracks and found):
            return np.zeros((len(self.tracks), len(found)))
        known = clipped(self.boxes, self._size)
        near = overlaps(_widened(known), _widened(boxes))
        unlike = 1 - np.sqrt([track.histogram for track in self.tracks]) @ np.sqrt(histograms).T
        doubts = np.add.outer(
            [0.1 * min(track.misses, 3) for track in self.tracks],
            [0.3 * (1 - item.score) for item in found],
        )
        costs = 2 - near - overlaps(known, boxes) + 2.5 * unlike + doubts
        kinds = np.array([_KINDS.get(track.label, track.label) for track in self.tracks])
        same = kinds[:, None] == [_KINDS.get(item.label, item.label) for item in found]
        # Flow may have gone off with whoever crossed, so a person is also known by their clothes.
        apart = np.linalg.norm(centres(known)[:, None] - centres(boxes), axis=2)
        dressed_alike = (kinds == "person")[:, None] & (unlike < 0.4) & (apart < sizes(boxes)[:, 1])
        return np.where(same & ((near > 0.2) | dressed_alike), costs, _NO_MATCH)


def _is_duplicate(item: Detection, box: np.ndarray, tracks: Iterable[ObjectTrack]) -> bool:
    """Whether it is a second box round something known. If not, it will show when they part."""
    same = np.reshape([track.box for track in tracks if track.label == item.label], (-1, 4))
    return bool((overlaps(box[None], same) > 0.3).any())


def colour_histograms(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """What tells crossing people apart: the shares of each colour in the top and in the bottom.

    A colour counts for less the more of it there is beside the box, where only background is.
    """
    across, down = np.linspace(-1, 1, 32), np.linspace(-0.35, 0.4, 16)
    middle, size = centres(boxes)[..., None], sizes(boxes)[..., None]
    x = (middle[:, 0] + size[:, 0] * across).astype(int).clip(0, image.shape[1] - 1)
    y = (middle[:, 1] + size[:, 1] * down).astype(int).clip(0, image.shape[0] - 1)
    colours = (image[y[:, :, None], x[:, None]] // (256 // _LEVELS + 1)) @ _LEVELS ** np.arange(3)
    colours += _LEVELS**3 * (down > 0)[:, None]
    histograms = np.zeros((len(boxes), 2 * _LEVELS**3))
    for histogram, cells in zip(histograms, colours, strict=True):
        own, beside = (
            np.bincount(cells[:, part].ravel(), minlength=len(histogram))
            for part in (np.abs(across) < 0.35, np.abs(across) > 0.6)
        )
        histogram[:] = own * own / (own + 4 * beside + 1)
    return histograms / histograms.sum(1, keepdims=True)


def _widened(boxes: np.ndarray) -> np.ndarray:
    """A thin box that is a little off overlaps nothing, so boxes are matched with a margin."""
    margin = 0.3 * np.sqrt(np.maximum(sizes(boxes), 0).prod(1, keepdims=True))
    return boxes + margin * (-1, -1, 1, 1)
