"""What the nodes would have published, written to a bag."""

from collections.abc import Iterable

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.notice import Advice
from cbir_nav.localization.odometry import Estimate
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.messages import fields, guidance, localization, recognition, segmentation
from cbir_nav.messages.bag import BagWriter, to_nanoseconds
from cbir_nav.messages.fields import Header, Message, Messages, Topic
from cbir_nav.replay.stages import Stages
from cbir_nav.replay.timeline import Moment

_TF, _DIAGNOSTICS = "tf2_msgs/msg/TFMessage", "diagnostic_msgs/msg/DiagnosticArray"
_OK, _WARN = 0, 1
_TOPICS = {
    **localization.TOPICS,
    **segmentation.TOPICS,
    **recognition.TOPICS,
    **guidance.TOPICS,
    "diagnostics": Topic(_DIAGNOSTICS, "What is wrong with each stage"),
    "tf": Topic(_TF, "From the map to the camera, and on to the ground and the scans"),
}
_OVERLAYS = {"segmentation/overlay", "objects/overlay"}
_NAME_LISTS = {"segmentation/classes", "objects/labels"}
_NEARBY_PERIOD_S = 1.0


class TopicRecorder:
    """Headers have the input's stamps. The bag's own clock runs on, even if the input loops."""

    def __init__(self, bag: BagWriter, stages: Stages, *, overlays: bool) -> None:
        self._bag, self._stages = bag, stages
        self._wanted = set(_TOPICS) - (set() if overlays else _OVERLAYS)
        self._start: float | None = None
        self._solved: Camera | None = None
        self._zero_stamp = self._nearby_due_s = 0.0

    def add(self, moment: Moment, advices: Iterable[Advice]) -> None:
        stamp = moment.frame.stamp or 0.0
        header = Header(to_nanoseconds(stamp))
        self._zero_stamp = stamp - moment.time_s
        if self._start is None:
            self._start = self._zero_stamp
            if self._stages.localizer:
                opened = self._stages.localizer.map
                self._write(localization.map_messages(opened, header), moment.time_s)
        self.add_advice(advices)
        messages = _transforms(moment, header) | self._of_pose(moment, header)
        if moment.solved_camera != self._solved:
            self._solved = moment.solved_camera
            messages |= localization.lens_messages(self._solved, header)
        messages |= self._of_surroundings(moment, header) | _diagnostics(moment, header)
        self._write(messages, moment.time_s)

    def add_advice(self, advices: Iterable[Advice]) -> None:
        for advice in advices:
            spoken = Header(to_nanoseconds(self._zero_stamp + advice.time))
            self._write(guidance.advice_messages(advice, spoken), advice.time)

    def _of_pose(self, moment: Moment, header: Header) -> Messages:
        if not isinstance(fix := moment.location, Fix):
            return {}
        messages = localization.fix_messages(fix, header)
        messages |= localization.pose_messages(Estimate.of(fix), header)
        if moment.surroundings and moment.time_s >= self._nearby_due_s:
            self._nearby_due_s = moment.time_s + _NEARBY_PERIOD_S
            messages |= localization.nearby_messages(moment.surroundings, header)
        return messages

    def _of_surroundings(self, moment: Moment, header: Header) -> Messages:
        frame, wanted = moment.frame, self._wanted
        messages: Messages = {}
        if moment.scene:
            messages |= segmentation.scene_messages(frame, moment.scene, header, wanted)
        if moment.recognition and self._stages.recognizer:
            labels = self._stages.recognizer.labels
            seen = moment.recognition
            messages |= recognition.recognition_messages(frame, seen, header, wanted, labels)
        wanted -= _NAME_LISTS & set(messages)
        return messages

    def _write(self, messages: Messages, time_s: float) -> None:
        stamp_ns = to_nanoseconds((self._start or 0.0) + time_s)
        for topic, message in messages.items():
            self._bag.write(topic, message, stamp_ns, latched=_TOPICS[topic].latched)


def _diagnostics(moment: Moment, header: Header) -> Messages:
    problems = dict.fromkeys(moment.costs_ms, "") | moment.faults
    if isinstance(moment.location, NoFix):
        problems["Localization"] = f"{moment.location.status}: {moment.location.reason}"
    if moment.lens_remark:
        problems["Localization"] = "; ".join(
            filter(None, (problems["Localization"], moment.lens_remark))
        )
    if moment.scene and moment.scene.fault:
        problems["Segmentation"] = moment.scene.fault
    statuses = [
        {"level": _WARN if text else _OK, "name": f"{stage.lower()}_node", "message": text or "OK"}
        for stage, text in problems.items()
    ]
    return {"diagnostics": Message(_DIAGNOSTICS, {"header": header.within(""), "status": statuses})}


def _transforms(moment: Moment, header: Header) -> Messages:
    links: list[tuple[str, str, Pose]] = []
    if isinstance(moment.location, Fix):
        links.append((localization.MAP_FRAME, header.camera_frame, moment.location.map_from_camera))
    if mount := (moment.scene and moment.scene.mount) or moment.frame.mount:
        links.append((header.camera_frame, header.ground_frame, mount.ground_from_camera.inverse()))
        links.append((header.ground_frame, header.scan_frame, segmentation.GROUND_FROM_SCAN))
    transforms = [
        {
            "header": header.within(parent),
            "child_frame_id": child,
            "transform": dict(
                zip(("translation", "rotation"), fields.pose(pose).values(), strict=True)
            ),
        }
        for parent, child, pose in links
    ]
    return {"tf": Message(_TF, {"transforms": transforms})} if links else {}
