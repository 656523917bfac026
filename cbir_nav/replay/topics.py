"""What the nodes would have published, written to a bag."""

from cbir_nav.localization.result import Fix
from cbir_nav.messages import (
    diagnostics,
    guidance,
    localization,
    recognition,
    segmentation,
    transforms,
)
from cbir_nav.messages.bag import BagWriter
from cbir_nav.messages.fields import Header, Messages, to_nanoseconds
from cbir_nav.messages.reports import AREA
from cbir_nav.messages.transforms import Link, ground_links
from cbir_nav.pipeline.moment import CAMERA, Moment
from cbir_nav.pipeline.outputs import Outputs, mount_used
from cbir_nav.pipeline.pipeline import Pipeline

_TOPICS = {
    **localization.TOPICS,
    **segmentation.TOPICS,
    **recognition.TOPICS,
    **guidance.TOPICS,
    "diagnostics": diagnostics.TOPIC,
    "tf": transforms.TOPICS["/tf"],
}
_OVERLAYS = {"segmentation/overlay", "objects/overlay"}
_NAME_LISTS = {"segmentation/classes", "objects/labels"}


class TopicRecorder:
    """Headers have the input's stamps. The bag's own clock runs on, even if the input loops."""

    def __init__(self, bag: BagWriter, pipeline: Pipeline, *, overlays: bool) -> None:
        self._bag = bag
        self._outputs = Outputs(labels=pipeline.recognizer.labels if pipeline.recognizer else ())
        self._wanted = set(_TOPICS) - (set() if overlays else _OVERLAYS)
        self._start: float | None = None

    def add(self, moment: Moment) -> None:
        stamp = moment.frame.stamp or 0.0
        header, zero_stamp = Header(to_nanoseconds(stamp)), stamp - moment.time_s
        self._start = zero_stamp if self._start is None else self._start
        for advice in moment.advices:
            spoken = Header(to_nanoseconds(zero_stamp + advice.time))
            self._write(guidance.advice_messages(advice, spoken), advice.time)
        messages = _transforms(moment, header) | self._outputs.of(moment, header, self._wanted)
        self._wanted -= _NAME_LISTS & set(messages)
        messages.pop(AREA, None)
        self._write(messages | _diagnostics(moment, header), moment.time_s)

    def _write(self, messages: Messages, time_s: float) -> None:
        stamp_ns = to_nanoseconds((self._start or 0.0) + time_s)
        for topic, message in messages.items():
            self._bag.write(topic, message, stamp_ns, latched=_TOPICS[topic].latched)


def _diagnostics(moment: Moment, header: Header) -> Messages:
    statuses = [
        diagnostics.status(part if part == CAMERA else f"{part}_node", health, {})
        for part, health in moment.health_by_part.items()
    ]
    return {"diagnostics": diagnostics.diagnostics(statuses, header)}


def _transforms(moment: Moment, header: Header) -> Messages:
    """The input's own TF is not copied, so the camera hangs straight under the map."""
    links = []
    if isinstance(fix := moment.location, Fix):
        links.append(Link(localization.MAP_FRAME, header.camera_frame, fix.map_from_camera))
    if not (moment.dropped or moment.thinned) and (mount := mount_used(moment)):
        links += ground_links(mount, header)
    return {"tf": transforms.transforms(links, header.stamp_ns)} if links else {}
