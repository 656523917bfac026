"""One stereo stream of speech, the tones for the way and for a hazard, and the tick."""

import math
import threading

import numpy as np

from cbir_nav.guidance.body import wrap
from cbir_nav.guidance.notice import ON_COURSE, Advice
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.speech import RATE

_SPEECH_LEVEL, _TONE_LEVEL, _TICK_LEVEL = 0.8, 0.2, 0.06
_TONE_PERIOD_S = 0.7
_PIP_HZ, _PIP_S_PER_M, _QUICKEST_PIPS_S = 2100, 0.2, 0.12
_EAR_DELAY_S = 0.00066
_ADVICE_LASTS_S = 0.5


class Mixer:
    """Takes advice and speech from any thread, and gives out the sound block by block."""

    def __init__(self, settings: SoundSettings) -> None:
        self._settings = settings
        self._advice = Advice(0.0)
        self._speech = np.zeros(0, np.float32)
        self._beep = self._pip = np.zeros((0, 2), np.float32)
        self._pipped_at = -math.inf
        self._time = self._advised_at = self._beeped_at = self._ticked_at = 0.0
        self._lock = threading.Lock()

    def follow(self, advice: Advice) -> None:
        self._advice, self._advised_at = advice, self._time

    def say(self, samples: np.ndarray, interrupts: bool) -> None:
        with self._lock:
            self._speech = samples if interrupts else np.concatenate([self._speech, samples])

    def render(self, count: int, may_beep: bool = True) -> bytes:
        """The next `count` frames, as 16-bit little-endian left and right.

        Unless it `may_beep`, nothing begins that says all is well. The range tone goes on.
        """
        with self._lock:
            speech, self._speech = self._speech[:count], self._speech[count:]
        if may_beep and len(speech) == 0 and len(self._beep) == 0:
            self._begin_beep()
        beep, self._beep = self._beep[:count], self._beep[count:]
        self._begin_pip()
        pip, self._pip = self._pip[:count], self._pip[count:]
        block = np.zeros((count, 2), np.float32)
        block[: len(pip)] += pip
        block[: len(speech)] += _SPEECH_LEVEL * speech[:, None]
        block[: len(beep)] += beep
        self._time += count / RATE
        return (block.clip(-1, 1) * 32767).astype("<i2").tobytes()

    def _begin_pip(self) -> None:
        period_s = max(_PIP_S_PER_M * self._advice.hazard_m, _QUICKEST_PIPS_S)
        fresh = self._time - self._advised_at <= _ADVICE_LASTS_S
        if fresh and self._time - self._pipped_at > period_s:
            self._pip, self._pipped_at = _beep(_PIP_HZ, 0.03, _TONE_LEVEL, 0.0), self._time

    def _begin_beep(self) -> None:
        advice, quiet_s = self._advice, self._time - self._beeped_at
        # Both sounds vouch for the system, so they stop if the advice does.
        if self._time - self._advised_at > _ADVICE_LASTS_S:
            return
        heartbeat_s = self._settings.heartbeat_s if advice.all_well else 0
        if not advice.checked and 0 < heartbeat_s <= self._time - self._ticked_at:
            # Also in place of one tone, which would otherwise vouch for the ground.
            if quiet_s >= min(_TONE_PERIOD_S, heartbeat_s):
                self._tick(_unchecked_tick())
        elif advice.cue is not None and advice.tone_sounds and self._settings.tone:
            if quiet_s >= _TONE_PERIOD_S:
                bearing = math.atan2(advice.cue[1], advice.cue[0])
                self._beep, self._beeped_at = _pointer(bearing, advice.head_turn), self._time
        elif advice.checked and 0 < heartbeat_s <= quiet_s:
            self._tick(_beep(1500, 0.02, _TICK_LEVEL, 0.0))

    def _tick(self, sound: np.ndarray) -> None:
        self._beep, self._beeped_at, self._ticked_at = sound, self._time, self._time


def _unchecked_tick() -> np.ndarray:
    """Two knocks, an octave below the plain tick: the ground only looks flat."""
    knock = _beep(750, 0.03, _TICK_LEVEL, 0.0)
    return np.concatenate([knock, np.zeros((round(0.1 * RATE), 2), np.float32), knock])


def _pointer(bearing: float, head_turn: float) -> np.ndarray:
    """High when on course and low when behind, since two ears cannot tell front from back.

    The earphones turn with the head, so the side is taken from there.
    """
    pitch_hz = 880 if abs(bearing) < ON_COURSE else 587 if abs(bearing) < math.pi / 2 else 330
    from_head = float(np.clip(wrap(bearing - head_turn), -math.pi / 2, math.pi / 2))
    return _beep(pitch_hz, 0.09, _TONE_LEVEL, math.sin(from_head))


def _beep(pitch_hz: float, duration_s: float, level: float, leftness: float) -> np.ndarray:
    """Louder and sooner in the nearer ear."""
    times = np.arange(round(duration_s * RATE))[:, None] / RATE
    leads = np.array([1, -1]) * leftness * _EAR_DELAY_S / 2
    gains = np.sqrt((1 + np.array([1, -1]) * 0.95 * leftness) / 2)
    envelope = np.sin(math.pi * times / duration_s) ** 2
    return (level * gains * envelope * np.sin(math.tau * pitch_hz * (times + leads))).astype("f4")
