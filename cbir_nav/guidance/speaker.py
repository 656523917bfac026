"""Playing guidance as it happens. The tick and the tone sound only while a warning could too."""

import contextlib
import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.mixer import Mixer
from cbir_nav.guidance.notice import Advice, Urgency, Utterance
from cbir_nav.guidance.player import Output, Player
from cbir_nav.guidance.playlist import Phrase, Playlist
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.speech import RATE, Voice, checked_voice, open_voice
from cbir_nav.guidance.wav_file import RECORDING, WavWriter
from cbir_nav.outputs import check_output
from cbir_nav.settings import setting

SYNTHESIS_LIMIT_S = 3.0
RETRY_S = 1.0

_BLOCK = RATE // 50
_CLOSING_S = 2.0


@dataclass(frozen=True)
class SpeakerSettings(SoundSettings):
    """What only live guidance has."""

    stale_after_s: float = setting(
        1.0, "What is older than this on arrival is not spoken of", unit="s", low=0.1
    )
    player: str = setting(
        f"aplay -q -t raw -f S16_LE -c 2 -r {RATE} -B 100000",
        "A command that plays such raw sound from its standard input, or none",
    )
    wav: str | None = setting(None, "A WAV file in which to keep all that is played")


class Speaker:
    """One thread synthesizes and one plays. A phrase is heard in time, or not at all.

    `report(what, text)` is called, from any thread, when the trouble with "speech", "player" or
    "wav" changes; the text is "" once it is over. Trouble with "wav" does not stop the sound.
    `voice` and `player` take the place of those that the settings name. `follow` calls `on_loss`
    when sound is back after phrases went unheard: give it `Guide.say_afresh`.
    """

    def __init__(
        self,
        settings: SpeakerSettings,
        language: str,
        report: Callable[[str, str], None],
        *,
        voice: Voice | None = None,
        player: Output | None = None,
        on_loss: Callable[[], None] = lambda: None,
    ) -> None:
        self.phrases_lost = 0
        """Phrases that went unheard. It rises when sound is back."""
        self._on_loss, self._losses_told = on_loss, 0
        self._settings, self._language, self._report = settings, language, report
        self._voice = None if voice is None else checked_voice(voice)
        self._mixer, self._playlist = Mixer(settings), Playlist()
        self._player = player or (None if settings.player == "none" else Player(settings.player))
        self._troubles = dict.fromkeys(("speech", "player"), "")
        self._trial: str | None = "1"
        """A text that the voice must manage in time before it is trusted, or trusted again."""
        self._lock = threading.Condition()
        self._closing = threading.Event()
        self._streamer = threading.Thread(target=self._stream, daemon=True)
        self._streamer.start()
        threading.Thread(target=self._synthesize, daemon=True).start()

    def follow(self, advice: Advice) -> None:
        """Take the newest advice. It never waits for the voice or the player."""
        with self._lock:
            self._drop_if_late()
            self._mixer.follow(advice)
            if advice.utterance is not None:
                self._playlist.add(advice.utterance, time.monotonic())
                self._lock.notify()
        if self._losses_told != (lost := self.phrases_lost):
            self._losses_told = lost
            self._on_loss()

    def close(self) -> None:
        self._closing.set()
        self._streamer.join(_CLOSING_S)

    def _synthesize(self) -> None:
        wait_s = 0.0
        while not self._closing.is_set():
            with self._lock:
                phrase = self._lock.wait_for(lambda: self._playlist.to_synthesize, wait_s)
                if phrase is None and self._trial is not None:  # It is in no list: never played.
                    phrase = Phrase(Utterance("", self._trial, Urgency.SIGHT), time.monotonic())
            wait_s = RETRY_S
            if phrase is not None:
                self._prepare(phrase)

    def _prepare(self, phrase: Phrase) -> None:
        text = phrase.utterance.text
        try:
            if self._voice is None:
                self._voice = open_voice(self._settings, self._language, SYNTHESIS_LIMIT_S)
            timed = Phrase(phrase.utterance, due=time.monotonic())
            samples = self._voice(text)
            if timed.is_late(time.monotonic()):
                raise CbirNavError("the voice is too slow")
        except Exception as error:  # A user's own voice may raise anything.
            with self._lock:
                self._playlist.give_up(phrase)
                self._distrust_voice(text, f"cannot speak: {error}")
        else:
            with self._lock:
                phrase.samples, self._trial = samples, None
                self._state("speech", "")

    def _stream(self) -> None:
        with contextlib.ExitStack() as stack:
            wav = self._open_wav(stack)
            if self._player is not None:
                stack.callback(self._player.close)
            due = time.monotonic()
            while not self._closing.wait(max(due - time.monotonic(), 0)):
                block = self._next_block()
                if self._player is not None:
                    self._play(self._player, block)
                try:
                    if wav is not None:
                        wav.write(block)
                except (OSError, struct.error) as error:  # A full disk must not end the sound.
                    wav = None
                    self._report("wav", f"cannot write {self._settings.wav}: {error}")
                due = max(due + _BLOCK / RATE, time.monotonic() - 1)

    def _next_block(self) -> bytes:
        with self._lock:
            self._drop_if_late()
            audible = self._player is None or self._player.is_ready
            speech = self._playlist.take(_BLOCK, time.monotonic()) if audible else np.zeros(0)
            working = audible and self._trial is None
            if working:
                self.phrases_lost = self._playlist.lost
            self._mixer.say(speech, interrupts=True)
            return self._mixer.render(_BLOCK, may_beep=working and self._playlist.is_clear)

    def _play(self, player: Output, block: bytes) -> None:
        was_ready = player.is_ready
        player.write(block)
        with self._lock:
            if was_ready and not player.is_ready:
                self._playlist.drop()
            self._state("player", player.trouble)

    def _drop_if_late(self) -> None:
        late = self._playlist.drop_if_late(time.monotonic())
        if late is not None and late.samples is None:
            self._distrust_voice(late.utterance.text, "cannot speak: the voice does not answer")

    def _distrust_voice(self, text: str, trouble: str) -> None:
        self._trial = text
        self._state("speech", trouble)

    def _state(self, what: str, trouble: str) -> None:
        if self._troubles[what] != trouble:
            self._troubles[what] = trouble
            self._report(what, trouble)

    def _open_wav(self, stack: contextlib.ExitStack) -> WavWriter | None:
        if self._settings.wav is None:
            return None
        try:
            path = Path(self._settings.wav).expanduser()
            check_output(path, RECORDING)
            return WavWriter(stack.enter_context(path.open("wb", buffering=0)))
        except (CbirNavError, OSError, RuntimeError) as error:
            self._report("wav", f"cannot write {self._settings.wav}: {error}")
            return None
