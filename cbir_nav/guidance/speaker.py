"""Playing guidance as it happens."""

import contextlib
import queue
import shlex
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cbir_nav.guidance.mixer import Mixer
from cbir_nav.guidance.notice import Advice, Utterance
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.soundtrack import open_wav
from cbir_nav.guidance.speech import RATE, Voice, open_voice
from cbir_nav.settings import setting

_BLOCK = RATE // 50
_PIPE_BYTES = 4096  # What waits in the pipe would still be heard after a hazard has cut in.
_RETRY_S = 2.0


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
    """One thread synthesizes and one plays. `report(what, fault)` gets "" once a fault is over."""

    def __init__(
        self, settings: SpeakerSettings, language: str, report: Callable[[str, str], None]
    ) -> None:
        self._settings, self._language, self._report = settings, language, report
        self._mixer = Mixer(settings)
        self._waiting: queue.SimpleQueue[tuple[Utterance, int] | None] = queue.SimpleQueue()
        self._interruptions = 0
        self._has_voice = True
        self._closing = threading.Event()
        self._player: subprocess.Popen[bytes] | None = None
        self._player_started_at = -_RETRY_S
        self._streamer = threading.Thread(target=self._stream, daemon=True)
        self._streamer.start()
        threading.Thread(target=self._synthesize, daemon=True).start()

    def follow(self, advice: Advice) -> None:
        # A tick with no voice behind it would promise warnings that cannot come.
        self._mixer.follow(advice if self._has_voice else Advice(advice.time))
        if advice.utterance is not None:
            self._interruptions += advice.utterance.interrupts
            self._waiting.put((advice.utterance, self._interruptions))

    def close(self) -> None:
        self._closing.set()
        self._waiting.put(None)
        if self._player is not None:
            self._player.kill()
        self._streamer.join()

    def _synthesize(self) -> None:
        voice: Voice | None = None
        while (waiting := self._waiting.get()) is not None:
            utterance, number = waiting
            try:
                voice = voice or open_voice(self._settings, self._language)
                if number == self._interruptions:  # Else it was cut off before it began.
                    self._mixer.say(voice(utterance.text), utterance.interrupts)
                self._has_voice = True
                self._report("speech", "")
            except Exception as error:
                self._has_voice = False
                self._report("speech", f"cannot speak: {error}")

    def _stream(self) -> None:
        with contextlib.ExitStack() as stack:
            outlets: list[Callable[[bytes], None]] = []
            if self._settings.player != "none":
                outlets.append(self._play)
            if self._settings.wav is not None:
                try:
                    file = stack.enter_context(Path(self._settings.wav).expanduser().open("wb"))
                    outlets.append(stack.enter_context(open_wav(file)).writeframes)
                except OSError as error:
                    self._report("wav", f"cannot write {self._settings.wav}: {error.strerror}")
            due = time.monotonic()
            while outlets and not self._closing.wait(max(due - time.monotonic(), 0)):
                block = self._mixer.render(_BLOCK)
                for outlet in tuple(outlets):
                    try:
                        outlet(block)
                    except Exception as error:  # A full disk must not end the sound.
                        outlets.remove(outlet)
                        self._report("wav", f"cannot write {self._settings.wav}: {error}")
                due = max(due + _BLOCK / RATE, time.monotonic() - 1)

    def _play(self, block: bytes) -> None:
        """A player that ends, as when earphones are unplugged, is started again."""
        running_s = time.monotonic() - self._player_started_at
        try:
            if self._player is None and running_s >= _RETRY_S:
                self._player_started_at = time.monotonic()
                self._player = subprocess.Popen(
                    shlex.split(self._settings.player),
                    stdin=subprocess.PIPE,
                    bufsize=0,
                    pipesize=_PIPE_BYTES,
                )
            elif self._player is not None and self._player.stdin is not None:
                self._player.stdin.write(block)
                if running_s > _RETRY_S:
                    self._report("player", "")
        except (OSError, ValueError, IndexError) as error:
            if self._player is not None:
                self._player.kill()
                self._player.wait()
            self._player = None
            if not self._closing.is_set():
                self._report("player", f"no sound: {self._settings.player!r} failed: {error}")
