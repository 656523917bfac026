"""The small detector's and DETR's findings in one picture, as one list."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.networks.boxes import overlaps, sizes
from cbir_nav.recognition.belief import UNSEEN_SCORE, Belief
from cbir_nav.recognition.labels import QUICK, kind_of
from cbir_nav.recognition.result import Detection, boxes_of

_SAME_THING = 0.4
_PLAIN_TO_DETR = 0.12
"""Of the picture's short side. That DETR has not found something smaller says nothing."""


def paired(
    labels: Sequence[str], boxes: np.ndarray, others: Sequence[str], other_boxes: np.ndarray
) -> dict[int, int]:
    """For each box that has one, the row of the other detector's box round the same thing."""
    from scipy.optimize import linear_sum_assignment  # Slow to load: the detectors go first.

    kinds, other_kinds = (np.array([*map(kind_of, names)], str) for names in (labels, others))
    shared = overlaps(boxes, other_boxes) * (kinds[:, None] == other_kinds)
    shared[shared < _SAME_THING] = 0
    rows, columns = linear_sum_assignment(shared, maximize=True)
    return {int(r): int(c) for r, c in zip(rows, columns, strict=True) if shared[r, c]}


def is_plain_to_detr(box: np.ndarray, size: tuple[int, int]) -> bool:
    return bool(sizes(box).max() >= _PLAIN_TO_DETR * min(size))


def agreed(
    quick: Sequence[Detection], slow: Sequence[Detection], size: tuple[int, int]
) -> list[Detection]:
    """Where both have found a thing, it has DETR's name and the mean of their boxes."""
    boxes, slow_boxes = boxes_of(quick), boxes_of(slow)
    pairs = paired([d.label for d in quick], boxes, [d.label for d in slow], slow_boxes)
    found = []
    for row, item in enumerate(quick):
        belief = Belief(item.score)
        if row in pairs:
            other = slow[pairs[row]]
            belief.advise(other.score)
            box = np.average([item.box, other.box], 0, [item.score, other.score])
            item = replace(other, box=tuple(box.tolist()))
        elif is_plain_to_detr(boxes[row], size):
            belief.advise(None)
        found.append(replace(item, score=belief.detected))
    for row in set(range(len(slow))).difference(pairs.values()):
        belief = Belief(slow[row].score)
        if slow[row].label in QUICK:
            belief = Belief(UNSEEN_SCORE)
            belief.advise(slow[row].score)
        found.append(replace(slow[row], score=belief.detected))
    return found
