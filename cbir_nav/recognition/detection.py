"""Everything that is found in one picture by itself: quickly what moves, and slowly the rest."""

import itertools
import logging
from collections.abc import Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import Boxes, overlaps, shares_inside, sizes
from cbir_nav.networks.detr import Detr
from cbir_nav.networks.movers import MoverDetector
from cbir_nav.recognition.belief import UNSEEN_SCORE
from cbir_nav.recognition.labels import LABELS, MOVERS, SIGNALS
from cbir_nav.recognition.result import Box, Detection, boxes_of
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

_log = logging.getLogger("cbir_nav")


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
    """The detectors, the reader of signs and a user's shapes. A user's detector replaces ours."""

    def __init__(self, settings: RecognitionSettings, detector: Detector | None = None) -> None:
        self._shapes = _open_shapes(settings.shape_model) if settings.shape_model else None
        self._detector = _open_own(settings) if detector is None else detector
        self.is_own = self._detector is not None
        self.trouble = ""
        """Why DETR is absent, if it was asked for."""
        self._movers = None if self.is_own else MoverDetector()
        if settings.detr and not self.is_own:
            try:
                self._detector = Detr(settings.detector_size, int8=settings.detector_int8)
            except CbirNavError as error:
                self.trouble = f"people and vehicles are found, but no street furniture: {error}"
                _log.warning("Without DETR, %s", self.trouble)
        self.has_detr = self._detector is not None and not self.is_own
        self.signs = SignReader() if settings.signs else None
        names = self._detector.labels if self._detector else ()
        self._wanted = {n for n in names if settings.all_classes or self.is_own or usual_size(n)}
        taught = self._shapes.classes if self._shapes else ()
        self.labels = tuple(dict.fromkeys((*LABELS, *names, *taught)))

    def find_movers(self, image: np.ndarray) -> list[Detection]:
        """All that the small detector has a hint of in a BGR picture, best first."""
        if self._movers is None:
            return []
        boxes = self._movers.detect(image, UNSEEN_SCORE)
        return _not_tiny(_detections(boxes, self._movers.labels), image)

    def find(
        self,
        image: np.ndarray,
        min_score: float,
        windows: Sequence[Box] = (),
        regions: np.ndarray | None = None,
    ) -> list[Detection]:
        """The slow search of a BGR picture, best first. `windows` are where signals should be."""
        found: list[Detection] = []
        if self._detector is not None:
            boxes = _checked(self._detector.detect(image, min_score), self._detector.labels)
            if 0 < np.max(boxes.corners, initial=0) <= 1.5 and self.is_own:
                raise CbirNavError(
                    "the detector must give its boxes in pixels, not as shares from 0 to 1"
                )
            found = _not_worn(_detections(boxes, self._wanted))
        if self.signs:
            hints = boxes_of([item for item in found if item.label in _READ_AGAIN])
            found = _with_signs(found, self.signs.find(image, hints, windows))
        found = _not_tiny(found, image)
        if self._shapes:
            from cbir_nav.recognition.shapes.cutouts import find_shapes

            found += [s for s in find_shapes(self._shapes, image, regions) if _is_new(s, found)]
        return sorted((d for d in found if d.score >= min_score), key=lambda item: -item.score)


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
    return [
        Detection(label, float(score), tuple(box.tolist()))
        for label, score, box in zip(boxes.labels, boxes.scores, boxes.corners, strict=True)
        if label in wanted and sizes(box).min() >= 1
    ]


def _not_tiny(found: list[Detection], image: np.ndarray) -> list[Detection]:
    least_px = _LEAST_MOVER * min(image.shape[:2])
    return [d for d in found if d.label not in MOVERS or d.box[3] - d.box[1] >= least_px]


def not_on_signs(found: Sequence[Detection], signs: np.ndarray) -> list[Detection]:
    """The figure on a sign or a signal, whose boxes (n, 4) are given, is no person."""
    within = shares_inside(boxes_of(found), signs).max(1, initial=0)
    return list(itertools.compress(found, within < 0.7))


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


def _open_own(settings: RecognitionSettings) -> Detector | None:
    if settings.detector is None:
        if settings.detector_labels:
            raise CbirNavError("detector_labels names the classes of your own detector: give that")
        return None
    from cbir_nav.networks.custom import CustomDetector

    labels = Path(settings.detector_labels).expanduser() if settings.detector_labels else None
    return CustomDetector(Path(settings.detector).expanduser(), labels, settings.detector_size)


def _with_signs(found: list[Detection], signs: list[Detection]) -> list[Detection]:
    """A sign that was read replaces what the detector took it, or the figure on it, for."""
    found = not_on_signs(found, boxes_of(signs))
    around = shares_inside(boxes_of(signs), boxes_of(found)).max(0, initial=0)
    return signs + [
        item
        for item, outer in zip(found, around, strict=True)
        if item.label not in (*SIGNALS, "stop_sign")
        and not (outer > 0.7 and item.label == "traffic_light")
    ]
