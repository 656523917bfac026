"""Everything that is found in one picture by itself: the slow part, which a stream runs apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cbir_nav.networks.boxes import shares_inside, sizes
from cbir_nav.networks.detr import Detr
from cbir_nav.recognition.labels import LABELS, SIGNALS
from cbir_nav.recognition.result import Box, Detection
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.signs import MODELS, SignReader

if TYPE_CHECKING:
    from cbir_nav.networks.custom import CustomDetector

_READ_AGAIN = (*SIGNALS, "stop_sign", "traffic_light")
"""DETR calls most road signs a stop sign, and every signal a traffic light."""


class Finder:
    """The detector, the reader of signs and a user's shapes, with their findings reconciled."""

    def __init__(self, settings: RecognitionSettings) -> None:
        self._detector = _open_detector(settings)
        self.signs = (
            SignReader() if settings.signs and (MODELS / "sign_reader.onnx").exists() else None
        )
        self.labels = tuple(dict.fromkeys((*LABELS, *self._detector.labels)))

    def find(
        self, image: np.ndarray, min_score: float, windows: Sequence[Box] = ()
    ) -> list[Detection]:
        """What is in a BGR picture, best first. `windows` are where signals are known to be."""
        boxes = self._detector.detect(image, min_score)
        found = [
            Detection(label, float(score), tuple(box.tolist()))
            for label, score, box in zip(boxes.labels, boxes.scores, boxes.corners, strict=True)
            if sizes(box).min() >= 1
        ]
        if self.signs:
            hints = boxes_of([item for item in found if item.label in _READ_AGAIN])
            found = _with_signs(found, self.signs.find(image, hints, windows))
        return sorted((d for d in found if d.score >= min_score), key=lambda item: -item.score)


def boxes_of(found: Sequence[Detection]) -> np.ndarray:
    return np.reshape([item.box for item in found], (-1, 4))


def _open_detector(settings: RecognitionSettings) -> "Detr | CustomDetector":
    if settings.detector is None:
        return Detr(settings.detector_size, int8=settings.detector_int8)
    from cbir_nav.networks.custom import CustomDetector

    labels = Path(settings.detector_labels) if settings.detector_labels else None
    return CustomDetector(Path(settings.detector), labels, settings.detector_size)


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
