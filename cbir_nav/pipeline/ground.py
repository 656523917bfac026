"""The two parts that place what they see on the ground: segmentation and recognition."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault, Health
from cbir_nav.jit import compile_ahead
from cbir_nav.messages.fields import Header
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.moment import RECOGNITION, SEGMENTATION, Moment
from cbir_nav.pipeline.part import Part
from cbir_nav.recognition.faced_text import faced_text
from cbir_nav.recognition.result import SeenObject
from cbir_nav.sources.frame import Frame

if TYPE_CHECKING:  # A node loads only its own stage.
    from cbir_nav.recognition.stage import Findings, Recognizer
    from cbir_nav.segmentation.stage import Look, SceneSegmenter

_STALE_DETECTOR_S = 2.0
_READABLE_FOR_S = 3.0
_OPEN_FOR_S = 2.0
_UNCALIBRATED = (
    "no calibration: publish camera_info, state camera or fov_deg, "
    "or wait for a localizer to solve for the lens"
)
_NO_MOUNT = (
    "the camera's height is not known: set the parameter camera_height, "
    "or have TF put the camera above the base"
)


class SegmentationPart(Part):
    """`full_labels` says whether anyone wants labels at the frame's size, which costs time."""

    name, failures = SEGMENTATION, (Fault.FAILED, Fault.NO_SCENES)
    prepares_at_once = 1  # A user's model need not bear two calls at once.

    def __init__(
        self, segmenter: SceneSegmenter, full_labels: Callable[[], bool] = lambda: True
    ) -> None:
        super().__init__()
        self.segmenter, self._full_labels = segmenter, full_labels
        self._open_until: float | None = None

    def open_crosswalk(self, permitted: bool) -> None:
        """For a moment only, so that it closes when whoever says so dies."""
        self._open_until = time.monotonic() + _OPEN_FOR_S * permitted

    def preparation(self, moment: Moment) -> Callable[[], Look]:
        return partial(self.segmenter.look, moment.frame)

    def work(self, moment: Moment) -> Health:
        frame, segmenter = moment.frame, self.segmenter
        if self._open_until is not None:
            segmenter.crosswalk_permitted = time.monotonic() < self._open_until
        scene = segmenter.segment(
            frame, moment.surroundings, full_labels=self._full_labels(), look=self.prepared(moment)
        )
        moment.scene = replace(scene, health=placing_health(frame) | scene.health)
        moment.regions, moment.segmented, moment.course = scene.labels, scene, segmenter.course
        self.values["shape_checked"] = scene.shape_checked
        self.values["crosswalk_permitted"] = segmenter.crosswalk_permitted
        return moment.scene.health

    def reset(self) -> None:
        self.segmenter.reset()
        self.segmenter.crosswalk_permitted = False

    def report(self, moment: Moment, header: Header) -> Report:
        return replace(super().report(moment, header), scene=moment.scene, course=moment.course)


class RecognitionPart(Part):
    name, failures = RECOGNITION, (Fault.FAILED, Fault.NO_OBJECTS)
    prepares_at_once = 2  # A search costs several frames, so it takes a second core that idles.

    def __init__(self, recognizer: Recognizer) -> None:
        super().__init__()
        self.recognizer = recognizer
        self._newest: tuple[float, Frame] | None = None
        self._objects: tuple[SeenObject, ...] = ()
        compile_ahead()  # Or the first frame would wait for it.

    def preparation(self, moment: Moment) -> Callable[[], Findings]:
        return self.recognizer.search_ahead(moment.frame, moment.surroundings, moment.regions)

    def work(self, moment: Moment) -> Health:
        frame = moment.frame
        self._newest = time.monotonic(), frame
        seen = self.recognizer.recognise(
            frame,
            moment.surroundings,
            moment.regions,
            self.prepared(moment),
            scene=moment.segmented,
            course=moment.course,
        )
        age_s, self._objects = seen.detector_age_s, seen.objects
        self.values.update(objects=len(seen.objects), detector_age_s=round(age_s, 2))
        behind = f"the detector is {age_s:.0f} s behind the camera: no objects are published"
        health = Health.of({Fault.DETECTOR_BEHIND: behind if age_s > _STALE_DETECTOR_S else ""})
        moment.recognition = replace(seen, health=placing_health(frame) | health | seen.health)
        return moment.recognition.health

    def read_text(self, *, faced: bool) -> str:
        """All the text in the newest picture, or the piece that is `faced`. For any thread."""
        newest = self._newest
        if newest is None or time.monotonic() - newest[0] > _READABLE_FOR_S:
            raise CbirNavError("there is no recent picture to read")
        lines = self.recognizer.read_text(newest[1])
        if faced:
            lines = faced_text(lines, self._objects, newest[1].size)
        return "\n".join(line.text or "" for line in lines)

    def reset(self) -> None:
        self.recognizer.reset()

    def report(self, moment: Moment, header: Header) -> Report:
        return replace(super().report(moment, header), recognition=moment.recognition)

    def close(self) -> None:
        self.recognizer.close()


def placing_health(frame: Frame) -> Health:
    """Nothing is placed by a guessed lens or a guessed height."""
    return Health.of(
        {
            Fault.UNCALIBRATED: "" if frame.camera else _UNCALIBRATED,
            Fault.NO_MOUNT: "" if frame.mount else _NO_MOUNT,
        }
    )
