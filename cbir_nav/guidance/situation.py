"""What is known around the wearer at this moment, and what could be said of it."""

import math
from collections.abc import Iterator

from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.beacon import Beacon
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.coverage import coverage_health, way_is_checked
from cbir_nav.guidance.crossing import Crossing
from cbir_nav.guidance.hazards import footing, ground_hazards
from cbir_nav.guidance.notice import Notice
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.guidance.sights import landmark_notices, object_notices
from cbir_nav.guidance.watchdog import Watchdog
from cbir_nav.health import Fault, Health
from cbir_nav.recognition.result import Recognition
from cbir_nav.segmentation.scene import Scene

_USABLE_SIGMA_M = 2.0
_OFF_SIDEWALK_S = 0.5
_NO_PLACES = Fault.UNCALIBRATED, Fault.NO_MOUNT, Fault.DETECTOR_BEHIND


class Situation:
    """The newest word of each stage, kept only for as long as that stage is heard from."""

    def __init__(self, settings: GuidanceSettings, phrases: Phrases) -> None:
        self.body = Body(settings.head_mounted)
        self.beacon = Beacon(phrases)
        self.crossing = Crossing(phrases)
        self.watchdog = Watchdog(settings, phrases)
        self._phrases = phrases
        self._scene: Scene | None = None
        self._recognition = Recognition()
        self._footing: Notice | None = None
        self._off_since = math.inf

    def see_pose(self, map_from_camera: Pose, sigma_m: float, now: float) -> None:
        if sigma_m <= _USABLE_SIGMA_M:
            self.watchdog.pose.hear(now, Health(), usable=True)
            self.body.move(map_from_camera, sigma_m, now)
            self.beacon.see_pose(now)

    def see_scene(self, scene: Scene, now: float) -> None:
        health = scene.health | coverage_health(scene, self.body)
        self.watchdog.ground.hear(now, health, usable=scene.scan is not None)
        if scene.scan is None:
            return
        self._scene = scene
        self._footing = footing(scene, self.body, self._phrases)
        self._off_since = min(self._off_since, now) if self._footing else math.inf

    def see_objects(self, recognition: Recognition, now: float) -> None:
        usable = not any(fault in recognition.health for fault in _NO_PLACES)
        self.watchdog.objects.hear(now, recognition.health, usable=usable)
        if usable:
            self._recognition = recognition
            self.crossing.see(recognition.signals, self.body, now)

    @property
    def way_is_checked(self) -> bool:
        return self._scene is not None and way_is_checked(self._scene, self.body)

    def forget_stale(self, now: float) -> None:
        if not self.watchdog.pose.alive(now):
            self.body.lose()
        if not self.watchdog.ground.alive(now):
            self._scene, self._footing, self._off_since = None, None, math.inf
        if not self.watchdog.objects.alive(now):
            self._recognition = Recognition()

    def notices(self, now: float, within_m: float, in_full: bool) -> Iterator[Notice]:
        """Of the surroundings. What is in the way `within_m` is a hazard."""
        body, phrases, recognition = self.body, self._phrases, self._recognition
        if self._scene is not None:
            yield from ground_hazards(self._scene, recognition.objects, body, phrases, within_m)
        yield from object_notices(recognition, body, phrases, within_m, in_full)
        yield from landmark_notices(recognition, body, phrases, within_m, in_full)
        if signal := self.crossing.notice(now):
            yield signal
        if self._footing and now - self._off_since >= _OFF_SIDEWALK_S:
            yield self._footing
