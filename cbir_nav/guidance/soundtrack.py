"""What would have been heard, as a WAV file."""

import collections
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cbir_nav.guidance.mixer import Mixer
from cbir_nav.guidance.notice import Advice
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.speech import RATE, Voice
from cbir_nav.guidance.wav_file import RECORDING, WavWriter
from cbir_nav.outputs import writing

_LONGEST_PAUSE_S = 60
_TAIL_S = 4


@contextmanager
def open_soundtrack(
    path: Path, voice: Voice, settings: SoundSettings
) -> Iterator[Callable[[Advice], None]]:
    """Gives a function that takes each advice in turn. Time 0 of the file is the first one's."""
    mixer, times = Mixer(settings), collections.deque[int](maxlen=2)

    def add(advice: Advice) -> None:
        times.append(round(advice.time * RATE))
        sound.write(mixer.render(min(times[-1] - times[0], _LONGEST_PAUSE_S * RATE)))
        mixer.follow(advice)
        if advice.utterance is not None:
            mixer.say(voice(advice.utterance.text), advice.utterance.interrupts)

    with writing(path, RECORDING) as scratch, scratch.open("wb") as file:
        sound = WavWriter(file)
        yield add
        sound.write(mixer.render(_TAIL_S * RATE))
