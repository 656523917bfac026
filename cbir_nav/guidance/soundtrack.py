"""What would have been heard, as a WAV file."""

import wave
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from cbir_nav.files import atomic_path
from cbir_nav.guidance.mixer import Mixer
from cbir_nav.guidance.notice import Advice
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.speech import RATE, Voice

_LONGEST_PAUSE_S = 60.0
_TAIL_S = 4.0


def open_wav(file: BinaryIO) -> wave.Wave_write:
    """For the mixer's blocks. The header is kept true after each one."""
    sound = wave.open(file, "wb")  # noqa: SIM115
    sound.setparams((2, 2, RATE, 0, "NONE", "not compressed"))
    return sound


def write_soundtrack(
    path: Path, advices: Iterable[Advice], voice: Voice, settings: SoundSettings
) -> None:
    """Time 0 of the file is the first advice's time."""
    mixer = Mixer(settings)
    with atomic_path(path) as scratch, scratch.open("wb") as file, open_wav(file) as sound:
        written, start = 0, None
        for advice in advices:
            start = advice.time if start is None else start
            due = round((advice.time - start) * RATE)
            sound.writeframesraw(mixer.render(min(due - written, int(_LONGEST_PAUSE_S * RATE))))
            written = due
            mixer.follow(advice)
            if advice.utterance is not None:
                mixer.say(voice(advice.utterance.text), advice.utterance.interrupts)
        sound.writeframesraw(mixer.render(int(_TAIL_S * RATE)))
