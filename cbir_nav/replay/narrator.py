"""What a wearable would have said."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.notice import Advice, Utterance
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.soundtrack import open_soundtrack
from cbir_nav.guidance.speech import open_voice
from cbir_nav.localization.result import Fix
from cbir_nav.replay.stages import Stages
from cbir_nav.replay.timeline import Moment

_TICK_S = 0.1
_TICKS_IN_A_GAP = 300  # By then the loss of the camera has been announced, and said again.


class Phrase(NamedTuple):
    time_s: float
    heard_s: float
    """Where it begins in the sound file."""
    utterance: Utterance


class Narrator:
    """Runs the guide on the recording's clock, from the first frame that has a lens and a mount."""

    def __init__(self, stages: Stages, settings: SoundSettings, destination: str | None) -> None:
        self.phrases: list[Phrase] = []
        self.no_voice = ""
        """Why there is no sound file."""
        self._settings = replace(
            settings,
            watch_ground=settings.watch_ground and stages.segmenter is not None,
            watch_objects=settings.watch_objects and stages.recognizer is not None,
        )
        area = self._area = Area.of(stages.localizer.map) if stages.localizer else None
        self._guide, self._destination = Guide(self._settings, area), destination
        if destination and not (area and area.find(destination, self._guide.phrases.landmark)):
            raise CbirNavError(f"the destination {destination!r} is not a landmark of the map")
        self._play: Callable[[Advice], object] = lambda _: None
        self._advised_s: float | None = None
        self._heard_s = 0.0

    @contextmanager
    def recording(self, sound: Path) -> Iterator[None]:
        """Within the block `follow` may be called, and what would be heard goes to that file."""
        self._sound = sound
        with ExitStack() as self._open_files:
            yield

    def follow(self, moment: Moment) -> list[Advice]:
        """The advice across any gap before this moment, and then at it."""
        now, is_first = moment.time_s, self._advised_s is None
        if is_first:
            if moment.frame.camera is None or moment.frame.mount is None:
                return []
            self._open_sound()
        elif moment.restarted:
            self._guide = Guide(self._settings, self._area)
        advices = [self._advise(tick) for tick in self._ticks_before(now)]
        self._show(moment)
        if self._destination and (is_first or moment.restarted):
            self._guide.take_me_to(self._destination, now)
        return [*advices, self._advise(now)]

    def wait(self, now: float) -> list[Advice]:
        """The advice up to a time at which nothing was seen."""
        times = [] if self._advised_s is None else [*self._ticks_before(now), now]
        return [self._advise(time) for time in times]

    def _open_sound(self) -> None:
        try:
            voice = open_voice(self._settings, self._guide.phrases.language)
        except CbirNavError as error:
            self.no_voice = str(error)
        else:
            soundtrack = open_soundtrack(self._sound, voice, self._settings)
            self._play = self._open_files.enter_context(soundtrack)

    def _show(self, moment: Moment) -> None:
        now, situation = moment.time_s, self._guide.situation
        if isinstance(moment.location, Fix):
            situation.see_pose(moment.location.map_from_camera, moment.location.sigma_m, now)
        if moment.recognition:
            situation.see_objects(moment.recognition, now)
        if moment.scene:
            situation.see_scene(moment.scene, now)

    def _advise(self, now: float) -> Advice:
        advice = self._guide.advise(now)
        if self._advised_s is not None:  # The rest of a long gap is left out of the sound.
            self._heard_s += min(now - self._advised_s, 2 * _TICK_S)
        self._advised_s = now
        self._play(replace(advice, time=self._heard_s))
        if advice.utterance:
            self.phrases.append(Phrase(now, self._heard_s, advice.utterance))
        return advice

    def _ticks_before(self, now: float) -> list[float]:
        last = now if self._advised_s is None else self._advised_s
        count = min(round((now - last) / _TICK_S), _TICKS_IN_A_GAP)
        return [last + tick * _TICK_S for tick in range(1, count)]
