"""Keeping each object's identity, and its box up to date, between the looks of a detector."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.networks.boxes import centres, clipped, overlaps, shares_inside, sizes
from cbir_nav.recognition.agreement import is_plain_to_detr, paired
from cbir_nav.recognition.approach import Approach
from cbir_nav.recognition.belief import UNSEEN_SCORE, Belief, weak
from cbir_nav.recognition.kinematics import Sizing, VelocityFilter
from cbir_nav.recognition.labels import ANIMALS, QUICK, SIGNALS, kind_of
from cbir_nav.recognition.phase import SignalPhase
from cbir_nav.recognition.ranging import Measured, cut_edges
from cbir_nav.recognition.result import Detection, boxes_of

_REMEMBERED_S = 2.0
_BRIDGED_S, _LOST_S = 0.35, 0.4
_SURE_SCORE, _STEPPING_IN_S = 0.9, 0.3
_NO_MATCH = 4.5
_LEVELS = 5
_LOOK_WEIGHT, _MISS_WEIGHT = 0.5, 0.25
_RARE = ANIMALS - QUICK | {"bird"}
_DETR_VOTES = 30.0
"""How many of the small detector's looks one of DETR's names is worth."""


@dataclass(eq=False)
class ObjectTrack:
    """One object. Its box may reach outside the picture."""

    box: np.ndarray
    histogram: np.ndarray
    kinematics: VelocityFilter
    belief: Belief
    votes: dict[str, float]
    quick: bool
    """Whether it is the small detector that follows it, and not the slow search."""
    id: int = 0
    """0 until it is first reported."""
    approach: Approach = field(default_factory=Approach)
    measured: Measured | None = None
    drift: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """Pixels a second against the background."""
    cut: np.ndarray = field(default_factory=lambda: np.zeros(4, bool))
    found_area: float = 0.0
    sure: bool = False
    """Whether the detector last saw all of it, and plainly."""
    misses: int = 0
    unseen_s: float = 0.0
    lost_s: float = 0.0
    """For how long, since it was last seen, flow has had no hold on it."""
    age_s: float = 0.0
    explained: bool = False
    """As in `Doubt`."""
    phase: SignalPhase = field(default_factory=SignalPhase)

    @property
    def label(self) -> str:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def shown(self) -> bool:
        """One miss is no sign that a sure obstacle has gone. After more, only its id is kept."""
        if not self.quick:
            return self.belief.held and self.misses <= self.sure and self.lost_s < _LOST_S
        bridged = self.unseen_s < _BRIDGED_S and not self.cut.any()
        return self.belief.held and (self.misses == 0 or bridged)

    @property
    def is_stepping_in(self) -> bool:
        """A new person at the picture's side, where a detector is never as sure."""
        return self.label == "person" and self.age_s < _STEPPING_IN_S and bool(self.cut[::2].any())

    @property
    def has_left(self) -> bool:
        """The last sliver of a box at the picture's edge would cling to the background there."""
        size = sizes(self.box)
        return bool(size.min() <= 1 or (self.cut.any() and size.prod() < 0.4 * self.found_area))


