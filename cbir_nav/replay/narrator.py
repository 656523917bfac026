"""What a wearer would have heard: the phrases, and a sound file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.notice import Advice, Utterance
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.soundtrack import open_soundtrack
from cbir_nav.guidance.speech import open_voice

_LONGEST_STEP_S = 0.2


class Phrase(NamedTuple):
    time_s: float
    heard_s: float
    """Where it begins in the sound file."""
    utterance: Utterance


class Narrator:
    def __init__(self, settings: SoundSettings) -> None:
        self.phrases: list[Phrase] = []
        self.cuts: list[tuple[float, float]] = []
        """From when to when the recording is left out of the sound."""
        self.no_voice = ""
        """Why there is no sound file."""
        self._settings = settings
        self._play: Callable[[Advice], object] = lambda _: None
        self._advised_s = self._heard_s = 0.0

    @contextmanager
    def recording(self, sound: Path, language: str) -> Iterator[None]:
        """Within the block, what `add` is given also goes to that file."""
        with ExitStack() as files:
            try:
                voice = open_voice(self._settings, language)
            except CbirNavError as error:
                self.no_voice = str(error)
            else:
                self._play = files.enter_context(open_soundtrack(sound, voice, self._settings))
            yield

    def add(self, advice: Advice) -> None:
        # The rest of a long gap is left out of the sound.
        if advice.time - self._advised_s > _LONGEST_STEP_S:
            self.cuts.append((self._advised_s + _LONGEST_STEP_S, advice.time))
        self._heard_s += min(advice.time - self._advised_s, _LONGEST_STEP_S)
        self._advised_s = advice.time
        self._play(replace(advice, time=self._heard_s))
        if advice.utterance:
            self.phrases.append(Phrase(advice.time, self._heard_s, advice.utterance))
