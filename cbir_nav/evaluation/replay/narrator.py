"""What a wearable would have said."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.evaluation.replay.stages import Stages
from cbir_nav.evaluation.replay.timeline import Moment
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.notice import Advice, Utterance
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.soundtrack import write_soundtrack
from cbir_nav.guidance.speech import open_voice
from cbir_nav.localization.result import Fix

_TICK_S = 0.1
_TICKS_IN_A_GAP = 300  # By then the loss of the camera has been announced, and said again.


class Narrator:
    """Runs the guide on the recording's clock, from the first frame that has a lens and a mount."""

    def __init__(self, stages: Stages, settings: SoundSettings, destination: str | None) -> None:
        self._settings = replace(
            settings,
            watch_ground=settings.watch_ground and stages.segmenter is not None,
            watch_objects=settings.watch_objects and stages.recognizer is not None,
        )
        area = Area.of(stages.localizer.map) if stages.localizer else None
        self._guide, self._destination = Guide(self._settings, area), destination
        if destination and not (area and area.find(destination, self._guide.phrases.landmark)):
            raise CbirNavError(f"the destination {destination!r} is not a landmark of the map")
        self._advices: list[Advice] = []

    @property
    def started(self) -> bool:
        return bool(self._advices)

    @property
    def phrases(self) -> list[tuple[float, Utterance]]:
        return [(advice.time, advice.utterance) for advice in self._advices if advice.utterance]

    def follow(self, moment: Moment) -> list[Advice]:
        """The advice across any gap before this moment, and then at it."""
        now, situation = moment.time_s, self._guide.situation
        if not self.started:
            if moment.frame.camera is None or moment.frame.mount is None:
                return []
            if self._destination:
                self._guide.take_me_to(self._destination, now)
        advices = [self._guide.advise(tick) for tick in self._ticks_before(now)]
        if isinstance(moment.location, Fix):
            situation.see_pose(moment.location.map_from_camera, moment.location.sigma_m, now)
        if moment.recognition:
            situation.see_objects(moment.recognition, now)
        if moment.scene:
            situation.see_scene(moment.scene, now)
        advices.append(self._guide.advise(now))
        self._advices += advices
        return advices

    def write_sound(self, path: Path) -> str:
        """Write what would have been heard, or return the reason that there is no voice."""
        try:
            voice = open_voice(self._settings, self._guide.phrases.language)
        except CbirNavError as error:
            return str(error)
        write_soundtrack(path, self._advices, voice, self._settings)
        return ""

    def _ticks_before(self, now: float) -> Iterator[float]:
        last = self._advices[-1].time if self._advices else now
        for tick in range(1, min(round((now - last) / _TICK_S), _TICKS_IN_A_GAP)):
            yield last + tick * _TICK_S
