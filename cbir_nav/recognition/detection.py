"""Everything that is found in one picture by itself: the slow part, which a stream runs apart."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import Boxes, overlaps, shares_inside, sizes
from cbir_nav.networks.detr import Detr
from cbir_nav.recognition.labels import LABELS, MOVERS, SIGNALS
from cbir_nav.recognition.result import Box, Detection
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.signs import SignReader
from cbir_nav.recognition.sizes import usual_size

if TYPE_CHECKING:
    from cbir_nav.recognition.shapes.model import ShapeModel

_READ_AGAIN = (*SIGNALS, "stop_sign", "traffic_light")
"""DETR calls most road signs a stop sign, and every signal a traffic light."""
_LEAST_MOVER = 0.04
"""Of the picture's short side. Anything lower is far away, and as often imagined as real."""
_WORN = ("backpack", "handbag", "skateboard")


class Detector(Protocol):
    """What `Recognizer` needs of a detector. Any object with these two members will do."""

    @property
    def labels(self) -> Sequence[str]:
        """Every name that it can give. COCO's names get their usual sizes, for ranging."""

    def detect(self, bgr: np.ndarray, min_score: float, /) -> Boxes:
        """What scores at least `min_score` in a (height, width, 3) uint8 picture.

        It may be called from another thread, and in a replay from two at once.
        """


class CombinedDetector:
    """The detector, the reader of signs and a user's shapes, with their findings reconciled."""

    def __init__(self, settings: RecognitionSettings, detector: Detector | None = None) -> None:
        self._shapes = _open_shapes(settings.shape_model) if settings.shape_model else None
        self._detector = _open_detector(settings) if detector is None else detector
        self.signs = SignReader() if settings.signs else None
        every = settings.all_classes or settings.detector is not None or detector is not None
        self._wanted = {name for name in self._detector.labels if every or usual_size(name)}
        taught = self._shapes.classes if self._shapes else ()
        self.labels = tuple(dict.fromkeys((*LABELS, *self._detector.labels, *taught)))

    def find(
        self,
        image: np.ndarray,
        min_score: float,
        windows: Sequence[Box] = (),
        regions: np.ndarray | None = None,
    ) -> list[Detection]:
        """What is in a BGR picture, best first. `windows` are where signals are known to be."""
        boxes = _checked(self._detector.detect(image, min_score), self._detector.labels)
        found = _not_worn(_detections(boxes, self._wanted))
        if self.signs:
            hints = boxes_of([item for item in found if item.label in _READ_AGAIN])
            found = _with_signs(found, self.signs.find(image, hints, windows))
        least_px = _LEAST_MOVER * min(image.shape[:2])
        found = [d for d in found if d.label not in MOVERS or d.box[3] - d.box[1] >= least_px]
        if self._shapes:
            from cbir_nav.recognition.shapes.cutouts import find_shapes

            found += [s for s in find_shapes(self._shapes, image, regions) if _is_new(s, found)]
        return sorted((d for d in found if d.score >= min_score), key=lambda item: -item.score)


def boxes_of(found: Sequence[Detection]) -> np.ndarray:
    return np.reshape([item.box for item in found], (-1, 4))


def _checked(boxes: Boxes, labels: Sequence[str]) -> Boxes:
    """A detector's answer as arrays. A wrong one must not read as "nothing is there"."""
    corners, scores = np.asarray(boxes.corners, float), np.asarray(boxes.scores, float)
    count = len(boxes.labels)
    if scores.shape != (count,) or (corners.shape != (count, 4) and (count or corners.size)):
        raise CbirNavError(
            f"for {count} labels the detector must give corners ({count}, 4) and scores "
            f"({count},), not {corners.shape} and {scores.shape}"
        )
    if not (np.isfinite(corners).all() and np.isfinite(scores).all()):
        raise CbirNavError("the detector gave a corner or a score that is not a finite number")
    for name in set(boxes.labels).difference(labels):
        raise CbirNavError(f"the detector found a {name!r}, which is not among its labels")
    return Boxes(corners.reshape(-1, 4), scores, boxes.labels)


def _detections(boxes: Boxes, wanted: Container[str]) -> list[Detection]:
    if 0 < np.max(boxes.corners, initial=0) <= 1.5:
        raise CbirNavError("the detector must give its boxes in pixels, not as shares from 0 to 1")
    return [
        Detection(label, float(score), tuple(box.tolist()))
        for label, score, box in zip(boxes.labels, boxes.scores, boxes.corners, strict=True)
        if label in wanted and sizes(box).min() >= 1
    ]


def _not_worn(found: list[Detection]) -> list[Detection]:
    """A bag on a person is no obstacle of its own, and its lower edge is not on the ground."""
    people = boxes_of([item for item in found if item.label == "person"])
    on_someone = shares_inside(boxes_of(found), people).max(1, initial=0) > 0.5
    return [d for d, on in zip(found, on_someone, strict=True) if not (on and d.label in _WORN)]


def _is_new(shape: Detection, found: Sequence[Detection]) -> bool:
    same = boxes_of([item for item in found if item.label == shape.label])
    return not (overlaps(boxes_of([shape]), same) > 0.5).any()


def _open_shapes(path: str) -> "ShapeModel":
    from cbir_nav.recognition.shapes.model import ShapeModel

    model = ShapeModel.load(Path(path).expanduser())
    for name in set(model.classes) & set(SIGNALS):
        raise CbirNavError(
            f"{path} has a class called {name}: an outline cannot show what a signal means, "
            "so rename that folder and train again"
        )
    return model


def _open_detector(settings: RecognitionSettings) -> Detector:
    if settings.detector is None:
        if settings.detector_labels:
            raise CbirNavError("detector_labels names the classes of your own detector: give that")
        return Detr(settings.detector_size, int8=settings.detector_int8)
    from cbir_nav.networks.custom import CustomDetector

    labels = Path(settings.detector_labels).expanduser() if settings.detector_labels else None
    return CustomDetector(Path(settings.detector).expanduser(), labels, settings.detector_size)


def _with_signs(found: list[Detection], signs: list[Detection]) -> list[Detection]:
    """A sign that was read replaces what the detector took it, or the figure on it, for."""
    within = shares_inside(boxes_of(found), boxes_of(signs)).max(1, initial=0)
    around = shares_inside(boxes_of(signs), boxes_of(found)).max(0, initial=0)
    return signs + [
        item
        for item, inner, outer in zip(found, within, around, strict=True)
        if item.label not in (*SIGNALS, "stop_sign")
        and inner < 0.7
        and not (outer > 0.7 and item.label == "traffic_light")
    ]
