"""Speech and tones for a wearable, from the other nodes' outputs. It never receives a picture."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan, NavSatFix, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.speaker import Speaker, SpeakerSettings
from cbir_nav.messages import localization, recognition, segmentation
from cbir_nav.messages.fields import NANOSECONDS, Header, read_time
from cbir_nav.messages.guidance import TOPICS, advice_messages
from cbir_nav.recognition.labels import LABELS
from cbir_nav.recognition.result import Recognition
from cbir_nav.ros.node import BaseNode, run
from cbir_nav.ros.stopwatch import Stopwatch
from cbir_nav.ros.subscriptions import quality
from cbir_nav.segmentation.scene import Scene

_PERIOD_S = 0.1
_SAME_MOMENT_S = 0.5
_OTHER_CLOCK_S = 60.0
_READING_LIMIT_S = 10.0
_NO_LABELS = np.zeros((0, 0), np.uint8)

# A frame's other parts are sent before the scan or the objects, and are fetched when those come.
_PARTS = {
    "obstacles/hazards": PointCloud2,
    "obstacles/free_scan": LaserScan,
    "ground/costs": OccupancyGrid,
    "objects/labels": String,
    "objects/signals": PointCloud2,
    "objects/landmarks": String,
}
_OF_MAP = {"landmarks/names": String, "landmarks": PointCloud2, "paths": String, "datum": NavSatFix}


class GuidanceNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("guidance_node")
        self.settings = self.read_settings(SpeakerSettings)
        self._now = Stopwatch(self)
        self._guide = guide = Guide(self.settings)
        self._speaker = Speaker(self.settings, guide.phrases.language, self.health.state)
        self._newest: dict[str, Any] = {}
        self._reading: tuple[Any, float] | None = None
        self._reader = self.create_client(Trigger, "objects/read_text")
        self.advertise(TOPICS)
        self._listen_to_nodes()
        self.create_subscription(String, "destination", self._on_destination, quality(5))
        self.create_service(SetBool, "guidance/mute", self._on_mute)
        requests = {
            "where_am_i": guide.where_am_i,
            "what_is_ahead": guide.what_is_ahead,
            "read_that": self._read_that,
            "repeat": guide.repeat,
            "next_verbosity": guide.next_verbosity,
        }
        for name, answer in requests.items():
            serve = functools.partial(self._serve, answer)
            self.create_service(Trigger, f"guidance/{name}", serve)
        self.every(_PERIOD_S, self._advise)
        self.health.values["ready"] = True

    def close(self) -> None:
        self._speaker.close()

    def _listen_to_nodes(self) -> None:
        for topic, kind in _PARTS.items():
            keep = functools.partial(self._newest.__setitem__, topic)
            self.listen(topic, kind, keep, depth=1, polled=True)
        for topic, kind in _OF_MAP.items():
            self.listen(topic, kind, functools.partial(self._on_map, topic), depth=1)
        self.listen("camera_pose", PoseWithCovarianceStamped, self._on_pose, depth=1)
        self.listen("objects/points", PointCloud2, self._on_objects, depth=1)
        self.listen("obstacles/scan", LaserScan, self._on_scan, depth=1)

    def _on_map(self, topic: str, message: Any) -> None:
        self._newest[topic] = message
        names, landmarks, paths, datum = map(self._newest.get, _OF_MAP)
        if names and landmarks and paths:  # A map built with no GPS has no datum.
            area = Area(
                localization.read_landmarks(landmarks, names),
                localization.read_paths(paths),
                math.sqrt(datum.position_covariance[0]) if datum else math.inf,
            )
            self._guide.use_area(area)

    def _on_pose(self, message: Any) -> None:
        self._check_fresh(message)
        place = localization.read_surroundings(message)
        self._guide.situation.see_pose(place.map_from_camera, place.sigma_m, self._now())

    def _on_scan(self, message: Any) -> None:
        self._check_fresh(message)
        self.poll_inputs()
        hazards, costs = (self._beside(message, t) for t in ("obstacles/hazards", "ground/costs"))
        # It is left out while the camera is blind, so an earlier frame's will not do.
        free = self._beside(message, "obstacles/free_scan")
        sighted = free and read_time(free.header.stamp) >= read_time(message.header.stamp)
        scene = Scene(
            _NO_LABELS,
            (),
            scan=segmentation.read_scan(message),
            free_scan=segmentation.read_scan(free) if sighted else None,
            costs=segmentation.read_costs(costs) if costs else None,
            hazards=segmentation.read_hazards(hazards) if hazards else (),
        )
        self._guide.situation.see_scene(scene, self._now())
        self._advise()

    def _on_objects(self, message: Any) -> None:
        self._check_fresh(message)
        self.poll_inputs()
        names, views = self._newest.get("objects/labels"), self._newest.get("objects/landmarks")
        signals = self._beside(message, "objects/signals")
        stamp_ns, landmarks = recognition.read_landmarks(views) if views else (0, ())
        seen = Recognition(
            recognition.read_objects(message, names.data.splitlines() if names else LABELS),
            recognition.read_signals(signals) if signals else (),
            landmarks if _same_moment(message, stamp_ns) else (),
        )
        self._guide.situation.see_objects(seen, self._now())
        self._advise()

    def _beside(self, message: Any, topic: str) -> Any:
        part = self._newest.get(topic)
        return part if part and _same_moment(message, read_time(part.header.stamp)) else None

    def _check_fresh(self, message: Any) -> None:
        """A bag played without its clock is far behind, and can be judged by arrival only."""
        age_s = (self.now_ns() - read_time(message.header.stamp)) / NANOSECONDS
        if self.settings.stale_after_s < age_s < _OTHER_CLOCK_S:
            raise CbirNavError(
                f"ignored what is {age_s:.1f} s old: a slow link, or clocks that differ"
            )

    def _advise(self) -> None:
        now = self._now()
        self._collect_reading(now)
        advice = self._guide.advise(now)
        self.send(advice_messages(advice, Header(self.now_ns())))
        self._speaker.follow(advice)
        self.health.values.update(all_well=advice.all_well, muted=self._guide.muted)

    def _on_destination(self, message: Any) -> None:
        with self.surviving("destination"):
            self._guide.take_me_to(message.data, self._now())

    def _on_mute(self, request: Any, response: Any) -> Any:
        return self._serve(functools.partial(self._guide.mute, request.data), request, response)

    def _serve(self, answer: Callable[[float], str], request: Any, response: Any) -> Any:
        with self.surviving("a request"):
            response.message, response.success = answer(self._now()), True
            self._advise()
        return response

    def _read_that(self, now: float) -> str:
        if not self._reader.service_is_ready():
            return self._guide.read_out(None, now)
        if self._reading is None:
            self._reading = self._reader.call_async(Trigger.Request()), now
        return self._guide.phrases.say("reading")

    def _collect_reading(self, now: float) -> None:
        if self._reading is None:
            return
        future, asked_at = self._reading
        if future.done() or now - asked_at > _READING_LIMIT_S:
            answer = future.result() if future.done() else None
            self._reader.remove_pending_request(future)
            self._reading = None
            self._guide.read_out(answer.message if answer and answer.success else None, now)


def _same_moment(message: Any, stamp_ns: int) -> bool:
    return abs(read_time(message.header.stamp) - stamp_ns) < _SAME_MOMENT_S * NANOSECONDS


def main() -> None:
    run(GuidanceNode)
