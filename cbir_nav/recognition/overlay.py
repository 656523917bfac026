"""A frame with what was recognised drawn on it."""

import cv2
import numpy as np

from cbir_nav.recognition.labels import MOVERS, SIGNAL_STOP, SIGNAL_WALK
from cbir_nav.recognition.result import Box, Recognition, SeenObject
from cbir_nav.sources.frame import Frame

Colour = tuple[int, int, int]

_RED, _GREEN, _AMBER, _BLUE = (70, 70, 255), (90, 220, 70), (40, 190, 255), (255, 200, 90)
_GREY, _VIOLET = (200, 200, 200), (255, 140, 220)
_URGENT_S = 3.0


def draw(frame: Frame, recognition: Recognition) -> np.ndarray:
    """A BGR copy of the picture, with a box and a caption for each thing."""
    image = frame.bgr.copy()
    for view in recognition.landmarks:
        if view.pixel is not None:
            (x, y), note = view.pixel, ", blocked" if view.blocked_by else ""
            caption = f"{view.landmark.name} {view.range_m:.0f} m{note}"
            _box(image, (x - 4, y - 4, x + 4, y + 4), caption, _VIOLET)
    for signal in recognition.signals:
        if signal.state == "unknown":
            _box(image, signal.box, "signal?", _GREY)
    for item in reversed(recognition.objects):
        _box(image, item.box, _caption(item), _colour(item))
    return image


def _caption(item: SeenObject) -> str:
    words = [item.text or item.label]
    if item.place is not None:
        words.append(f"{item.place.range_m:.1f} m")
    if item.time_to_collision_s is not None:
        words.append(f"in {item.time_to_collision_s:.1f} s")
    return " ".join(words)


def _colour(item: SeenObject) -> Colour:
    time_s = item.time_to_collision_s
    if item.label == SIGNAL_STOP or (time_s is not None and time_s < _URGENT_S):
        return _RED
    return _GREEN if item.label == SIGNAL_WALK else _AMBER if item.label in MOVERS else _BLUE


def _box(image: np.ndarray, box: Box, caption: str, colour: Colour) -> None:
    scale = max(max(image.shape[:2]) / 2600, 0.4)
    x1, y1, x2, y2 = map(round, box)
    cv2.rectangle(image, (x1, y1), (x2, y2), colour, round(4 * scale))
    (width, height), below = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x, y = max(min(x1, image.shape[1] - width), 0), max(y1 - below, height)
    cv2.rectangle(image, (x, y - height - 1), (x + width, y + below), colour, cv2.FILLED)
    cv2.putText(image, caption, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
