"""Everything that is found in one picture by itself: the slow part, which a stream runs apart."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import Boxes, overlaps, shares_inside, sizes
from cbir_nav.networks.detr import Detr, input_size
from cbir_nav.recognition.labels import LABELS, MOVERS, SIGNALS
from cbir_nav.recognition.result import Box, Detection
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.signs import MODELS, READER, SignReader
from cbir_nav.recognition.sizes import usual_size

if TYPE_CHECKING:
    from cbir_nav.networks.custom import CustomDetector
    from cbir_nav.recognition.shapes.model import ShapeModel

_READ_AGAIN = (*SIGNALS, "stop_sign", "traffic_light")
"""DETR calls most road signs a stop sign, and every signal a traffic light."""
_GLANCE_PX = 160
_NEAR_SHARE = 0.2
"""Of the picture's short side: the least height of what a glance can be trusted with."""
_GLANCE_SCORE = 0.8


class Finder:
    """The detector, the reader of signs and a user's shapes, with their findings reconciled."""

    def __init__(self, settings: RecognitionSettings) -> None:
        self._shapes = _open_shapes(settings.shape_model) if settings.shape_model else None
        self._detector = _open_detector(settings)
        self.signs = SignReader() if settings.signs and (MODELS / READER).exists() else None
        self.can_glance = isinstance(self._detector, Detr)
        every = settings.all_classes or settings.detector is not None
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
        found = _detections(self._detector.detect(image, min_score), self._wanted)
        if self.signs:
            hints = boxes_of([item for item in found if item.label in _READ_AGAIN])
            found = _with_signs(found, self.signs.find(image, hints, windows))
        if self._shapes:
            from cbir_nav.recognition.shapes.cutouts import find_shapes

            found += [s for s in find_shapes(self._shapes, image, regions) if _is_new(s, found)]
        return sorted((d for d in found if d.score >= min_score), key=lambda item: -item.score)

    def glance(self, image: np.ndarray) -> list[Detection]:
        """Only the people, vehicles and animals that are near, in a third of the time."""
        assert isinstance(self._detector, Detr)
        size = input_size(image.shape[1], image.shape[0], _GLANCE_PX)
        found = _detections(self._detector.detect(image, _GLANCE_SCORE, size), MOVERS)
        return [d for d in found if d.box[3] - d.box[1] >= _NEAR_SHARE * min(image.shape[:2])]


def boxes_of(found: Sequence[Detection]) -> np.ndarray:
    return np.reshape([item.box for item in found], (-1, 4))


def _detections(boxes: Boxes, wanted: Container[str]) -> list[Detection]:
    return [
        Detection(label, float(score), tuple(box.tolist()))
        for label, score, box in zip(boxes.labels, boxes.scores, boxes.corners, strict=True)
        if label in wanted and sizes(box).min() >= 1
    ]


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


def _open_detector(settings: RecognitionSettings) -> "Detr | CustomDetector":
    if settings.detector is None:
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