class Tracker:
    """The tracks of one stream of pictures of one size."""

    def __init__(self, size: tuple[int, int], min_score: float, *, wary: bool) -> None:
        """Unless `wary`, all that a slow search finds is believed at once."""
        self._wary = wary
        self.tracks: list[ObjectTrack] = []
        self._size, self._min_score, self._has_moved = size, min_score, False

    @property
    def is_waiting(self) -> bool:
        """Whether one more look may be all that something new needs to be reported."""
        return any(
            (t.belief.looks == 1 and t.belief.detected >= self._min_score) or t.is_stepping_in
            for t in self.tracks
            if t.quick and not (t.belief.held or t.misses)
        )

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
        return (
            "flow"
            if self._rigid(track) and not track.quick
            else "predicted"
            if track.unseen_s
            else "detector"
        )

    def _rigid(self, track: ObjectTrack) -> bool:
        return track.label != "person" and track.box[3] - track.box[1] > 0.1 * min(self._size)

    def move(self, followed: np.ndarray, background: np.ndarray, dt: float) -> None:
        """Go to the boxes that flow gave. One that is NaN, being hidden, goes on as it was."""
        old, drifts, self._has_moved = self.boxes, self.drifts(dt), True
        expected = old + np.tile(drifts + background, 2)
        # When a signal changes, flow goes from the lamp that was dark to the one that is now.
        signals = np.array([track.label in SIGNALS for track in self.tracks], bool)
        slipped = signals & (np.abs(centres(followed - expected)[:, 1]) > 0.25 * sizes(old)[:, 1])
        new = np.where(np.isnan(followed) | slipped[:, None], expected, followed)
        drifts += min(dt / 0.3, 1) * (centres(new) - centres(old) - background - drifts)
        edges = np.array([0, 0, *self._size])
        in_view = shares_inside(new, edges[None])[:, 0] > 0.2
        lost = np.isnan(followed[:, 0]) & ~signals
        for track, box, drift, slips in zip(self.tracks, new, drifts / dt, lost, strict=True):
            # An edge that was the picture's stays so: how far the object goes on is unknown.
            track.box, track.drift = np.where(track.cut, edges, box), drift
            track.unseen_s += dt
            track.age_s += dt
            track.lost_s += dt * slips
        self.tracks = [t for t in itertools.compress(self.tracks, in_view) if not t.has_left]

    def correct(
        self, found: Sequence[Detection], boxes: np.ndarray, histograms: np.ndarray, *, quick: bool
    ) -> None:
        """Take in the small detector's look, or a slow search, with its boxes as they are now."""
        from scipy.optimize import linear_sum_assignment  # Slow to load: the detector goes first.

        tracks = [track for track in self.tracks if track.quick == quick]
        costs = self._costs(tracks, found, boxes, histograms)
        matched = {
            column: tracks[row]
            for row, column in zip(*linear_sum_assignment(costs), strict=True)
            if costs[row, column] < _NO_MATCH
        }
        known = np.reshape([t.box for t in self.tracks if t.belief.held and t.misses < 2], (-1, 4))
        plain = boxes[[item.score >= weak(self._min_score) for item in found]]
        crowds = (overlaps(boxes, plain) > 0.1).sum(1), (overlaps(boxes, known) > 0.1).sum(1)
        alone = np.maximum(*crowds) <= 1
        cuts = cut_edges(boxes_of(found), self._size)
        for old in set(tracks).difference(matched.values()):
            old.misses += 1
            old.belief.see(0.0, _MISS_WEIGHT * quick)
            old.belief.looks *= old.belief.held  # To be believed it must be found in a row.
        for index, item in enumerate(found):
            box, track = boxes[index], matched.get(index)
            if track is None:
                # A weak detection keeps a track alive, but does not start one.
                least = weak(self._min_score) if quick else self._min_score
                if item.score < least or _is_duplicate(item, box, matched.values()):
                    continue
                track = self._start(item, box, histograms[index], Belief(item.score), quick=quick)
            else:
                if track.shown and (quick or (item.label == "person" and not alone[index])):
                    box = _blended(track, box, cuts[index], item.score if alone[index] else 0.5)
                track.belief.see(item.score, _LOOK_WEIGHT if quick and track.belief.held else 1.0)
                track.votes[item.label] = track.votes.get(item.label, 0) + item.score
            track.box, track.cut = box, cuts[index]
            track.found_area = sizes(track.box).prod()
            track.sure = item.score >= _SURE_SCORE and not track.cut.any()
            track.misses, track.unseen_s, track.lost_s = 0, 0.0, 0.0
            if alone[index]:
                track.histogram = 0.7 * track.histogram + 0.3 * histograms[index]
        self._settle()

    def advise(
        self, found: Sequence[Detection], boxes: np.ndarray, histograms: np.ndarray, age_s: float
    ) -> None:
        """Take in DETR's word, `age_s` old, on the kinds that the small detector follows."""
        tracks = [track for track in self.tracks if track.quick and track.misses < 2]
        known = clipped(np.reshape([track.box for track in tracks], (-1, 4)), self._size)
        pairs = paired([t.label for t in tracks], known, [item.label for item in found], boxes)
        for row, track in enumerate(tracks):
            if row in pairs:
                item = found[pairs[row]]
                track.belief.advise(item.score)
                track.votes[item.label] = track.votes.get(item.label, 0) + _DETR_VOTES * item.score
            elif track.age_s >= age_s and is_plain_to_detr(known[row], self._size):
                track.belief.advise(None)
        for row, item in enumerate(found):
            if row not in pairs.values() and not _is_duplicate(item, boxes[row], tracks):
                belief = Belief(UNSEEN_SCORE)
                belief.advise(item.score)
                if belief.detected >= weak(self._min_score):
                    self._start(item, boxes[row], histograms[row], belief, quick=True)
        self._settle()

    def _settle(self) -> None:
        """What DETR alone calls an animal is as often a hedge, and so needs a second look too."""
        for track in self.tracks:
            again = track.quick and self._has_moved and not track.is_stepping_in
            rare = self._wary and track.label in _RARE
            track.belief.settle(self._min_score, 3 if rare else 1 + again)
        self.tracks = [
            track
            for track in self.tracks
            if track.shown or (track.unseen_s < _REMEMBERED_S if track.id else track.misses < 2)
        ]

    def _start(
        self,
        item: Detection,
        box: np.ndarray,
        histogram: np.ndarray,
        belief: Belief,
        *,
        quick: bool,
    ) -> ObjectTrack:
        kinematics, votes = VelocityFilter(item.label), {item.label: item.score}
        self.tracks.append(ObjectTrack(box, histogram, kinematics, belief, votes, quick))
        return self.tracks[-1]

    def _costs(
        self,
        tracks: Sequence[ObjectTrack],
        found: Sequence[Detection],
        boxes: np.ndarray,
        histograms: np.ndarray,
    ) -> np.ndarray:
        """Of giving each detection (columns) to each track (rows)."""
        if not (tracks and found):
            return np.zeros((len(tracks), len(found)))
        known = clipped(np.array([track.box for track in tracks]), self._size)
        near = overlaps(_widened(known), _widened(boxes))
        unlike = 1 - np.sqrt([track.histogram for track in tracks]) @ np.sqrt(histograms).T
        scores = np.array([item.score for item in found])
        stale = [0.1 * min(track.misses, 3) + 0.5 * (not track.id) for track in tracks]
        shared = overlaps(known, boxes)
        costs = 2 - near - shared + 2.5 * unlike + np.add.outer(stale, 1 - scores)
        kinds = np.array([kind_of(track.label) for track in tracks])
        same = kinds[:, None] == [kind_of(item.label) for item in found]
        same &= (scores >= weak(self._min_score)) | (shared > 0.5)
        # Flow may have gone off with whoever crossed, so a person is also known by their clothes.
        apart = np.linalg.norm(centres(known)[:, None] - centres(boxes), axis=2)
        dressed_alike = (kinds == "person")[:, None] & (unlike < 0.4) & (apart < sizes(boxes)[:, 1])
        # No match must be so poor that to make it two better ones are given up.
        return np.where(
            same & ((near > 0.2) | dressed_alike) & (costs < _NO_MATCH), costs, _NO_MATCH
        )


def _blended(track: ObjectTrack, box: np.ndarray, cut: np.ndarray, score: float) -> np.ndarray:
    """A detector's edges tremble, and more so where it is unsure or people overlap."""
    if overlaps(track.box[None], box[None])[0, 0] < 0.5:
        return box
    return np.where(cut | track.cut, box, track.box + (0.2 + 0.5 * score) * (box - track.box))


def _is_duplicate(item: Detection, box: np.ndarray, tracks: Iterable[ObjectTrack]) -> bool:
    """Whether it is a second box round something known. If not, it will show when they part."""
    kind = kind_of(item.label)
    same = np.reshape([track.box for track in tracks if kind_of(track.label) == kind], (-1, 4))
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
