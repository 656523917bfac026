"""Text to sound, offline."""

import io
import shutil
import subprocess
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError, import_extra
from cbir_nav.guidance.settings import SoundSettings

RATE = 22050
"""Samples a second, of everything that is played."""

_PIPER_WORDS_PER_MINUTE = 160
_SYNTHESIS_LIMIT_S = 20

Voice = Callable[[str], np.ndarray]
"""From text to mono samples between -1 and 1."""


def open_voice(settings: SoundSettings, language: str) -> Voice:
    """The chosen synthesizer, tried once so that a fault shows before a phrase depends on it."""
    if settings.speech == "none":
        return lambda _: np.zeros(0, np.float32)
    if settings.speech == "piper":
        return _piper(settings.voice, settings.words_per_minute)
    voice = _espeak(settings.voice or language, settings.words_per_minute)
    voice("1")
    return voice


def _espeak(name: str, words_per_minute: int) -> Voice:
    program = shutil.which("espeak-ng")
    if program is None:
        raise CbirNavError("speech needs espeak-ng: install it (sudo apt install espeak-ng)")
    command = [program, "--stdin", "--stdout", "-z", "-b1", f"-v{name}", f"-s{words_per_minute}"]

    def speak(text: str) -> np.ndarray:
        # espeak-ng takes [[ ]] for phonemes and \x01 for a command, and signs can hold anything.
        plain = "".join(c if c.isprintable() and c not in "[]" else " " for c in text)
        result = subprocess.run(
            command,
            input=plain.encode(),
            capture_output=True,
            check=False,
            timeout=_SYNTHESIS_LIMIT_S,
            start_new_session=True,
        )
        if result.returncode != 0 or not result.stdout:
            reason = " ".join(result.stderr.decode(errors="replace").split())
            raise CbirNavError(f"espeak-ng failed with the voice {name!r}: {reason}")
        with wave.open(io.BytesIO(result.stdout)) as sound:
            # Written to a pipe, the header's length is a placeholder.
            samples = np.frombuffer(sound.readframes(len(result.stdout)), "<i2")
            return _at_our_rate(samples / 32768, sound.getframerate())

    return speak


def _piper(model: str | None, words_per_minute: int) -> Voice:
    piper = import_extra("piper", "piper")
    if model is None:
        raise CbirNavError("Piper needs the setting voice: an .onnx file with its .onnx.json")
    try:
        voice = piper.PiperVoice.load(Path(model).expanduser())
    except Exception as error:
        raise CbirNavError(f"cannot load the Piper voice {model}: {error}") from error
    pace = piper.SynthesisConfig(length_scale=_PIPER_WORDS_PER_MINUTE / words_per_minute)

    def speak(text: str) -> np.ndarray:
        chunks = voice.synthesize(text.replace("[", " ").replace("]", " "), pace)
        parts = [_at_our_rate(chunk.audio_float_array, chunk.sample_rate) for chunk in chunks]
        return np.concatenate([np.zeros(0, np.float32), *parts])

    return speak


def _at_our_rate(samples: np.ndarray, rate: int) -> np.ndarray:
    if rate != RATE:
        from scipy.signal import resample_poly

        samples = resample_poly(samples, RATE, rate)
    return samples.astype(np.float32)
