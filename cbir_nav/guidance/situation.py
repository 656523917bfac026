"""What is known around the wearer at this moment, and what could be said of it."""

from collections.abc import Iterator
from dataclasses import replace

from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.beacon import Beacon
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.coverage import Coverage, way_is_checked
from cbir_nav.guidance.crossing import Crossing
from cbir_nav.guidance.footing import footing, road_ahead, road_at_shoulder
from cbir_nav.guidance.hazards import KERBS, OBSTACLE, ground_hazards, is_slight
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.guidance.sights import landmark_notices
from cbir_nav.guidance.steadiness import Spells
from cbir_nav.guidance.stripes import Stripes
from cbir_nav.guidance.things import Things
from cbir_nav.guidance.watchdog import Watchdog
from cbir_nav.guidance.way import room
from cbir_nav.health import Fault, Health
from cbir_nav.recognition.labels import DOOR
from cbir_nav.recognition.result import Recognition, SeenObject
from cbir_nav.scenes.scene import Scene

_USABLE_SIGMA_M = 2.0
_OFF_SIDEWALK_S = 0.5
_ROAD_S = 0.8  # Longer than a kerb takes to be named.
_OBSTACLE_S, _AT_ONCE_M = 0.25, 2.0
_EARLY_M = 1.5
"""Things are followed from this far beyond the warning range, so that a lasting one is not late."""
_NO_PLACES = Fault.UNCALIBRATED, Fault.NO_MOUNT, Fault.DETECTOR_BEHIND


class Situation:
    """The newest word of each stage, kept only for as long as that stage is heard from."""

    def __init__(self, settings: GuidanceSettings, phrases: Phrases) -> None:
        self.body = Body(settings.head_mounted)
        self.beacon = Beacon(phrases)
        self.crossing = Crossing(phrases)
        self.stripes = Stripes(phrases)
        self.watchdog = Watchdog(settings, phrases)
        self._phrases = phrases
        self.scene: Scene | None = None
        """None while segmentation is silent."""
        self.sidestep_m = 0.0
        """As `Journey.sidestep_m`."""
        self._recognition = Recognition()
        self._footing: Notice | None = None
        self._things, self._ground, self._coverage = Things(phrases), Spells(), Coverage()
        self._followed_m = settings.warning_range_m + _EARLY_M

    def see_pose(
        self, map_from_camera: Pose, sigma_m: float, now: float, tie_sigma_m: float = 0.0
    ) -> None:
        if sigma_m <= _USABLE_SIGMA_M:
            self.body.tie_sigma_m = tie_sigma_m
            self.watchdog.pose.hear(now, Health(), usable=True)
            self.body.move(map_from_camera, sigma_m, now)
            self.beacon.see_pose(now)

    def see_scene(self, scene: Scene, now: float) -> None:
        health = scene.health | self._coverage.health(scene, self.body, now)
        self.watchdog.ground.hear(now, health, usable=scene.scan is not None)
        if scene.scan is None:
            return
        self.scene = scene
        self.stripes.see(scene, self.body, now)
        self._footing = footing(scene, self.body, self._phrases, self._footing)
        if self.stripes.is_underfoot(now):  # That is told in its place.
            self._footing = None
        context = self.body, self._phrases, self._followed_m
        reach_m = max(self._followed_m, scene.lower_edge_m + _EARLY_M)
        seen = [n.subject for n in ground_hazards(scene, (), self.body, self._phrases, reach_m)]
        others = {"footing": self._footing, "road": road_ahead(scene, *context)}
        others["shoulder"] = road_at_shoulder(scene, self.body, self._phrases)
        self._ground.see(seen + [key for key, notice in others.items() if notice], now)

    def see_objects(self, recognition: Recognition, now: float) -> None:
        usable = not any(fault in recognition.health for fault in _NO_PLACES)
        self.watchdog.objects.hear(now, recognition.health, usable=usable)
        if usable:
            self._recognition = recognition
            self._things.see(self._objects, now)
            self.crossing.see(recognition.signals, self.body, now)

    @property
    def way_is_checked(self) -> bool:
        return self.scene is not None and way_is_checked(self.scene, self.body)

    @property
    def scene_interval_s(self) -> float:
        return self._ground.interval_s if self.scene else 0.0

    def forget_stale(self, now: float) -> None:
        if not self.watchdog.pose.alive(now):
            self.body.lose()
        if not self.watchdog.ground.alive(now):
            self.scene, self._footing, self._ground = None, None, Spells()
        if not self.watchdog.objects.alive(now):
            self._recognition = Recognition()
            self._things.see((), now)

    def notices(self, now: float, within_m: float, in_full: bool) -> Iterator[Notice]:
        """Of the surroundings. What is in the way `within_m` is a hazard."""
        for notice in self._notices(now, within_m, in_full):
            stands = self.scene if notice.stands else None
            side = stands and room(stands, self.body, notice.range_m, self.sidestep_m)
            if side and not self._things.comes_along(side, self.body):
                words = self._phrases.say("room", side=self._phrases.say(side))
                yield replace(notice, text=self._phrases.join(notice.text, words))
            else:
                yield notice

    def _notices(self, now: float, within_m: float, in_full: bool) -> Iterator[Notice]:
        body, phrases, recognition = self.body, self._phrases, self._recognition
        if self.scene is not None:
            yield from self._of_the_ground(self.scene, within_m, now)
        for notice in self._things.notices(self.scene, body, within_m, now):
            if in_full or notice.urgency > Urgency.SIGHT:
                yield notice
        yield from self.stripes.notices(now, within_m + 1)
        yield from landmark_notices(recognition, body, phrases, within_m, in_full)
        if signal := self.crossing.notice(now):
            yield signal

    @property
    def _objects(self) -> list[SeenObject]:
        """Stairs and crosswalks have phrases of their own, from the ground."""
        return [o for o in self._recognition.objects if o.label == DOOR or not o.from_ground]

    def _of_the_ground(self, scene: Scene, within_m: float, now: float) -> Iterator[Notice]:
        """What only appearance vouches for must last before it is spoken of."""
        lasted_s, context = self._ground.lasted_s, (self.body, self._phrases, within_m)
        notices = list(ground_hazards(scene, self._objects, *context))
        for notice in notices:
            doubtful = (
                notice.subject == OBSTACLE
                and notice.range_m > _AT_ONCE_M
                and (
                    lasted_s(OBSTACLE) < _OBSTACLE_S or is_slight(scene, self.body, notice.range_m)
                )
            )
            yield replace(notice, quiet=True) if doubtful else notice
        if self._footing:
            if lasted_s("footing") >= _OFF_SIDEWALK_S:
                yield self._footing
        elif not (self.stripes.is_underfoot(now) or any(n.subject in KERBS for n in notices)):
            road = road_ahead(scene, *context) if lasted_s("road") >= _ROAD_S else None
            if road is None and lasted_s("shoulder") >= _ROAD_S:
                road = road_at_shoulder(scene, self.body, self._phrases)
            if road:
                yield road
